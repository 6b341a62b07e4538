//! One open text, with all that is known of it.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lsp_types::{TextDocumentContentChangeEvent, TextDocumentItem, Uri};
use mixprops_backends::{Disk, FileInfo, OsDisk, RecordFile};
use mixprops_text::{Diagnostic, Format};

use crate::buffer::{Buffer, Encoding};
use crate::guide::Guide;
use crate::live::Live;
use crate::locate::{Sources, is_same};
use crate::outline::{Outline, PlaceId};

/// A larger text gets diagnostics only, as its outline would take gigabytes.
const MAX_OUTLINED_BYTES: usize = 16 << 20;

pub(crate) struct Document {
    pub(crate) buffer: Buffer,
    pub(crate) version: i32,
    pub(crate) format: Format,
    pub(crate) guide: Guide,
    pub(crate) live: Option<Live>,
    /// Whether the client has yet to get its diagnostics.
    pub(crate) is_due: bool,
    path: Option<PathBuf>,
    /// The file that the schema was read from, or might have been, as it was then.
    source: Option<(PathBuf, Option<FileInfo>)>,
    outline: OnceCell<Outline>,
    findings: OnceCell<Vec<Diagnostic>>,
}

impl Document {
    pub(crate) fn open(item: TextDocumentItem, encoding: Encoding, sources: &Sources) -> Self {
        let path = path_of(&item.uri);
        let format = path.as_deref().and_then(Format::of_path);
        let mut document = Self {
            buffer: Buffer::new(item.text, encoding),
            version: item.version,
            format: format.unwrap_or(if item.language_id == "toml" {
                Format::Toml
            } else {
                Format::Mix
            }),
            guide: Guide::Syntax,
            live: None,
            is_due: true,
            path,
            source: None,
            outline: OnceCell::new(),
            findings: OnceCell::new(),
        };
        document.find_guide(sources);
        document
    }

    pub(crate) fn change(&mut self, version: i32, changes: Vec<TextDocumentContentChangeEvent>) {
        changes
            .into_iter()
            .for_each(|change| self.buffer.change(change));
        (self.version, self.is_due) = (version, true);
        (self.outline, self.findings) = Default::default();
    }

    /// Looks for a schema, unless there is one.
    pub(crate) fn note_save(&mut self, sources: &Sources) {
        if let Guide::Syntax = self.guide {
            self.find_guide(sources);
        }
        self.look_around(sources);
    }

    /// Notices a new schema, a text that has become a service file, and writes to the file.
    pub(crate) fn look_around(&mut self, sources: &Sources) {
        if self
            .source
            .as_ref()
            .is_some_and(|(path, info)| OsDisk.info(path).ok() != *info)
        {
            self.find_guide(sources);
        }
        if self.is_due && matches!(self.guide, Guide::Syntax) && self.reads_as_service_file() {
            self.find_guide(sources);
        }
        self.is_due |= self
            .live
            .as_mut()
            .is_some_and(|live| live.look(self.buffer.text()));
    }

    fn find_guide(&mut self, sources: &Sources) {
        let Some(path) = &self.path else { return };
        let is_named_so = sources.is_service_file(path);
        let located = sources.locate(path).filter(|_| !is_named_so);
        let source = located
            .as_ref()
            .map_or_else(|| sources.unusable().cloned(), |it| Some(it.source.clone()));
        self.source = source.map(|path| (path.clone(), OsDisk.info(&path).ok()));
        self.guide = match located {
            Some(located) => {
                self.format = located
                    .live
                    .as_ref()
                    .map_or(self.format, |file| file.format());
                let watch = |file: RecordFile| {
                    let is_draft = !is_same(file.path(), path) && file.path() != path;
                    Live::new(file, is_draft, self.buffer.text())
                };
                self.live = self.live.take().or_else(|| located.live.map(watch));
                Guide::records(&located.schema)
            }
            None if is_named_so || self.reads_as_service_file() => Guide::ServiceFile,
            None => Guide::Syntax,
        };
        (self.is_due, self.outline, self.findings) = (true, OnceCell::new(), OnceCell::new());
    }

    /// The service file for want of which only the grammar is checked.
    pub(crate) fn unusable_source(&self) -> Option<&Path> {
        let (path, _) = self.source.as_ref()?;
        matches!(self.guide, Guide::Syntax).then_some(path)
    }

    fn reads_as_service_file(&self) -> bool {
        let has = |name| {
            self.outline()
                .is_some_and(|it| it.keys_in(PlaceId::ROOT).any(|key| key == name))
        };
        self.format == Format::Mix
            && self.buffer.text().contains("namespaces")
            && has("service")
            && has("namespaces")
    }

    /// Whether it is some other program's TOML, which is left to another server.
    pub(crate) fn is_foreign(&self) -> bool {
        self.format == Format::Toml && matches!(self.guide, Guide::Syntax)
    }

    pub(crate) fn can_be_outlined(&self) -> bool {
        self.buffer.text().len() <= MAX_OUTLINED_BYTES && !self.is_foreign()
    }

    pub(crate) fn outline(&self) -> Option<&Outline> {
        let make = || Outline::of(self.format, self.buffer.text());
        self.can_be_outlined()
            .then(|| self.outline.get_or_init(make))
    }

    pub(crate) fn findings(&self) -> &[Diagnostic] {
        match self.is_foreign() {
            true => &[],
            false => self
                .findings
                .get_or_init(|| self.guide.check(self.format, self.buffer.text())),
        }
    }
}

fn path_of(uri: &Uri) -> Option<PathBuf> {
    let bytes = uri.path().as_estr().decode().into_bytes();
    (uri.scheme()?.as_str() == "file").then(|| Path::new(OsStr::from_bytes(&bytes)).to_owned())
}
