//! One listing of a state folder, for all the namespaces that start together.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use mixprops_schema::suggest;
use mixprops_text::Format;

use super::folder::Sidecar;
use super::record_file::RecordFile;
use crate::disk::{Host, tag_of};
use crate::error::{IoContext, Result};
use crate::paths::{folder_of, name_of};

/// What was in a state folder. Each question costs the same however many namespaces it has.
pub struct Inventory {
    folder: PathBuf,
    names: HashSet<String>,
    /// The names that start with a dot, as those of staged files do.
    hidden: Vec<String>,
    /// The Mix and TOML files that have no sidecar.
    unclaimed: Vec<PathBuf>,
}

impl Inventory {
    /// Lists the folder.
    pub fn of(host: &Host, state_dir: &Path) -> Result<Self> {
        let names = HashSet::from_iter(host.disk.list(state_dir).at("list", state_dir)?);
        let namespaces = names.iter().filter_map(|it| Sidecar::namespace_of(it));
        let namespaces = HashSet::<_>::from_iter(namespaces);
        let is_unclaimed = |name: &&Path| {
            let stem = stem_of(name);
            Format::of_path(name).is_some()
                && !namespaces.contains(stem)
                && !stem.ends_with(".service")
                // Such as the lock of Emacs, `.#accounts.mix`.
                && !stem.starts_with(['.', '#', '~'])
        };
        let unclaimed = names.iter().map(Path::new).filter(is_unclaimed);
        let hidden = names.iter().filter(|it| it.starts_with('.'));
        Ok(Self {
            folder: state_dir.to_owned(),
            unclaimed: unclaimed.map(|name| state_dir.join(name)).collect(),
            hidden: hidden.cloned().collect(),
            names,
        })
    }

    /// The files that no namespace reads, and that may have been meant for that of `file`.
    pub fn lookalikes(&self, file: &RecordFile) -> Vec<PathBuf> {
        let own = file.sidecar().namespace();
        let twins = Format::ALL.map(|it| format!("{own}.{}", it.extension()));
        let twins = twins.iter().filter(|name| self.names.contains(*name));
        let is_close = |path: &&PathBuf| suggest(stem_of(path), [own]).is_some();
        let mut paths = Vec::from_iter(self.unclaimed.iter().filter(is_close).cloned());
        paths.extend(twins.map(|name| self.folder.join(name)));
        paths.retain(|path| path != file.path());
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// The folders beside `file` whose names suggest that their files are added to it.
    pub fn drop_in_folders(&self, file: &RecordFile) -> Vec<PathBuf> {
        let is_there = |path: &PathBuf| match file.is_elsewhere() {
            true => file.sidecar().disk().list(path).is_ok(),
            false => self.names.contains(&*name_of(path)),
        };
        let folders = [
            file.path().with_extension("d"),
            file.path().with_added_extension("d"),
        ];
        folders.into_iter().filter(is_there).collect()
    }

    /// Whether it is sure that nothing was staged for `file`.
    pub(crate) fn shows_nothing_staged(&self, file: &RecordFile) -> bool {
        let folder = file.sidecar().disk().resolve(&self.folder);
        let (Ok(folder), Ok(target)) = (folder, file.target()) else {
            return false;
        };
        folder_of(&target) == folder && !self.hidden.iter().any(|it| tag_of(&target, it).is_some())
    }
}

fn stem_of(path: &Path) -> &str {
    let stem = path.file_stem().and_then(|stem| stem.to_str());
    stem.unwrap_or_default()
}
