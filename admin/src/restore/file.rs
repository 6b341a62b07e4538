//! Restores a namespace that is kept in a file, by saving that file.

use mixprops_backends::{CommitLock, CopyKind, RecordFile, Standing, StoreError, Verb};
use mixprops_reconcile::{Problem, quoted};
use mixprops_text::RecordText;

use super::{Plan, Source};
use crate::author::{authorship, sign};
use crate::edit::Draft;
use crate::error::{AdminError, ErrorKind, Result};
use crate::rebuild::{Version, Wanted, starting_text, unmask};
use crate::repair::{Effect, Run};

pub(super) fn restore(plan: &Plan<'_>, lock: &CommitLock, file: &RecordFile) -> Result<Effect> {
    let effect = Effect::default();
    Restoring {
        plan,
        file,
        lock,
        effect,
    }
    .run()
}

/// A restore under way.
struct Restoring<'a> {
    plan: &'a Plan<'a>,
    file: &'a RecordFile,
    lock: &'a CommitLock,
    effect: Effect,
}

impl Restoring<'_> {
    fn run(mut self) -> Result<Effect> {
        let Self {
            plan, file, lock, ..
        } = self;
        let (view, path) = (plan.view, file.path().display());
        let whole = plan
            .given
            .as_ref()
            .filter(|it| plan.request.key.is_none() && it.text.format() == file.format());
        let mut text = match (&view.history.standing, whole) {
            (_, Some(given)) => given.text.clone(),
            (Standing::Sound { .. }, _)
                if view.text().is_some() && view.evidence().has_accepted_nothing() =>
            {
                return Err(ErrorKind::Unavailable.because(format_args!(
                    "no version of {path} has been accepted yet, so there is nothing to go back to\n\
                     Change it with {}, or move it away to begin with no records",
                    view.namespace.command("edit"),
                )));
            }
            (Standing::Sound { .. }, _) => self.restored_text()?,
            (Standing::Damaged(cause), _) => self.last_copy(cause)?,
            (Standing::Absent, _) => self.last_copy("there is no journal")?,
        };
        // A file that is not accepted may be read in the light of its old line.
        if view.bytes() == Some(text.as_str().as_bytes()) && view.has_no_stale_save() {
            self.effect.notes.push(plan.nothing_to_do("the file"));
            return Ok(self.effect);
        }
        view.give_present_line(&mut text);
        let divergence = match view.read_as_edit(text.as_str().as_bytes()) {
            Ok(reading) => reading.divergence,
            Err(problem) => return Err(self.hand_over(text.as_str(), &problem)?),
        };
        let claims = authorship(view, lock, &divergence, plan.author)?;
        self.effect.changes = view.changes(divergence);
        self.effect.notes.extend(plan.side_effects());
        if plan.request.run == Run::Dry {
            return Ok(self.effect);
        }
        view.give_fresh_line(&mut text)?;
        let keep = |bytes| {
            file.sidecar()
                .keep_next(lock, CopyKind::BeforeRestore, file.format(), bytes)
        };
        self.effect.kept = view.bytes().map(keep).transpose()?;
        let replaced = file.replace(lock, view.bytes(), text.as_str().as_bytes());
        self.effect.displaced = replaced.map_err(|error| match error {
            StoreError::Changed => ErrorKind::Unavailable.because(format_args!(
                "someone saved {path} just now, so it was left alone; try again"
            )),
            error => error.into(),
        })?;
        self.effect.written = true;
        sign(view, lock, &claims, &mut self.effect);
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

    fn restored_text(&mut self) -> Result<RecordText> {
        let (plan, file, view) = (self.plan, self.file, self.plan.view);
        let (schema, mut wanted) = (&view.namespace.declaration.schema, plan.wanted()?);
        let live = view
            .merged_text()
            .and_then(|text| Version::parse(view, file, text.into_owned()));
        let present = |key: &str| live.as_ref()?.records.get(key)?.as_map();
        self.effect.note_lost(unmask(view, &mut wanted, present)?);
        let version = match (plan.request.key, live) {
            (Some(_), live) => self.around_one(live, &wanted)?,
            (None, Some(live)) if live.has_exactly(schema, &wanted) => live,
            (None, live) => {
                // The file from before a hand edit still has the comments of what that removed.
                let mut events = view.history.events.iter();
                let is_by_hand = events.any(|it| {
                    plan.request.source == Source::Before(it.nseq) && it.verb == Verb::Reconcile
                });
                let exact = is_by_hand.then(|| {
                    Version::find_accepted(view, file, |it| it.has_exactly(schema, &wanted))
                });
                let best = exact
                    .transpose()?
                    .flatten()
                    .or(live.filter(|_| view.is_accepted()));
                best.map_or_else(|| Version::last_accepted(view, file), Ok)?
            }
        };
        version.rewrite(schema, file, &wanted, plan.request.key)
    }

    /// The text in which one record is to be restored.
    fn around_one(&self, live: Option<Version>, wanted: &Wanted) -> Result<Version> {
        let namespace = self.plan.view.namespace;
        let Some(live) = live else {
            return Err(ErrorKind::Unavailable.because(format_args!(
                "one record cannot be restored into a file that is lost, out of date or does not parse\n\
                 Fix it with {}, or restore all with {}",
                namespace.command("edit"),
                namespace.command("restore"),
            )));
        };
        self.plan
            .require_key(wanted, |key| live.records.contains_key(key))
            .map(|()| live)
    }

    /// With no journal to go by, for this reason, the last copy is all there is.
    fn last_copy(&mut self, why: &str) -> Result<RecordText> {
        let refusal = |what: &str| ErrorKind::Unavailable.because(format_args!("{what}: {why}"));
        if self.plan.request.key.is_some() || self.plan.request.source != Source::Accepted {
            return Err(refusal(
                "only the whole file can be restored, from its last copy",
            ));
        }
        let copy = Version::find_accepted(self.plan.view, self.file, |_| true)?;
        let copy = copy.ok_or_else(|| {
            refusal("the sidecar has no copy of the file, and no history to rebuild it from")
        })?;
        self.effect.notes.push(format!(
            "This is the last copy, which may lack the latest writes: {why}"
        ));
        Ok(copy.text)
    }

    /// Records that are not valid as they stand must not break the namespace: they become a draft.
    fn hand_over(self, text: &str, problem: &Problem) -> Result<AdminError> {
        let (view, mut lines) = (
            self.plan.view,
            vec!["those records are not valid now, so nothing was restored".to_owned()],
        );
        lines.extend(self.effect.notes);
        if self.plan.request.run == Run::Dry {
            lines.extend(problem.findings().first().map(|it| it.summary()));
        } else {
            let draft = Draft::new(self.file, starting_text(view, self.file)?, text.into());
            let path = draft.shelve_locked(self.lock, self.file)?;
            let resume = view
                .namespace
                .command(&format!("edit --resume {}", quoted(&path)));
            lines.extend([problem.cause(&path), format!("Mend them with {resume}")]);
        }
        Ok(ErrorKind::Invalid.because(lines.join("\n")))
    }
}
