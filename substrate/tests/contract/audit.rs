//! Audit events, with their digests recomputed from `audit.key`.

use hmac::{Hmac, KeyInit, Mac};
use mixprops::{Field, FieldType, GetOptions, NamespaceSpec, Storage};
use sha2::Sha256;

use crate::sagas::saga;
use crate::support::*;

/// The digest as the manual defines it. `json` is compact, with its keys sorted.
fn digest(daemon: &Daemon, json: &str, nseq: u64) -> String {
    let key = std::fs::read(daemon.folder.join("accounts.sidecar/audit.key")).unwrap();
    let mac = Hmac::<Sha256>::new_from_slice(&key).unwrap();
    let mac = mac.chain_update(json).chain_update(nseq.to_be_bytes());
    const_hex::encode(mac.finalize().into_bytes())
}

fn digests(daemon: &Daemon) -> Vec<String> {
    let events = daemon.audit(Some(0)).unwrap().take_replayed();
    events.into_iter().map(|event| event.audit_digest).collect()
}

#[test]
fn an_audit_event_has_its_documented_shape() {
    let daemon = Daemon::start(accounts_on_disk());
    let mut audit = daemon.audit(None).unwrap();
    daemon
        .as_peer(root())
        .set_with("ann", value!({"quota": 1}), &options().cause("why"))
        .unwrap();
    assert_wire!(ready(&mut audit), [{
        "namespace": "accounts", "key": "ann", "verb": "maild.props.set", "version": 1, "nseq": 1, "transaction": 1, "audit_epoch": 0,
        "actor": "operator:uid-0", "fields_changed": ["quota"], "cause": "why",
        "audit_digest": digest(&daemon, r#"{"id":"ann","quota":1}"#, 1),
    }]);
}

#[test]
fn a_digest_covers_the_stored_record_a_completion_or_null() {
    let daemon = Daemon::start(
        saga().after_set(|call| call.old_fields().map_or(Ok(()), |_| Err("no".into()))),
    );
    daemon
        .set("ann", value!({"quota": 1, "password": "é\n\"\u{1}"}))
        .unwrap();
    daemon
        .set("ann", value!({"quota": null, "login": "a"}))
        .unwrap();
    daemon.delete("ann").unwrap();
    let subjects = [
        r#"{"id":"ann","password":"é\n\"\u0001","quota":1}"#,
        r#"{"from":"provisioning","to":"active"}"#,
        r#"{"id":"ann","login":"a","password":"é\n\"\u0001"}"#,
        r#"{"from":"provisioning","to":"failed"}"#,
        "null",
    ];
    let expected = subjects
        .iter()
        .zip(1..)
        .map(|(json, nseq)| digest(&daemon, json, nseq));
    assert_eq!(digests(&daemon), Vec::from_iter(expected));
}

#[test]
fn the_digest_of_a_hand_edit_covers_the_new_record_and_the_hash_of_the_old() {
    let daemon = Daemon::start(accounts_on_disk());
    daemon.edit("ann: { quota: 1 }\n");
    let journal = daemon.folder.read("accounts.sidecar/history.journal.mix");
    daemon.edit("# nobody\n");
    let found = digests(&daemon);
    assert_eq!(
        found[0],
        digest(&daemon, r#"{"new":{"id":"ann","quota":1},"old":null}"#, 1)
    );
    let mut hashes = journal.split('"').filter(|text| text.len() == 64);
    assert!(
        hashes.any(
            |hash| digest(&daemon, &format!(r#"{{"new":null,"old":"{hash}"}}"#), 2) == found[1]
        )
    );
}

#[test]
fn a_verifier_derives_the_last_digest_from_get_however_numbers_were_spelled() {
    let floats = || FieldType::list(FieldType::F64);
    let fields = [
        Field::new("list", floats()),
        Field::new("map", FieldType::map(floats())),
        quota(),
    ];
    let bodies = [
        value!({"list": [5.0, 1], "map": {"z": [2], "a": [1e21, 0.1]}, "quota": 7.0}),
        value!({"list": [5, 2.0], "map": {"z": [2.0, 3], "a": [-0.0]}}),
        value!({"list": [9, 5, 2], "map": {"a": [0]}}),
        value!({"list": [2.0]}),
    ];
    for storage in [Storage::Mix, Storage::Toml] {
        let spec = accounts_with(fields.clone()).storage(storage);
        let mut daemon = Daemon::start(spec.clone());
        for body in &bodies {
            let nseq = daemon.set("ann", body.clone()).unwrap().nseq;
            daemon = daemon.stop().open(spec.clone());
            let mut stored = wire(
                &daemon
                    .get_with("ann", &GetOptions::default())
                    .unwrap()
                    .fields,
            );
            stored.sort_all_objects();
            assert_eq!(
                digests(&daemon).pop().unwrap(),
                digest(&daemon, &stored.to_string(), nseq),
                "{storage} {stored}"
            );
        }
    }
}

#[test]
fn a_watch_on_star_has_the_live_events_of_every_namespace_each_under_its_own_key() {
    let twin = |name| NamespaceSpec::singleton(name, [text("it")]).storage(Storage::Memory);
    let daemon = Daemon::build(|service| service.register(twin("a")).register(twin("b")));
    let write_all = || {
        daemon
            .service
            .namespaces()
            .for_each(|it| drop(it.set("", value!({})).unwrap()))
    };
    write_all();
    let mut audit = daemon.service.as_peer(root()).audit_all().unwrap();
    write_all();
    let events = ready(&mut audit);
    assert_wire!(
        Vec::from_iter(events.iter().map(|event| (&event.namespace, event.nseq))),
        [["a", 2], ["b", 2]]
    );
    assert_ne!(events[0].audit_digest, events[1].audit_digest);
}
