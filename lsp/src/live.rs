//! What the daemon has done to the file that a buffer was read from.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use mixprops_backends::{Change, Event, FileContent, FileInfo, RecordFile, Verb, glance_at_events};
use mixprops_text::{Revision, revision_of};

pub(crate) struct Live {
    file: RecordFile,
    /// Whether the buffer is a copy that `edit` will merge.
    is_draft: bool,
    /// The file when it was last looked at, with its line and its fingerprint.
    seen: Option<FileInfo>,
    revision: Option<Revision>,
    saved: u64,
    /// The fingerprint of the text that the buffer and the file last had in common.
    base: u64,
    /// The journal when `changes` were read from it.
    history: Option<FileInfo>,
    /// The last change of each record.
    changes: Option<HashMap<String, Event>>,
}

/// How a buffer lags behind its file.
pub(crate) enum Lag {
    /// It can be told which writes the buffer lacks.
    Mergeable,
    /// The file has a revision line, and the buffer none.
    LostLine,
    /// Nothing in the buffer shows that the file has changed.
    Overwrites,
}

impl Live {
    pub(crate) fn new(file: RecordFile, is_draft: bool, text: &str) -> Self {
        let mut live = Self {
            file,
            is_draft,
            seen: None,
            revision: None,
            saved: 0,
            base: 0,
            history: None,
            changes: None,
        };
        live.look(text);
        live.base = live.saved;
        live
    }

    /// Returns whether the file has changed. `text` is the buffer's.
    pub(crate) fn look(&mut self, text: &str) -> bool {
        let info = self.file.sidecar().disk().info(self.file.path()).ok();
        if info == self.seen {
            return false;
        }
        let content = self.file.read().ok();
        let saved = String::from_utf8_lossy(
            content
                .as_ref()
                .and_then(FileContent::bytes)
                .unwrap_or_default(),
        );
        (self.seen, self.revision, self.saved) = (
            info,
            revision_of(&saved).ok().flatten(),
            fingerprint(&saved),
        );
        self.catch_up(text);
        true
    }

    /// Notices that the buffer was saved, or read again.
    fn catch_up(&mut self, text: &str) {
        if self.base != self.saved && fingerprint(text) == self.saved {
            self.base = self.saved;
        }
    }

    pub(crate) fn lag(&mut self, text: &str) -> Option<Lag> {
        self.catch_up(text);
        let has_moved_on = self.base != self.saved;
        match (revision_of(text).ok()?, self.revision) {
            _ if self.is_draft => has_moved_on.then_some(Lag::Mergeable),
            (None, Some(_)) => Some(Lag::LostLine),
            (Some(own), Some(line)) if own != line => Some(Lag::Mergeable),
            _ => has_moved_on.then_some(Lag::Overwrites),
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

/// An editor may show a text without its byte order mark, or with other line endings.
fn fingerprint(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.trim_start_matches('\u{feff}')
        .lines()
        .for_each(|line| line.hash(&mut hasher));
    hasher.finish()
}
