//! `after_reconcile` is told of a hand edit, wherever the power is cut and whatever the history keeps.

use std::collections::BTreeSet;
use std::sync::Arc;

use mixprops::{NamespaceSpec, ReplayWindow, Service, Storage};
use mixprops_backends::Retention;
use parking_lot::Mutex;

use crate::accounts::{quota, spec};
use crate::rig::keeping;
use crate::sim::{Image, Op, SimDisk, Verdict};
use crate::simulated::{KEY, STATE, acknowledge, open};

const FILE: &str = "/state/accounts.mix";

/// The keys that the hook has been run for.
type Told = Arc<Mutex<BTreeSet<String>>>;

fn telling(told: &Told) -> NamespaceSpec {
    let told = told.clone();
    spec(Storage::Mix).after_reconcile(move |call| {
        told.lock().insert(call.key().to_owned());
        Ok(())
    })
}

fn told_at_start(disk: &SimDisk, already: BTreeSet<String>) -> Vec<String> {
    let told = Arc::new(Mutex::new(already));
    open(disk, telling(&told)).0.settle();
    told.lock().iter().cloned().collect()
}

/// The first start with the hook finds an edit.
#[test]
fn no_power_cut_loses_the_hook() {
    let (disk, told) = (SimDisk::new(Image::new()), Told::default());
    open(&disk, spec(Storage::Mix)).0.close();
    disk.image().put(FILE, b"ann: {}\nbob: {}\n");

    let moments = Arc::new(Mutex::new(Vec::new()));
    let (seen, watched, so_far) = (moments.clone(), disk.clone(), told.clone());
    disk.before_each_step(move |step| {
        if step.op != Op::Read {
            let moment = (watched.image().clone(), so_far.lock().clone());
            seen.lock().push(moment);
        }
        Verdict::Proceed
    });
    open(&disk, telling(&told)).0.settle();
    disk.unhook();

    assert!(moments.lock().iter().any(|(_, told)| told.len() == 2));
    for (image, told) in moments.lock().iter() {
        for cut in image.power_cuts() {
            assert_eq!(
                told_at_start(&SimDisk::new(cut), told.clone()),
                ["ann", "bob"]
            );
        }
    }
}

/// A daemon that takes edits in, but starts no hook for them.
fn hesitant(disk: &SimDisk, spec: NamespaceSpec, retention: Retention) -> Service {
    let builder = Service::builder("maild", STATE)
        .register(spec)
        .defer_hooks();
    builder.simulate(disk.host(), retention).open().unwrap()
}

#[test]
fn every_record_is_told_of_if_the_history_has_dropped_an_edit() {
    let disk = SimDisk::new(Image::new());
    let window = ReplayWindow::new(1, std::time::Duration::from_secs(1));
    let service = hesitant(
        &disk,
        telling(&Told::default()).replay_window(window),
        keeping(1),
    );
    let accounts = service.namespaces().next().unwrap();
    for round in 0..6 {
        disk.image().put(
            FILE,
            format!("ann: {{}}\nbob: {{ quota: {round} }}\n").as_bytes(),
        );
        service.settle();
    }
    for round in 0..20 {
        accounts.set("cy", quota(round)).unwrap();
    }
    service.close();
    assert_eq!(told_at_start(&disk, BTreeSet::new()), ["ann", "bob", "cy"]);
    assert_eq!(told_at_start(&disk, BTreeSet::new()), [""; 0]);
}

#[test]
fn the_records_of_a_new_history_are_told_of_after_a_stop() {
    let disk = SimDisk::new(Image::new());
    open(&disk, telling(&Told::default()))
        .1
        .set("ann", quota(1))
        .unwrap();
    disk.image().put(KEY, &[7; 32]);
    let service = hesitant(&disk, telling(&Told::default()), Retention::default());
    acknowledge(&disk).unwrap();
    service.settle();
    service.close();
    assert_eq!(told_at_start(&disk, BTreeSet::new()), ["ann"]);
    assert_eq!(told_at_start(&disk, BTreeSet::new()), [""; 0]);
}
