//! A namespace's records in the layout of a record file, as they are or as they were.

use mixdata::{Map, Path, Segment, Value};
use mixprops_backends::{Content, Timestamp};
use mixprops_schema::{MASK, Schema, secret_places, value_at_mut};
use mixprops_text::Layout;

use crate::error::Result;
use crate::namespace::StoredNamespace;
use crate::period::Moment;
use crate::rebuild::{Wanted, records_at, unmask};
use crate::view::View;

/// What an export holds besides the public fields that are set.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// The secrets. Otherwise they are left out.
    pub secrets: bool,
    /// The default of each field that is unset.
    pub defaults: bool,
}

impl ExportOptions {
    /// Asks for the secrets.
    #[must_use]
    pub fn secrets(mut self) -> Self {
        self.secrets = true;
        self
    }

    /// Asks for the defaults.
    #[must_use]
    pub fn defaults(mut self) -> Self {
        self.defaults = true;
        self
    }
}

/// What came of an export from a state folder.
pub struct Export {
    /// The top-level entries of a record file.
    pub entries: Map,
    /// The last event that they reflect.
    pub nseq: u64,
    /// Its time, if an earlier state was asked for and that event is kept.
    pub at: Option<Timestamp>,
    /// The places of the secrets that were asked for and are kept nowhere.
    pub lost_secrets: Vec<Path>,
    /// Whether the present records were asked for, and someone has changed them by hand since.
    pub has_pending_edit: bool,
}

/// The accepted records, or those `at` an earlier moment.
pub fn export(
    namespace: &StoredNamespace,
    options: ExportOptions,
    at: Option<Moment>,
) -> Result<Export> {
    let view = &View::read(namespace, at.map_or(0, |_| usize::MAX))?;
    view.require_history()?;
    view.require_adoption()?;
    let (schema, history) = (&namespace.declaration.schema, &view.history);
    let nseq = at.map_or(Ok(history.ledger.nseq), |at| at.nseq(view))?;
    let (mut records, mut lost) = (records_at(view, nseq), Vec::new());
    if options.secrets {
        reveal_from_file(view, &mut records);
        lost = namespace.as_owner(|| unmask(view, &mut records, |_| None))?;
    }
    let records = records.iter().map(|(key, content)| (key.as_str(), content));
    let event = history.events.iter().find(|it| it.nseq == nseq);
    let has_other_file = view.file.is_some() && !view.is_accepted();
    Ok(Export {
        entries: exported_entries(schema, records, options),
        nseq,
        at: event.map(|it| it.at),
        lost_secrets: Vec::from_iter(
            lost.iter()
                .map(|it| Layout::of(schema).path(&it.key, &it.path)),
        ),
        has_pending_edit: at.is_none()
            && (has_other_file || view.request.is_some())
            && view.has_pending_edit(),
    })
}

/// A running daemon may replace a secret at any time, so the file as `view` read it comes first.
pub(crate) fn reveal_from_file(view: &View<'_>, records: &mut Wanted) {
    let file = view.namespace.file.as_ref();
    let Some((file, bytes)) = file
        .zip(view.bytes())
        .filter(|_| records.values().any(Content::is_masked))
    else {
        return;
    };
    if let Ok(Value::Map(entries)) = file.format().read(bytes) {
        for (key, content) in records {
            if let Some(written) = file.layout().record_in(&entries, key) {
                content.reveal_from(key, &view.history.audit_key, written);
            }
        }
    }
}

/// The top-level entries of a file that has these `records`, as readers see them.
pub fn exported_entries<'r>(
    schema: &Schema,
    records: impl IntoIterator<Item = (&'r str, &'r Content)>,
    options: ExportOptions,
) -> Map {
    let mut records = records.into_iter();
    match Layout::of(schema) {
        Layout::Collection { .. } => {
            Map::from_iter(records.map(|(key, content)| (key, exported(schema, content, options))))
        }
        Layout::Singleton { .. } => {
            let unset = Content::default();
            exported(schema, records.next().map_or(&unset, |(_, it)| it), options)
        }
    }
}

fn exported(schema: &Schema, content: &Content, options: ExportOptions) -> Map {
    let mut fields = schema.served(&content.fields);
    if options.defaults {
        schema.fill_defaults(&mut fields);
    }
    let masked = content.masks().map(|(path, _)| path);
    let withheld = masked.chain(content.hidden.iter().cloned());
    let mut withheld = Vec::from_iter(withheld.map(|path| schema.served_path(&path)));
    if !options.secrets {
        withheld.extend(secret_places(schema, &fields, &[]));
    }
    withheld.iter().for_each(|path| withhold(&mut fields, path));
    fields
}

/// An item of a list is masked, since to leave it out would move the others.
fn withhold(fields: &mut Map, path: &Path) {
    match path.segments() {
        [Segment::Key(name)] => drop(fields.remove(name)),
        [outer @ .., Segment::Key(name)] => {
            if let Some(Value::Map(members)) = value_at_mut(fields, outer) {
                members.remove(name);
            }
        }
        place => {
            if let Some(item) = value_at_mut(fields, place) {
                *item = MASK.into();
            }
        }
    }
}
