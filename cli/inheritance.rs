//! Undoes what a parent process may have left us that would do harm.

use std::env;
use std::sync::Arc;

use nix::sys::signal::SigSet;
use signal_hook::consts::SIGCHLD;

/// Besides our own, those that we or a library read and that would be taken for a path if empty.
const VARIABLES: [&str; 3] = ["NOTIFY_SOCKET", "PATH", "TMPDIR"];

/// It must be called before there is a second thread.
#[expect(
    unsafe_code,
    reason = "clap and the standard library read these variables themselves"
)]
pub(crate) fn set_right() {
    // A blocked SIGTERM would never stop us, and an ignored SIGCHLD would lose the status of a hook
    // or an editor. Neither call fails with these arguments.
    let _ = SigSet::empty().thread_set_mask();
    let _ = signal_hook::flag::register(SIGCHLD, Arc::default());

    for (name, value) in env::vars_os() {
        let is_read = |name: &str| name.starts_with("MIXPROPS_") || VARIABLES.contains(&name);
        if value.is_empty() && name.to_str().is_some_and(is_read) {
            // SAFETY: no other thread can be reading the environment.
            unsafe { env::remove_var(name) };
        }
    }
}
