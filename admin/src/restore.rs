//! Puts earlier records back, as a hand edit.

use mixdata::{Value, is_unprintable};
use mixprops_backends::{CommitLock, CopyKind, RecordFile, Standing, StoreError, Verb};
use mixprops_reconcile::{Problem, quoted};
use mixprops_text::Layout;

use crate::changes::counted;
use crate::edit::Draft;
use crate::error::{AdminError, ErrorKind, Result};
use crate::namespace::StoredNamespace;
use crate::rebuild::{Version, Wanted, accepted_records, starting_text, unmask};
use crate::repair::Effect;
use crate::view::View;

/// What to put back. By default, the accepted records.
#[derive(Clone, Copy, Debug, Default)]
pub struct Restore<'a> {
    /// Only this record.
    pub key: Option<&'a str>,
    /// The records from before the event with this number.
    pub before: Option<u64>,
}

/// Saves the file with earlier records, and keeps the one that it replaces. The effect names any
/// secret that is kept nowhere.
pub fn restore(namespace: &StoredNamespace, mut request: Restore<'_>) -> Result<Effect> {
    let file = namespace.require_file()?;
    let key = request.key.take().map(|key| namespace.stored_key(key));
    let request = Restore { key, ..request };
    let events = if request.is_whole() { 0 } else { usize::MAX };
    namespace.locked(|lock| {
        let view = &View::read_locked(namespace, lock, file, events)?;
        Restoring {
            view,
            file,
            lock,
            request,
            effect: Effect::default(),
        }
        .run()
    })
}

impl Restore<'_> {
    fn is_whole(self) -> bool {
        self.key.is_none() && self.before.is_none()
    }
}

/// A restore under way.
struct Restoring<'a> {
    view: &'a View<'a>,
    file: &'a RecordFile,
    lock: &'a CommitLock,
    request: Restore<'a>,
    effect: Effect,
}

impl Restoring<'_> {
    fn run(mut self) -> Result<Effect> {
        let Self {
            view, file, lock, ..
        } = self;
        let (namespace, path) = (view.namespace, file.path().display());
        let text = match &view.history.standing {
            Standing::Sound { .. }
                if view.text().is_some() && view.evidence().has_accepted_nothing() =>
            {
                return Err(ErrorKind::Unavailable.because(format_args!(
                    "no version of {path} has been accepted yet, so there is nothing to go back to\n\
                     Change it with {}, or move it away to begin with no records",
                    namespace.command("edit"),
                )));
            }
            Standing::Sound { .. } => self.restored_text()?,
            Standing::Damaged(cause) => self.last_copy(cause)?,
            Standing::Absent => self.last_copy("there is no journal")?,
        };
        self.effect
            .notes
            .extend(self.effect.lost_secrets.iter().map(ToString::to_string));
        if view.bytes() == Some(text.as_bytes()) {
            self.effect.notes.push(match self.request.before {
                Some(_) => "Nothing to restore: the file has those records".to_owned(),
                None => format!(
                    "Nothing to restore: the file has the accepted records\n\
                     To undo a change that went in, find it with {} and give its number with --before",
                    namespace.command("log")
                ),
            });
            return Ok(self.effect);
        }
        match view.compare(text.as_bytes()) {
            Ok(divergence) => self.effect.changes = view.changes(divergence),
            Err(problem) => return Err(self.hand_over(text, &problem)?),
        }
        let keep = |bytes| {
            file.sidecar()
                .keep_next(lock, CopyKind::BeforeRestore, file.format(), bytes)
        };
        self.effect.kept = view.bytes().map(keep).transpose()?;
        self.effect.displaced =
            file.replace(lock, view.bytes(), text.as_bytes())
                .map_err(|error| match error {
                    StoreError::Changed => ErrorKind::Unavailable.because(format_args!(
                        "someone saved {path} just now, so it was left alone; try again"
                    )),
                    error => error.into(),
                })?;
        self.effect.written = true;
        if let Restore {
            key: None,
            before: Some(before),
        } = self.request
        {
            self.note_side_effects(before);
        }
        let kept = self
            .effect
            .kept
            .iter()
            .map(|copy| format!("; what it held is in {}", copy.display()));
        self.effect
            .notes
            .push(format!("Restored {path}{}", kept.collect::<String>()));
        Ok(self.effect)
    }

    /// What `--before` takes back besides the event that it names.
    fn note_side_effects(&mut self, before: u64) {
        let later = self
            .view
            .history
            .events
            .iter()
            .filter(|event| event.nseq > before)
            .count();
        if later > 0 {
            self.effect.notes.push(format!(
                "That also undoes {}",
                counted(later, "later event")
            ));
        }
        if let pending @ 1.. = self.view.judge().divergence.changes.len() {
            self.effect.notes.push(format!(
                "That drops a pending hand edit of {}",
                counted(pending, "record")
            ));
        }
    }

    fn restored_text(&mut self) -> Result<String> {
        let Self {
            view,
            file,
            request,
            ..
        } = *self;
        let (schema, mut wanted) = (&view.namespace.declaration.schema, self.wanted()?);
        wanted.retain(|key, _| request.key.is_none_or(|only| only == key));
        self.effect.lost_secrets = unmask(view, file, &mut wanted)?;
        let live = view
            .text()
            .and_then(|text| Version::parse(file, text.to_vec()));
        let version = match (request.key, live) {
            (Some(key), live) => self.around(key, live, &wanted)?,
            (None, Some(live)) if live.has_exactly(schema, &wanted) => live,
            (None, live) => {
                // The file from before a hand edit still has the comments of what that removed.
                let mut events = view.history.events.iter();
                let is_by_hand =
                    events.any(|it| Some(it.nseq) == request.before && it.verb == Verb::Reconcile);
                let exact = is_by_hand
                    .then(|| Version::find_accepted(file, |it| it.has_exactly(schema, &wanted)));
                let best = exact
                    .transpose()?
                    .flatten()
                    .or(live.filter(|_| view.is_accepted()));
                best.map_or_else(|| Version::last_accepted(file), Ok)?
            }
        };
        version.rewrite(schema, file, &wanted, request.key)
    }

    /// The text in which one record is to be restored.
    fn around(&self, key: &str, live: Option<Version>, wanted: &Wanted) -> Result<Version> {
        let namespace = self.view.namespace;
        let Some(live) = live else {
            return Err(ErrorKind::Unavailable.because(format_args!(
                "one record cannot be restored into a file that is lost or does not parse\n\
                 Fix it with {}, or restore all with {}",
                namespace.command("edit"),
                namespace.command("restore"),
            )));
        };
        let last_event = self
            .view
            .history
            .events
            .iter()
            .rfind(|event| event.key == key);
        let may_undo = self.request.before.is_some() && last_event.is_some();
        let is_known = match self.file.layout() {
            Layout::Singleton { key: only } => only == key,
            Layout::Collection { .. } => {
                may_undo || !wanted.is_empty() || live.records.contains_key(key)
            }
        };
        is_known
            .then_some(live)
            .ok_or_else(|| no_record(namespace, key, last_event.map(|removal| removal.nseq)))
    }

    /// The accepted records, with the events from `before` on undone.
    fn wanted(&self) -> Result<Wanted> {
        let (mut wanted, events) = (accepted_records(self.view), &self.view.history.events);
        let Some(before) = self.request.before else {
            return Ok(wanted);
        };
        if !events.iter().any(|event| event.nseq == before) {
            let kept = match (events.first(), events.last()) {
                (Some(first), Some(last)) => format!("events {} to {}", first.nseq, last.nseq),
                _ => "no events".to_owned(),
            };
            let (name, log) = (
                &self.view.namespace.name,
                self.view.namespace.command("log"),
            );
            return Err(ErrorKind::NotFound.because(format_args!(
                "{name} has no event {before}; it has {kept}\nSee them with {log}"
            )));
        }
        let undone = events.iter().rev().take_while(|event| event.nseq >= before);
        for event in undone.filter(|event| event.verb != Verb::Complete) {
            match &event.old {
                Some(old) => wanted.insert(event.key.clone(), old.clone()),
                None => wanted.remove(&event.key),
            };
        }
        Ok(wanted)
    }

    /// With no journal to go by, for this reason, the last copy is all there is.
    fn last_copy(&mut self, why: &str) -> Result<String> {
        let refusal = |what: &str| ErrorKind::Unavailable.because(format_args!("{what}: {why}"));
        if !self.request.is_whole() {
            return Err(refusal(
                "only the whole file can be restored, from its last copy",
            ));
        }
        let copy = Version::find_accepted(self.file, |_| true)?;
        let copy = copy.ok_or_else(|| {
            refusal("the sidecar has no copy of the file, and no history to rebuild it from")
        })?;
        self.effect.notes.push(format!(
            "This is the last copy, which may lack the latest writes: {why}"
        ));
        Ok(copy.text.as_str().to_owned())
    }

    /// Records that are not valid as they stand must not break the namespace: they become a draft.
    fn hand_over(self, text: String, problem: &Problem) -> Result<AdminError> {
        let draft = Draft::new(
            self.file,
            starting_text(self.view, self.file)?,
            text.into_bytes(),
        );
        let path = draft.shelve_locked(self.lock, self.file)?;
        let resume = self
            .view
            .namespace
            .command(&format!("edit --resume {}", quoted(&path)));
        let mut lines = vec!["those records are not valid now, so nothing was restored".to_owned()];
        lines.extend(self.effect.notes);
        lines.extend([problem.cause(&path), format!("Mend them with {resume}")]);
        Ok(ErrorKind::Invalid.because(lines.join("\n")))
    }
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
