//! What an operation costs. Each run has a process of its own, so that its peak of memory is its own.

use std::env;
use std::hint::black_box;
use std::process::{Command, Stdio};

use mixprops::Storage;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::common::memory::status_bytes;
use crate::operations::{self, Operation, PEER, STORES, Work};
use crate::shape::Shape;
use crate::site::{Site, Sites};

const CHILD: &str = "--measure";
const ROUNDS: usize = 2;

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    /// On the processor, in all threads.
    pub(crate) seconds: f64,
    /// The peak, less that of a process that does nothing.
    pub(crate) bytes: f64,
}

impl Cost {
    /// Those of time and of memory.
    pub(crate) fn ratios([small, large]: [Self; 2]) -> [f64; 2] {
        [large.seconds / small.seconds, large.bytes / small.bytes]
    }

    fn least(self, other: Self) -> Self {
        Self {
            seconds: self.seconds.min(other.seconds),
            bytes: self.bytes.min(other.bytes),
        }
    }
}

/// The processor time of `work`. Dropping its result is not counted.
pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let start = seconds(UsageWho::RUSAGE_SELF);
    let _result = black_box(work());
    seconds(UsageWho::RUSAGE_SELF) - start
}

fn seconds(who: UsageWho) -> f64 {
    let usage = getrusage(who).unwrap();
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
}

/// The least of some rounds, in which the sizes take turns.
pub(crate) fn at_both_sizes(sites: &Sites, operation: &Operation, storage: Storage) -> [Cost; 2] {
    let run = |size: usize| {
        let output = Command::new(env::current_exe().unwrap())
            .args([CHILD, sites.shape.title(), operation.label])
            .args([storage.to_string(), size.to_string()])
            .arg(sites.scratch(storage, size, operation.stage))
            .stderr(Stdio::inherit())
            .output()
            .unwrap();
        assert!(output.status.success(), "{storage}: {}", operation.label);
        let (seconds, bytes) = serde_json::from_slice(&output.stdout).unwrap();
        Cost { seconds, bytes }
    };
    let rounds = (0..ROUNDS).map(|_| sites.shape.sizes().map(run));
    let least = |a: [Cost; 2], b: [Cost; 2]| [a[0].least(b[0]), a[1].least(b[1])];
    rounds.reduce(least).unwrap()
}

/// Does the job of a child and returns true, if this process is one.
pub(crate) fn run_as_child() -> bool {
    let arguments = Vec::from_iter(env::args().skip(1));
    let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
    let [CHILD, title, label, storage, size, folder] = arguments[..] else {
        return false;
    };
    let shape = Shape::ALL
        .into_iter()
        .find(|it| it.title() == title)
        .unwrap();
    let site = Site {
        folder: folder.into(),
        shape,
        size: size.parse().unwrap(),
        storage: *STORES.iter().find(|it| it.to_string() == storage).unwrap(),
    };
    let mut known = operations::of(shape).chain([&PEER]);
    let Cost { seconds, bytes } = match known.find(|it| it.label == label).unwrap().work {
        Work::Library(work) => in_process(&site, work),
        Work::Command(script, status) => as_command(&site, script, status),
    };
    println!("[{seconds}, {bytes}]");
    true
}

fn in_process(site: &Site, work: fn(&Site) -> f64) -> Cost {
    let idle = status_bytes("VmHWM");
    let seconds = work(site);
    let bytes = (status_bytes("VmHWM") - idle) as f64;
    Cost { seconds, bytes }
}

fn as_command(site: &Site, script: &str, status: i32) -> Cost {
    let run = |script: &str| {
        let ran = Command::new("sh")
            .args(["-c", script])
            .current_dir(&site.folder)
            .env("MIXPROPS", env!("CARGO_BIN_EXE_mixprops"))
            .env("MIXPROPS_STATE_DIR", "state")
            .env("TMPDIR", &site.folder)
            .env("STORAGE", site.storage.to_string())
            .env("EXT", site.format().extension())
            .stdout(Stdio::null())
            .output()
            .unwrap();
        let peak = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() as f64 * 1024.0;
        (ran, seconds(UsageWho::RUSAGE_CHILDREN), peak)
    };
    let (_, idle_seconds, idle_bytes) = run("$MIXPROPS --version");
    let (ran, seconds, bytes) = run(script);
    let said = String::from_utf8_lossy(&ran.stderr);
    assert_eq!(ran.status.code(), Some(status), "{said}");
    Cost {
        // The total so far has the idle run, and this run's own start as well.
        seconds: seconds - 2.0 * idle_seconds,
        bytes: bytes - idle_bytes,
    }
}
