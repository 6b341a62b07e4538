//! Puts earlier records back, as a hand edit.

mod database;
mod file;

use std::path::Path;

use mixdata::{Value, is_unprintable};
use mixprops_backends::{Author, Change, Content, Event, MAX_FILE_BYTES, Vault, Verb};
use mixprops_reconcile::{Problem, counted, quoted};
use mixprops_text::{Format, Layout, RecordText};

use crate::check::emptiness;
use crate::error::{AdminError, ErrorKind, Result};
use crate::namespace::StoredNamespace;
use crate::owner::as_owner_of;
use crate::rebuild::{Version, Wanted, accepted_records, records_at};
use crate::repair::{Effect, Run};
use crate::view::View;

/// What to put back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Restore<'a> {
    /// Only this record.
    pub key: Option<&'a str>,
    /// Where the records come from.
    pub source: Source<'a>,
    /// Whether to write anything.
    pub run: Run,
}

/// The records that a restore puts back.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Source<'a> {
    /// Those that were last accepted.
    #[default]
    Accepted,
    /// Those from before the event with this number.
    Before(u64),
    /// Those in this record file, whatever revision line it has.
    File(&'a Path),
}

/// Saves the file with earlier records, and keeps the one that it replaces; for a database, leaves
/// them for the daemon. The effect names any secret that is kept nowhere.
pub fn restore(
    namespace: &StoredNamespace,
    request: Restore<'_>,
    author: &Author,
) -> Result<Effect> {
    let key = request.key.map(|key| namespace.stored_key(key));
    let request = Restore { key, ..request };
    let given = match request.source {
        Source::File(path) => Some(read_version(namespace, path)?),
        _ => None,
    };
    let events = if key.is_some() || matches!(request.source, Source::Before(_)) {
        usize::MAX
    } else {
        0
    };
    namespace.locked(|lock| {
        let view = &View::read_locked(namespace, lock, events)?;
        let source = match request.source {
            Source::Before(nseq) => {
                Source::Before(start_of_transaction(&view.history.events, nseq))
            }
            other => other,
        };
        let request = Restore { source, ..request };
        let plan = Plan {
            view,
            request,
            given,
            author,
        };
        let mut effect = match &namespace.file {
            Some(file) => file::restore(&plan, lock, file)?,
            None => database::restore(&plan, lock)?,
        };
        effect.is_dry_run = request.run == Run::Dry;
        Ok(effect)
    })
}

/// The first event of the transaction that has the event `nseq`. A hand edit may be undone in part.
fn start_of_transaction(events: &[Event], nseq: u64) -> u64 {
    let named = events
        .iter()
        .find(|it| it.nseq == nseq && it.verb != Verb::Reconcile);
    let first = named.and_then(|named| {
        events
            .iter()
            .find(|it| it.transaction() == named.transaction())
    });
    first.map_or(nseq, |first| first.nseq)
}

/// A request, and what it is carried out on.
struct Plan<'a> {
    view: &'a View<'a>,
    request: Restore<'a>,
    /// The file that it names.
    given: Option<Version>,
    author: &'a Author,
}

impl Plan<'_> {
    /// The records that are asked for. Their secrets may be masked.
    fn wanted(&self) -> Result<Wanted> {
        let mut wanted = match (&self.given, self.request.source) {
            (Some(given), _) => self.records_of(given)?,
            (_, Source::Before(nseq)) => self.records_before(nseq)?,
            _ => accepted_records(self.view),
        };
        wanted.retain(|key, _| self.request.key.is_none_or(|only| only == key));
        Ok(wanted)
    }

    fn records_of(&self, given: &Version) -> Result<Wanted> {
        let schema = &self.view.namespace.declaration.schema;
        let record = |(key, value): (&str, &Value)| match value {
            Value::Map(fields) => Ok((
                key.to_owned(),
                Content::of(schema, schema.stored_form(fields.clone())),
            )),
            _ => Err(ErrorKind::Invalid.because(format_args!(
                "{} in that file is not a record",
                Value::from(key)
            ))),
        };
        given.records.iter().map(record).collect()
    }

    fn records_before(&self, nseq: u64) -> Result<Wanted> {
        let (namespace, history) = (self.view.namespace, &self.view.history);
        // An event that changed nothing may be gone from between those that are kept.
        let first = history.events.first().map_or(u64::MAX, |it| it.nseq);
        if !(first..=history.ledger.nseq).contains(&nseq) {
            let kept = match (history.events.first(), history.events.last()) {
                (Some(first), Some(last)) => format!("events {} to {}", first.nseq, last.nseq),
                _ => "no events".to_owned(),
            };
            let (name, log) = (&namespace.name, namespace.command("log"));
            return Err(ErrorKind::NotFound.because(format_args!(
                "{name} has no event {nseq}; it has {kept}\nSee them with {log}"
            )));
        }
        let mut records = records_at(self.view, nseq - 1);
        if let Some((key, former)) = self.request.key.zip(self.former_key(nseq)) {
            // A mask stands for a secret only under the key that it was made for.
            records.retain(|key, _| key == former);
            Vault::unmask(
                &namespace.sidecar,
                &namespace.declaration,
                &history.audit_key,
                &mut records,
            )?;
            records = records
                .into_values()
                .map(|it| (key.to_owned(), it))
                .collect();
        }
        Ok(records)
    }

    /// The key that the requested record had before the event `nseq`, if it has been renamed since.
    fn former_key(&self, nseq: u64) -> Option<&str> {
        let events = self.view.history.events.iter().rev();
        let (mut key, mut former) = (self.request.key?, None);
        for event in events.take_while(|it| it.nseq >= nseq) {
            if event.key == key && event.change == Change::Created {
                key = event.renamed_from.as_deref()?;
                former = Some(key);
            }
        }
        former
    }

    /// Fails if the request is for a record that is not `wanted`, not `present`, and in no event that
    /// it undoes.
    fn require_key(&self, wanted: &Wanted, is_present: impl FnOnce(&str) -> bool) -> Result<()> {
        let (namespace, Some(key)) = (self.view.namespace, self.request.key) else {
            return Ok(());
        };
        let last_event = self
            .view
            .history
            .events
            .iter()
            .rfind(|event| event.key == key);
        let may_undo = matches!(self.request.source, Source::Before(_)) && last_event.is_some();
        let is_known = match Layout::of(&namespace.declaration.schema) {
            Layout::Singleton { key: only } => only == key,
            Layout::Collection { .. } => may_undo || !wanted.is_empty() || is_present(key),
        };
        is_known
            .then_some(())
            .ok_or_else(|| no_record(namespace, key, last_event.map(|removal| removal.nseq)))
    }

    /// What `--before` takes back besides the event that it names.
    fn side_effects(&self) -> Vec<String> {
        let (None, Source::Before(before)) = (self.request.key, self.request.source) else {
            return Vec::new();
        };
        let events = &self.view.history.events;
        let named = events
            .iter()
            .find(|it| it.nseq == before && it.verb != Verb::Reconcile);
        let end = named.map_or(before, Event::transaction);
        let later = events.iter().filter(|event| event.nseq > end).count();
        let pending = self.view.judge().divergence.changes.len();
        let notes = [
            (
                (end - before) as usize,
                format!("That undoes the whole transaction, events {before} to {end}"),
            ),
            (
                later,
                format!("That also undoes {}", counted(later, "later event")),
            ),
            (
                pending,
                format!(
                    "That drops a pending hand edit of {}",
                    counted(pending, "record")
                ),
            ),
        ];
        notes
            .into_iter()
            .filter_map(|(count, note)| (count > 0).then_some(note))
            .collect()
    }

    /// What to say if `place`, such as "the file", has the wanted records already.
    fn nothing_to_do(&self, place: &str) -> String {
        match self.request.source {
            Source::Accepted => format!(
                "Nothing to restore: {place} has the accepted records\n\
                 To undo a change that went in, find it with {} and give its number with --before",
                self.view.namespace.command("log")
            ),
            _ => format!("Nothing to restore: {place} has those records"),
        }
    }
}

fn read_version(namespace: &StoredNamespace, path: &Path) -> Result<Version> {
    let disk = namespace.sidecar.disk();
    // Whoever owns the folder could have put a link there.
    let bytes = as_owner_of(path.parent().unwrap_or(path), || {
        let read = disk.read(path, MAX_FILE_BYTES);
        read.map_err(|error| {
            ErrorKind::Invalid.because(format_args!("cannot read {}: {error}", path.display()))
        })
    })?;
    let own = Format::of_storage(namespace.declaration.storage);
    let parsed = RecordText::parse(Format::of_path(path).or(own).unwrap_or(Format::Mix), bytes);
    let parsed = parsed.and_then(|it| {
        if it.0.is_blank() {
            Err(vec![emptiness("file")])
        } else {
            Ok(it)
        }
    });
    let parsed = parsed
        .map_err(|errors| ErrorKind::Invalid.because(Problem::Invalid(errors).cause(path)))?;
    Ok(Version::new(&namespace.declaration.schema, parsed))
}

fn no_record(namespace: &StoredNamespace, key: &str, removed_by: Option<u64>) -> AdminError {
    let advice = match removed_by {
        // A terminal cannot show such a key in a form that pastes.
        Some(nseq) if key.contains(is_unprintable) => {
            format!("Event {nseq} removed it. Add `--before {nseq}` to bring it back")
        }
        Some(nseq) => {
            let command = namespace
                .subject()
                .command(&format!("restore --before {nseq}"));
            // After `--`, a key that starts with a dash is no flag.
            format!(
                "Event {nseq} removed it. Bring it back with `{command} -- {}`",
                quoted(key.as_ref())
            )
        }
        None => format!("Check the key against {}", namespace.command("log")),
    };
    ErrorKind::NotFound.because(format_args!(
        "{} has no record {}\n{advice}",
        namespace.name,
        Value::from(key)
    ))
}
