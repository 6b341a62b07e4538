//! The names in a sidecar, and how its files are read and written.

use std::path::{Path, PathBuf};

use mixprops_text::Format;

use crate::disk::{Disk, FileInfo, Host, is_unfinished, write_atomically};
use crate::error::{IoContext, Result};
use crate::model::AuditKey;

const SUFFIX: &str = ".sidecar";

/// Where one namespace's files are.
#[derive(Clone)]
pub struct Sidecar {
    host: Host,
    state_dir: PathBuf,
    namespace: String,
    folder: PathBuf,
}

impl Sidecar {
    /// Names the files of `namespace`, and touches none.
    pub fn new(host: &Host, state_dir: &Path, namespace: &str) -> Self {
        Self {
            host: host.clone(),
            state_dir: state_dir.to_owned(),
            namespace: namespace.to_owned(),
            folder: state_dir.join(format!("{namespace}{SUFFIX}")),
        }
    }

    /// Every sidecar in a state folder, in the order of their names.
    pub fn all(host: &Host, state_dir: &Path) -> Result<Vec<Self>> {
        let mut names = host.disk.list(state_dir).at("list", state_dir)?;
        names.sort_unstable();
        let namespaces = names.iter().filter_map(|name| Self::namespace_of(name));
        Ok(namespaces
            .map(|name| Self::new(host, state_dir, name))
            .collect())
    }

    /// The namespace whose sidecar has this `name` in a state folder, if it is a sidecar's.
    pub(super) fn namespace_of(name: &str) -> Option<&str> {
        name.strip_suffix(SUFFIX)
    }

    /// The machine that it is on.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// That machine's files.
    pub fn disk(&self) -> &dyn Disk {
        &*self.host.disk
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

    /// Whether that folder is there.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.disk().info_if_present(&self.folder)?.is_some())
    }

    /// The operator's file.
    pub fn record_file(&self, format: Format) -> PathBuf {
        let name = format!("{}.{}", self.namespace, format.extension());
        self.state_dir.join(name)
    }

    /// The copy of the record file as last accepted, which may lag.
    pub fn accepted_file(&self, format: Format) -> PathBuf {
        self.folder.join(format!("accepted.{}", format.extension()))
    }

    /// The folder of earlier and conflicting files.
    pub fn copies_folder(&self) -> PathBuf {
        self.folder.join("copies")
    }

    /// Where the declaration is kept.
    pub fn declaration_file(&self) -> PathBuf {
        self.folder.join("schema.spec.mix")
    }

    /// What the processes of command hooks hold locks on.
    pub fn hooks_lock_file(&self) -> PathBuf {
        self.folder.join("hooks.lock")
    }

    pub(crate) fn journal_file(&self) -> PathBuf {
        self.folder.join("history.journal.mix")
    }

    /// Metadata that differs after any change of the journal.
    pub fn history_info(&self) -> Option<FileInfo> {
        self.disk().info(&self.journal_file()).ok()
    }

    pub(crate) fn key_file(&self) -> PathBuf {
        self.folder.join("audit.key")
    }

    pub(crate) fn owner_lock_file(&self) -> PathBuf {
        self.folder.join("owner.lock")
    }

    /// The audit key; `None` if it is missing or is not one.
    pub(crate) fn read_key(&self) -> Result<Option<AuditKey>> {
        let bytes = self.disk().read_if_present(&self.key_file())?;
        Ok(bytes
            .and_then(|bytes| bytes.try_into().ok())
            .map(AuditKey::new))
    }

    pub(crate) fn read_journal(&self) -> Result<Option<Vec<u8>>> {
        let path = self.journal_file();
        let read = self.disk().read(&path, u64::MAX);
        read.if_present().at("read", &path)
    }

    /// Durably writes a file that only the owner may read.
    pub(crate) fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        write_atomically(self.disk(), path, bytes)
    }

    pub(crate) fn holds(&self, path: &Path, bytes: &[u8]) -> Result<bool> {
        self.disk().holds(path, bytes).at("read", path)
    }

    pub(crate) fn write_if_different(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        if self.holds(path, bytes)? {
            return Ok(());
        }
        self.write(path, bytes)
    }

    pub(crate) fn remove(&self, path: &Path) -> Result<()> {
        self.disk()
            .remove(path)
            .if_present()
            .at("remove", path)
            .map(drop)
    }

    /// The names in `folder`, of which a missing one has none.
    pub(crate) fn list(&self, folder: &Path) -> Result<Vec<String>> {
        let names = self.disk().list(folder).if_present();
        Ok(names.at("list", folder)?.unwrap_or_default())
    }

    /// The files that a crash left of atomic writes.
    pub(super) fn unfinished_files(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for folder in [self.folder.clone(), self.copies_folder()] {
            let names = self.list(&folder)?.into_iter();
            paths.extend(
                names
                    .filter(|name| is_unfinished(name))
                    .map(|name| folder.join(name)),
            );
        }
        Ok(paths)
    }
}
