//! A migration runs once, wherever the power is cut.

use std::sync::Arc;

use mixprops::{Field, FieldType, Map, NamespaceSpec, Value};
use parking_lot::Mutex;

use crate::sim::{Image, Op, SimDisk, Step, Verdict};
use crate::simulated::open;

fn spec() -> NamespaceSpec {
    NamespaceSpec::singleton("accounts", [Field::new("quota", FieldType::U64)])
}

fn doubling() -> NamespaceSpec {
    spec().since_version(2).migrate(|_, record| {
        let quota = record.get("quota").and_then(Value::as_u64);
        record.insert("quota", quota.ok_or("no quota")? * 2);
        Ok(())
    })
}

/// Whether each restart after a power cut in the upgrade serves the quota doubled. A sync is left
/// out if `omit` says so, given the step before it.
fn is_doubled_once(omit: fn(&Step) -> bool) -> bool {
    let disk = SimDisk::new(Image::new());
    let (service, accounts) = open(&disk, spec());
    accounts.set("", Map::from([("quota", 3)])).unwrap();
    service.close();

    let moments = Arc::new(Mutex::new(Vec::<(Step, Image)>::new()));
    let (seen, watched) = (moments.clone(), disk.clone());
    disk.before_each_step(move |step| {
        let mut seen = seen.lock();
        let is_omitted = step.op == Op::Sync && seen.last().is_some_and(|(last, _)| omit(last));
        if step.op != Op::Read {
            seen.push((step.clone(), watched.image().clone()));
        }
        if is_omitted {
            Verdict::Omit
        } else {
            Verdict::Proceed
        }
    });
    open(&disk, doubling()).0.close();
    disk.unhook();

    let moments = moments.lock();
    let mut cuts = moments.iter().flat_map(|(_, image)| image.power_cuts());
    cuts.all(|image| {
        let (_service, accounts) = open(&SimDisk::new(image), doubling());
        accounts
            .get("")
            .is_ok_and(|it| it.fields == Some(Map::from([("quota", 6)])))
    })
}

#[test]
fn a_power_cut_neither_skips_nor_repeats_a_migration() {
    assert!(is_doubled_once(|_| false));
}

#[test]
fn that_takes_both_syncs_of_the_version_reached() {
    assert!(!is_doubled_once(
        |last| last.op == Op::Write && last.path.contains("reached")
    ));
    assert!(!is_doubled_once(
        |last| last.op == Op::Rename && last.path.contains("reached")
    ));
}
