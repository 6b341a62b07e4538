//! The ways in which an editor saves a file.

use crate::sim::{Image, Inode};

/// What makes a save invalid.
pub(super) const SLIP: &str = "oops {\n";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Style {
    /// Truncates, writes, and syncs the file and its folder.
    InPlace,
    /// Writes and syncs another file, renames it over this one, and syncs the folder.
    ByRename,
    /// As `ByRename`, with a syntax error.
    Invalid,
    /// Syncs nothing.
    HastyInPlace,
    /// Does not sync the folder.
    HastyByRename,
    /// Truncates now, and writes and syncs once the daemon's call has returned.
    Slow,
    /// As `Slow`, but leaves the file as it is until then, like `>>`.
    Late,
    /// As `Late`, with a syntax error.
    LateInvalid,
}

impl Style {
    /// Whether the file is still open when the daemon's call returns.
    pub(super) fn stays_open(self) -> bool {
        matches!(self, Self::Slow | Self::Late | Self::LateInvalid)
    }
}

pub(super) const STYLES: [Style; 8] = [
    Style::InPlace,
    Style::ByRename,
    Style::Invalid,
    Style::HastyInPlace,
    Style::HastyByRename,
    Style::Slow,
    Style::Late,
    Style::LateInvalid,
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Save {
    pub(super) text: String,
    /// The line that it adds or changes.
    pub(super) line: String,
    /// Whether it must outlast a power cut even if the daemon has not seen it.
    pub(super) is_durable: bool,
    /// The open file that the text is yet to be written to.
    pub(super) unfinished: Option<Inode>,
}

impl Save {
    /// `None` if the folder is not there yet.
    pub(super) fn begin(
        image: &mut Image,
        path: &str,
        style: Style,
        text: String,
        line: String,
    ) -> Option<Self> {
        let target = image.resolve(path).ok()?;
        let by_rename = matches!(
            style,
            Style::ByRename | Style::Invalid | Style::HastyByRename
        );
        let aside = target.with_extension("tmp");
        let written = if by_rename { &aside } else { &target };
        let inode = (image.find(written)).or_else(|_| image.create(written, 0o600));
        let inode = inode.unwrap();
        let file = image.file_mut(inode).unwrap();
        (file.never_torn, file.has_writer) = (true, true);
        if !matches!(style, Style::Late | Style::LateInvalid) {
            file.truncate(0);
        }
        let mut save = Self {
            text,
            line,
            is_durable: !matches!(style, Style::HastyInPlace | Style::HastyByRename),
            unfinished: Some(inode),
        };
        if !style.stays_open() {
            save.finish(image);
        }
        if by_rename {
            image.sync(inode);
            image.rename(written, &target).unwrap();
        }
        if save.is_durable {
            for folder in target.ancestors().skip(1) {
                image.sync(image.find(folder).unwrap());
            }
        }
        Some(save)
    }

    pub(super) fn finish(&mut self, image: &mut Image) {
        if let Some(inode) = self.unfinished.take() {
            let file = image.file_mut(inode).unwrap();
            file.write(self.text.as_bytes(), 0);
            file.has_writer = false;
            if self.is_durable {
                image.sync(inode);
            }
        }
    }
}
