//! When a file counts as settled, from what has been seen of it.

use std::time::Instant;

use mixprops_backends::FileInfo;
use mixprops_backends::timing::{QUIET, QUIET_WHEN_VACANT, WRITER_WAIT};

/// Something that happened to the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sign {
    /// It was written to, or created, through a descriptor that is still open.
    Writing,
    /// Its writer closed it, or it is gone.
    Released,
    /// Another file was renamed to its name, and so is whole.
    Replaced,
    /// It may have changed in some other way.
    Touched,
}

/// What was under the file's name just after a sign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Presence {
    Filled,
    /// No file, or one without a byte.
    Vacant,
}

impl Presence {
    pub(super) fn of(file: Option<FileInfo>) -> Self {
        match file {
            Some(FileInfo { bytes: 1.., .. }) => Self::Filled,
            _ => Self::Vacant,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Activity {
    quiet_at: Option<Instant>,
    /// The last sign that says anything of its writer.
    pub(super) last_of_writer: Option<Sign>,
    /// When to stop waiting for a pause between saves.
    overdue_at: Option<Instant>,
    /// When its companions will have been left alone for long enough.
    companions_quiet_at: Option<Instant>,
}

impl Activity {
    pub(super) fn note(&mut self, sign: Sign, presence: Presence, now: Instant) {
        let overdue_at = *self.overdue_at.get_or_insert(now + WRITER_WAIT);
        self.quiet_at = Some(match (presence, sign) {
            (Presence::Vacant, _) => now + QUIET_WHEN_VACANT,
            (Presence::Filled, Sign::Released | Sign::Replaced) if overdue_at <= now => now,
            (Presence::Filled, _) => now + QUIET,
        });
        if sign != Sign::Touched {
            self.last_of_writer = Some(sign);
        }
    }

    /// Someone may be in the middle of removing or restoring its companions. That puts off a look, but
    /// says nothing of the file, and a first start does it too.
    pub(super) fn note_companion(&mut self, now: Instant) {
        self.companions_quiet_at = Some(now + QUIET);
    }

    /// When to look at the file if nothing more happens.
    pub(super) fn look_at(&self, now: Instant) -> Instant {
        let later = self.settles_at(now).max(self.companions_quiet_at);
        later.map_or(now, |at| at.max(now))
    }

    /// The file is being looked at, so the next save is the first of a new run.
    pub(super) fn note_look(&mut self) {
        self.overdue_at = None;
    }

    /// When the file will be settled if nothing more happens; `None` if it is.
    pub(super) fn settles_at(&self, now: Instant) -> Option<Instant> {
        self.quiet_at.filter(|&at| now < at)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::Presence::*;
    use super::Sign::*;
    use super::*;

    fn wait_after(signs: &[(Sign, Presence)]) -> Duration {
        let (now, mut activity) = (Instant::now(), Activity::default());
        for &(sign, presence) in signs {
            activity.note(sign, presence, now);
        }
        activity
            .settles_at(now)
            .map_or(Duration::ZERO, |at| at - now)
    }

    #[test]
    fn the_wait_follows_what_was_seen_last() {
        let (writing, closed, gone) = ((Writing, Filled), (Released, Filled), (Released, Vacant));
        assert_eq!(wait_after(&[]), Duration::ZERO);
        assert_eq!(wait_after(&[writing, closed]), QUIET);
        assert_eq!(wait_after(&[writing, gone]), QUIET_WHEN_VACANT);
        assert_eq!(wait_after(&[(Touched, Vacant)]), QUIET_WHEN_VACANT);
        assert_eq!(wait_after(&[gone, writing, closed]), QUIET);
    }

    #[test]
    fn a_new_key_puts_off_the_look_and_holds_up_no_reader() {
        let (now, mut activity) = (Instant::now(), Activity::default());
        activity.note_companion(now);
        assert_eq!(activity.settles_at(now), None);
        assert_eq!(activity.look_at(now), now + QUIET);
        assert_eq!(activity.look_at(now + WRITER_WAIT), now + WRITER_WAIT);
    }

    #[test]
    fn a_writer_counts_until_it_is_seen_to_close() {
        let (now, mut activity) = (Instant::now(), Activity::default());
        for (sign, last) in [(Writing, Writing), (Touched, Writing), (Released, Released)] {
            activity.note(sign, Filled, now);
            assert_eq!(activity.last_of_writer, Some(last));
        }
    }

    #[test]
    fn saves_that_never_pause_are_looked_at_between_two_of_them() {
        let (start, mut activity) = (Instant::now(), Activity::default());
        let late = start + WRITER_WAIT;
        activity.note(Released, Filled, start);
        activity.note(Writing, Filled, late);
        assert!(activity.settles_at(late).is_some());
        activity.note(Released, Filled, late);
        assert_eq!(activity.settles_at(late), None);

        activity.note_look();
        activity.note(Released, Filled, late);
        assert_eq!(activity.settles_at(late), Some(late + QUIET));
    }
}
