//! The things that a daemon does to its disk, each as a short story to crash in.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use mixprops::{ExternalEditPolicy, Field, FieldType, NamespaceSpec, Service, Storage};
use mixprops_backends::Retention;

use super::operator::Style;
use super::recorder::ADDED_KEY;
use super::run::Run;
use crate::accounts::{SECRET, fields, spec};
use crate::sim::{Image, SimDisk};
use crate::simulated::{JOURNAL, SIDECAR, STATE, open_with};

/// Each record starts with this quota. The daemon writes another, and an operator a third.
pub(super) const FIRST: i64 = 1;
pub(super) const WRITTEN: i64 = 20;
pub(super) const EDITED: i64 = 300;
pub(super) const TRANSACTED: [&str; 3] = ["ann", "bob", "cat"];
const FIRST_KEYS: [&str; 5] = ["ann", "bob", "cat", "probe0", "probe1"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Plot {
    FirstStart,
    Adoption,
    Set,
    SetThroughLink,
    SetWithoutExchange,
    EqualSet,
    Delete,
    SharedCommit,
    Transaction,
    Compaction,
    EditWhileRunning,
    EditWhileStopped,
    Acknowledgement,
    NewHistory,
    SidecarRemoved,
    NewSecret,
    Renamed,
    Merge,
    MergeOfNewSecret,
    FromFormat1,
}

pub(super) const PLOTS: [Plot; 20] = [
    Plot::FirstStart,
    Plot::Adoption,
    Plot::Set,
    Plot::SetThroughLink,
    Plot::SetWithoutExchange,
    Plot::EqualSet,
    Plot::Delete,
    Plot::SharedCommit,
    Plot::Transaction,
    Plot::Compaction,
    Plot::EditWhileRunning,
    Plot::EditWhileStopped,
    Plot::Acknowledgement,
    Plot::NewHistory,
    Plot::SidecarRemoved,
    Plot::NewSecret,
    Plot::Renamed,
    Plot::Merge,
    Plot::MergeOfNewSecret,
    Plot::FromFormat1,
];

pub(super) struct Story {
    pub(super) plot: Plot,
    pub(super) storage: Storage,
    /// The disk at the outset, with everything durable.
    pub(super) image: Image,
    retention: Retention,
}

impl Story {
    pub(super) fn new(plot: Plot, storage: Storage) -> Arc<Self> {
        let mut story = Self {
            plot,
            storage,
            image: Image::new(),
            retention: Retention::default(),
        };
        if plot != Plot::FirstStart {
            story.write_first_file();
        }
        match plot {
            Plot::FirstStart | Plot::Adoption => {}
            Plot::FromFormat1 => story.put_sidecar_of_format_1(),
            _ => story.run_earlier_daemon(),
        }
        let mut journal = story.image.read(JOURNAL).unwrap_or_default().to_vec();
        if plot == Plot::Compaction {
            story.retention.slack_bytes = journal
                .split(|&byte| byte == b'\n')
                .map(<[u8]>::len)
                .max()
                .unwrap() as u64
                + 2;
        }
        if plot == Plot::NewHistory {
            journal[100] ^= 1;
            story.image.put(JOURNAL, &journal);
        }
        story.image.sync_all();
        Arc::new(story)
    }

    fn write_first_file(&mut self) {
        let mut path = self.record_file();
        self.image.create_folder(STATE).unwrap();
        match self.plot {
            Plot::SetThroughLink => {
                self.image.create_folder("/repo").unwrap();
                self.image.symlink(&path, "/repo/linked");
            }
            Plot::Renamed => path = path.replace("accounts", "users"),
            _ => {}
        }
        let text = self.text(&FIRST_KEYS.map(|key| (key.into(), FIRST)).into());
        self.image.put(path, text.as_bytes());
    }

    /// What release 0.1.0 made of the first file.
    fn put_sidecar_of_format_1(&mut self) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/storage/matrix/format-1");
        self.image.create_folder(SIDECAR).unwrap();
        for entry in folder
            .join(self.storage.to_string())
            .read_dir()
            .unwrap()
            .map(Result::unwrap)
        {
            self.image.put(
                Path::new(SIDECAR).join(entry.file_name()),
                &std::fs::read(entry.path()).unwrap(),
            );
        }
    }

    fn run_earlier_daemon(&mut self) {
        let (mut name, mut fields) = ("accounts", fields());
        match self.plot {
            Plot::Renamed => name = "users",
            Plot::NewSecret => {
                let text = FieldType::Option(Box::new(FieldType::String));
                *fields.last_mut().unwrap() = Field::new("password", text);
            }
            _ => {}
        }
        let earlier = NamespaceSpec::collection(name, "name", fields).storage(self.storage);
        let disk = SimDisk::new(self.image.clone());
        self.open_as(earlier, &disk).unwrap().close();
        self.image = disk.image().clone();
    }

    pub(super) fn open(&self, disk: &SimDisk) -> mixprops::Result<Service> {
        let spec = spec(self.storage);
        let spec = match self.plot {
            Plot::Acknowledgement => spec.external_edit_policy(ExternalEditPolicy::RefuseStartup),
            Plot::NewSecret => spec.since_version(9),
            Plot::Renamed => spec.alias("users"),
            _ => spec,
        };
        self.open_as(spec, disk)
    }

    fn open_as(&self, spec: NamespaceSpec, disk: &SimDisk) -> mixprops::Result<Service> {
        if matches!(self.plot, Plot::SetWithoutExchange | Plot::Renamed) {
            disk.drop_careful_renames();
        }
        open_with(disk, spec, self.retention)
    }

    /// The crash points are the steps from `run.begin()` on.
    pub(super) fn tell(&self, run: &Run) {
        use Plot::*;
        if matches!(self.plot, EditWhileStopped) {
            run.edit(Style::HastyInPlace);
        }
        if !matches!(
            self.plot,
            FirstStart
                | Adoption
                | EditWhileStopped
                | NewHistory
                | NewSecret
                | Renamed
                | FromFormat1
        ) {
            run.start();
            run.settle();
        }
        if self.plot == Merge {
            run.write("bob");
        }
        let buffer = run.live_text();
        if self.plot == Merge {
            run.write("ann");
        }
        run.begin();
        run.start();
        match self.plot {
            FirstStart | Set | SetThroughLink | SetWithoutExchange | EqualSet | Compaction
            | FromFormat1 => {
                run.write("ann");
            }
            Delete => run.write("bob"),
            SharedCommit => run.write_together(["ann", "bob", "cat"]),
            Transaction => run.transact(&TRANSACTED),
            EditWhileRunning => run.edit(Style::HastyByRename),
            Acknowledgement => {
                run.edit(Style::HastyInPlace);
                run.settle();
                run.acknowledge();
            }
            Merge => run.save_stale(&buffer),
            MergeOfNewSecret => {
                run.write("dan");
                run.save_stale(&buffer);
            }
            NewHistory => run.acknowledge(),
            SidecarRemoved => {
                run.remove_sidecar();
                run.acknowledge();
            }
            Adoption | EditWhileStopped | NewSecret | Renamed => {}
        }
        run.settle();
    }

    /// The quota that a write of `key` sets; `None` if it deletes the record.
    pub(super) fn written(&self, key: &str) -> Option<i64> {
        match (self.plot, key) {
            (_, "bob") => None,
            (Plot::EqualSet, "ann") => Some(FIRST),
            _ => Some(WRITTEN),
        }
    }

    /// Whether the records of the first file enter the history as hand edits.
    pub(super) fn adopts(&self) -> bool {
        self.plot == Plot::Adoption || self.loses_history()
    }

    pub(super) fn loses_history(&self) -> bool {
        matches!(self.plot, Plot::NewHistory | Plot::SidecarRemoved)
    }

    pub(super) fn merges(&self) -> bool {
        matches!(self.plot, Plot::Merge | Plot::MergeOfNewSecret)
    }

    /// Without exchange, a save in the last instant is lost: that is a stated limit.
    pub(super) fn takes_saves(&self) -> bool {
        !matches!(self.plot, Plot::SetWithoutExchange | Plot::Renamed)
    }

    /// The keys that were given a version and an `nseq` before the story.
    pub(super) fn earlier_keys(&self) -> &'static [&'static str] {
        match self.plot {
            Plot::FirstStart | Plot::Adoption => &[],
            _ => &FIRST_KEYS,
        }
    }

    /// The `nseq` that the story's events follow. A new history leaves one out.
    pub(super) fn first_nseq(&self) -> u64 {
        self.earlier_keys().len() as u64 + u64::from(self.loses_history())
    }

    pub(super) fn record_file(&self) -> String {
        format!("{STATE}/accounts.{}", self.storage)
    }

    /// The file as its operator would write it.
    pub(super) fn text(&self, quotas: &BTreeMap<String, i64>) -> String {
        let lines = quotas.iter().map(|(key, quota)| self.line(key, *quota));
        String::from_iter(["# Mail accounts\n\n".to_owned()].into_iter().chain(lines))
    }

    pub(super) fn line(&self, key: &str, quota: i64) -> String {
        if self.storage == Storage::Toml && key == ADDED_KEY {
            // It goes at the end, where a bare key might fall into another record's table.
            return format!("[{key}]\nquota = {quota}\npassword = \"{SECRET}-{key}\"\n");
        }
        let is = if self.storage == Storage::Toml {
            " ="
        } else {
            ":"
        };
        format!("{key}{is} {{ quota{is} {quota},  password{is} \"{SECRET}-{key}\" }}  # {key}'s\n")
    }
}
