//! One namespace's files, as the daemon and the offline commands both know them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mixprops_schema::Declaration;

use crate::format::Format;
use crate::sidecar::Sidecar;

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

    /// The mode of a record file that we create.
    pub fn initial_mode(&self) -> u32 {
        if self.declaration.schema.has_secret() {
            0o600
        } else {
            0o640
        }
    }
}
