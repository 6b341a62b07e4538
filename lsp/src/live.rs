//! What the daemon has done to the file that a buffer was read from.

use std::collections::HashMap;

use mixprops_backends::{Change, Event, FileContent, FileInfo, RecordFile, Verb, glance_at_events};
use mixprops_text::{Revision, revision_of};

pub(crate) struct Live {
    file: RecordFile,
    /// The file when it was last looked at.
    seen: Option<FileInfo>,
    revision: Option<Revision>,
    /// Whether it has changed since the buffer had its text.
    has_moved_on: bool,
    /// The journal when `changes` were read from it.
    history: Option<FileInfo>,
    /// The last change of each record.
    changes: Option<HashMap<String, Event>>,
}

/// How a buffer lags behind its file.
pub(crate) enum Lag {
    /// Its revision line will tell the daemon which writes it lacks.
    Mergeable,
    /// The file has no such line.
    Overwrites,
}

impl Live {
    pub(crate) fn new(file: RecordFile, text: &str) -> Self {
        let mut live = Self {
            file,
            seen: None,
            revision: None,
            has_moved_on: false,
            history: None,
            changes: None,
        };
        live.look(text);
        live.has_moved_on = false;
        live
    }

    /// Returns whether the file has changed. `text` is the buffer's.
    pub(crate) fn look(&mut self, text: &str) -> bool {
        let info = self.file.sidecar().disk().info(self.file.path()).ok();
        if info == self.seen {
            return false;
        }
        self.seen = info;
        self.compare(text);
        true
    }

    fn compare(&mut self, text: &str) {
        let content = self.file.read().ok();
        let saved = String::from_utf8_lossy(
            content
                .as_ref()
                .and_then(FileContent::bytes)
                .unwrap_or_default(),
        );
        self.revision = revision_of(&saved).ok().flatten();
        // An editor may show the text without its byte order mark, or with other line endings.
        let lines = |text| str::lines(str::trim_start_matches(text, '\u{feff}'));
        self.has_moved_on = !lines(&saved).eq(lines(text));
    }

    pub(crate) fn lag(&mut self, text: &str) -> Option<Lag> {
        if self.revision.is_none() && self.has_moved_on {
            // The buffer may have been read again.
            self.compare(text);
        }
        match self.revision {
            None => self.has_moved_on.then_some(Lag::Overwrites),
            line => revision_of(text)
                .is_ok_and(|own| own != line)
                .then_some(Lag::Mergeable),
        }
    }

    pub(crate) fn last_change(&mut self, key: &str) -> Option<&Event> {
        let history = self.file.sidecar().history_info();
        if self.history != history || self.changes.is_none() {
            let is_change = |event: &Event| {
                event.verb != Verb::Complete
                    && (event.change != Change::Updated || !event.changed.is_empty())
            };
            let events = glance_at_events(&self.file)
                .ok()?
                .into_iter()
                .filter(is_change);
            (self.history, self.changes) = (
                history,
                Some(events.map(|event| (event.key.clone(), event)).collect()),
            );
        }
        self.changes.as_ref()?.get(key)
    }
}
