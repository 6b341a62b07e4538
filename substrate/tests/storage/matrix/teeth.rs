//! The matrix can fail: it catches the omission of each sync that a promise rests on.

use std::collections::BTreeSet;
use std::slice;

use mixprops::Storage;

use super::operator::Style;
use super::promises::Checked;
use super::recorder::{Outbreak, Script};
use super::run::Run;
use super::story::{PLOTS, Plot, Story};
use super::sweep::Sweep;
use super::{steps_of, sweep_stories};
use crate::sim::{Fault, Op, Step};
use crate::simulated::{JOURNAL, SIDECAR};

/// What must happen, besides the crash, for a missing sync to show.
#[derive(Clone, Copy, PartialEq)]
enum Twist {
    Plain,
    SaveWhileDown,
    /// Between the last look and the swap.
    SaveAtSwap(Style),
    AppendFails,
}

use Twist::*;

const NEEDED: &[(&str, Plot, Twist)] = &[
    ("content of staged text", Plot::Set, Plain),
    ("intent", Plot::Set, Plain),
    ("name of record file", Plot::Set, Plain),
    ("done", Plot::Set, SaveWhileDown),
    ("swap back", Plot::Set, SaveAtSwap(Style::InPlace)),
    ("append without a swap", Plot::EqualSet, Plain),
    ("retraction", Plot::EqualSet, AppendFails),
    (
        "content of conflict",
        Plot::Set,
        SaveAtSwap(Style::LateInvalid),
    ),
    (
        "name of conflict",
        Plot::Set,
        SaveAtSwap(Style::LateInvalid),
    ),
    ("name of copies", Plot::Set, SaveAtSwap(Style::LateInvalid)),
    ("name of record file on open", Plot::SetThroughLink, Plain),
    ("sidecar on open", Plot::Compaction, Plain),
    ("journal on open", Plot::EqualSet, Plain),
    ("content of hand edit", Plot::Acknowledgement, Plain),
    ("name of hand edit", Plot::EditWhileRunning, Plain),
    ("content of before-edit", Plot::EditWhileRunning, Plain),
    ("name of before-edit", Plot::EditWhileRunning, Plain),
    ("content of vault", Plot::MergeOfNewSecret, Plain),
    ("name of vault", Plot::MergeOfNewSecret, Plain),
    ("content of merged", Plot::Merge, Plain),
    ("name of merged", Plot::Merge, Plain),
    ("name of state folder", Plot::FirstStart, Plain),
    ("content of audit.key", Plot::FirstStart, Plain),
    ("name of audit.key", Plot::FirstStart, Plain),
    ("content of journal", Plot::Compaction, Plain),
    ("name of journal", Plot::FromFormat1, Plain),
    ("content of acknowledge", Plot::Acknowledgement, Plain),
    ("name of acknowledge", Plot::Acknowledgement, Plain),
    ("content of set-aside", Plot::NewHistory, Plain),
    ("name of set-aside", Plot::NewHistory, Plain),
    ("content of distrust", Plot::SidecarRemoved, Plain),
    ("name of distrust", Plot::SidecarRemoved, Plain),
];

/// These stories have no migration. The tests in `migration` show the need.
const NEEDED_TO_MIGRATE: &[&str] = &["content of reached", "name of reached"];

/// Nor have they an `after_reconcile`. The tests in `untold` cut the power around these.
const FOR_HOOKS: &[&str] = &["content of told", "name of told"];

const NOT_NEEDED: &[&str] = &[
    // Each start writes these again if they differ. Until then the offline commands read them.
    "content of accepted",
    "name of accepted",
    "content of verdict",
    "name of verdict",
    "content of schema",
    "name of schema",
    "content of gitignore",
    "name of gitignore",
    // Recovery comes to the same outcome. It keeps two appends from being unsynced at once, which
    // could look like damage where these stories' entries do not cross a sector.
    "abort",
    // Opening a file store syncs the state folder again.
    "name of sidecar",
    // Ours was synced before its swap, and an edit is synced before it is recorded. This one
    // only secures a save of the very same bytes.
    "content of record file on open",
];

fn subject(path: &str) -> &'static str {
    let name = path.rsplit('/').next().unwrap_or_default();
    let marks = [
        ("set-aside", "set-aside"),
        ("conflict", "conflict"),
        ("before-edit", "before-edit"),
        (".staged", "staged text"),
        ("journal", "journal"),
        ("audit.key", "audit.key"),
        ("acknowledge", "acknowledge"),
        ("distrust", "distrust"),
        ("verdict", "verdict"),
        ("reached", "reached"),
        ("told", "told"),
        ("accepted", "accepted"),
        ("vault", "vault"),
        ("merged", "merged"),
        ("schema", "schema"),
        ("gitignore", "gitignore"),
        ("copies", "copies"),
        (".sidecar", "sidecar"),
        ("state", "state folder"),
        ("repo", "state folder"),
    ];
    let mark = marks.into_iter().find(|(mark, _)| name.contains(mark));
    mark.map_or("record file", |(_, subject)| subject)
}

/// What the sync at the end of `steps` is for, going by what led up to it under the same lock.
pub(super) fn role(steps: &[Step]) -> String {
    let (sync, earlier) = steps.split_last().unwrap();
    let lock = earlier.iter().rposition(|step| step.op == Op::Lock);
    let locked = &earlier[lock.unwrap_or(0)..];
    let acts = Vec::from_iter(locked.iter().filter(|step| step.op != Op::Read));
    let last = acts.last().unwrap();
    // Only a load looks at the registration under the lock.
    let is_edit = locked.iter().all(|step| subject(&step.path) != "schema");
    let found = if is_edit {
        "hand edit"
    } else {
        "record file on open"
    };
    match (last.op, subject(&sync.path)) {
        _ if sync.path == JOURNAL => journal_role(&acts).into(),
        (Op::Rename, _) if swaps(&acts) == 2 => "swap back".into(),
        (Op::Write, subject) => format!("content of {subject}"),
        (Op::Create | Op::Recreate | Op::Rename, _) => format!("name of {}", subject(&last.path)),
        (_, "sidecar") => "sidecar on open".into(),
        (_, "copies") => "name of before-edit".into(),
        (_, "record file") => format!("content of {found}"),
        _ => format!("name of {found}"),
    }
}

fn swaps(acts: &[&Step]) -> usize {
    let is_swap = |act: &&&Step| act.op == Op::Rename && subject(&act.path) == "record file";
    acts.iter().filter(is_swap).count()
}

fn journal_role(acts: &[&Step]) -> &'static str {
    let did = |op, what| (acts.iter()).any(|act| act.op == op && subject(&act.path) == what);
    let is_opening = (acts.windows(2))
        .any(|pair| pair.iter().all(|act| act.op == Op::Sync) && pair[1].path == SIDECAR);
    match (did(Op::Sync, "journal"), did(Op::Create, "staged text")) {
        (false, _) if is_opening => "journal on open",
        _ if acts.last().is_some_and(|act| act.op == Op::Truncate) => "retraction",
        (false, true) => "intent",
        (false, false) => "append without a swap",
        (true, _) if is_opening || swaps(acts) == 1 => "done",
        (true, _) => "abort",
    }
}

fn crash_without(omit: &'static [&'static str], plot: Plot, twist: Twist) -> Checked {
    let story = Story::new(plot, Storage::Mix);
    let (mut sweep, mut script) = (Sweep::new(&story), Script::default());
    let first = |op, path: &str| {
        let mut steps = steps_of(&story).into_iter();
        steps
            .position(|step| step.op == op && step.path == path)
            .unwrap()
    };
    match twist {
        Plain => {}
        SaveWhileDown => sweep.save_while_down = Some(Style::ByRename),
        SaveAtSwap(style) => script.save = Some((first(Op::Rename, &story.record_file()), style)),
        AppendFails => {
            let (fault, step) = (Fault::NoSpace, first(Op::Sync, JOURNAL));
            script.fault = Some(Outbreak {
                fault,
                step,
                lasts: true,
            });
        }
    }
    sweep.omit = omit;
    sweep.crash_throughout(script).map(drop)
}

#[test]
fn leaving_out_any_needed_sync_breaks_a_promise() {
    let survivors = NEEDED.iter().filter(|(role, plot, twist)| {
        let result = crash_without(slice::from_ref(role), *plot, *twist);
        (result.inspect_err(|breach| println!("without {role}: {breach}\n"))).is_ok()
    });
    assert_eq!(Vec::from_iter(survivors.map(|row| row.0)), [""; 0]);
}

#[test]
fn with_every_sync_those_same_twists_break_none() {
    let mut twisted = Vec::from_iter(NEEDED.iter().map(|row| (row.1, row.2)));
    twisted.retain(|(_, twist)| *twist != Plain);
    twisted.dedup();
    for (plot, twist) in twisted {
        crash_without(&[], plot, twist).unwrap();
    }
}

#[test]
fn every_sync_is_accounted_for() {
    let mut unknown = BTreeSet::new();
    for plot in PLOTS {
        let run = Run::of(&Story::new(plot, Storage::Mix), Script::default());
        let steps = &run.recorder().steps;
        let syncs = (0..steps.len()).filter(|&at| steps[at].op == Op::Sync);
        unknown.extend(syncs.map(|at| role(&steps[..=at])));
    }
    unknown
        .retain(|role| !NEEDED.iter().any(|row| row.0 == role) && !NOT_NEEDED.contains(&&**role));
    unknown.retain(|role| ![NEEDED_TO_MIGRATE, FOR_HOOKS].concat().contains(&&**role));
    assert_eq!(unknown, BTreeSet::new());
}

#[test]
#[ignore = "takes a minute or more"]
fn the_promises_rest_on_no_other_sync() {
    sweep_stories("without the other syncs", |sweep| {
        sweep.omit = NOT_NEEDED;
        sweep.crash_throughout(Script::default()).map(drop)
    });
}
