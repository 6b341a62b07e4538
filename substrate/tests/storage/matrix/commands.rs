//! `edit`, `restore` and `fmt`, with a save before each of their steps and a crash at each.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use mixprops_admin::{Draft, Restore, StoredNamespace, Submission, author, restore, rewrite_file};

use super::operator::{SLIP, STYLES, Style};
use super::promises::{Checked, ensure};
use super::recorder::{ADDED_KEY, Point, Script, Witness};
use super::run::Run;
use super::story::{EDITED, FIRST, Plot, Story};
use crate::accounts::{SECRET, contains};
use crate::rig::FILE_STORES;
use crate::sim::{Image, Op, SimDisk, Step, Verdict};
use crate::simulated::{SIDECAR, STATE};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Command {
    Edit,
    Restore,
    Fmt,
}

/// A command on a folder whose daemon is down.
#[derive(Clone)]
struct Case {
    command: Command,
    story: Arc<Story>,
    has_leases: bool,
    /// The numbers of the syncs to leave out, among those beside the record file.
    omit: &'static [usize],
}

impl Case {
    fn all() -> Vec<Self> {
        let mut cases = Vec::new();
        for command in [Command::Edit, Command::Restore, Command::Fmt] {
            // Through a link, `fmt` is given the target, and so knows nothing of the sidecar.
            for (storage, plot) in FILE_STORES
                .into_iter()
                .zip([Plot::SetThroughLink, Plot::Set])
            {
                let story = Story::new(plot, storage);
                cases.extend([true, false].map(|has_leases| Self {
                    command,
                    story: story.clone(),
                    has_leases,
                    omit: &[],
                }));
            }
        }
        cases
    }

    /// What is in the file once the command has done its job.
    fn mark(&self) -> String {
        match self.command {
            Command::Edit => self.story.line("cat", EDITED),
            Command::Restore => self.story.line("cat", FIRST),
            Command::Fmt => "# Tidy accounts".to_owned(),
        }
    }

    /// Runs the command, with a `save` before one step, and says whether it reported success.
    fn run(&self, save: Option<(usize, Style)>) -> (Run, bool) {
        let (story, mut image) = (&self.story, self.story.image.clone());
        let (path, [first, edited]) = (
            story.record_file(),
            [FIRST, EDITED].map(|it| story.line("cat", it)),
        );
        let old = String::from_utf8(image.read(&path).unwrap().to_vec()).unwrap();
        if self.command == Command::Restore {
            image.put(&path, old.replace(&first, &edited).as_bytes());
        }
        let target = image.resolve(&path).unwrap();
        let run = Run::new(
            story,
            image,
            Witness::default(),
            Script {
                save,
                ..Script::default()
            },
        );
        let (host, recorder, omit) = (self.host_of(&run.disk), run.shared_recorder(), self.omit);
        let namespace = StoredNamespace::open(&host, Path::new(STATE), "maild.accounts").unwrap();
        let mut draft = Draft::of(&namespace).unwrap();
        draft.text = old.replace(&first, &edited).into_bytes();
        run.disk.before_each_step(move |step| {
            let mut recorder = recorder.lock();
            let is_counted = |step: &&Step| step.op == Op::Sync && !step.path.starts_with(SIDECAR);
            let number = recorder.steps.iter().filter(is_counted).count();
            let verdict = recorder.before(step);
            if is_counted(&step) && omit.contains(&number) {
                Verdict::Omit
            } else {
                verdict
            }
        });
        let succeeded = match self.command {
            Command::Edit => matches!(
                draft.submit(&namespace, &author(None).unwrap()),
                Ok(Submission::Done(_))
            ),
            Command::Restore => {
                restore(&namespace, Restore::default(), &author(None).unwrap()).is_ok()
            }
            Command::Fmt => {
                let tidy = old.replace("# Mail accounts", &self.mark());
                rewrite_file(&host, &target, old.as_bytes(), tidy.as_bytes()).is_ok()
            }
        };
        run.disk.unhook();
        let mut recorder = run.recorder();
        recorder.finish_saves();
        recorder.mark(None);
        drop(recorder);
        (run, succeeded)
    }

    fn host_of(&self, disk: &SimDisk) -> mixprops_backends::Host {
        if !self.has_leases {
            disk.drop_leases();
        }
        disk.host()
    }

    /// The saves to try: each style before each step that is not the sidecar's.
    fn saves(&self) -> Vec<(usize, Style)> {
        let steps = self.run(None).0.recorder().steps.clone();
        let moments = (0..steps.len()).filter(|&at| !steps[at].path.starts_with(SIDECAR));
        // Without leases nothing shows a writer that outlasts the command: a stated limit.
        let is_visible = |style: &Style| self.has_leases || !style.stays_open();
        moments
            .flat_map(|at| {
                STYLES
                    .into_iter()
                    .filter(is_visible)
                    .map(move |style| (at, style))
            })
            .collect()
    }

    /// The command ran to its end. Returns the moments at which it could have been stopped.
    fn finish(&self, save: Option<(usize, Style)>) -> Checked<Vec<Point>> {
        let (run, succeeded) = self.run(save);
        let (image, mut recorder) = (run.disk.image().clone(), run.recorder());
        let is_done =
            |image: &Image| contains(image.read(self.story.record_file()).unwrap(), &self.mark());
        ensure!(succeeded || save.is_some(), "it failed by itself");
        ensure!(
            !succeeded || is_done(&image),
            "it reported a success that is not in the file"
        );
        let is_durable = image.power_cuts().iter().all(is_done);
        ensure!(save.is_some() || is_durable, "a power cut undid a success");
        self.check(image, &recorder.witness)?;
        Ok(std::mem::take(&mut recorder.points))
    }

    /// Returns how many aftermaths were checked.
    fn crash_throughout(&self, save: Option<(usize, Style)>) -> Checked<usize> {
        let mut tried = BTreeSet::new();
        for Point {
            name,
            image,
            mut witness,
            step,
            ..
        } in self.finish(save)?
        {
            let mut aftermaths = vec![(image.clone(), witness.clone())];
            if witness.saves.iter().all(|save| save.unfinished.is_none()) {
                witness.saves.retain(|save| save.is_durable);
                aftermaths.extend(
                    image
                        .power_cuts()
                        .into_iter()
                        .map(|cut| (cut, witness.clone())),
                );
            }
            for (image, witness) in aftermaths {
                if save.is_none_or(|(at, _)| step >= at) && tried.insert(image.clone()) {
                    self.check(image, &witness)
                        .map_err(|breach| format!("stopped at {name}: {breach}"))?;
                }
            }
        }
        Ok(tried.len())
    }

    /// Once a daemon has started on `image`, no save is lost and no stray copy is left.
    fn check(&self, mut image: Image, witness: &Witness) -> Checked {
        let mut saves = witness.saves.clone();
        saves.iter_mut().for_each(|save| save.finish(&mut image));
        let disk = SimDisk::new(image);
        let service = self.story.open(&disk).map_err(|error| error.to_string())?;
        service.settle();
        let accounts = service.namespace("accounts").unwrap();
        let image = disk.image().clone();
        let (files, live) = (image.files(), image.read(self.story.record_file()).unwrap());
        ensure!(
            accounts.outage().is_none() || contains(live, SLIP),
            "{:?}",
            accounts.outage()
        );
        ensure!(
            contains(live, &format!("{SECRET}-ann")),
            "the file has lost a record"
        );
        // An edit merges a save that it finds, and spells the record in its own way.
        let is_merged =
            self.command == Command::Edit && contains(live, &format!("{SECRET}-{ADDED_KEY}"));
        for save in saves
            .iter()
            .filter(|save| !is_merged && !contains(live, &save.line))
        {
            // Only a restore may knowingly take a save out of the file.
            let is_place =
                |path: &str| path.contains("conflict-") || path.contains("before-restore-");
            let is_kept = files
                .iter()
                .any(|(path, file)| is_place(path) && contains(&file.cached, &save.line));
            ensure!(is_kept, "a save is in no file: {save:?}");
        }
        for path in files.keys() {
            ensure!(
                !path.contains("/.") || path.ends_with("/.gitignore"),
                "{path} was left behind"
            );
            ensure!(
                !path.contains("conflict-") || !witness.edited.is_empty(),
                "{path} is no save"
            );
        }
        Ok(())
    }

    #[track_caller]
    fn expect<T>(&self, save: Option<(usize, Style)>, checked: Checked<T>) -> T {
        let Self {
            command,
            story,
            has_leases,
            ..
        } = self;
        checked.unwrap_or_else(|breach| {
            panic!(
                "{command:?} in {}, leases {has_leases}, {save:?}: {breach}",
                story.storage
            )
        })
    }
}

fn crash_around_saves(one_in: u32) {
    let (mut rng, mut aftermaths) = (Rng::with_seed(11), 0);
    for case in Case::all() {
        let saves = case.saves().into_iter().filter(|_| rng.u32(..one_in) == 0);
        for save in saves.map(Some).chain([None]) {
            aftermaths += case.expect(save, case.crash_throughout(save));
        }
    }
    println!("commands: {aftermaths} aftermaths");
    assert!(aftermaths > 0);
}

#[test]
fn a_save_before_any_step_of_a_command_is_kept() {
    for case in Case::all() {
        for save in case.saves().into_iter().map(Some) {
            case.expect(save, case.finish(save));
        }
    }
}

#[test]
fn a_command_that_crashes_loses_no_save_and_leaves_no_copy() {
    crash_around_saves(50);
}

#[test]
#[ignore = "takes minutes"]
fn every_crash_of_a_command_around_every_save_loses_nothing() {
    crash_around_saves(super::long_sweep_one_in());
}

#[test]
fn leaving_out_a_sync_of_a_command_breaks_a_promise() {
    let case = Case::all().remove(0);
    let steps = case.run(None).0.recorder().steps.clone();
    let exchange = steps.iter().position(|step| step.op == Op::Rename).unwrap();
    let survives = |omit| {
        let case = Case {
            omit,
            ..case.clone()
        };
        [None, Some((exchange, Style::Invalid))]
            .into_iter()
            .all(|save| case.crash_throughout(save).is_ok())
    };
    // None, the new text's, the intent's, and the two that each make the exchange durable.
    let omissions: [&'static [usize]; 4] = [&[], &[0], &[1], &[3, 4]];
    assert_eq!(omissions.map(survives), [true, false, false, false]);
}
