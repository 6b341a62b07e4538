//! Timing rivals in turns, so that a busy machine slows them all alike.

use std::hint::black_box;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// The times of one contender, over all rounds.
#[derive(Clone, Copy)]
pub struct Timing {
    /// For work on the processor, where noise only ever adds.
    pub best: Duration,
    /// For work on a disk or a socket, where the best is luck.
    pub median: Duration,
}

/// Times one call of `work`. Dropping its result is not counted.
pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let result = black_box(work());
    let elapsed = start.elapsed();
    drop(result);
    elapsed
}

/// As [`time`], but counts only this thread's time on the processor. On a busy machine the clock
/// would favour short work, which is interrupted less often.
pub fn cpu_time<T>(work: impl FnOnce() -> T) -> Duration {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let start = now();
    let result = black_box(work());
    let elapsed = now() - start;
    drop(result);
    elapsed
}

/// Runs each contender once a round. A contender returns the [`time`] of the part that counts.
pub fn race<const N: usize>(
    rounds: usize,
    mut contenders: [&mut dyn FnMut() -> Duration; N],
) -> [Timing; N] {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (contender, times) in contenders.iter_mut().zip(&mut times) {
            times.push(contender());
        }
    }
    times.map(|mut times| {
        times.sort();
        Timing {
            best: times[0],
            median: times[times.len() / 2],
        }
    })
}
