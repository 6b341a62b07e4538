//! A stored record as a reader sees it.

use mixdata::{Map, Path, Segment, Value};
use mixprops_backends::{Lifecycle, Record};
use mixprops_schema::{
    Declaration, LIFECYCLE_FIELD, LifecycleMode, MASK, agree, secret_places, value_at_mut,
};

/// What a reader asks of each record.
#[derive(Clone, Copy, Default)]
pub(crate) struct Selection<'a> {
    pub(crate) named: Option<&'a [Path]>,
    pub(crate) may_see_secrets: bool,
    pub(crate) with_defaults: bool,
}

/// The primary key, the fields that the `named` paths lead into (or else all that are not secret),
/// and a saga's state. A secret inside a field is masked, unless one of those paths leads to it and the
/// reader may see it.
pub(crate) fn project(
    declaration: &Declaration,
    key: &str,
    record: &Record,
    Selection {
        named,
        may_see_secrets,
        with_defaults,
    }: Selection<'_>,
) -> Map {
    let (schema, content) = (&declaration.schema, &record.content);
    let mut stored = schema.served(&content.fields);
    if with_defaults {
        schema.fill_defaults(&mut stored);
    }
    for path in &content.hidden {
        let Some((Segment::Key(key), outer)) = path.segments().split_last() else {
            continue;
        };
        let table = if outer.is_empty() {
            Some(&mut stored)
        } else {
            value_at_mut(&mut stored, outer).and_then(Value::as_map_mut)
        };
        table.map(|table| table.remove(key));
    }
    let is_named = |place: &[Segment]| {
        let mut paths = named.into_iter().flatten().map(Path::segments);
        paths.any(|path| path.len() >= place.len() && agree(path, place))
    };
    stored.retain(|name, _| match named {
        Some(_) => is_named(&[Segment::Key(name.into())]),
        None => schema.is_public(name),
    });
    for place in secret_places(schema, &stored, &[])
        .iter()
        .filter(|it| !(may_see_secrets && is_named(it.segments())))
    {
        value_at_mut(&mut stored, place.segments())
            .into_iter()
            .for_each(|it| *it = MASK.into());
    }
    let mut fields = Map::with_capacity(stored.len() + 2);
    if let Some(name) = schema.primary_key() {
        fields.insert(name, schema.key_value(key));
    }
    fields.extend(
        stored
            .iter_mut()
            .map(|(name, value)| (name, std::mem::take(value))),
    );
    if declaration.lifecycle == LifecycleMode::Saga {
        // A record from before the namespace had sagas was in use already.
        let lifecycle = record.lifecycle.as_ref().unwrap_or(&Lifecycle::Active);
        let mut state = Map::from([("state", lifecycle.name())]);
        state.extend(lifecycle.reason().map(|reason| ("reason", reason)));
        fields.insert(LIFECYCLE_FIELD, state);
    }
    fields
}
