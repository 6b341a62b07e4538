//! `status` says what the daemon does, whatever has happened to the store.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use mixprops::{ExternalEditPolicy, Map, Namespace, OutageKind, Service, Storage, Violation};
use mixprops_admin::{
    Consent, ErrorKind, Health, Restore, Status, StoredNamespace, acknowledge, author, restore,
};
use mixprops_backends::{Host, Retention};
use tempfile::TempDir;

use crate::accounts::{account, read_all, spec};
use crate::sim::SimClock;
use crate::simulated::let_time_pass;

/// Only the daemon's own validator refuses it.
const UNLUCKY: i64 = -13;

struct Site {
    folder: TempDir,
    host: Host,
    storage: Storage,
    policy: ExternalEditPolicy,
    service: Option<Service>,
    rng: Rng,
    old_journal: Option<Vec<u8>>,
    /// What has been done, for the report of a failure.
    story: Vec<&'static str>,
}

type Act = (&'static str, fn(&mut Site));

const ANY_STORE: &[Act] = &[
    ("write", |site| _ = site.write()),
    ("write", |site| _ = site.write()),
    ("stop", |site| site.service = None),
    ("acknowledge", |site| {
        site.command(|it| acknowledge(it, Consent::Edit, None).is_ok())
    }),
    ("new history", |site| {
        site.command(|it| acknowledge(it, Consent::NewHistory, None).is_ok())
    }),
    ("new history", |site| {
        site.command(|it| acknowledge(it, Consent::NewHistory, None).is_ok())
    }),
    ("remove the owner's lock", |site| {
        drop(fs::remove_file(site.sidecar("owner.lock")))
    }),
    ("damage a note", |site| {
        site.put(&site.sidecar("acknowledge.mix"), b"{")
    }),
];

const FILES: &[Act] = &[
    ("edit", |site| site.add_record(7)),
    ("edit", |site| site.add_record(8)),
    ("edit against the validator", |site| {
        site.add_record(UNLUCKY)
    }),
    ("comment", |site| site.append("# a note\n")),
    ("mistype", |site| site.append("oops {\n")),
    ("blank", |site| site.put(&site.file(), b"")),
    ("remove the file", |site| drop(fs::remove_file(site.file()))),
    ("restore", |site| {
        site.command(|it| restore(it, Restore::default(), &author(None).unwrap()).is_ok())
    }),
    ("restore", |site| {
        site.command(|it| restore(it, Restore::default(), &author(None).unwrap()).is_ok())
    }),
    ("restore", |site| {
        site.command(|it| restore(it, Restore::default(), &author(None).unwrap()).is_ok())
    }),
    ("back up", |site| {
        site.old_journal = fs::read(site.journal()).ok()
    }),
    ("rewind", |site| {
        site.old_journal
            .iter()
            .for_each(|old| site.put(&site.journal(), old))
    }),
    ("flip a bit", |site| {
        if let Ok(mut journal) = fs::read(site.journal()) {
            journal[site.rng.usize(80..200)] ^= 1;
            site.put(&site.journal(), &journal);
        }
    }),
    ("lose the key", |site| {
        drop(fs::remove_file(site.sidecar("audit.key")))
    }),
];

const DATABASE: &[Act] = &[
    ("alter an event", |site| {
        site.sql("UPDATE EVENTS SET body = body || ' ' WHERE nseq = (SELECT max(nseq) FROM EVENTS)")
    }),
    ("garble an event", |site| {
        site.sql("UPDATE EVENTS SET body = '{' WHERE nseq = (SELECT min(nseq) FROM EVENTS)")
    }),
    ("remove an event", |site| {
        site.sql("DELETE FROM EVENTS WHERE nseq = (SELECT max(nseq) - 1 FROM EVENTS)")
    }),
    ("vacuum", |site| site.sql("VACUUM")),
];

impl Site {
    fn start(&mut self) {
        let refuse_unlucky = |record: &Map| {
            let is_unlucky = record.get("quota") == Some(&UNLUCKY.into());
            Vec::from_iter(is_unlucky.then(|| Violation::new("quota", "is unlucky")))
        };
        let spec = spec(self.storage)
            .external_edit_policy(self.policy)
            .validator(refuse_unlucky);
        let builder = Service::builder("maild", self.folder.path()).register(spec);
        self.service = Some(
            builder
                .simulate(self.host.clone(), Retention::default())
                .open()
                .unwrap(),
        );
    }

    fn accounts(&self) -> Option<Namespace> {
        self.service.as_ref()?.namespaces().next()
    }

    fn file(&self) -> PathBuf {
        self.folder
            .path()
            .join(format!("accounts.{}", self.storage))
    }

    fn sidecar(&self, name: &str) -> PathBuf {
        self.folder.path().join("accounts.sidecar").join(name)
    }

    fn journal(&self) -> PathBuf {
        self.sidecar("history.journal.mix")
    }

    /// By a rename, which shows in the metadata however coarse the filesystem's clock is.
    fn put(&self, path: &Path, bytes: &[u8]) {
        let aside = self.folder.path().join("aside");
        fs::write(&aside, bytes)
            .and_then(|()| fs::rename(&aside, path))
            .unwrap();
    }

    fn append(&self, line: &str) {
        let text = fs::read_to_string(self.file()).unwrap_or_default() + line;
        self.put(&self.file(), text.as_bytes());
    }

    fn add_record(&mut self, quota: i64) {
        let key = self.rng.u32(..);
        self.append(&match self.storage {
            Storage::Toml => format!("[h{key}]\nquota = {quota}\n"),
            _ => format!("h{key}: {{ quota: {quota} }}\n"),
        });
    }

    fn sql(&self, statement: &str) {
        #[cfg(feature = "sqlite")]
        rusqlite::Connection::open(self.folder.path().join("properties.sqlite"))
            .and_then(|db| db.execute_batch(&statement.replace("EVENTS", "\"accounts.events\"")))
            .unwrap();
    }

    fn write(&mut self) -> Option<bool> {
        let (key, quota) = (format!("w{}", self.rng.u8(..4)), self.rng.i64(1..99));
        Some(self.accounts()?.set(&key, account(quota)).is_ok())
    }

    /// A command may be refused; what counts is the state afterwards.
    fn command(&self, run: impl Fn(&StoredNamespace) -> bool) {
        run(&StoredNamespace::open(&self.host, self.folder.path(), "maild.accounts").unwrap());
    }

    fn status(&self) -> Status {
        let all = mixprops_admin::status(&self.host, self.folder.path(), None, Duration::ZERO);
        all.unwrap().remove(0)
    }

    fn daemons_health(&self) -> Health {
        match self.accounts().unwrap().outage().map(|outage| outage.kind) {
            None => Health::Clean,
            Some(OutageKind::Held) => Health::Held,
            Some(_) => Health::Broken,
        }
    }

    /// Returns the state that both ended up in.
    fn check(&mut self) -> Health {
        let (early, story) = (self.status(), format!("{}: {:?}", self.storage, self.story));
        assert_eq!(early.daemon_running, self.service.is_some(), "{story}");
        let is_unlucky =
            fs::read_to_string(self.file()).is_ok_and(|it| it.contains(&format!(" {UNLUCKY}")));
        let foretold = if early.state == Health::Edited {
            Health::Clean
        } else {
            early.state
        };
        if self.service.is_none() {
            self.start();
        } else if early.state == Health::Clean {
            assert_eq!(
                self.daemons_health(),
                Health::Clean,
                "clean too early, {story}"
            );
        } else if foretold != Health::Clean && self.rng.bool() {
            assert_eq!(
                self.write(),
                Some(false),
                "a write while {early:?}, {story}"
            );
        }
        let_time_pass(
            &self.host,
            self.service.as_ref().unwrap(),
            Duration::from_secs(5),
        );
        let (status, health) = (self.status(), self.daemons_health());
        assert_eq!(
            (status.state, status.daemon_running),
            (health, true),
            "{status:?}, {story}"
        );
        assert!(
            is_unlucky || foretold == health,
            "{early:?} became {health}, {story}"
        );
        if health == Health::Clean {
            let (nseq, records) = read_all(&self.accounts().unwrap()).unwrap();
            assert_eq!(
                (status.nseq, status.records),
                (nseq, records.len()),
                "{story}"
            );
        }
        health
    }
}

fn site(storage: Storage, seed: u64) -> Site {
    let policies = [
        ExternalEditPolicy::ReconcileAndContinue,
        ExternalEditPolicy::RefuseStartup,
    ];
    let mut site = Site {
        folder: TempDir::new().unwrap(),
        host: Host {
            clock: Arc::new(SimClock::default()),
            ..Host::real()
        },
        storage,
        policy: policies[seed as usize % 2],
        service: None,
        rng: Rng::with_seed(seed),
        old_journal: None,
        story: Vec::new(),
    };
    site.start();
    site
}

/// Returns how often each state was reached: clean, held and broken.
fn agree(storage: Storage, own_acts: &[Act]) -> [usize; 3] {
    let (acts, mut reached) = ([ANY_STORE, own_acts].concat(), Vec::new());
    for seed in 0..std::env::var("MIXPROPS_SEEDS").map_or(16, |it| it.parse().unwrap()) {
        let mut site = site(storage, seed);
        for _ in 0..15 {
            // Two at a time, so that acts also meet a daemon that is down or has not looked yet.
            for _ in 0..site.rng.u8(1..=2) {
                let (name, act) = acts[site.rng.usize(..acts.len())];
                site.story.push(name);
                act(&mut site);
            }
            site.story.push("|");
            reached.push(site.check());
        }
    }
    [Health::Clean, Health::Held, Health::Broken]
        .map(|state| reached.iter().filter(|&&it| it == state).count())
}

#[test]
fn status_agrees_with_the_daemon_on_a_file() {
    for storage in crate::rig::FILE_STORES {
        let reached = agree(storage, FILES);
        assert!(reached.iter().all(|&count| count > 10), "{reached:?}");
    }
}

#[test]
#[cfg(feature = "sqlite")]
fn status_agrees_with_the_daemon_on_a_database() {
    let [clean, held, _] = agree(Storage::Sqlite, DATABASE);
    assert!(clean > 10 && held > 10, "{clean}, {held}");
}

#[test]
fn status_makes_no_claim_about_a_namespace_in_memory() {
    let site = site(Storage::Memory, 0);
    let status = mixprops_admin::status(&site.host, site.folder.path(), None, Duration::ZERO);
    assert_eq!(status.unwrap_err().kind, ErrorKind::NotFound);
}
