//! Waiting for a daemon from outside.

use std::time::Duration;

use mixprops_backends::Clock;
use mixprops_backends::timing::{LONGEST_STATUS_POLL, SHORTEST_STATUS_POLL};

/// Looks until the result `is_final`, or time is up.
pub(crate) fn poll<T>(
    clock: &dyn Clock,
    patience: Duration,
    mut look: impl FnMut() -> T,
    is_final: impl Fn(&T) -> bool,
) -> T {
    let started = clock.now();
    loop {
        let (this_look, looked) = (clock.now(), look());
        let left = patience.saturating_sub(clock.now() - started);
        if is_final(&looked) || left.is_zero() {
            return looked;
        }
        // A look at a large file is costly, so leave the daemon the processor too.
        let pause = (clock.now() - this_look).clamp(SHORTEST_STATUS_POLL, LONGEST_STATUS_POLL);
        clock.sleep(pause.min(left));
    }
}
