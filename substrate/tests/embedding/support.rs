use std::fs;

use mixprops::{NamespaceSpec, Property, Service, Typed};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

#[derive(Clone, Debug, PartialEq, Property, Serialize, Deserialize)]
pub(crate) struct Account {
    #[property(primary_key)]
    pub(crate) name: String,
    #[property(default = 500, min = 1)]
    pub(crate) quota_mb: u32,
    #[property(default = true)]
    pub(crate) enabled: bool,
    #[property(secret)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) password: Option<String>,
}

pub(crate) fn account(name: &str) -> Account {
    Account {
        name: name.to_owned(),
        quota_mb: 500,
        enabled: true,
        password: None,
    }
}

/// A service with one namespace, which takes in hand edits only when asked or before a write.
pub(crate) struct Daemon {
    pub(crate) service: Service,
    folder: TempDir,
}

impl Daemon {
    pub(crate) fn new(spec: NamespaceSpec) -> Self {
        Self::with_files(spec, &[])
    }

    pub(crate) fn with_files(spec: NamespaceSpec, files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let builder = Service::builder("testd", folder.path()).live_edits(false);
        let service = builder.register(spec).open().unwrap();
        Self { service, folder }
    }

    /// Closes the service, and opens its folder as another release of the daemon would.
    pub(crate) fn upgrade(self, spec: NamespaceSpec) -> Self {
        self.service.close();
        let builder = Service::builder("testd", self.folder.path()).live_edits(false);
        let service = builder.register(spec).open().unwrap();
        Self { service, ..self }
    }

    pub(crate) fn typed<T: Property>(&self) -> Typed<T> {
        let namespace = self.service.namespaces().next().unwrap();
        self.service.typed(namespace.name()).unwrap()
    }

    /// A file, without its revision line.
    pub(crate) fn read(&self, name: &str) -> String {
        let text = fs::read_to_string(self.folder.path().join(name)).unwrap();
        text.split_inclusive('\n')
            .filter(|line| !line.starts_with("# mixprops revision "))
            .collect()
    }

    /// Saves a file, unseen by the service so far.
    pub(crate) fn save(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    /// Saves a file, and lets the service take it in.
    pub(crate) fn edit(&self, name: &str, text: &str) {
        self.save(name, text);
        self.service.settle();
    }
}
