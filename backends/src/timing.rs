//! Every wait and interval that the stores, the watcher and the operator's commands go by.

use std::time::Duration;

/// How long a commit, or an operator's command, waits for a lock that another process holds.
pub const LOCK_WAIT: Duration = Duration::from_secs(10);
/// How long to wait for a lock where there is a way on without it.
pub const SHORT_LOCK_WAIT: Duration = Duration::from_millis(250);
/// `flock` has no timeout. A busy daemon leaves only short gaps, so they are looked for often.
pub const LOCK_POLL: Duration = Duration::from_micros(250);

/// How long a displaced file is kept for a writer who may have it open.
pub const LINGER: Duration = Duration::from_millis(500);
/// The same for another user's file, whose writers the system does not show.
pub const LINGER_UNSEEN: Duration = Duration::from_hours(1);
/// How long after a write a save that lacks it can be merged.
pub const BASE_LIFETIME: Duration = Duration::from_hours(7 * 24);
/// The longest that an expired secret waits for others, so that the vault is rewritten once.
pub const LONGEST_VAULT_REST: Duration = Duration::from_hours(1);
/// How long the copy of the accepted text may lag, so that a run of writes rewrites it once.
pub const COPY_LAG: Duration = Duration::from_secs(1);
/// An expired tombstone has no effect, so the scan that frees its memory can be rare.
pub const TOMBSTONE_SCAN: Duration = Duration::from_secs(60);
/// The least time between two rounds of put-off work, so that each does that of many commits.
pub const MAINTENANCE_GAP: Duration = Duration::from_millis(250);
/// How often to look for what no notification told of, and to try again what failed.
pub const SLOW_CHECK: Duration = Duration::from_secs(2);

/// How long a file must be left alone before it is read.
pub const QUIET: Duration = Duration::from_millis(50);
/// A file that is missing or empty is most often in the middle of a save. The kernel also shows a
/// truncation before it reports it, by as long as the disk takes.
pub const QUIET_WHEN_VACANT: Duration = Duration::from_millis(500);
/// How long a write waits for someone who keeps the file open, or keeps saving.
pub const WRITER_WAIT: Duration = Duration::from_secs(4);
/// How often it looks meanwhile, at first.
pub const WRITER_POLL: Duration = Duration::from_millis(10);
/// How long to wait for a notification of our own making before concluding that its watch is lost.
pub const FENCE_WAIT: Duration = Duration::from_secs(1);
/// A commit raises some fifteen notifications, and pays for waking their reader at each. So after
/// one of no interest, the rest are left to gather for this long.
pub const NOTIFICATION_PAUSE: Duration = Duration::from_millis(4);
/// Notifications that have gathered are read closer together than this.
pub const NOTIFICATION_BURST: Duration = Duration::from_micros(100);

/// The longest that a writer waits for others to share its commit.
pub const COMMIT_GATHER: Duration = Duration::from_millis(2);
/// Ends a wait for a key in a cycle that we cannot see, as through a thread that a hook started.
pub const KEY_WAIT: Duration = Duration::from_secs(300);
/// How often to note the progress of `after_reconcile`. A crash repeats the hooks since.
pub const TOLD_GAP: Duration = Duration::from_secs(1);
/// How often to look for the exit of a hook whose pipes say nothing.
pub const HOOK_POLL: Duration = Duration::from_millis(5);
/// The longest pause between two looks for what is left of a hook that was cut off.
pub const LONGEST_HOOK_POLL: Duration = Duration::from_millis(200);

/// How long `status` tells of a file that was adopted with another history's revision line.
pub const ORPHAN_WARNING: Duration = Duration::from_hours(7 * 24);
/// How long a command gives a running daemon to take its change in.
pub const DAEMON_WAIT: Duration = Duration::from_secs(3);
/// The same once the daemon has begun to judge it.
pub const VERDICT_WAIT: Duration = Duration::from_secs(60);
/// The pause between two looks of a command that waits, if a look is quick.
pub const SHORTEST_STATUS_POLL: Duration = Duration::from_millis(25);
/// The same if a look is slow.
pub const LONGEST_STATUS_POLL: Duration = Duration::from_secs(1);
/// How long a daemon has to answer `status --check`. It looks for a ping at each slow check.
pub const ANSWER_WAIT: Duration = Duration::from_secs(5);
/// How long `status --check` gives a daemon that is busy to catch up with what it first saw.
pub const CATCH_UP_WAIT: Duration = Duration::from_secs(5);

/// The pause after `on_change` has failed. It doubles with each further failure.
pub const SHORTEST_BACK_OFF: Duration = Duration::from_millis(500);
/// The longest such pause.
pub const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
/// How long a caller waits for a change to be applied, unless it says. That leaves time for a run
/// that is under way and for the next.
pub const APPLY_WAIT: Duration = Duration::from_secs(60);
