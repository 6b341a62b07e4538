//! Puts earlier records back, as a hand edit.

use mixdata::{Value, is_unprintable};
use mixprops_backends::{Found, RecordFile, Sighting, Verb};
use mixprops_reconcile::{Trouble, command_line, quoted};

use super::copies::{self, Copy};
use super::inspection::{Known, Trust};
use super::rebuild::Wanted;
use super::repair::Deed;
use super::{Repair, StoredNamespace, counted};
use crate::{Error, ErrorCode, Result};

/// What to put back.
#[derive(Clone, Copy)]
struct Scope<'k> {
    key: Option<&'k str>,
    before: Option<u64>,
}

impl StoredNamespace {
    /// Saves the file with the accepted records, or with those from `before` the event of that
    /// number. With a `key`, only that record changes. The file that it replaces is kept.
    ///
    /// The journal has no secrets, so they come from copies of the file; the report names any that
    /// no copy holds.
    pub fn restore(&self, key: Option<&str>, before: Option<u64>) -> Result<Repair> {
        let (file, key) = (self.require_file()?, key.map(|key| self.stored_key(key)));
        let deed = self.locked(|| self.restore_locked(&file, Scope { key, before }))?;
        self.conclude(deed)
    }

    fn restore_locked(&self, file: &RecordFile, scope: Scope<'_>) -> Result<Deed> {
        let present = self.present(file)?;
        let needs_events = scope.key.is_some() || scope.before.is_some();
        let (known, sighting) = self.survey(file, if needs_events { usize::MAX } else { 0 })?;
        let mut deed = Deed::default();
        let has_text = sighting.found.has_text();
        let is_edited = !known.matches(&sighting);
        let text = match &known.trust {
            Trust::Sound if has_text && known.has_accepted_nothing() => {
                return Err(Error::unavailable(format!(
                    "no version of {} has been accepted yet, so there is nothing to go back to\n\
                     Change it with {}, or move it away to begin with no records",
                    file.path().display(),
                    self.command("edit"),
                )));
            }
            Trust::Sound => self.restored_text(file, &known, sighting, scope, &mut deed)?,
            _ => self.unvouched_text(file, &known, scope, &mut deed)?,
        };
        deed.notes
            .extend(deed.lost_secrets.iter().map(ToString::to_string));
        if present.as_deref() == Some(text.as_bytes()) {
            deed.notes.push(match scope.before {
                Some(_) => "Nothing to restore: the file has those records".to_owned(),
                None => format!(
                    "Nothing to restore: the file has the accepted records\n\
                     To undo a change that went in, find it with {} and give its number with --before",
                    self.command("log")
                ),
            });
            return Ok(deed);
        }
        let restored = file.sight_bytes(text.clone().into_bytes(), &known.audit_key);
        match self.compare(&known, restored.found) {
            Ok(divergence) => deed.changes = self.changes(&known, divergence),
            Err(trouble) => {
                let base = self.starting_point(file, &known, present.filter(|_| has_text))?;
                return Err(self.hand_over(file, base, text, &trouble, &deed.notes));
            }
        }
        let keep = |bytes| self.keep(file, "before-restore", bytes);
        deed.kept = present.as_deref().map(keep).transpose()?;
        self.install(file, present.as_deref(), text.as_bytes())?;
        deed.written = true;
        if let (None, Some(before)) = (scope.key, scope.before) {
            let edit = present.filter(|_| is_edited);
            (deed.notes).extend(self.side_effects(file, &known, before, edit));
        }
        let kept =
            (deed.kept.iter()).map(|copy| format!("; what it held is in {}", copy.display()));
        let path = file.path().display();
        (deed.notes).push(format!("Restored {path}{}", kept.collect::<String>()));
        Ok(deed)
    }

    /// What `--before` takes back besides the event that it names.
    fn side_effects(
        &self,
        file: &RecordFile,
        known: &Known,
        before: u64,
        edit: Option<Vec<u8>>,
    ) -> Vec<String> {
        let later = known.events.iter().filter(|event| event.nseq > before);
        let later = Some(later.count()).filter(|&count| count > 0);
        let edit = edit.map(|bytes| file.sight_bytes(bytes, &known.audit_key).found);
        let pending = edit.and_then(|found| self.compare(known, found).ok());
        let pending = (pending.map(|edit| edit.changes.len())).filter(|&count| count > 0);
        let notes = [
            later.map(|count| format!("That also undoes {}", counted(count, "later event"))),
            pending.map(|count| {
                format!(
                    "That drops a pending hand edit of {}",
                    counted(count, "record")
                )
            }),
        ];
        notes.into_iter().flatten().collect()
    }

    fn restored_text(
        &self,
        file: &RecordFile,
        known: &Known,
        sighting: Sighting,
        scope: Scope<'_>,
        deed: &mut Deed,
    ) -> Result<String> {
        let mut wanted = self.wanted(known, scope.before)?;
        wanted.retain(|key, _| scope.key.is_none_or(|only| only == key));
        deed.lost_secrets = self.unmask(file, &known.audit_key, &mut wanted);
        let is_accepted = known.matches(&sighting);
        let live = match sighting.found {
            Found::Entries(text, entries) => Some(Copy { text, entries }),
            _ => None,
        };
        let copy = match (scope.key, live) {
            (Some(key), live) => self.around(key, scope.before, live, known, &wanted)?,
            (None, Some(live)) if self.has_exactly(&live, &wanted) => live,
            (None, live) => {
                // The file from before a hand edit still has the comments of what that removed.
                let by_hand = (known.events.iter())
                    .any(|event| Some(event.nseq) == scope.before && event.verb == Verb::Reconcile);
                let exact = || copies::accepted(file).find(|copy| self.has_exactly(copy, &wanted));
                let best = (by_hand.then(exact).flatten())
                    .or(live.filter(|_| is_accepted))
                    .or_else(|| copies::accepted(file).next());
                best.map_or_else(|| self.template(file), Ok)?
            }
        };
        self.rewrite(file, copy, &wanted, scope.key)
    }

    /// The text in which one record is to be restored.
    fn around(
        &self,
        key: &str,
        before: Option<u64>,
        live: Option<Copy>,
        known: &Known,
        wanted: &Wanted,
    ) -> Result<Copy> {
        let Some(live) = live else {
            return Err(Error::unavailable(format!(
                "one record cannot be restored into a file that is lost or does not parse\n\
                 Fix it with {}, or restore all with {}",
                self.command("edit"),
                self.command("restore"),
            )));
        };
        let last_event = known.events.iter().rfind(|event| event.key == key);
        let is_known = match self.declaration.schema.canonical_key() {
            Some(only) => only == key,
            None => {
                let may_undo = before.is_some() && last_event.is_some();
                may_undo || !wanted.is_empty() || live.entries.contains_key(key)
            }
        };
        if !is_known {
            return Err(self.no_record(key, last_event.map(|removal| removal.nseq)));
        }
        Ok(live)
    }

    fn no_record(&self, key: &str, removed_by: Option<u64>) -> Error {
        let name = self.name();
        let advice = match removed_by {
            // A terminal cannot show such a key in a form that pastes.
            Some(nseq) if key.contains(is_unprintable) => {
                format!("Event {nseq} removed it. Add `--before {nseq}` to bring it back")
            }
            Some(nseq) => {
                let words = format!("restore --before {nseq}");
                let command = command_line(&words, &name, self.sidecar.state_dir());
                // After `--`, a key that starts with a dash is no flag.
                let key = quoted(key.as_ref());
                format!("Event {nseq} removed it. Bring it back with `{command} -- {key}`")
            }
            None => format!("Check the key against {}", self.command("log")),
        };
        let message = format!("{name} has no record {}\n{advice}", Value::from(key));
        Error::new(ErrorCode::NotFound, message)
    }

    /// The accepted records, with the events from `before` on undone.
    fn wanted(&self, known: &Known, before: Option<u64>) -> Result<Wanted> {
        let mut wanted = known.accepted_records();
        let Some(before) = before else {
            return Ok(wanted);
        };
        if !known.events.iter().any(|event| event.nseq == before) {
            let kept = match (known.events.first(), known.events.last()) {
                (Some(first), Some(last)) => format!("events {} to {}", first.nseq, last.nseq),
                _ => "no events".to_owned(),
            };
            let (name, log) = (self.name(), self.command("log"));
            let message =
                format!("{name} has no event {before}; it has {kept}\nSee them with {log}");
            return Err(Error::new(ErrorCode::NotFound, message));
        }
        let undone = (known.events.iter().rev()).take_while(|event| event.nseq >= before);
        for event in undone.filter(|event| event.verb != Verb::Complete) {
            match &event.old {
                Some(old) => wanted.insert(event.key.clone(), old.clone()),
                None => wanted.remove(&event.key),
            };
        }
        Ok(wanted)
    }

    /// With no journal to go by, the last copy is all there is.
    fn unvouched_text(
        &self,
        file: &RecordFile,
        known: &Known,
        scope: Scope<'_>,
        deed: &mut Deed,
    ) -> Result<String> {
        let why = match &known.trust {
            Trust::Lost(cause) => cause,
            _ => "there is no journal",
        };
        let refuse = |what: &str| Err(Error::unavailable(format!("{what}: {why}")));
        if scope.key.is_some() || scope.before.is_some() {
            return refuse("only the whole file can be restored, from its last copy");
        }
        let Some(copy) = copies::accepted(file).next() else {
            return refuse(
                "the sidecar has no copy of the file, and no history to rebuild it from",
            );
        };
        let note = format!("This is the last copy, which may lack the latest writes: {why}");
        deed.notes.push(note);
        Ok(copy.text.as_str().to_owned())
    }

    /// Records that are not valid as they stand must not break the namespace: they become a draft.
    fn hand_over(
        &self,
        file: &RecordFile,
        base: Vec<u8>,
        text: String,
        trouble: &Trouble,
        notes: &[String],
    ) -> Error {
        let draft = self.draft_of(file, base, text.into_bytes());
        let path = match self.shelve_locked(file, &draft) {
            Ok(path) => path,
            Err(error) => return error,
        };
        let resume = format!("edit --resume {}", quoted(&path));
        let mut lines = vec!["those records are not valid now, so nothing was restored".to_owned()];
        lines.extend_from_slice(notes);
        lines.push(trouble.cause(&path));
        lines.push(format!("Mend them with {}", self.command(&resume)));
        Error::invalid(lines.join("\n"))
    }
}
