//! The work that no caller asks for: by a simulated clock, and apart for each namespace.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use mixprops::{ErrorCode, NamespaceSpec, Service, Storage};
use mixprops_admin::{Health, Restore, Source, Status, StoredNamespace, author, restore};
use mixprops_backends::{Host, Retention, Sidecar};
use tempfile::TempDir;

use crate::accounts::{SECRET, account, contains, fields, quota, spec, wait_until};
use crate::sim::{Fault, Image, SimClock, SimDisk, Verdict};
use crate::simulated::{SIDECAR, STATE, let_time_pass};

const FILE: &str = "/state/accounts.mix";
const SECOND: Duration = Duration::from_secs(1);

fn other() -> NamespaceSpec {
    NamespaceSpec::collection("other", "name", fields())
}

fn open_on(host: &Host, folder: impl AsRef<Path>) -> mixprops::Result<Service> {
    let builder = Service::builder("maild", folder.as_ref()).register(spec(Storage::Mix));
    builder
        .register(other())
        .simulate(host.clone(), Retention::default())
        .open()
}

fn simulated() -> (SimDisk, Host, Service) {
    let disk = SimDisk::new(Image::new());
    let service = open_on(&disk.host(), STATE).unwrap();
    (disk.clone(), disk.host(), service)
}

fn has(service: &Service, namespace: &str, key: &str) -> bool {
    service.namespace(namespace).unwrap().get(key).is_ok()
}

fn set(service: &Service, key: &str) -> mixprops::Result<()> {
    service
        .namespace("accounts")?
        .set(key, account(1))
        .map(drop)
}

fn status(host: &Host, folder: impl AsRef<Path>) -> Status {
    mixprops_admin::status(host, folder.as_ref(), None, Duration::ZERO)
        .unwrap()
        .remove(0)
}

fn files_with_secret(disk: &SimDisk) -> Vec<String> {
    let image = disk.image();
    let files = image
        .files()
        .into_iter()
        .filter(|(_, file)| contains(&file.cached, SECRET));
    files
        .map(|(path, _)| {
            path.rsplit('.')
                .nth(1)
                .unwrap()
                .rsplit('/')
                .next()
                .unwrap()
                .to_owned()
        })
        .collect()
}

#[test]
fn a_deleted_secret_goes_from_each_file_in_its_time() {
    let (disk, host, service) = simulated();
    set(&service, "ann").unwrap();
    let_time_pass(&host, &service, 2 * SECOND);
    assert_eq!(
        files_with_secret(&disk),
        ["accounts", "accepted", "secrets"]
    );
    service
        .namespace("accounts")
        .unwrap()
        .delete("ann")
        .unwrap();
    assert_eq!(
        files_with_secret(&disk).len(),
        3,
        "the displaced file, the copy and the vault"
    );
    let_time_pass(&host, &service, 2 * SECOND);
    assert_eq!(files_with_secret(&disk), ["secrets"]);
    host.clock.sleep(Duration::from_hours(7 * 24));
    let_time_pass(&host, &service, 61 * SECOND);
    assert_eq!(files_with_secret(&disk), [""; 0]);
}

#[test]
fn a_failure_is_tried_again_until_it_clears() {
    let (disk, host, service) = simulated();
    disk.before_each_step(|_| Verdict::Fail(Fault::Io));
    set(&service, "ann").unwrap_err();
    let_time_pass(&host, &service, 10 * SECOND);
    assert!(service.namespace("accounts").unwrap().outage().is_some());
    disk.unhook();
    let_time_pass(&host, &service, 3 * SECOND);
    assert_eq!(service.namespace("accounts").unwrap().outage(), None);
}

#[test]
fn a_held_commit_lock_makes_neither_the_background_nor_status_wait() {
    let (disk, host, service) = simulated();
    set(&service, "ann").unwrap();
    let backup = Sidecar::new(&host, Path::new(STATE), "accounts")
        .lock_commits()
        .unwrap();
    disk.image().put("/state/other.mix", b"bob: {}\n");
    let started = host.clock.now();
    let_time_pass(&host, &service, 3 * SECOND);
    assert_eq!(
        (has(&service, "other", "bob"), host.clock.now() - started),
        (true, 3 * SECOND)
    );
    assert_eq!(status(&host, STATE).state, Health::Clean);
    assert!(host.clock.now() - started < 4 * SECOND);

    drop(backup);
    let_time_pass(&host, &service, SECOND);
    assert_eq!(
        files_with_secret(&disk),
        ["accounts", "accepted", "secrets"]
    );
}

#[test]
fn a_lock_that_outlasts_the_start_breaks_only_its_namespace() {
    let (_disk, host, service) = simulated();
    service.close();
    let backup = Sidecar::new(&host, Path::new(STATE), "accounts")
        .lock_commits()
        .unwrap();
    let service = open_on(&host, STATE).unwrap();
    assert!(
        service
            .namespaces()
            .map(|it| it.outage().is_some())
            .eq([true, false])
    );
    drop(backup);
    let_time_pass(&host, &service, 3 * SECOND);
    set(&service, "ann").unwrap();
}

#[test]
fn a_running_daemon_clears_up_after_a_killed_command() {
    let (disk, host, service) = simulated();
    for part in ["intent", "text"] {
        disk.image().put(
            format!("/state/.accounts.mix.abc.{part}.staged"),
            SECRET.as_bytes(),
        );
    }
    disk.image().put(FILE, b"ann: {}\n");
    let_time_pass(&host, &service, 3 * SECOND);
    assert_eq!(files_with_secret(&disk), [""; 0]);
}

#[test]
fn a_vault_of_format_1_is_taken_over_or_if_damaged_reported_and_kept() {
    let (disk, host, service) = simulated();
    set(&service, "ann").unwrap();
    service
        .namespace("accounts")
        .unwrap()
        .delete("ann")
        .unwrap();
    service.close();
    let (vault, old_vault) = (
        format!("{SIDECAR}/secrets.vault"),
        format!("{SIDECAR}/deleted.mix"),
    );
    let lines = disk.image().read(&vault).unwrap().to_vec();
    disk.image().remove(&vault).unwrap();
    disk.image().put(
        &old_vault,
        format!("ann: {{ password: '{SECRET}-1' }}").as_bytes(),
    );
    open_on(&host, STATE).unwrap().close();
    assert!(lines.ends_with(disk.image().read(&vault).unwrap()));
    assert_eq!(files_with_secret(&disk), ["secrets"]);

    disk.image().put(&vault, b"torn\n");
    assert!(status(&host, STATE).warnings[0].contains("secrets.vault is damaged"));
    disk.image()
        .put(old_vault, format!("{{ ann: {SECRET}").as_bytes());
    assert!(status(&host, STATE).warnings[0].contains("deleted.mix is damaged"));
    let stored = StoredNamespace::open(&host, Path::new(STATE), "maild.accounts").unwrap();
    let refusal = restore(
        &stored,
        Restore {
            source: Source::Before(2),
            ..Restore::default()
        },
        &author(None).unwrap(),
    )
    .unwrap_err();
    assert!(
        refusal.message.contains("deleted.mix is damaged"),
        "{refusal}"
    );

    open_on(&host, STATE).unwrap().close();
    let kept = Vec::from_iter(
        disk.image()
            .files()
            .into_keys()
            .filter(|it| it.ends_with("deleted.mix")),
    );
    assert!(
        matches!(&kept[..], [copy] if copy.contains("set-aside")),
        "{kept:?}"
    );
}

#[test]
fn of_two_daemons_only_one_writes_a_folder_that_was_replaced_by_a_copy() {
    for is_first_quicker in [true, false] {
        let (root, clock) = (TempDir::new().unwrap(), Arc::new(SimClock::default()));
        let (host, state) = (
            Host {
                clock,
                ..Host::real()
            },
            root.path().join("state"),
        );
        let first = open_on(&host, &state).unwrap();
        set(&first, "ann").unwrap();
        let mut swap = std::process::Command::new("sh");
        swap.args(["-c", "mv state old && cp -a old state"])
            .current_dir(&root);
        assert!(swap.status().unwrap().success());
        if is_first_quicker {
            let_time_pass(&host, &first, 3 * SECOND);
        }
        let second = open_on(&host, &state);
        assert_eq!(
            second.as_ref().err().map(|it| it.code()),
            is_first_quicker.then_some(ErrorCode::Unavailable)
        );
        assert_eq!(
            (set(&first, "bob").is_ok(), first.owns_state_dir()),
            (is_first_quicker, is_first_quicker)
        );
        let_time_pass(&host, &first, 3 * SECOND);
        let status = status(&host, &state);
        assert_eq!((status.state, status.daemon_running), (Health::Clean, true));
        assert_eq!(status.records, 1 + usize::from(is_first_quicker));
    }
}

#[test]
fn a_namespace_that_hangs_or_panics_holds_up_no_other() {
    let (folder, hang) = (TempDir::new().unwrap(), Arc::new(Barrier::new(2)));
    let is_hanging = hang.clone();
    let hanging = spec(Storage::Mix).validator(move |_| {
        is_hanging.wait();
        is_hanging.wait();
        Vec::new()
    });
    let builder = Service::builder("maild", folder.path())
        .register(hanging)
        .register(other());
    let service = builder
        .on_outage(|_, _| panic!("a listener's fault"))
        .open()
        .unwrap();
    let save = |name: &str, text| fs::write(folder.path().join(name), text).unwrap();
    save("accounts.mix", "ann: {}\n");
    hang.wait();
    save("other.mix", "oops {\n");
    wait_until(|| service.namespace("other").unwrap().outage().is_some());
    save("other.mix", "bob: {}\n");
    wait_until(|| has(&service, "other", "bob"));
    service
        .namespace("other")
        .unwrap()
        .set("cy", quota(1))
        .unwrap();
    assert!(!has(&service, "accounts", "ann"));
    hang.wait();
    wait_until(|| has(&service, "accounts", "ann"));
}
