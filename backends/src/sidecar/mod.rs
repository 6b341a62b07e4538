//! The private folder beside a namespace's records.

mod acknowledgement;
mod copies;
mod locks;
mod registration;
mod verdict;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::atomic::{REPLACEMENT_SUFFIX, write_atomically};
use crate::digest::AuditKey;
use crate::disk::{Access, Disk};
use crate::error::{IoContext, Result};
use mixprops_text::Format;

pub use acknowledgement::Acknowledgement;
pub use locks::claim_state_folder;
pub use verdict::Verdict;

const SUFFIX: &str = ".sidecar";
/// Far above the size of any sidecar file but the journal and the copies.
const SMALL_FILE_BYTES: u64 = 16 << 20;

/// Where one namespace's files are.
#[derive(Clone)]
pub struct Sidecar {
    pub(crate) disk: Arc<dyn Disk>,
    state_dir: PathBuf,
    namespace: String,
    folder: PathBuf,
}

impl Sidecar {
    /// Names the files of `namespace`, and touches none.
    pub fn new(disk: Arc<dyn Disk>, state_dir: &Path, namespace: &str) -> Self {
        Self {
            disk,
            state_dir: state_dir.to_owned(),
            namespace: namespace.to_owned(),
            folder: state_dir.join(format!("{namespace}{SUFFIX}")),
        }
    }

    /// Every sidecar in a state folder, in the order of their names.
    pub fn all(disk: &Arc<dyn Disk>, state_dir: &Path) -> Result<Vec<Self>> {
        let mut names = disk.list(state_dir).at("list", state_dir)?;
        names.sort_unstable();
        let namespaces = names.iter().filter_map(|name| name.strip_suffix(SUFFIX));
        Ok(namespaces
            .map(|namespace| Self::new(disk.clone(), state_dir, namespace))
            .collect())
    }

    /// The namespace's name.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The state folder.
    pub fn state_dir(&self) -> &Path {
        &self.state_dir
    }

    /// The sidecar folder itself.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The operator's file.
    pub fn record_file(&self, format: Format) -> PathBuf {
        let name = format!("{}.{}", self.namespace, format.extension());
        self.state_dir.join(name)
    }

    /// The journal.
    pub fn journal_file(&self) -> PathBuf {
        self.folder.join("history.journal.mix")
    }

    /// The audit key.
    pub fn key_file(&self) -> PathBuf {
        self.folder.join("audit.key")
    }

    /// The database that the service's SQLite namespaces share.
    pub fn database_file(&self) -> PathBuf {
        self.state_dir.join("properties.sqlite")
    }

    /// The audit key; `None` if it is missing or is not one.
    pub(crate) fn read_key(&self) -> Result<Option<AuditKey>> {
        let bytes = self.read_small(&self.key_file())?;
        Ok(bytes
            .and_then(|bytes| bytes.try_into().ok())
            .map(AuditKey::new))
    }

    pub(crate) fn read_journal(&self) -> Result<Option<Vec<u8>>> {
        let path = self.journal_file();
        let read = self.disk.read(&path, u64::MAX);
        read.if_present().at("read", &path)
    }

    pub(crate) fn read_small(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let read = self.disk.read(path, SMALL_FILE_BYTES);
        read.if_present().at("read", path)
    }

    /// Durably writes a file that only the owner may read.
    pub(crate) fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        write_atomically(&*self.disk, path, bytes, Access::PRIVATE)
    }

    pub(crate) fn write_if_different(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        if self.disk.holds(path, bytes).at("read", path)? {
            return Ok(());
        }
        self.write(path, bytes)
    }

    /// Removes what a crash left of atomic writes. The caller holds the commit lock.
    pub(crate) fn sweep(&self) -> Result<()> {
        for folder in [self.folder.clone(), self.copies_folder()] {
            let names = self.disk.list(&folder).if_present().at("list", &folder)?;
            for name in names.unwrap_or_default() {
                if name.starts_with('.') && name.ends_with(REPLACEMENT_SUFFIX) {
                    let path = folder.join(name);
                    self.disk.remove(&path).if_present().at("remove", &path)?;
                }
            }
        }
        Ok(())
    }
}
