//! One namespace's files, as the daemon and the offline commands both know them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mixprops_schema::{Declaration, suggest};

use crate::sidecar::Sidecar;
use mixprops_text::Format;

/// The paths and rules of one namespace in a file. Through it, files are only read.
#[derive(Clone)]
pub struct RecordFile {
    pub(super) sidecar: Sidecar,
    pub(super) declaration: Arc<Declaration>,
    pub(super) format: Format,
    pub(super) path: PathBuf,
}

impl RecordFile {
    /// Names the files, and touches none.
    pub fn new(sidecar: Sidecar, declaration: Arc<Declaration>, format: Format) -> Self {
        let path = sidecar.record_file(format);
        Self {
            sidecar,
            declaration,
            format,
            path,
        }
    }

    /// The operator's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The folder beside it.
    pub fn sidecar(&self) -> &Sidecar {
        &self.sidecar
    }

    /// A warning for each file that no namespace reads, and that may have been meant for this one.
    pub fn lookalikes(&self) -> Vec<String> {
        let disk = &self.sidecar.disk;
        let (folder, own) = (self.sidecar.state_dir(), self.sidecar.namespace());
        let is_lookalike = |path: &PathBuf| match path.file_stem().and_then(|stem| stem.to_str()) {
            _ if Format::of_path(path).is_none() || *path == self.path => false,
            Some(stem) if stem == own => true,
            Some(stem) if !stem.ends_with(".service") && suggest(stem, [own]).is_some() => {
                let sidecar = Sidecar::new(disk.clone(), folder, stem);
                sidecar.exists().is_ok_and(|exists| !exists)
            }
            _ => false,
        };
        let mut names = disk.list(folder).unwrap_or_default();
        names.sort_unstable();
        let ours = self.path.display();
        (names.iter().map(|name| folder.join(name)))
            .filter(is_lookalike)
            .map(|path| format!("{} is not read; this namespace uses {ours}", path.display()))
            .collect()
    }

    /// The mode of a record file that we create.
    pub fn initial_mode(&self) -> u32 {
        if self.declaration.schema.has_secret() {
            0o600
        } else {
            0o640
        }
    }
}
