//! The parts of a path.

use std::path::Path;

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if folder.as_os_str().is_empty() => Path::new("."),
        Some(folder) => folder,
        None => path,
    }
}

/// The last part of `path`.
pub(crate) fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// A path as one word for a shell.
pub fn quoted(path: &Path) -> String {
    let (quoter, path) = (shlex::Quoter::new().allow_nul(true), path.to_string_lossy());
    quoter.quote(&path).unwrap_or_default().into_owned()
}
