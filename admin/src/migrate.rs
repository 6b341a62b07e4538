//! Moves a namespace to another kind of storage, while no daemon has its state folder.

use std::path::PathBuf;
use std::sync::Arc;

use mixdata::{Map, Value};
use mixprops_backends::{
    Ancestry, CommitLock, CopyKind, FileContent, RecordFile, Relocation, Retention, StoreError,
    Stores,
};
use mixprops_reconcile::{Evidence, Outcome};
use mixprops_schema::{Declaration, Storage, bounded};
use mixprops_text::{Format, RecordText, new_file, translate_comments};
use serde::Serialize;

use crate::error::{AdminError, ErrorKind, Result};
use crate::export::reveal_from_file;
use crate::namespace::StoredNamespace;
use crate::rebuild::{Version, accepted_records, cannot_edit, unmask};
use crate::view::View;

/// What a migration did.
#[derive(Clone, Debug, Serialize)]
pub struct Migrated {
    /// The service's name.
    pub service: String,
    /// The namespace's name within it.
    pub namespace: String,
    /// Where the records were.
    pub from: Storage,
    /// Where they are.
    pub to: Storage,
    /// False if they were there already.
    pub changed: bool,
    /// How many there are.
    pub records: usize,
    /// How many events their history has.
    pub events: usize,
    /// The number of the last.
    pub nseq: u64,
    /// Where the file that they were in is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<PathBuf>,
    /// What did not move with them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// How far a migration has come.
#[derive(Clone, Copy, Debug)]
pub enum MigrationStep {
    /// It reads and checks the old store.
    Reading,
    /// It builds the new one, of this many records.
    Writing(usize),
}

/// Moves the records and their history `to` another storage. A failure leaves them whole in one.
pub fn migrate(
    namespace: &StoredNamespace,
    to: Storage,
    tell: impl Fn(MigrationStep) + Sync,
) -> Result<Migrated> {
    let declaration = &Arc::new(redeclared(namespace, to)?);
    namespace.as_owner(|| {
        let stores = claim(namespace)?;
        tell(MigrationStep::Reading);
        stores.bring_to_rest(&namespace.declaration)?;
        let lock = &namespace.sidecar.lock_commits()?;
        let view = View::read_locked(namespace, lock, usize::MAX)?;
        let (from, history) = (namespace.declaration.storage, &view.history);
        let mut migrated = Migrated {
            service: namespace.service.clone(),
            namespace: declaration.name.clone(),
            from,
            to,
            changed: from != to,
            records: history.ledger.len(),
            events: history.retained,
            nseq: history.ledger.nseq,
            kept: None,
            warnings: Vec::new(),
        };
        if migrated.changed {
            require_clean(&view)?;
            tell(MigrationStep::Writing(migrated.records));
            relocate(&stores, lock, view, declaration, &mut migrated)?;
        }
        Ok(migrated)
    })
}

fn redeclared(namespace: &StoredNamespace, to: Storage) -> Result<Declaration> {
    let mut declaration = Declaration::clone(&namespace.declaration);
    declaration.storage = to;
    let obstacle = match &declaration.file {
        Some(file) => Some(format!(
            "its declaration names its file, {}",
            file.display()
        )),
        None if declaration.schema.is_undeclared() => {
            Some("only its daemon knows which of its values are secret".to_owned())
        }
        None if to == Storage::Memory => Some("memory keeps nothing".to_owned()),
        None => declaration
            .check()
            .into_iter()
            .find(|it| it.field_path == "storage".into())
            .map(|it| it.message),
    };
    obstacle.map_or(Ok(declaration), |why| {
        Err(ErrorKind::Invalid.because(format_args!(
            "{} cannot be migrated to {to}: {why}\nCopy its records to another namespace with {} and `mixprops apply`",
            namespace.name,
            namespace.command("export --secrets"),
        )))
    })
}

/// Keeps daemons out. How much history to keep is for the next of them to say.
fn claim(namespace: &StoredNamespace) -> Result<Stores> {
    let (sidecar, events) = (&namespace.sidecar, usize::MAX);
    let retention = Retention {
        events,
        ..Retention::default()
    };
    let claimed = Stores::claim(
        sidecar.host().clone(),
        sidecar.state_dir(),
        &namespace.service,
        retention,
    );
    claimed.map_err(|error| match error {
        StoreError::Owned(folder) => ErrorKind::Unavailable.because(format_args!(
            "a daemon or another migration is using {}; stop the daemon first",
            folder.display()
        )),
        error => error.into(),
    })
}

/// Only the daemon takes a hand edit in, since only it has its validators and hooks.
fn require_clean(view: &View<'_>) -> Result<()> {
    let namespace = view.namespace;
    match view.judge().outcome {
        Outcome::Serve if !view.has_late_save => Ok(()),
        Outcome::Refuse(problem) => Err(namespace.refusal(&problem)),
        _ => Err(ErrorKind::Unavailable.because(format_args!(
            "{} has a hand edit that its daemon has not taken in, so nothing was migrated\n\
             See it with {}. Start and stop the daemon to take it in, or drop it with {}",
            namespace.name,
            namespace.command("diff"),
            namespace.command("restore"),
        ))),
    }
}

fn relocate(
    stores: &Stores,
    lock: &CommitLock,
    mut view: View<'_>,
    declaration: &Arc<Declaration>,
    migrated: &mut Migrated,
) -> Result<()> {
    let (namespace, sidecar) = (view.namespace, &view.namespace.sidecar);
    reveal_secrets(&mut view)?;
    let new_file = RecordFile::of(sidecar, declaration);
    let text = new_file
        .as_ref()
        .map(|file| text_for(&view, file, declaration, &mut migrated.warnings));
    let relocation = Relocation {
        declaration,
        from: migrated.from,
        history: &view.history,
        old_file: namespace.file.as_ref().map(|file| (file, view.bytes())),
        new_file: new_file.as_ref().zip(text.transpose()?),
    };
    let linked = namespace
        .file
        .as_ref()
        .and_then(|it| sidecar.disk().read_link(it.path()).ok());
    stores
        .relocate(lock, relocation)
        .map_err(|error| interrupted(namespace, migrated, error))?;
    if view.bytes().is_some() {
        migrated.kept = sidecar.copies(CopyKind::BeforeMigrate)?.pop();
    }
    let unlinked = linked.map(|it| {
        format!(
            "the record file was a link to {}, which is no longer read",
            it.display()
        )
    });
    migrated.warnings.extend(
        unlinked
            .into_iter()
            .chain(new_file.iter().flat_map(RecordFile::take_warnings)),
    );
    Ok(())
}

/// A journal has only the masks.
fn reveal_secrets(view: &mut View<'_>) -> Result<()> {
    if !view
        .history
        .ledger
        .records_in_any_order()
        .any(|(_, it)| it.is_masked())
    {
        return Ok(());
    }
    let mut records = accepted_records(view);
    reveal_from_file(view, &mut records);
    if let Some(lost) = unmask(view, &mut records, |_| None)?.first() {
        let (key, path) = (Value::from(&lost.key), &lost.path);
        return Err(ErrorKind::Unavailable.because(format_args!(
            "no file has the secret {path} of {key}; set it again"
        )));
    }
    for (key, content) in records {
        view.history.ledger.reveal(&key, content);
    }
    Ok(())
}

/// The text of the new `file`, with the order and the comments of the last one.
fn text_for(
    view: &View<'_>,
    file: &RecordFile,
    declaration: &Declaration,
    warnings: &mut Vec<String>,
) -> Result<RecordText> {
    let (schema, ledger, layout) = (&declaration.schema, &view.history.ledger, file.layout());
    let obstacles = ledger.records().flat_map(|(key, record)| {
        let found = file.format().unrepresentable(&record.content.fields);
        found.into_iter().map(move |obstacle| {
            let mut obstacle = schema.conceal(obstacle);
            obstacle.field_path = layout.path(key, &obstacle.field_path);
            obstacle
        })
    });
    let obstacles = Vec::from_iter(bounded(obstacles).iter().map(ToString::to_string));
    if !obstacles.is_empty() {
        return Err(unfit(view, file, &obstacles.join("\n")));
    }

    let (template, model) = (Version::new(schema, file.template()?), last_file(view)?);
    let written = model.as_ref().map(|it| &it.records);
    let is_new = |key: &&str| !written.is_some_and(|it| it.contains_key(key));
    let unwanted = template
        .records
        .keys()
        .filter(|key| ledger.get(key).is_none());
    let keys = written
        .into_iter()
        .flat_map(Map::keys)
        .filter(|key| ledger.get(key).is_some());
    let keys = keys
        .chain(ledger.records().map(|(key, _)| key).filter(is_new))
        .chain(unwanted);
    let edits = keys.flat_map(|key| {
        let like = written.and_then(|it| it.get(key)?.as_map());
        let fields = ledger
            .get(key)
            .map(|it| in_order_of(like, &it.content.fields));
        layout.edits_among(&template.records, key, fields.as_ref())
    });
    let mut text = template
        .text
        .with(edits.collect())
        .map_err(|error| cannot_edit(file, &error))?;
    if let Some(Version { text: model, .. }) = model
        && let Ok((base, _)) = RecordText::parse(
            model.format(),
            new_file(model.format(), declaration).into_bytes(),
        )
    {
        let lost = translate_comments(&base, &model, &mut text);
        warnings.extend((lost > 0).then(|| {
            format!(
                "{} of the earlier file found no place in the new one",
                mixprops_reconcile::counted(lost, "comment")
            )
        }));
    }

    // What the daemon will make of it.
    let evidence = Evidence {
        declaration,
        ancestry: &Ancestry::default(),
        accepted_text: text.as_str().as_bytes(),
        ..view.evidence()
    };
    match evidence.read(Some(FileContent::Bytes(text.as_str().into()))) {
        Ok(reading) => match reading.divergence.changes.first() {
            Some(change) => Err(unfit(
                view,
                file,
                &format!("{} would not read back the same", Value::from(&change.key)),
            )),
            None => Ok(text),
        },
        Err(problem) => Err(unfit(view, file, &problem.cause(file.path()))),
    }
}

/// The record file or, for a database, the one that it was migrated from.
fn last_file(view: &View<'_>) -> Result<Option<Version>> {
    let (namespace, sidecar) = (view.namespace, &view.namespace.sidecar);
    let found = match &namespace.file {
        Some(file) => view.bytes().map(|bytes| (file.format(), bytes.to_vec())),
        None => match sidecar.copies(CopyKind::BeforeMigrate)?.last() {
            Some(copy) => Format::of_path(copy).zip(sidecar.disk().read_if_present(copy)?),
            None => None,
        },
    };
    let parsed = found.and_then(|(format, bytes)| RecordText::parse(format, bytes).ok());
    Ok(parsed.map(|parsed| Version::new(&namespace.declaration.schema, parsed)))
}

fn in_order_of(like: Option<&Map>, fields: &Map) -> Map {
    let names = like.into_iter().flat_map(Map::keys);
    let mut ordered = Map::from_iter(
        names
            .filter(|it| fields.contains_key(it))
            .map(|it| (it, Value::Nil)),
    );
    ordered.extend(fields.iter().map(|(name, value)| (name, value.clone())));
    ordered
}

fn unfit(view: &View<'_>, file: &RecordFile, why: &str) -> AdminError {
    let (name, format) = (&view.namespace.name, file.format());
    ErrorKind::Invalid.because(format_args!(
        "{name} cannot be written as {format}, so nothing was migrated\n{why}"
    ))
}

/// The `error`, with where it has left the records.
fn interrupted(namespace: &StoredNamespace, migrated: &Migrated, error: StoreError) -> AdminError {
    let mut error = AdminError::from(error);
    if let Ok(Some((_, registered))) = namespace.sidecar.registered() {
        let (storage, again) = (
            registered.storage,
            namespace.command(&format!("migrate --to {}", migrated.to)),
        );
        error.message += &format!(
            "\nThe records are whole, in `{storage}` storage. Once that is mended, run {again} again"
        );
    }
    error
}
