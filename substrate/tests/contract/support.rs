//! A service in a folder of its own, and ways to observe it.

use std::fmt::Debug;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use mixprops::{
    Error, ErrorCode, Field, FieldType, HookCall, HookResult, Namespace, NamespaceSpec, Peer,
    Result, Service, ServiceBuilder, Storage, Watch, WriteOptions,
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value as Json;
use tempfile::TempDir;

/// A `mixprops::Value`, written as JSON.
macro_rules! value {
    ($($json:tt)+) => {
        serde_json::from_value::<mixprops::Value>(serde_json::json!($($json)+)).unwrap()
    };
}

/// Compares the wire form of something with JSON.
macro_rules! assert_wire {
    ($actual:expr, $($json:tt)+) => {
        assert_eq!($crate::support::wire(&$actual), serde_json::json!($($json)+))
    };
}

pub(crate) const STORAGES: &[Storage] = &[
    Storage::Memory,
    Storage::Mix,
    Storage::Toml,
    #[cfg(feature = "sqlite")]
    Storage::Sqlite,
];

pub(crate) const DURABLE_STORAGES: &[Storage] = STORAGES.split_at(1).1;

/// How long a test waits for what must happen.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// `accounts`, keyed by `id`, with these fields besides.
pub(crate) fn accounts_with(fields: impl IntoIterator<Item = Field>) -> NamespaceSpec {
    let key = Field::new("id", FieldType::String);
    NamespaceSpec::collection("accounts", "id", [key].into_iter().chain(fields))
}

pub(crate) fn text(name: &str) -> Field {
    Field::new(name, FieldType::option(FieldType::String))
}

pub(crate) fn quota() -> Field {
    Field::new("quota", FieldType::U64).default(500).min(1)
}

/// Accounts in a Mix file.
pub(crate) fn accounts_on_disk() -> NamespaceSpec {
    accounts_with([text("login").unique(), text("password").secret(), quota()])
}

/// Accounts in memory.
pub(crate) fn accounts() -> NamespaceSpec {
    accounts_on_disk().storage(Storage::Memory)
}

pub(crate) fn options() -> WriteOptions {
    WriteOptions::default()
}

/// Neither root nor the user that runs the tests.
pub(crate) fn stranger() -> Peer {
    Peer::new(3_000_001, 3_000_001, None)
}

pub(crate) fn root() -> Peer {
    Peer::new(0, 0, None)
}

/// A service, which derefs to its first namespace. Hand edits are taken in on demand.
pub(crate) struct Daemon {
    pub(crate) service: Service,
    first: Namespace,
    pub(crate) folder: Folder,
}

#[derive(Clone)]
pub(crate) struct Folder(Arc<TempDir>);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(Arc::new(TempDir::new().unwrap()))
    }

    pub(crate) fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.join(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.join(name), text).unwrap();
    }

    pub(crate) fn builder(&self) -> ServiceBuilder {
        Service::builder("maild", self.0.path())
    }

    /// The service that has these `namespaces` in its service file.
    pub(crate) fn declare(&self, namespaces: &str) -> Result<ServiceBuilder> {
        let text = format!("service: \"maild\"\nnamespaces: {{ {namespaces} }}\n");
        self.write("maild.service", &text);
        ServiceBuilder::from_file(self.join("maild.service"), |_| self.join("state"))
    }

    pub(crate) fn try_open(&self, builder: ServiceBuilder) -> Result<Daemon> {
        let service = builder.live_edits(false).open()?;
        let first = service.namespaces().next().unwrap();
        let folder = self.clone();
        Ok(Daemon {
            service,
            first,
            folder,
        })
    }

    pub(crate) fn open(&self, spec: NamespaceSpec) -> Daemon {
        self.try_open(self.builder().register(spec)).unwrap()
    }

    /// What a crash at this moment would leave. No commit may be under way.
    pub(crate) fn copy(&self) -> Self {
        let copy = Self::new();
        for file in self.files() {
            let target = copy
                .0
                .path()
                .join(file.strip_prefix(self.0.path()).unwrap());
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            // Housekeeping may have removed a displaced file meanwhile.
            if let Err(error) = fs::copy(&file, target) {
                assert!(!file.exists(), "{error}");
            }
        }
        copy
    }

    pub(crate) fn files(&self) -> Vec<PathBuf> {
        fn below(path: &Path) -> Vec<PathBuf> {
            match fs::read_dir(path) {
                Ok(entries) => (entries.flat_map(|entry| below(&entry.unwrap().path()))).collect(),
                Err(_) => vec![path.to_owned()],
            }
        }
        below(self.0.path())
    }
}

impl Daemon {
    pub(crate) fn start(spec: NamespaceSpec) -> Self {
        Folder::new().open(spec)
    }

    pub(crate) fn build(describe: impl FnOnce(ServiceBuilder) -> ServiceBuilder) -> Self {
        let folder = Folder::new();
        folder.try_open(describe(folder.builder())).unwrap()
    }

    pub(crate) fn stop(self) -> Folder {
        self.service.close();
        self.folder
    }

    /// Saves `accounts.mix`, and waits for all that follows from it.
    pub(crate) fn edit(&self, text: &str) {
        self.folder.write("accounts.mix", text);
        self.service.settle();
    }

    pub(crate) fn as_peer(&self, peer: Peer) -> Namespace {
        self.service.as_peer(peer).namespace(self.name()).unwrap()
    }

    pub(crate) fn fields(&self, key: &str) -> Json {
        wire(&self.get(key).unwrap().fields)
    }

    pub(crate) fn put(&self, key: &str, quota: u64) {
        self.set(key, value!({ "quota": quota })).unwrap();
    }

    /// Every event so far, as `key kind version`.
    pub(crate) fn history(&self) -> Vec<String> {
        let events = self.watch(Some(0)).unwrap().take_replayed();
        let lines = events.iter().map(|event| {
            let kind = wire(&event.kind);
            format!("{} {} {}", event.key, kind.as_str().unwrap(), event.version)
        });
        lines.collect()
    }
}

impl Deref for Daemon {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.first
    }
}

/// The JSON of a reply, an event or an error. Times are checked for their form and left out.
pub(crate) fn wire(what: &impl Serialize) -> Json {
    let mut json = serde_json::to_value(what).unwrap();
    let mut bodies = vec![&mut json];
    while let Some(body) = bodies.pop() {
        match body {
            Json::Array(items) => bodies.extend(items),
            Json::Object(members) => {
                for time in ["ts", "at"].iter().filter_map(|name| members.remove(*name)) {
                    let form = time.as_str().unwrap().replace(char::is_numeric, "0");
                    assert_eq!(form, "0000-00-00T00:00:00.000Z");
                }
            }
            _ => {}
        }
    }
    json
}

#[track_caller]
pub(crate) fn refused<T: Debug>(result: Result<T>, code: ErrorCode) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.code(), code, "{error}");
    error
}

/// The field paths of a `validation_error`, sorted.
#[track_caller]
pub(crate) fn invalid<T: Debug>(result: Result<T>) -> Vec<String> {
    let error = refused(result, ErrorCode::ValidationError);
    let faults = error.violations().iter();
    let mut paths: Vec<_> = faults.map(|fault| fault.field_path.to_string()).collect();
    paths.sort();
    paths
}

/// The events that a watch has ready.
pub(crate) fn ready<T>(watch: &mut Watch<T>) -> Vec<T> {
    std::iter::from_fn(|| watch.next_timeout(Duration::ZERO).map(Result::unwrap)).collect()
}

#[track_caller]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// What hooks were called with, in order.
#[derive(Clone, Default)]
pub(crate) struct Calls(Arc<Mutex<Vec<String>>>);

impl Calls {
    pub(crate) fn note(&self, line: impl Into<String>) {
        self.0.lock().push(line.into());
    }

    /// A hook that notes `name key old->new`, with the quotas of the records.
    pub(crate) fn hook(
        &self,
        name: &'static str,
    ) -> impl Fn(&HookCall<'_>) -> HookResult + Send + Sync + use<> {
        let calls = self.clone();
        move |call| {
            let [old, new] = [call.old_fields(), call.new_fields()].map(|fields| {
                fields.map_or("none".into(), |fields| wire(fields)["quota"].to_string())
            });
            calls.note(format!("{name} {} {old}->{new}", call.key()));
            Ok(())
        }
    }

    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}

/// Keeps a hook running until the test lets it go.
#[derive(Clone, Default)]
pub(crate) struct Latch(Arc<(AtomicUsize, AtomicBool)>);

impl Latch {
    /// `hook`, which returns only once the latch is open.
    pub(crate) fn holding<H: Fn(&HookCall<'_>) -> HookResult + Send + Sync>(
        &self,
        hook: H,
    ) -> impl Fn(&HookCall<'_>) -> HookResult + Send + Sync + use<H> {
        let latch = self.clone();
        move |call| {
            let result = hook(call);
            latch.0.0.fetch_add(1, SeqCst);
            wait_until(|| latch.0.1.load(SeqCst));
            result
        }
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, arrivals: usize) {
        wait_until(|| self.0.0.load(SeqCst) >= arrivals);
    }

    pub(crate) fn open(&self) {
        self.0.1.store(true, SeqCst);
    }

    /// Runs `meanwhile` while `write` is in the hook, and returns what `write` does.
    pub(crate) fn during<T: Send>(
        &self,
        write: impl FnOnce() -> T + Send,
        meanwhile: impl FnOnce(),
    ) -> T {
        std::thread::scope(|scope| {
            let writer = scope.spawn(write);
            self.wait_for(1);
            meanwhile();
            self.open();
            writer.join().unwrap()
        })
    }
}

/// Runs `work` on so many threads, which start together.
pub(crate) fn race<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&std::sync::Barrier::new(threads), &work);
    std::thread::scope(|scope| {
        let spawn = |number| {
            scope.spawn(move || {
                start.wait();
                work(number)
            })
        };
        let running: Vec<_> = (0..threads).map(spawn).collect();
        running.into_iter().map(|one| one.join().unwrap()).collect()
    })
}
