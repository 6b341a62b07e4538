//! The crash matrix: every story, stopped or failed at every step, with the promises checked after.
//!
//! The quick tests take a seeded sample of the larger products. The ignored ones take them whole,
//! or one part in `MIXPROPS_SWEEP_ONE_IN`.

mod commands;
mod operator;
mod promises;
mod recorder;
mod run;
mod story;
mod sweep;
mod teeth;

use std::sync::Arc;

use operator::{STYLES, Style};
use promises::{Checked, ensure};
use recorder::{Outbreak, Script};
use run::Run;
use story::{PLOTS, Plot, Story};
use sweep::{Sweep, Tally};

use crate::rig::FILE_STORES;
use crate::sim::{Fault, Op, Step};
use crate::simulated::{JOURNAL, SIDECAR};

/// Runs `check` on every story of both formats, and prints what that came to.
fn sweep_stories(title: &str, check: impl Fn(&mut Sweep) -> Checked) {
    let (mut total, mut breaches) = (Tally::default(), Vec::new());
    for (plot, storage) in PLOTS.into_iter().flat_map(|p| FILE_STORES.map(|s| (p, s))) {
        let mut sweep = Sweep::new(&Story::new(plot, storage));
        if let Err(breach) = check(&mut sweep) {
            println!("{breach}\n");
            breaches.push((plot, storage));
        }
        println!("{title}, {plot:?} in {storage}: {:?}", sweep.tally);
        total.crash_points += sweep.tally.crash_points;
        total.recoveries += sweep.tally.recoveries;
    }
    println!("{title}: {total:?}");
    assert_eq!(breaches, []);
    assert!(total.recoveries > 0);
}

fn long_sweep_one_in() -> u32 {
    std::env::var("MIXPROPS_SWEEP_ONE_IN").map_or(1, |text| text.parse().unwrap())
}

fn steps_of(story: &Arc<Story>) -> Vec<Step> {
    Run::of(story, Script::default()).recorder().steps.clone()
}

fn crashes(recrash_one_in: u32) {
    sweep_stories("crashes", |sweep| {
        sweep.recrash_one_in = recrash_one_in;
        sweep.crash_throughout(Script::default())?.verify("probe0")
    });
}

/// The steps to save before. A save commutes with a step that touches only the sidecar, so one
/// before such a step is the same as one before the next step, or one while the daemon is down.
fn moments_to_save(story: &Arc<Story>) -> Vec<usize> {
    let steps = steps_of(story);
    let matters = |at: &usize| {
        steps
            .get(*at)
            .is_none_or(|step| !step.path.starts_with(SIDECAR))
    };
    (0..=steps.len()).filter(matters).collect()
}

fn saves(one_in: u32) {
    sweep_stories("saves", |sweep| {
        let (moments, takes_saves) = (moments_to_save(&sweep.story), sweep.story.takes_saves());
        for style in STYLES.into_iter().filter(|_| takes_saves) {
            for &step in &moments {
                let script = Script {
                    save: Some((step, style)),
                    ..Script::default()
                };
                if sweep.one_in(one_in) {
                    sweep.crash_throughout(script)?;
                }
            }
            if sweep.one_in(one_in) {
                sweep.save_while_down = Some(style);
                sweep.crash_throughout(Script::default())?;
                sweep.save_while_down = None;
            }
        }
        Ok(())
    });
}

/// One failure in `one_in` is tried, and one in `crash_one_in` of those is followed by crashes.
fn faults(one_in: u32, crash_one_in: u32) {
    sweep_stories("faults", |sweep| {
        for (step, Step { op, .. }) in steps_of(&sweep.story).into_iter().enumerate() {
            let kinds = [Fault::NoSpace, Fault::Io, Fault::IoAndEviction];
            for (fault, lasts) in kinds.into_iter().flat_map(|k| [(k, false), (k, true)]) {
                let differs = fault != Fault::IoAndEviction || op == Op::Sync;
                if differs && fault.strikes(op) && sweep.one_in(one_in) {
                    let then_crash = sweep.one_in(crash_one_in);
                    fail_once(sweep, Outbreak { fault, step, lasts }, then_crash)?;
                }
            }
        }
        Ok(())
    });
}

fn fail_once(sweep: &mut Sweep, outbreak: Outbreak, then_crash: bool) -> Checked {
    let script = Script {
        fault: Some(outbreak),
        ..Script::default()
    };
    let run = match then_crash {
        true => sweep.crash_throughout(script)?,
        false => Run::of(&sweep.story, script),
    };
    sweep.tally.recoveries += 1;
    let (story, step) = (
        &sweep.story,
        run.recorder().steps.get(outbreak.step).cloned(),
    );
    let context = format!(
        "{:?} in {}, {outbreak:?} at {step:?}",
        story.plot, story.storage
    );
    outlast(&run, outbreak.fault).map_err(|breach| format!("{context}: {breach}"))
}

/// Once the fault has cleared, the same process serves again.
fn outlast(run: &Run, fault: Fault) -> Checked {
    let cause = fault.error().to_string();
    for error in &run.recorder().errors {
        let is_clear = error.contains(&cause) && error.contains(" /");
        let is_the_storys = error.contains("is held") || error.contains("is closed");
        ensure!(is_clear || is_the_storys, "an unclear error: {error}");
    }
    run.recorder().script.fault = None;
    run.settle();
    run.verify("probe0")?;
    let witness = run.recorder().witness.clone();
    let image = run.disk.image().power_cuts().remove(0);
    (Run::new(&run.story, image, witness, Script::default()).verify("probe1"))
        .map_err(|breach| format!("a later power cut: {breach}"))
}

#[test]
fn a_crash_at_any_step_keeps_the_promises() {
    crashes(0);
}

#[test]
fn a_save_around_a_crash_is_never_lost() {
    saves(200);
}

#[test]
fn a_failing_disk_loses_nothing_and_service_resumes() {
    faults(20, 40);
}

#[test]
#[ignore = "takes minutes"]
fn every_crash_of_every_recovery_keeps_the_promises() {
    crashes(long_sweep_one_in());
}

#[test]
#[ignore = "takes minutes"]
fn every_save_around_every_crash_is_kept() {
    saves(long_sweep_one_in());
}

#[test]
#[ignore = "takes minutes"]
fn every_fault_and_every_crash_after_it_loses_nothing() {
    faults(1, long_sweep_one_in());
}

#[test]
fn a_save_in_the_last_instant_takes_effect_and_so_does_the_write() {
    for (storage, style) in FILE_STORES
        .into_iter()
        .zip([Style::InPlace, Style::ByRename])
    {
        let story = Story::new(Plot::Set, storage);
        let swap = steps_of(&story)
            .iter()
            .position(|step| step.op == Op::Rename);
        let save = Some((swap.unwrap(), style));
        let run = Run::of(
            &story,
            Script {
                save,
                ..Script::default()
            },
        );
        let seen = run.recorder().witness.seen.clone();
        assert!(seen.iter().map(|event| &event.key).eq(["zed", "ann"]));
        assert!(
            !run.disk
                .image()
                .files()
                .keys()
                .any(|path| path.contains("conflict"))
        );
    }
}

#[test]
fn the_stories_reach_what_they_are_about() {
    let renames = |plot, path: fn(&Story) -> String| {
        let story = Story::new(plot, FILE_STORES[0]);
        let is_it = |step: &&Step| step.op == Op::Rename && step.path == path(&story);
        steps_of(&story).iter().filter(is_it).count()
    };
    for plot in [
        Plot::Compaction,
        Plot::NewHistory,
        Plot::SidecarRemoved,
        Plot::NewSecret,
        Plot::FromFormat1,
    ] {
        assert_eq!(renames(plot, |_| JOURNAL.into()), 1, "{plot:?}");
    }
    assert_eq!(renames(Plot::Merge, Story::record_file), 1);
    assert_eq!(renames(Plot::MergeOfNewSecret, Story::record_file), 2);
    assert_eq!(renames(Plot::EqualSet, Story::record_file), 0);
    crate::accounts::wait_until(|| renames(Plot::SharedCommit, Story::record_file) == 1);
}
