//! Journals that are too long to be read or written in one piece.

use std::fs;

use mixprops::{Map, OutageKind, Storage};
use mixprops_admin::{StoredNamespace, verify};
use mixprops_backends::Host;

use crate::accounts::{events_after, quota, spec};
use crate::rig::Rig;

const RECORDS: usize = 1500;
const JOURNAL: &str = "accounts.sidecar/history.journal.mix";

fn text(quota: usize) -> String {
    String::from_iter((0..RECORDS).map(|n| format!("k{n}: {{ quota: {quota} }}\n")))
}

/// The last line of its journal is the adoption, which is too short to have been compacted.
fn adopted() -> Rig {
    let mut rig = Rig::new(Storage::Mix, spec(Storage::Mix));
    rig.stop();
    fs::write(rig.path("accounts.mix"), text(1)).unwrap();
    rig.start().unwrap();
    rig.stop();
    assert!(fs::metadata(rig.path(JOURNAL)).unwrap().len() > 512 << 10);
    rig
}

#[test]
fn one_is_opened_compacted_and_traced_through() {
    let mut rig = adopted();
    let journal = fs::read(rig.path(JOURNAL)).unwrap();
    assert_eq!(events_after(&rig.reopened(), 1000).len(), 500);
    assert!(fs::read(rig.path(JOURNAL)).unwrap() == journal);

    rig.namespace().set("k0", quota(2)).unwrap();
    let opened = fs::read_to_string(rig.path("accounts.mix")).unwrap();
    let long = Map::from([("note", "x".repeat(700_000))]);
    rig.namespace().set("k1", long).unwrap();
    rig.service().settle();
    let compacted = fs::read(rig.path(JOURNAL)).unwrap();
    assert!(!compacted.starts_with(&journal));

    fs::write(
        rig.path("accounts.mix"),
        opened.replace("quota: 1", "quota: 3"),
    )
    .unwrap();
    let fields = rig.reopened().get("k1").unwrap().fields.unwrap();
    assert!(fields.contains_key("note") && fields.get("quota") == Some(&3.into()));
    let stored = StoredNamespace::open(&Host::real(), rig.folder(), "maild.accounts").unwrap();
    let verified = verify(&stored).unwrap();
    assert!(verified.sound && verified.events == 2 * RECORDS + 1);
}

#[test]
fn a_seal_is_found_wherever_a_piece_ends() {
    let mut rig = Rig::new(Storage::Mix, spec(Storage::Mix));
    let mut first_seal = |padding: usize| {
        rig.stop();
        fs::remove_dir_all(rig.path("accounts.sidecar")).unwrap();
        let note = "x".repeat(padding);
        fs::write(
            rig.path("accounts.mix"),
            format!("k: {{ note: \"{note}\" }}\n"),
        )
        .unwrap();
        rig.start().unwrap();
        assert_eq!(rig.reopened().get("k").unwrap().version, 1);
        let journal = fs::read_to_string(rig.path(JOURNAL)).unwrap();
        journal.rfind("],\tmac").unwrap()
    };
    let at_the_edge = (256 << 10) + 1 - first_seal(1);
    for before in [0, 1, 2, 3, 8, 9, 10, 40, 76, 77] {
        assert_eq!(first_seal(at_the_edge - before), (256 << 10) - before);
    }
}

#[test]
fn a_torn_end_is_dropped_and_damage_before_it_is_not() {
    let mut rig = adopted();
    let journal = fs::read(rig.path(JOURNAL)).unwrap();
    fs::write(rig.path(JOURNAL), &journal[..journal.len() - 100_000]).unwrap();
    assert_eq!(rig.reopened().get("k7").unwrap().nseq, RECORDS as u64);
    rig.namespace().set("k7", quota(2)).unwrap();
    rig.stop();

    let mut journal = fs::read(rig.path(JOURNAL)).unwrap();
    journal[400_000] ^= 1;
    fs::write(rig.path(JOURNAL), journal).unwrap();
    rig.start().unwrap();
    assert_eq!(rig.namespace().outage().unwrap().kind, OutageKind::Held);
}
