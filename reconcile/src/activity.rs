//! When a file counts as settled, from what has been seen of it.

use std::time::{Duration, Instant};

/// How long a file must be left alone.
const QUIET: Duration = Duration::from_millis(50);
/// Some editors move the file away and only then write the new one.
const QUIET_WHEN_GONE: Duration = Duration::from_millis(500);
/// How long a writer that keeps the file open, or keeps saving, is waited for.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Something that happened to the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sign {
    /// It was written to, or created, through a descriptor that is still open.
    Writing,
    /// It was closed by a writer, or another file took its name.
    Saved,
    /// It was removed, or moved away.
    Gone,
    /// It may have changed in some other way.
    Touched,
}

#[derive(Debug, Default)]
pub(crate) struct Activity {
    quiet_at: Option<Instant>,
    /// When to stop waiting for the writer that has the file open.
    writer_until: Option<Instant>,
}

impl Activity {
    pub(crate) fn note(&mut self, sign: Sign, now: Instant) {
        let quiet = if sign == Sign::Gone {
            QUIET_WHEN_GONE
        } else {
            QUIET
        };
        self.quiet_at = match sign {
            Sign::Touched => self.quiet_at.max(Some(now + quiet)),
            _ => Some(now + quiet),
        };
        self.writer_until = match sign {
            Sign::Writing if self.has_writer(now) => self.writer_until,
            Sign::Writing => Some(now + LONGEST_WAIT),
            Sign::Saved | Sign::Gone => None,
            Sign::Touched => self.writer_until,
        };
    }

    pub(crate) fn has_writer(&self, now: Instant) -> bool {
        self.writer_until.is_some_and(|until| now < until)
    }

    /// When the file will be settled if nothing more happens; `None` if it is.
    pub(crate) fn settles_at(&self, now: Instant) -> Option<Instant> {
        self.quiet_at.max(self.writer_until).filter(|&at| now < at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait_after(signs: &[Sign]) -> Duration {
        let (now, mut activity) = (Instant::now(), Activity::default());
        signs.iter().for_each(|&sign| activity.note(sign, now));
        activity
            .settles_at(now)
            .map_or(Duration::ZERO, |at| at - now)
    }

    #[test]
    fn the_wait_follows_what_was_seen_last() {
        use Sign::*;
        assert_eq!(wait_after(&[]), Duration::ZERO);
        assert_eq!(wait_after(&[Writing]), LONGEST_WAIT);
        assert_eq!(wait_after(&[Writing, Touched]), LONGEST_WAIT);
        assert_eq!(wait_after(&[Writing, Saved]), QUIET);
        assert_eq!(wait_after(&[Gone, Touched]), QUIET_WHEN_GONE);
        assert_eq!(wait_after(&[Gone, Writing, Saved]), QUIET);
    }

    #[test]
    fn a_writer_that_never_closes_is_not_waited_for_for_ever() {
        let (start, mut activity) = (Instant::now(), Activity::default());
        activity.note(Sign::Writing, start);
        activity.note(Sign::Writing, start + LONGEST_WAIT / 2);
        assert_eq!(activity.settles_at(start + LONGEST_WAIT), None);
    }
}
