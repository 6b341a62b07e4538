//! Every verb against every capability, and where capabilities come from.

use mixprops::Capability::{self, *};
use mixprops::ErrorCode::{AuthDenied, NotFound};
use mixprops::{
    AuthPolicy, GetOptions, ListOptions, NamespaceSpec, Peer, Result, SchemaPublic, Service,
    ServiceEvent, Storage, View,
};

use crate::support::*;

const CAPABILITIES: [Capability; 7] = [
    Read,
    Secrets,
    Write,
    Describe,
    DescribeFull,
    Audit,
    AuditAll,
];

fn granting(capabilities: &[Capability]) -> AuthPolicy {
    let capabilities = capabilities.to_vec();
    AuthPolicy::new(move |_, wanted| capabilities.contains(&wanted))
}

/// Tries every verb on `accounts`, and names those that are not denied.
pub(crate) fn allowed_verbs(service: &Service) -> String {
    let accounts = service.namespace("accounts").unwrap();
    let (get, list) = (GetOptions::default, ListOptions::default);
    let outcomes: [(_, Result<()>); _] = [
        ("set", accounts.set("ann", value!({})).map(drop)),
        (
            "validate",
            accounts.validate("ann", value!({}), &options()).map(drop),
        ),
        ("get", accounts.get("ann").map(drop)),
        ("list", accounts.list(&list()).map(drop)),
        ("watch", accounts.watch(Some(0)).map(drop)),
        (
            "get_secret",
            accounts
                .get_with("ann", &get().fields(["password"]))
                .map(drop),
        ),
        (
            "path_secret",
            accounts
                .get_with("ann", &get().field_path("password"))
                .map(drop),
        ),
        (
            "list_secret",
            accounts.list(&list().fields(["password"])).map(drop),
        ),
        (
            "filter_secret",
            accounts.list(&list().filter([("password", "x")])).map(drop),
        ),
        ("describe", accounts.describe(View::Public).map(drop)),
        ("describe_full", accounts.describe(View::Full).map(drop)),
        ("audit", accounts.audit(Some(0)).map(drop)),
        ("audit_all", service.audit_all().map(drop)),
        ("delete", accounts.delete("ann").map(drop)),
    ];
    let allowed = outcomes
        .into_iter()
        .filter_map(|(verb, outcome)| match outcome {
            Err(error) if error.code() == AuthDenied => None,
            Err(error) if error.code() != NotFound => panic!("{verb}: {error}"),
            _ => Some(verb),
        });
    Vec::from_iter(allowed).join(" ")
}

pub(crate) const SECRET_READS: &str = "get_secret path_secret list_secret filter_secret";

pub(crate) fn every_verb() -> String {
    format!(
        "set validate get list watch {SECRET_READS} describe describe_full audit audit_all delete"
    )
}

#[test]
fn each_verb_needs_exactly_its_capabilities() {
    for subset in 0..1 << CAPABILITIES.len() {
        let held = CAPABILITIES
            .into_iter()
            .enumerate()
            .filter(|(bit, _)| subset >> bit & 1 == 1);
        let held: Vec<_> = held.map(|(_, capability)| capability).collect();
        let has = |capability| held.contains(&capability);
        let expected = [
            ("set validate", has(Write)),
            ("get list watch", has(Read)),
            (SECRET_READS, has(Read) && has(Secrets)),
            ("describe", has(Describe)),
            ("describe_full", has(DescribeFull)),
            ("audit", has(Audit) || has(AuditAll)),
            ("audit_all", has(AuditAll)),
            ("delete", has(Write)),
        ];
        let expected = expected
            .iter()
            .filter(|(_, allowed)| *allowed)
            .map(|(verbs, _)| *verbs);
        let daemon = Daemon::start(accounts().auth(granting(&held)));
        let allowed = allowed_verbs(&daemon.service.as_peer(stranger()));
        assert_eq!(allowed, Vec::from_iter(expected).join(" "), "{held:?}");
        assert_eq!(daemon.history().is_empty(), !has(Write));
    }
}

#[test]
fn by_default_root_and_the_daemons_user_may_do_all_and_others_nothing() {
    let daemon = Daemon::start(accounts());
    let own_user = Peer::new(nix::unistd::geteuid().as_raw(), 3_000_001, None);
    let in_roots_group = Peer::new(3_000_001, 0, None);
    let allowed = |peer| allowed_verbs(&daemon.service.as_peer(peer));
    assert_eq!(
        [root(), own_user].map(allowed),
        [every_verb(), every_verb()]
    );
    assert_eq!([stranger(), in_roots_group].map(allowed), ["", ""]);
}

#[test]
fn the_daemons_own_handle_is_trusted_whatever_the_policy() {
    let daemon = Daemon::start(accounts().auth(granting(&[])));
    assert_eq!(allowed_verbs(&daemon.service.as_peer(root())), "");
    assert_eq!(allowed_verbs(&daemon.service), every_verb());
}

#[test]
fn authorization_comes_before_anything_that_could_reveal_a_record() {
    let calls = Calls::default();
    let daemon = Daemon::start(
        accounts_on_disk()
            .require_version(true)
            .before_set(calls.hook("before")),
    );
    daemon.edit("ann: { login: \"a\" }\n");
    let peer = daemon.as_peer(stranger());
    let probe = || {
        for key in ["ann", "nobody", ""] {
            refused(peer.get(key), AuthDenied);
            refused(peer.delete(key), AuthDenied);
            refused(
                peer.set_with(key, value!({"login": "a"}), &options().if_version(7)),
                AuthDenied,
            );
            refused(peer.validate(key, value!(1), &options()), AuthDenied);
        }
        refused(
            peer.list(&ListOptions::default().fields(["nothing"]).limit(0)),
            AuthDenied,
        );
    };
    probe();
    daemon.edit("broken");
    probe();
    assert_eq!(calls.take(), [""; 0]);
}

#[test]
fn a_refusal_names_the_capability_and_comes_whether_or_not_the_record_exists() {
    let daemon = Daemon::start(accounts().auth(granting(&[Read])));
    let secret = GetOptions::default().fields(["password"]);
    let error = refused(
        daemon.as_peer(stranger()).get_with("nobody", &secret),
        AuthDenied,
    );
    assert!(
        error
            .to_string()
            .ends_with("props.read:maild.accounts:secrets"),
        "{error}"
    );
}

#[test]
fn a_stranger_cannot_tell_a_namespace_with_no_public_schema_from_none() {
    let refusal = |spec| {
        let service = Daemon::start(spec).service.as_peer(stranger());
        let described = service
            .namespace("accounts")
            .and_then(|it| it.describe(View::Public));
        refused(described, AuthDenied)
    };
    let hidden = accounts().schema_public(SchemaPublic::Deny);
    assert_eq!(refusal(hidden.clone()), refusal(other_namespace()));
    let daemon = Daemon::start(hidden.auth(granting(&[Audit])));
    assert_eq!(allowed_verbs(&daemon.service.as_peer(stranger())), "audit");
}

fn other_namespace() -> NamespaceSpec {
    NamespaceSpec::singleton("other", [quota()]).storage(Storage::Memory)
}

#[test]
fn a_capability_counts_only_in_its_own_namespace() {
    let open = accounts().auth(granting(&CAPABILITIES));
    let daemon = Daemon::build(|service| service.register(open).register(other_namespace()));
    let peer = daemon.service.as_peer(stranger());
    refused(peer.namespace("other").unwrap().get(""), AuthDenied);
    refused(peer.audit_all(), AuthDenied);

    let mut surface = peer.watch_all().unwrap();
    daemon
        .service
        .namespace("other")
        .unwrap()
        .set("", value!({}))
        .unwrap();
    daemon.put("ann", 1);
    let events = ready(&mut surface);
    assert!(matches!(&events[..], [ServiceEvent::Record(event)] if event.key == "ann"));
}

fn with_grants(grants: &str) -> Result<Daemon> {
    let folder = Folder::new();
    let fields =
        r#"{ id: { type: "string" }, password: { type: "option<string>", secret: true } }"#;
    let settings = format!(r#"key: "id", storage: "memory", fields: {fields}, grants: [{grants}]"#);
    folder.try_open(folder.declare(&format!("accounts: {{ {settings} }}"))?)
}

#[test]
fn grants_add_up_by_user_group_and_anyone() {
    let daemon = with_grants(
        r#"{ user: 3000001, can: ["write"] }, { group: 3000002, can: ["read"] },
           { user: 3000003, can: ["secrets"] }, { anyone: true, can: ["audit"] }"#,
    );
    let service = daemon.unwrap().service;
    let allowed = |uid, gid| allowed_verbs(&service.as_peer(Peer::new(uid, gid, None)));
    assert_eq!(allowed(3_000_009, 3_000_001), "audit");
    assert_eq!(allowed(3_000_002, 3_000_009), "audit");
    assert_eq!(
        allowed(3_000_001, 3_000_009),
        "set validate describe describe_full audit delete"
    );
    assert_eq!(
        allowed(3_000_009, 3_000_002),
        "get list watch describe audit"
    );
    assert_eq!(
        allowed(3_000_003, 3_000_002),
        format!("get list watch {SECRET_READS} describe audit")
    );
    assert_eq!(allowed(0, 0), every_verb());
}

#[test]
fn a_grant_by_name_is_looked_up_and_an_unknown_name_stops_the_service() {
    let group = nix::unistd::Group::from_gid(0.into())
        .unwrap()
        .unwrap()
        .name;
    let daemon = with_grants(&format!(r#"{{ group: "{group}", can: ["audit"] }}"#)).unwrap();
    assert_eq!(
        allowed_verbs(&daemon.service.as_peer(Peer::new(3_000_001, 0, None))),
        "audit"
    );
    assert_eq!(allowed_verbs(&daemon.service.as_peer(stranger())), "");
    for kind in ["user", "group"] {
        let error = with_grants(&format!(r#"{{ {kind}: "no-such-name", can: ["read"] }}"#))
            .err()
            .unwrap();
        assert!(
            error
                .to_string()
                .contains(&format!("no {kind} \"no-such-name\"")),
            "{error}"
        );
    }
}
