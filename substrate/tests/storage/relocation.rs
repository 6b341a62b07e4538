//! `migrate`: all of a namespace moves, and a crash or a fault leaves one store whole. SQLite does its
//! own I/O, so `tests/cli/operator/migrate.rs` kills the real command.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use mixprops::{LifecycleMode, Storage};
use mixprops_admin::{Period, StoredNamespace, log, migrate, verify};
use mixprops_backends::{Host, Retention};
use parking_lot::Mutex;

use crate::accounts::{Records, account, contains, quota, read_all, spec};
use crate::rig::{DURABLE_STORES, Rig};
use crate::sim::{Fault, Image, Op, SimDisk, Step, Verdict};
use crate::simulated::{STATE, open, open_with};

const DIRECTIONS: [(Storage, Storage); 2] =
    [(Storage::Mix, Storage::Toml), (Storage::Toml, Storage::Mix)];
const SAVED: &str = "# Saved meanwhile\n";

fn stored(host: &Host, folder: impl AsRef<Path>) -> StoredNamespace {
    StoredNamespace::open(host, folder.as_ref(), "maild.accounts").unwrap()
}

#[test]
fn versions_tombstones_sagas_and_history_move_in_every_direction() {
    let pairs = DURABLE_STORES
        .iter()
        .flat_map(|&from| DURABLE_STORES.iter().map(move |&to| (from, to)));
    for (from, to) in pairs.filter(|(from, to)| from != to) {
        let saga = spec(from)
            .lifecycle(LifecycleMode::Saga)
            .after_set(|call| match call.key() {
                "doomed" => Err("no room".into()),
                _ => Ok(()),
            });
        let mut rig = Rig::new(from, saga);
        let accounts = rig.namespace();
        for (key, number) in [
            ("ann", 1),
            ("ann", 2),
            ("ann", 2),
            ("doomed", 3),
            ("gone", 4),
        ] {
            accounts.set(key, account(number)).unwrap();
        }
        let buried = accounts.delete("gone").unwrap().tombstone_version;
        let (before, failed) = (
            read_all(&accounts).unwrap(),
            accounts.get("doomed").unwrap(),
        );
        let events = |rig: &Rig| {
            let stored = stored(&Host::real(), rig.folder());
            let log = log(&stored, None, Period::default()).unwrap();
            Vec::from_iter(log.entries().map(|it| it.event))
        };
        let history = events(&rig);
        rig.stop();

        migrate(&stored(&Host::real(), rig.folder()), to, |_| ()).unwrap();
        let refusal = rig.start().unwrap_err().to_string();
        assert!(refusal.contains(&format!("storage: \"{to}\"")), "{refusal}");
        rig.storage = to;
        let accounts = rig.reopened();
        assert_eq!(read_all(&accounts).unwrap(), before, "{from} to {to}");
        assert_eq!(accounts.get("doomed").unwrap(), failed);
        assert_eq!(events(&rig), history);
        assert_eq!(
            accounts.watch(Some(0)).unwrap().take_replayed().len(),
            history.len()
        );
        assert!(accounts.set("gone", quota(1)).unwrap().version > buried);
        assert_eq!(
            verify(&stored(&Host::real(), rig.folder()))
                .unwrap()
                .message,
            None
        );
    }
}

/// A migration on a simulated disk, of a folder whose daemon was killed just after a write.
struct Case {
    from: Storage,
    to: Storage,
    image: Image,
    state: (u64, Records),
}

impl Case {
    fn new((from, to): (Storage, Storage)) -> Self {
        let disk = SimDisk::new(Image::new());
        let (_service, accounts) = open(&disk, spec(from));
        for (key, number) in [("ann", 1), ("bob", 2), ("ann", 3)] {
            accounts.set(key, account(number)).unwrap();
        }
        let (image, state) = (disk.image().clone(), read_all(&accounts).unwrap());
        Self {
            from,
            to,
            image,
            state,
        }
    }

    /// Returns each step with the disk before it, the disk at the end, and whether it succeeded.
    fn run(
        &self,
        meddle: impl Fn(usize, &Step, &SimDisk) -> Verdict + Send + Sync + 'static,
    ) -> (Vec<(Step, Image)>, Image, bool) {
        let (disk, steps) = (
            SimDisk::new(self.image.clone()),
            Arc::new(Mutex::new(Vec::new())),
        );
        let (namespace, seen, recorded) =
            (stored(&disk.host(), STATE), disk.clone(), steps.clone());
        disk.before_each_step(move |step| {
            let mut steps = recorded.lock();
            steps.push((step.clone(), seen.image().clone()));
            meddle(steps.len() - 1, step, &seen)
        });
        let succeeded = migrate(&namespace, self.to, |_| ()).is_ok();
        disk.unhook();
        (
            std::mem::take(&mut steps.lock()),
            disk.image().clone(),
            succeeded,
        )
    }

    /// The one storage that a daemon may declare on `image`. It must serve all that there was.
    fn survivor(&self, image: &Image) -> Result<Storage, String> {
        let disk = SimDisk::new(image.clone());
        let registered = StoredNamespace::open(&disk.host(), Path::new(STATE), "maild.accounts");
        let storage = registered.map_err(|it| it.to_string())?.declaration.storage;
        if storage == self.to && open_with(&disk, spec(self.from), Retention::default()).is_ok() {
            return Err("a daemon went back to the old store".into());
        }
        let service =
            open_with(&disk, spec(storage), Retention::default()).map_err(|it| it.to_string())?;
        let state =
            read_all(&service.namespace("accounts").unwrap()).map_err(|it| it.to_string())?;
        service.close();
        let other = if storage == self.to {
            self.from
        } else {
            self.to
        };
        let is_stray = |path: &String| {
            path.contains("/.accounts")
                || path.contains("conflict")
                || path.ends_with(&format!("/accounts.{other}"))
        };
        match disk.image().files().into_keys().find(is_stray) {
            _ if state != self.state => Err(format!("it serves {state:?}")),
            Some(stray) => Err(format!("{stray} was left")),
            None => Ok(storage),
        }
    }

    /// Kills it and cuts the power before each step, with the sync at `omitted` left out.
    fn crash_throughout(&self, omitted: Option<usize>) -> Result<BTreeSet<String>, String> {
        let (steps, end, _) = self.run(move |at, _, _| {
            if Some(at) == omitted {
                Verdict::Omit
            } else {
                Verdict::Proceed
            }
        });
        if end
            .power_cuts()
            .iter()
            .any(|cut| self.survivor(cut) != Ok(self.to))
        {
            return Err("a power cut undid a success".into());
        }
        let moments = BTreeSet::from_iter(
            steps
                .into_iter()
                .skip(omitted.unwrap_or(0))
                .map(|(_, image)| image),
        );
        let cuts = moments.iter().flat_map(Image::power_cuts);
        let aftermaths = BTreeSet::from_iter(cuts.chain(moments.iter().cloned()));
        aftermaths
            .iter()
            .map(|it| self.survivor(it).map(|it| it.to_string()))
            .collect()
    }
}

#[test]
fn a_crash_at_any_step_leaves_the_old_store_or_the_new() {
    for case in DIRECTIONS.map(Case::new) {
        assert_eq!(case.crash_throughout(None).unwrap().len(), 2);
    }
}

#[test]
fn leaving_out_a_sync_of_the_new_file_or_the_registration_breaks_that() {
    let case = Case::new(DIRECTIONS[0]);
    let steps = case.run(|_, _, _| Verdict::Proceed).0;
    for (op, name) in [
        (Op::Write, ".migrating"),
        (Op::Rename, "/accounts.toml"),
        (Op::Write, ".schema.spec.mix."),
        (Op::Remove, ".leaving"),
    ] {
        let act = steps
            .iter()
            .rposition(|(it, _)| it.op == op && it.path.contains(name))
            .unwrap();
        let sync = (act..steps.len()).find(|&at| steps[at].0.op == Op::Sync);
        assert!(case.crash_throughout(sync).is_err(), "{op:?} {name}");
    }
}

#[test]
fn after_a_fault_at_any_step_it_can_be_run_again() {
    let case = Case::new(DIRECTIONS[0]);
    let steps = case.run(|_, _, _| Verdict::Proceed).0;
    for (failing, (step, _)) in steps.iter().enumerate() {
        for fault in [Fault::NoSpace, Fault::Io]
            .into_iter()
            .filter(|it| it.strikes(step.op))
        {
            let (_, image, succeeded) = case.run(move |at, _, _| {
                if at == failing {
                    Verdict::Fail(fault)
                } else {
                    Verdict::Proceed
                }
            });
            let survivor = case
                .survivor(&image)
                .unwrap_or_else(|it| panic!("{fault:?} at {step:?}: {it}"));
            assert!(!succeeded || survivor == case.to);
            let disk = SimDisk::new(image);
            migrate(&stored(&disk.host(), STATE), case.to, |_| ()).unwrap();
            assert_eq!(case.survivor(&disk.image()), Ok(case.to));
        }
    }
}

#[test]
fn a_save_before_any_step_is_kept() {
    let case = Case::new(DIRECTIONS[0]);
    let (path, steps) = (
        "/state/accounts.mix",
        case.run(|_, _, _| Verdict::Proceed).0,
    );
    let text = [case.image.read(path).unwrap(), SAVED.as_bytes()].concat();
    for (saving, (step, _)) in steps.iter().enumerate() {
        let text = text.clone();
        let (_, image, _) = case.run(move |at, _, disk| {
            if at == saving {
                disk.image().put(path, &text);
            }
            Verdict::Proceed
        });
        assert!(
            image.files().values().any(|it| contains(&it.cached, SAVED)),
            "before {step:?}"
        );
    }
}
