//! Gives a new text to a file that is known only by its path.

use std::path::{Path, PathBuf};

use mixprops_backends::{Host, Replaced, Replacement, Sidecar, StoreError};

/// Durably replaces the content of a file, unless that is no longer `old`. The file keeps its
/// access, and a symlink stays one.
///
/// The swap loses nothing by itself, whoever else writes. If the path shows the file to be a
/// namespace's, its commits wait as well.
pub fn rewrite_file(
    host: &Host,
    path: &Path,
    old: &[u8],
    new: &[u8],
) -> Result<Replaced, StoreError> {
    let names = host.disk.link_chain(path);
    let mut locks = names.iter().filter_map(|name| {
        let (folder, stem) = (
            name.parent().unwrap_or(name),
            name.file_stem().unwrap_or_default(),
        );
        let sidecar = Sidecar::new(host, folder, &stem.to_string_lossy());
        match sidecar.lock_commits() {
            Err(busy @ StoreError::Busy(_)) => Some(Err(busy)),
            // Most files have no sidecar, and who may edit one need not be let into it.
            taken => taken.ok().map(Ok),
        }
    });
    let _lock = locks.next().transpose()?;
    let target = names.last().map_or(path, PathBuf::as_path);
    Replacement {
        host,
        target,
        rescue: None,
    }
    .swap(Some(old), new, 0)
}
