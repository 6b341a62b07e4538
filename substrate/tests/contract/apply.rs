//! Making the records as a file has them.

use mixprops::{
    ApplyOptions, ApplyReply, AuthPolicy, Capability, ErrorCode, Field, FieldType, GetOptions, Map,
    Namespace, NamespaceSpec, Result, Storage, TransactOptions,
};

use crate::support::*;

fn apply(namespace: &Namespace, text: &str, options: ApplyOptions) -> Result<ApplyReply> {
    namespace.apply(mixdata::from_str::<Map>(text).unwrap(), &options)
}

fn plain() -> ApplyOptions {
    ApplyOptions::default()
}

fn counts(reply: &ApplyReply) -> [usize; 4] {
    [reply.created, reply.updated, reply.deleted, reply.unchanged]
}

fn secret(namespace: &Namespace, key: &str, path: &str) -> serde_json::Value {
    wire(
        &namespace
            .get_with(key, &GetOptions::default().fields([path]))
            .unwrap()
            .fields,
    )
}

#[test]
fn it_makes_the_records_so_and_a_second_run_does_nothing() {
    for &storage in STORAGES {
        let calls = Calls::default();
        let spec = accounts_on_disk()
            .before_set(calls.hook("before_set"))
            .after_delete(calls.hook("after_delete"));
        let daemon = Daemon::start(spec.storage(storage));
        apply(
            &daemon,
            r#"ann: { quota: 1, login: "a" }, bob: { quota: 2 }, cy: { quota: 3 }"#,
            plain(),
        )
        .unwrap();
        calls.take();
        let file = r#"bob: { id: "bob", quota: 2.0 }, ann: { quota: 5 }, dee: { login: "a" }"#;
        let reply = apply(&daemon, file, plain().prune()).unwrap();
        assert_eq!(
            (counts(&reply), reply.changed, reply.nseq),
            ([1, 1, 1, 1], true, 6),
            "{storage}"
        );
        assert_wire!(daemon.fields("ann"), {"id": "ann", "quota": 5});
        assert_eq!(
            calls.take(),
            [
                "before_set ann 1->5",
                "before_set dee none->null",
                "after_delete cy 3->none"
            ]
        );

        let again = apply(&daemon, file, plain().prune()).unwrap();
        assert_eq!(
            (counts(&again), again.changed, again.nseq),
            ([0, 0, 0, 3], false, 6)
        );
        assert_eq!(calls.take(), [""; 0]);
    }
}

#[test]
fn many_changes_to_a_file_keep_its_comments() {
    for (storage, entry) in [
        (Storage::Mix, "kN: { quota: 1 } # about N\n"),
        (Storage::Toml, "[kN] # about N\nquota = 1\n"),
    ] {
        let (folder, name) = (Folder::new(), format!("accounts.{storage}"));
        folder.write(
            &name,
            &String::from_iter((0..60).map(|n| entry.replace('N', &n.to_string()))),
        );
        let daemon = folder.open(accounts_on_disk().storage(storage));
        let file =
            String::from_iter((20..80).map(|n| format!("k{n}: {{ quota: {} }}\n", 1 + n % 2)));
        assert_eq!(
            counts(&apply(&daemon, &file, plain().prune()).unwrap()),
            [20, 20, 20, 20]
        );
        assert_eq!(folder.read(&name).matches("# about").count(), 40);
        let daemon = daemon.stop().open(accounts_on_disk().storage(storage));
        assert_eq!(
            apply(&daemon, &file, plain().prune()).unwrap().nseq,
            120,
            "the file has the records"
        );
    }
}

#[test]
fn any_fault_changes_nothing_and_each_has_its_place_in_the_file() {
    let daemon = Daemon::start(accounts());
    daemon.put("old", 1);
    let file = r#"ok: {}, ann: { quota: 0, login: "a" }, bob: { login: "b" }, cy: { login: "b" }, quota: 7"#;
    assert_eq!(
        invalid(apply(&daemon, file, plain().prune())),
        ["ann.quota", "cy.login", "quota"]
    );
    assert_eq!(daemon.history(), ["old created 1"]);
}

#[test]
fn a_secret_that_is_not_mentioned_stays_and_the_diff_shows_none() {
    let daemon = Daemon::start(accounts());
    apply(&daemon, r#"ann: { password: "first" }"#, plain()).unwrap();
    for unmentioned in [
        "ann: {}",
        r#"ann: { password: "***" }"#,
        r#"ann: { password: "first" }"#,
    ] {
        assert!(!apply(&daemon, unmentioned, plain()).unwrap().changed);
    }
    apply(&daemon, "ann: { quota: 2 }", plain()).unwrap();
    assert_eq!(secret(&daemon, "ann", "password")["password"], "first");

    let reply = apply(&daemon, r#"ann: { password: "second" }"#, plain().diff()).unwrap();
    assert_eq!(
        reply.changes[0].to_string(),
        "~ \"ann\" changed\n    ~ password: (secret) changed\n    - quota: 2"
    );
    assert!(!wire(&reply).to_string().contains("second"));
    assert_eq!(
        serde_json::from_value::<ApplyReply>(wire(&reply)).unwrap(),
        reply
    );

    apply(&daemon, "ann: { password: nil }", plain()).unwrap();
    assert_wire!(secret(&daemon, "ann", "password"), {"id": "ann"});
    assert_eq!(
        invalid(apply(&daemon, r#"ann: { password: "***" }"#, plain())),
        ["ann.password"]
    );
}

#[test]
fn an_inner_secret_follows_its_list_item() {
    let upstream = FieldType::Struct(vec![text("host"), text("zone"), text("token").secret()]);
    let spec = NamespaceSpec::singleton(
        "proxy",
        [Field::new("upstreams", FieldType::list(upstream))],
    );
    let daemon = Daemon::start(spec.storage(Storage::Memory));
    let file = r#"upstreams: [{ host: "a", zone: "z", token: "ta" }, { host: "b", zone: "z", token: "tb" }, { host: "c", token: "tc" }]"#;
    apply(&daemon, file, plain()).unwrap();
    let moved = r#"upstreams: [{ host: "new", zone: "z" }, { host: "b", zone: "z", token: "***" }, { host: "a", zone: "z" }, { host: "d" }]"#;
    let warnings = apply(&daemon, moved, plain()).unwrap().warnings;
    assert!(
        warnings.len() == 1 && warnings[0].contains("`upstreams[2].token`"),
        "{warnings:?}"
    );
    assert_wire!(secret(&daemon, "", "upstreams.*.token")["upstreams"], [
        {"host": "new", "zone": "z"}, {"host": "b", "zone": "z", "token": "tb"}, {"host": "a", "zone": "z", "token": "ta"}, {"host": "d"},
    ]);
    assert!(!apply(&daemon, moved, plain()).unwrap().changed);

    let stranger = |entry: &str| moved.replace(r#"{ host: "a", zone: "z" }"#, entry);
    assert_eq!(
        invalid(apply(&daemon, &stranger(r#"{ host: "x" }"#), plain())),
        ["upstreams[2].token"]
    );
    apply(
        &daemon,
        &stranger(r#"{ host: "x", token: "***" }"#),
        plain(),
    )
    .unwrap();
    assert_eq!(
        secret(&daemon, "", "upstreams.*.token")["upstreams"][2]["token"],
        "ta"
    );
}

#[test]
fn it_needs_to_read_and_to_compare_a_secret_needs_the_secrets() {
    let lacking =
        |capability| Daemon::start(accounts().auth(AuthPolicy::new(move |_, it| it != capability)));
    for capability in [Capability::Read, Capability::Write] {
        refused(
            apply(&lacking(capability).as_peer(stranger()), "ann: {}", plain()),
            ErrorCode::AuthDenied,
        );
    }
    let daemon = lacking(Capability::Secrets);
    let deployer = daemon.as_peer(stranger());
    apply(&deployer, r#"ann: { password: "pw" }"#, plain()).unwrap();
    let denials = ["pw", "wrong"].map(|guess| {
        let dry = TransactOptions::default().dry_run().into();
        refused(
            apply(&deployer, &format!("ann: {{ password: {guess:?} }}"), dry),
            ErrorCode::AuthDenied,
        )
    });
    assert_eq!(denials[0], denials[1]);
    apply(&deployer, "ann: { quota: 2 }", plain()).unwrap();
    assert_eq!(secret(&daemon, "ann", "password")["password"], "pw");
}

#[test]
fn under_require_version_it_takes_the_nseq_of_a_dry_run() {
    let daemon = Daemon::start(accounts().require_version(true));
    refused(
        apply(&daemon, "ann: {}", plain()),
        ErrorCode::ValidationError,
    );
    let plan = apply(
        &daemon,
        "ann: {}",
        TransactOptions::default().dry_run().into(),
    )
    .unwrap();
    let as_planned = || TransactOptions::default().if_nseq(plan.nseq).into();
    assert!(plan.changed && apply(&daemon, "ann: {}", as_planned()).unwrap().changed);
    refused(
        apply(&daemon, "bob: {}", as_planned()),
        ErrorCode::VersionMismatch,
    );
}

#[test]
fn no_entries_unset_the_fields_of_a_singleton_and_keep_its_secrets() {
    for options in [plain(), plain().prune()] {
        let spec = NamespaceSpec::singleton("settings", [quota(), text("token").secret()]);
        let daemon = Daemon::start(spec.storage(Storage::Memory));
        assert!(!apply(&daemon, "", options.clone()).unwrap().changed);
        apply(&daemon, r#"quota: 1, token: "t""#, plain()).unwrap();
        assert!(apply(&daemon, "", options).unwrap().changed);
        assert_wire!(daemon.fields(""), {});
        assert_eq!(secret(&daemon, "", "token")["token"], "t");
    }
}

#[test]
fn a_deprecated_field_can_be_loaded_and_kept_but_not_changed() {
    let spec = accounts_with([text("old").until(2), quota()]).since_version(2);
    let daemon = Daemon::start(spec.storage(Storage::Memory));
    let warnings = apply(&daemon, r#"ann: { old: "a" }"#, plain())
        .unwrap()
        .warnings;
    assert!(warnings[0].contains("deprecated"), "{warnings:?}");
    apply(&daemon, r#"ann: { old: "a", quota: 2 }"#, plain()).unwrap();
    assert_eq!(
        invalid(apply(&daemon, r#"ann: { old: "b" }"#, plain())),
        ["ann.old"]
    );
}
