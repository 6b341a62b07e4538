//! Makes the text of a record file from what the journal says and what the copies hold.

use std::borrow::Cow;
use std::collections::BTreeMap;

use mixdata::{Map, Segment, Value};
use mixprops_backends::{Content, CopyKind, RecordFile, Rewind, Standing, Undo, Vault};
use mixprops_schema::{Schema, same_record, value_at};
use mixprops_text::{Diagnostic, Format, Layout, RecordText};

use crate::error::{AdminError, ErrorKind, Result};
use crate::repair::LostSecret;
use crate::view::View;

/// The records that a file is to have, by key.
pub(crate) type Wanted = BTreeMap<String, Content>;

/// A version of the record file that parses, and is not blank.
pub(crate) struct Version {
    pub(crate) text: RecordText,
    /// Its records by key, unchecked.
    pub(crate) records: Map,
}

impl Version {
    pub(crate) fn parse(view: &View<'_>, file: &RecordFile, bytes: Vec<u8>) -> Option<Self> {
        let parsed = RecordText::parse(file.format(), bytes).ok();
        parsed
            .filter(|(text, _)| !text.is_blank())
            .map(|parsed| Self::new(&view.namespace.declaration.schema, parsed))
    }

    pub(crate) fn new(schema: &Schema, (text, entries): (RecordText, Map)) -> Self {
        Self {
            text,
            records: Layout::of(schema).records(entries, |_| false),
        }
    }

    /// The newest that the daemon accepted, in the present format, which `is_wanted`.
    pub(crate) fn find_accepted(
        view: &View<'_>,
        file: &RecordFile,
        is_wanted: impl Fn(&Self) -> bool,
    ) -> Result<Option<Self>> {
        let sidecar = file.sidecar();
        let mut paths = sidecar.copies(CopyKind::BeforeEdit)?;
        paths.retain(|path| Format::of_path(path) == Some(file.format()));
        paths.push(sidecar.accepted_file(file.format()));
        for path in paths.iter().rev() {
            let bytes = sidecar.disk().read_if_present(path)?;
            if let Some(found) = bytes
                .and_then(|bytes| Self::parse(view, file, bytes))
                .filter(&is_wanted)
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The last one that the daemon accepted, or else that of a new file.
    pub(crate) fn last_accepted(view: &View<'_>, file: &RecordFile) -> Result<Self> {
        match Self::find_accepted(view, file, |_| true)? {
            Some(found) => Ok(found),
            None => Ok(Self::new(
                &view.namespace.declaration.schema,
                file.template()?,
            )),
        }
    }

    pub(crate) fn has_exactly(&self, schema: &Schema, wanted: &Wanted) -> bool {
        let has = |(key, content): (&String, &Content)| self.has(schema, key, &content.fields);
        self.records.keys().all(|key| wanted.contains_key(key)) && wanted.iter().all(has)
    }

    fn has(&self, schema: &Schema, key: &str, fields: &Map) -> bool {
        let written = self.records.get(key).and_then(Value::as_map);
        written.is_some_and(|it| {
            !schema.contradicts_key(key, it) && same_record(&schema.stored_form(it.clone()), fields)
        })
    }

    /// Its text with the `wanted` records, or with `only` that one as wanted.
    pub(crate) fn rewrite(
        self,
        schema: &Schema,
        file: &RecordFile,
        wanted: &Wanted,
        only: Option<&str>,
    ) -> Result<RecordText> {
        let differing = wanted
            .iter()
            .filter(|(key, it)| !self.has(schema, key, &it.fields));
        let differing = differing.map(|(key, content)| (key.as_str(), Some(&content.fields)));
        let unwanted = self.records.keys().filter(|key| !wanted.contains_key(*key));
        let mut changes = Vec::from_iter(differing.chain(unwanted.map(|key| (key, None))));
        changes.retain(|(key, _)| only.is_none_or(|only| *key == only));
        let edits = changes.into_iter().flat_map(|(key, fields)| {
            match self.records.get(key).and_then(Value::as_map).zip(fields) {
                Some((written, fields)) if schema.contradicts_key(key, written) => {
                    vec![(key.to_owned(), Some(fields.clone().into()))]
                }
                _ => file.layout().edits_among(&self.records, key, fields),
            }
        });
        self.text
            .with(edits.collect())
            .map_err(|error| cannot_edit(file, &error))
    }
}

pub(crate) fn cannot_edit(file: &RecordFile, error: &Diagnostic) -> AdminError {
    ErrorKind::Invalid.because(format_args!(
        "cannot edit {}: {}",
        file.path().display(),
        error.summary()
    ))
}

pub(crate) fn accepted_records(view: &View<'_>) -> Wanted {
    let records = view.history.ledger.records();
    records
        .map(|(key, record)| (key.to_owned(), record.content.clone()))
        .collect()
}

/// The records as the event `nseq` left them. The view must have all later events.
pub(crate) fn records_at(view: &View<'_>, nseq: u64) -> Wanted {
    let (mut wanted, mut rewind) = (accepted_records(view), Rewind::new(&view.history.ledger));
    let events = view.history.events.iter().rev();
    for event in events.take_while(|event| event.nseq > nseq) {
        rewind.undo(&mut Undo::from(event));
    }
    for (key, former) in rewind.records {
        match former.content {
            Some(content) => wanted.insert(key, content),
            None => wanted.remove(&key),
        };
    }
    wanted
}

/// What a draft is an edit of: the file's text or, if that is lost, the nearest thing to it.
pub(crate) fn starting_text(view: &View<'_>, file: &RecordFile) -> Result<Vec<u8>> {
    if let Some(text) = view.merged_text().or(view.text().map(Cow::from)) {
        return Ok(text.into_owned());
    }
    let version = Version::last_accepted(view, file)?;
    let Standing::Sound { .. } = view.history.standing else {
        return Ok(version.text.as_str().into());
    };
    let mut wanted = accepted_records(view);
    unmask(view, &mut wanted, |_| None)?;
    let mut text = version.rewrite(&view.namespace.declaration.schema, file, &wanted, None)?;
    view.give_present_line(&mut text);
    Ok(text.as_str().into())
}

/// Gives each secret the value that its mask stands for. Returns those that are kept nowhere, which
/// stay as they are at `present`, given a key.
pub(crate) fn unmask<'p>(
    view: &View<'_>,
    wanted: &mut Wanted,
    present: impl Fn(&str) -> Option<&'p Map>,
) -> Result<Vec<LostSecret>> {
    let namespace = view.namespace;
    Vault::unmask(
        &namespace.sidecar,
        &namespace.declaration,
        &view.history.audit_key,
        wanted,
    )?;
    let mut lost = Vec::new();
    for (key, content) in wanted {
        let fields = std::mem::take(content).without_masks(|path| {
            let field = match path.segments() {
                [Segment::Key(name)] => name.clone(),
                _ => path.to_string(),
            };
            lost.push(LostSecret {
                key: key.clone(),
                field,
                path: path.clone(),
            });
            value_at(present(key)?, path.segments()).cloned()
        });
        content.fields = namespace.declaration.schema.stored_form(fields);
    }
    Ok(lost)
}
