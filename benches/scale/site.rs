//! The folders that operations start from.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use mixprops::{ApplyOptions, Map, Namespace, Service, ServiceBuilder, Storage};
use mixprops_text::Format;
use tempfile::TempDir;

use crate::shape::{Shape, Version};

/// How far a site has come. Each stage follows the one before.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stage {
    /// The files have the old records, and no daemon has seen them.
    Fresh,
    /// The old records are accepted.
    Adopted,
    /// The new records have been saved over them, with the daemon down.
    Edited,
    /// The new records are accepted.
    Changed,
}

/// A folder with `service.mix`, `state/` and a file of each version, such as `old.toml`.
pub(crate) struct Site {
    pub(crate) folder: PathBuf,
    pub(crate) shape: Shape,
    pub(crate) size: usize,
    pub(crate) storage: Storage,
}

impl Site {
    pub(crate) fn format(&self) -> Format {
        Format::of_storage(self.storage).unwrap_or(Format::Mix)
    }

    pub(crate) fn open(&self) -> Service {
        let file = self.folder.join("service.mix");
        let builder = ServiceBuilder::from_file(file, |_| self.folder.join("state"));
        builder.unwrap().open().unwrap()
    }

    pub(crate) fn first_namespace(&self) -> Namespace {
        let namespace = self.open().namespace("n0").unwrap();
        assert_eq!(namespace.outage(), None);
        namespace
    }

    pub(crate) fn records(&self, version: Version) -> Map {
        self.shape.records(self.size, version)
    }

    fn text(&self, version: Version) -> String {
        self.format().write(&self.records(version).into()).unwrap()
    }

    /// Saves `version` as the file of every namespace.
    pub(crate) fn save(&self, version: Version) {
        let text = self.text(version);
        for name in self.shape.namespaces(self.size) {
            self.write(&format!("state/{name}"), &text);
        }
    }

    fn write(&self, stem: &str, text: &str) {
        let name = format!("{stem}.{}", self.format().extension());
        fs::write(self.folder.join(name), text).unwrap();
    }

    fn create(&self) {
        fs::create_dir_all(self.folder.join("state")).unwrap();
        let service = self.shape.service_file(self.size, self.storage);
        fs::write(self.folder.join("service.mix"), service).unwrap();
        for (stem, version) in [
            ("old", Version::Old),
            ("new", Version::New),
            ("rival", Version::Rival),
            ("halved", Version::Halved),
            ("wrong", Version::Wrong),
        ] {
            self.write(stem, &self.text(version));
        }
        self.write("broken", &self.text(Version::Old).replace("\n", " $\n"));
        let records = self.shape.namespaces(self.size);
        let all = Map::from_iter(records.map(|name| (name, self.records(Version::Old))));
        let json = serde_json::to_string(&all).unwrap();
        fs::write(self.folder.join("old.json"), json).unwrap();
    }

    /// Brings it to `stage` from the one before. A database is written through its daemon.
    fn advance(&self, stage: Stage) {
        let is_file = self.storage != Storage::Sqlite;
        let accept = |version| {
            for namespace in self.open().namespaces().filter(|_| !is_file) {
                let options = ApplyOptions::default();
                namespace.apply(self.records(version), &options).unwrap();
            }
        };
        match stage {
            Stage::Fresh if is_file => self.save(Version::Old),
            Stage::Edited if is_file => self.save(Version::New),
            Stage::Adopted => accept(Version::Old),
            Stage::Changed => accept(Version::New),
            Stage::Fresh | Stage::Edited => {}
        }
    }
}

/// The sites of one shape, each made once.
pub(crate) struct Sites {
    pub(crate) shape: Shape,
    /// Under `target/`, since the system's temporary folder may be in memory.
    root: TempDir,
}

impl Sites {
    pub(crate) fn new(shape: Shape) -> Self {
        let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self { shape, root }
    }

    /// A folder to use up.
    pub(crate) fn scratch(&self, storage: Storage, size: usize, stage: Stage) -> PathBuf {
        let folder = self.root.path().join("scratch");
        // Ext4 with no journal steps over each inode that was freed lately whenever it makes a file,
        // so the many files of many namespaces are only put aside.
        if folder.exists() && self.shape == Shape::Namespaces {
            fs::rename(&folder, tempfile::tempdir_in(&self.root).unwrap().keep()).unwrap();
        } else if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        copy(&self.original(storage, size, stage), &folder);
        folder
    }

    fn original(&self, storage: Storage, size: usize, stage: Stage) -> PathBuf {
        let site = Site {
            folder: self.root.path().join(format!("{storage}-{size}-{stage:?}")),
            shape: self.shape,
            size,
            storage,
        };
        if !site.folder.exists() {
            let follow = |earlier| copy(&self.original(storage, size, earlier), &site.folder);
            match stage {
                Stage::Fresh => site.create(),
                Stage::Adopted => follow(Stage::Fresh),
                Stage::Edited => follow(Stage::Adopted),
                Stage::Changed => follow(Stage::Edited),
            }
            site.advance(stage);
        }
        site.folder
    }
}

fn copy(from: &Path, to: &Path) {
    let copied = Command::new("cp").arg("-a").args([from, to]).status();
    assert!(copied.unwrap().success());
}
