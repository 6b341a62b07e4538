//! Watches each step of a run: notes what a crash there would leave, and plays the script.

use std::collections::BTreeSet;
use std::sync::Arc;

use mixprops::{Namespace, RecordEvent};

use super::operator::{SLIP, Save, Style};
use super::story::{EDITED, Story};
use super::teeth::role;
use crate::sim::{Fault, Image, Op, SimDisk, Step, Verdict};

/// The record that an operator adds in the middle of a story.
pub(super) const ADDED_KEY: &str = "zed";

/// What happens to a run from outside. Steps count from the story's beginning.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Script {
    pub(super) save: Option<(usize, Style)>,
    pub(super) fault: Option<Outbreak>,
    /// The roles of the syncs to leave out.
    pub(super) omit: &'static [&'static str],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Outbreak {
    pub(super) fault: Fault,
    pub(super) step: usize,
    /// Whether later steps fail too, until the story is over.
    pub(super) lasts: bool,
}

/// What the world outside the daemon has done and been told.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Witness {
    /// Every event of the story that a reader could see.
    pub(super) seen: Vec<RecordEvent>,
    /// The keys of the writes that were asked for, and not refused outright.
    pub(super) asked: BTreeSet<String>,
    /// The keys whose lines an operator has touched.
    pub(super) edited: BTreeSet<String>,
    /// The saves that must not be lost.
    pub(super) saves: Vec<Save>,
    /// The keys of an edit that was acknowledged, if the file has not been saved since.
    pub(super) acknowledged: Option<String>,
}

/// A moment to crash at.
#[derive(Clone)]
pub(super) struct Point {
    pub(super) name: String,
    /// How many steps had been taken.
    pub(super) step: usize,
    pub(super) is_between_calls: bool,
    pub(super) image: Image,
    pub(super) witness: Witness,
}

pub(super) struct Recorder {
    pub(super) story: Arc<Story>,
    pub(super) disk: SimDisk,
    pub(super) script: Script,
    pub(super) witness: Witness,
    pub(super) namespace: Option<Namespace>,
    pub(super) steps: Vec<Step>,
    /// One for each step, but for those that would leave the same as the one before.
    pub(super) points: Vec<Point>,
    pub(super) errors: Vec<String>,
    /// Promises that were broken in passing.
    pub(super) breaches: Vec<String>,
}

impl Recorder {
    pub(super) fn before(&mut self, step: &Step) -> Verdict {
        let number = self.steps.len();
        self.play_operator();
        self.mark(Some(step));
        self.steps.push(step.clone());
        let omit = self.script.omit;
        if step.op == Op::Sync && !omit.is_empty() && omit.contains(&&*role(&self.steps)) {
            return Verdict::Omit;
        }
        if let Some(outbreak) = self.script.fault
            && (number == outbreak.step || (outbreak.lasts && number > outbreak.step))
            && outbreak.fault.strikes(step.op)
        {
            if outbreak.fault == Fault::IoAndEviction && step.path == self.story.record_file() {
                self.witness.saves.retain(|save| save.is_durable);
                self.witness.acknowledged = None;
            }
            return Verdict::Fail(outbreak.fault);
        }
        Verdict::Proceed
    }

    pub(super) fn play_operator(&mut self) {
        if let Some((_, style)) = (self.script.save).take_if(|(at, _)| *at == self.steps.len()) {
            self.add_record(style);
        }
    }

    pub(super) fn add_record(&mut self, style: Style) {
        let mut line = self.story.line(ADDED_KEY, EDITED);
        line.extend(matches!(style, Style::Invalid | Style::LateInvalid).then_some(SLIP));
        self.save(style, ADDED_KEY, line.clone(), |text| text + &line);
    }

    pub(super) fn save(
        &mut self,
        style: Style,
        key: &str,
        line: String,
        edit: impl FnOnce(String) -> String,
    ) {
        self.finish_saves();
        let (mut image, path) = (self.disk.image(), self.story.record_file());
        let text = String::from_utf8_lossy(image.read(&path).unwrap_or_default());
        let text = edit(text.into_owned());
        (self.witness.saves).extend(Save::begin(&mut image, &path, style, text, line));
        self.witness.edited.insert(key.to_owned());
        self.witness.acknowledged = None;
    }

    pub(super) fn finish_saves(&mut self) {
        let mut image = self.disk.image();
        (self.witness.saves.iter_mut()).for_each(|save| save.finish(&mut image));
    }

    /// Reads as a watcher would, in the middle of whatever the daemon is doing.
    pub(super) fn observe(&mut self) {
        let since = self.story.first_nseq();
        let serving = self.namespace.as_ref();
        if let Some(mut watch) = serving.and_then(|accounts| accounts.watch(Some(since)).ok()) {
            let (events, seen) = (watch.take_replayed(), &mut self.witness.seen);
            if events.starts_with(seen) {
                *seen = events;
            } else {
                (self.breaches).push(format!("the history {seen:#?} became {events:#?}"));
            }
        }
    }

    /// Notes the moment before the `next` step, or between two calls.
    pub(super) fn mark(&mut self, next: Option<&Step>) {
        self.observe();
        let image = self.disk.image();
        let is_same = |last: &Point| last.image == *image && last.witness == self.witness;
        if let Some(last) = self.points.last_mut().filter(|last| is_same(last)) {
            last.is_between_calls |= next.is_none();
        } else {
            self.points.push(Point {
                name: format!("step {}, {next:?}", self.steps.len()),
                step: self.steps.len(),
                is_between_calls: next.is_none(),
                image: image.clone(),
                witness: self.witness.clone(),
            });
        }
    }
}
