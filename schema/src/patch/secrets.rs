//! A file that is kept in version control has no secrets, so applying it must keep the stored ones.

use mixdata::{Map, Segment, Value};

use super::unseen::origins;
use crate::{MASK, Schema, secret_places, value_at_mut};

/// Gives `new` each secret of `old` that it leaves out or has the mask for. A secret goes with the
/// map or list item that holds it: it follows an item that moves, and is gone with one that is.
pub(super) fn keep_secrets(schema: &Schema, new: &mut Map, old: &Map) {
    let places = secret_places(schema, old, &schema.hidden_places(old));
    if places.is_empty() {
        return;
    }
    let public = [&*new, old].map(|record| without_secrets(schema, record));
    let mut places = Vec::from_iter(places.iter().map(|it| it.segments()));
    keep_in_map(new, old, public.each_ref().map(Some), &mut places);
}

/// What list items are told apart by.
fn without_secrets(schema: &Schema, record: &Map) -> Map {
    let mut public = record.clone();
    for place in secret_places(schema, record, &[]) {
        if let Some(secret) = value_at_mut(&mut public, place.segments()) {
            *secret = Value::Nil;
        }
    }
    public.iter_mut().for_each(|(_, value)| drop_nils(value));
    public
}

fn drop_nils(value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(drop_nils),
        Value::Map(map) => map.retain(|_, value| {
            drop_nils(value);
            !value.is_nil()
        }),
        _ => {}
    }
}

/// The `places`, which are in the order of their record, by their first step and without it.
fn by_first_step<'s, 'p>(
    places: &'s mut [&'p [Segment]],
) -> impl Iterator<Item = (&'p Segment, &'s mut [&'p [Segment]])> {
    places.chunk_by_mut(|a, b| a[0] == b[0]).map(|group| {
        let step = &group[0][0];
        group.iter_mut().for_each(|place| *place = &place[1..]);
        (step, group)
    })
}

fn keep_in_map(new: &mut Map, old: &Map, public: [Option<&Map>; 2], places: &mut [&[Segment]]) {
    for (step, within) in by_first_step(places) {
        let Segment::Key(name) = step else { continue };
        match (new.get_mut(name), old.get(name)) {
            (Some(new), Some(old)) => keep(new, old, public.map(|it| it?.get(name)), within),
            (None, Some(secret)) if within[0].is_empty() => _ = new.insert(name, secret.clone()),
            _ => {}
        }
    }
}

fn keep(new: &mut Value, old: &Value, public: [Option<&Value>; 2], places: &mut [&[Segment]]) {
    match (new, old) {
        (new, secret) if places[0].is_empty() && new.as_str() == Some(MASK) => {
            new.clone_from(secret)
        }
        _ if places[0].is_empty() => {}
        (Value::Map(new), Value::Map(old)) => {
            keep_in_map(new, old, public.map(|it| it?.as_map()), places)
        }
        (Value::List(new), Value::List(old)) => {
            let [Some(public_new), Some(public_old)] = public.map(|it| it?.as_list()) else {
                return;
            };
            let mut successors = vec![None; old.len()];
            for (index, origin) in origins(public_new, public_old).into_iter().enumerate() {
                if let Some(origin) = origin {
                    successors[origin] = Some(index);
                }
            }
            for (step, within) in by_first_step(places) {
                if let Segment::Index(origin) = *step
                    && let Some(index) = successors[origin]
                {
                    let public = [public_new.get(index), public_old.get(origin)];
                    keep(&mut new[index], &old[origin], public, within);
                }
            }
        }
        _ => {}
    }
}
