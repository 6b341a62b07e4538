//! Which files a notification may be about, so that it costs the same however many there are.

use std::collections::HashMap;
use std::path::Path;

use mixprops_backends::possible_targets;

use super::tracked::Tracked;

/// Positions of files. Paths are lossy text, as in the names of staged files.
#[derive(Default)]
pub(super) struct Index {
    /// By each name of the record file, and each folder that is watched for it.
    by_path: HashMap<String, Vec<usize>>,
    by_companions_folder: HashMap<String, Vec<usize>>,
}

impl Index {
    pub(super) fn of(files: &[Tracked]) -> Self {
        let mut index = Self::default();
        let add = |map: &mut HashMap<String, Vec<usize>>, path: &Path, position| {
            let key = path.to_string_lossy().into_owned();
            map.entry(key).or_default().push(position);
        };
        for (position, file) in files.iter().enumerate() {
            for path in file.names().chain(file.folders()) {
                add(&mut index.by_path, path, position);
            }
            if let Some(folder) = file.companions_folder() {
                add(&mut index.by_companions_folder, folder, position);
            }
        }
        index
    }

    /// Every file that an event at `path` could matter to, once.
    pub(super) fn concerned_by(&self, path: &Path) -> Vec<usize> {
        let mut positions = Vec::new();
        let mut look_up = |map: &HashMap<String, Vec<usize>>, path: &Path| {
            positions.extend(map.get(&*path.to_string_lossy()).into_iter().flatten());
        };
        look_up(&self.by_path, path);
        for target in possible_targets(path) {
            look_up(&self.by_path, &target);
        }
        if let Some(folder) = path.parent() {
            look_up(&self.by_companions_folder, folder);
        }
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}

#[cfg(test)]
mod tests {
    use mixprops_backends::{Host, WatchedPaths};

    use super::*;

    #[test]
    fn an_event_concerns_only_the_files_that_it_may_be_about() {
        let state = tempfile::tempdir().unwrap();
        let state = state.path().canonicalize().unwrap();
        let track = |n: usize| {
            let sidecar = state.join(format!("a.n{n}.sidecar"));
            std::fs::create_dir(&sidecar).unwrap();
            let paths = WatchedPaths {
                file: Some(state.join(format!("a.n{n}.mix"))),
                fence: sidecar.join("fence"),
                companions: Vec::new(),
                polled: Vec::new(),
            };
            let mut file = Tracked::new(n, Host::real(), paths);
            file.locate();
            file
        };
        let index = Index::of(&Vec::from_iter((0..50).map(track)));
        for name in [
            "a.n7.mix",
            ".a.n7.mix.x.intent.staged",
            "a.n7.sidecar",
            "a.n7.sidecar/x",
        ] {
            assert_eq!(index.concerned_by(&state.join(name)), [7], "{name}");
        }
        assert!(index.concerned_by(&state.join("other.mix")).is_empty());
        assert_eq!(index.concerned_by(&state).len(), 50);
    }
}
