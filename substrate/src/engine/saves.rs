//! Reads the record file at a moment when nobody is in the middle of saving it.

use std::time::{Duration, Instant};

use mixprops_backends::timing::WRITER_POLL;
use mixprops_backends::{EditableStore, FileContent, StoreError};
use mixprops_reconcile::Gate;

type Result<T> = std::result::Result<T, StoreError>;

/// One attempt at that.
pub(super) struct SaveReader<'a> {
    pub(super) store: &'a dyn EditableStore,
    pub(super) gate: Option<&'a Gate>,
    /// Until when a write waits. The background does not: it is told when the file has settled.
    pub(super) deadline: Option<Instant>,
    /// Whether a commit may go ahead under someone who appends, to merge their save later.
    pub(super) may_displace: bool,
}

/// What there is to judge.
pub(super) enum Found {
    /// The file is as last accepted, or can be treated so for now.
    Nothing,
    Save(FileContent),
    /// It has not settled yet.
    Unsettled,
}

impl SaveReader<'_> {
    /// Whether the file is as last accepted, and no writer stands in a commit's way.
    pub(super) fn is_as_accepted(&self) -> Result<bool> {
        Ok((self.may_displace || !self.has_writer()) && self.store.is_unchanged()?)
    }

    pub(super) fn read(&self) -> Result<Found> {
        let (file, mut waited) = (self.store.file(), Duration::ZERO);
        let clock = &file.sidecar().host().clock;
        loop {
            if self.is_as_accepted()? {
                return Ok(Found::Nothing);
            }
            if !self.has_writer() {
                if let Some(content) = self.read_without_a_pause()? {
                    return Ok(Found::Save(content));
                }
                let look = || self.read_closed();
                match self
                    .gate
                    .map_or_else(|| Some(look()), |it| it.read_settled(self.deadline, look))
                    .transpose()?
                {
                    Some(Some(content)) => return Ok(Found::Save(content)),
                    Some(None) => {}
                    None => return Ok(Found::Unsettled),
                }
            } else if !waited.is_zero() && self.may_displace && self.is_appended(&file.read()?)? {
                return Ok(Found::Nothing);
            }
            if self.deadline.is_none_or(|deadline| deadline <= clock.now()) {
                return Err(StoreError::OpenForWriting(file.path().to_owned()));
            }
            let pause = (waited / 8).max(WRITER_POLL);
            clock.sleep(pause);
            waited += pause;
        }
    }

    /// A save may take several steps, so one is read only after a pause. But an append and a rename
    /// are whole by themselves, and a stream of them would leave a write no pause to wait for.
    fn read_without_a_pause(&self) -> Result<Option<FileContent>> {
        let Some(gate) = self
            .gate
            .filter(|_| self.deadline.is_some() && self.store.file().has_writer().is_some())
        else {
            return Ok(None);
        };
        let content = self
            .read_closed()?
            .filter(|it| it.bytes().is_some_and(|bytes| !bytes.is_empty()));
        Ok(match content {
            Some(content) if gate.was_replaced() || self.is_appended(&content)? => Some(content),
            _ => None,
        })
    }

    fn is_appended(&self, content: &FileContent) -> Result<bool> {
        let accepted = self.store.accepted_text()?;
        Ok(!accepted.is_empty() && content.bytes().is_some_and(|it| it.starts_with(&accepted)))
    }

    /// The content, unless someone had the file open or changed it meanwhile.
    fn read_closed(&self) -> Result<Option<FileContent>> {
        let file = self.store.file();
        let info = || file.sidecar().disk().info(file.path()).ok();
        let (before, was_open, content) = (info(), self.has_writer(), file.read()?);
        Ok((!was_open && !self.has_writer() && info() == before).then_some(content))
    }

    /// Notifications are all there is to go by for another user's file.
    fn has_writer(&self) -> bool {
        let told = self.store.file().has_writer();
        told.unwrap_or_else(|| self.gate.is_some_and(Gate::has_writer))
    }
}
