//! A service in a real folder, which a test can restart.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use mixprops::{Namespace, NamespaceSpec, Service, Storage};
use mixprops_backends::{Host, Retention};
use tempfile::TempDir;

pub(crate) const FILE_STORES: [Storage; 2] = [Storage::Mix, Storage::Toml];

pub(crate) const DURABLE_STORES: &[Storage] = &[
    Storage::Mix,
    Storage::Toml,
    #[cfg(feature = "sqlite")]
    Storage::Sqlite,
];

pub(crate) struct Rig {
    service: Option<Service>,
    pub(crate) spec: NamespaceSpec,
    pub(crate) storage: Storage,
    retention: Retention,
    folder: TempDir,
}

/// Compacts every few writes.
pub(crate) fn keeping(events: usize) -> Retention {
    Retention {
        events,
        slack_bytes: 2000,
        ..Retention::default()
    }
}

impl Rig {
    pub(crate) fn new(storage: Storage, spec: NamespaceSpec) -> Self {
        Self::retaining(storage, spec, Retention::default())
    }

    pub(crate) fn retaining(storage: Storage, spec: NamespaceSpec, retention: Retention) -> Self {
        let mut rig = Self {
            service: None,
            spec: spec.storage(storage),
            storage,
            retention,
            folder: TempDir::new().unwrap(),
        };
        rig.start().unwrap();
        rig
    }

    pub(crate) fn start(&mut self) -> mixprops::Result<()> {
        self.stop();
        let builder = Service::builder("maild", self.folder())
            .register(self.spec.clone().storage(self.storage))
            .live_edits(false)
            .simulate(Host::real(), self.retention);
        self.service = Some(builder.open()?);
        Ok(())
    }

    pub(crate) fn stop(&mut self) {
        self.service.take().inspect(|service| service.close());
    }

    /// The namespace after a restart, or as it is if the store does not outlive one.
    pub(crate) fn reopened(&mut self) -> Namespace {
        if self.storage != Storage::Memory {
            self.start().unwrap();
        }
        let namespace = self.namespace();
        assert_eq!(namespace.outage(), None);
        namespace
    }

    pub(crate) fn service(&self) -> &Service {
        self.service.as_ref().unwrap()
    }

    pub(crate) fn namespace(&self) -> Namespace {
        self.service().namespaces().next().unwrap()
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path());
        let within = |path: PathBuf| match path.is_dir() {
            true => Self::files_in(&path),
            false => [(path.clone(), fs::read(path).unwrap())].into(),
        };
        paths.flat_map(within).collect()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }
}
