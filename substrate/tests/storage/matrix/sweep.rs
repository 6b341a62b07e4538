//! Crashes a run at its points, and crashes its recoveries in turn.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;

use super::operator::Style;
use super::promises::Checked;
use super::recorder::{Point, Script, Witness};
use super::run::Run;
use super::story::Story;
use crate::sim::Image;

pub(super) struct Sweep {
    pub(super) story: Arc<Story>,
    /// One recovery in this many is itself crashed at every step. 0 means none.
    pub(super) recrash_one_in: u32,
    /// A save to make while the daemon is down.
    pub(super) save_while_down: Option<Style>,
    pub(super) omit: &'static [&'static str],
    pub(super) rng: Rng,
    pub(super) tally: Tally,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    /// Steps before which the process or the machine was stopped.
    pub(super) crash_points: usize,
    /// Different disks that a daemon was started on and checked.
    pub(super) recoveries: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Crash {
    Kill,
    PowerCut,
}

impl Sweep {
    pub(super) fn new(story: &Arc<Story>) -> Self {
        Self {
            story: story.clone(),
            recrash_one_in: 0,
            save_while_down: None,
            omit: &[],
            rng: Rng::with_seed(story.plot as u64 * 8 + story.storage as u64),
            tally: Tally::default(),
        }
    }

    pub(super) fn one_in(&mut self, count: u32) -> bool {
        count > 0 && self.rng.u32(..count) == 0
    }

    /// Tells the story under `script`, and crashes it at every step from the script's first act.
    pub(super) fn crash_throughout(&mut self, mut script: Script) -> Checked<Run> {
        script.omit = self.omit;
        let run = Run::of(&self.story, script);
        let first = (script.save.map(|(at, _)| at)).or(script.fault.map(|fault| fault.step));
        let mut recorder = run.recorder();
        self.tally.crash_points += (recorder.steps.len() + 1).saturating_sub(first.unwrap_or(0));
        let mut points = std::mem::take(&mut recorder.points);
        drop(recorder);
        points.retain(|point| point.step >= first.unwrap_or(0));
        let context = format!(
            "{:?} in {}, {script:?}",
            self.story.plot, self.story.storage
        );
        match self.crash_at(&points, 0) {
            Ok(()) => Ok(run),
            Err(breach) => Err(format!("{context}: {breach}")),
        }
    }

    fn crash_at(&mut self, points: &[Point], depth: usize) -> Checked {
        let mut tried = (&Witness::default(), BTreeSet::new());
        for point in points {
            if *tried.0 != point.witness {
                tried = (&point.witness, BTreeSet::new());
            }
            for (crash, image, witness) in self.aftermaths(point) {
                if tried.1.insert((crash == Crash::Kill, image.clone())) {
                    let files = Vec::from_iter(image.files().into_keys());
                    (self.recover(crash, image, witness, depth)).map_err(|breach| {
                        format!("{crash:?} at {}, leaving {files:?}:\n{breach}", point.name)
                    })?;
                }
            }
        }
        Ok(())
    }

    fn aftermaths(&self, Point { image, witness, .. }: &Point) -> Vec<(Crash, Image, Witness)> {
        let mut aftermaths = Vec::new();
        // A stated limit: only the process whose sync of an operator's save failed knows of it.
        let live = image.find(self.story.record_file());
        if !live
            .and_then(|live| image.file(live))
            .is_ok_and(|file| file.has_lost_pages())
        {
            aftermaths.push((Crash::Kill, image.clone(), witness.clone()));
        }
        // A power cut while the editor has the file truncated is the editor's loss.
        if witness.saves.iter().all(|save| save.unfinished.is_none()) {
            let mut witness = witness.clone();
            witness.saves.retain(|save| save.is_durable);
            let cuts = image.power_cuts().into_iter();
            aftermaths.extend(cuts.map(|image| (Crash::PowerCut, image, witness.clone())));
        }
        aftermaths
    }

    fn recover(&mut self, crash: Crash, image: Image, witness: Witness, depth: usize) -> Checked {
        let script = Script {
            omit: self.omit,
            ..Script::default()
        };
        let run = Run::new(&self.story, image, witness, script);
        if let Some(style) = self.save_while_down.filter(|_| depth == 0) {
            run.recorder().add_record(style);
        }
        let is_recrashed = depth == 0 && self.one_in(self.recrash_one_in);
        // What a killed process left can be read, though it may not be durable.
        let is_cut_later = depth == 0 && crash == Crash::Kill;
        if is_recrashed || !self.omit.is_empty() {
            run.begin();
        }
        self.tally.recoveries += 1;
        run.verify(["probe0", "probe1"][depth])?;
        let (steps, mut points) = {
            let mut recorder = run.recorder();
            (recorder.steps.len(), std::mem::take(&mut recorder.points))
        };
        if is_recrashed {
            self.tally.crash_points += steps;
            return self.crash_at(&points, 1);
        }
        points.retain(|point| is_cut_later && point.is_between_calls);
        for point in points {
            self.tally.crash_points += 1;
            let mut cuts = self.aftermaths(&point).into_iter();
            if let Some((crash, image, witness)) = cuts.find(|cut| cut.0 == Crash::PowerCut) {
                (self.recover(crash, image, witness, 1))
                    .map_err(|breach| format!("a later power cut:\n{breach}"))?;
            }
        }
        Ok(())
    }
}
