use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use mixdata::Map;
use mixprops::{
    AuthPolicy, Capability, Field, FieldType, NamespaceSpec, SchemaPublic, Service, Storage,
};

use crate::support::{Daemon, Wire};

use Capability::{Audit, AuditAll, Describe, DescribeFull, Read, Secrets, Write};

const ALL: [Capability; 7] = [
    Read,
    Secrets,
    Write,
    Describe,
    DescribeFull,
    Audit,
    AuditAll,
];

/// Each request, its body, and the capabilities that it needs.
const REQUESTS: [(&str, &str, &[Capability]); 20] = [
    ("get ns=accounts key=a", "", &[Read]),
    ("get ns=accounts key=missing", "", &[Read]),
    (
        "get ns=accounts key=a",
        r#"{"fields": ["token"]}"#,
        &[Read, Secrets],
    ),
    (
        r#"get ns=accounts key=a field_path=["token"]"#,
        "",
        &[Read, Secrets],
    ),
    ("list ns=accounts", "", &[Read]),
    (
        "list ns=accounts",
        r#"{"fields": ["token"]}"#,
        &[Read, Secrets],
    ),
    (
        "list ns=accounts",
        r#"{"filter": {"token": 1}}"#,
        &[Read, Secrets],
    ),
    ("export ns=accounts", "", &[Read]),
    ("export ns=accounts secrets=true", "", &[Read, Secrets]),
    ("watch ns=accounts since_nseq=0", "", &[Read]),
    ("validate ns=accounts key=a", "{}", &[Write]),
    ("set ns=accounts key=a if_version=9", "{}", &[Write]),
    ("set ns=accounts key=b", "{}", &[Write]),
    ("delete ns=accounts key=b", "", &[Write]),
    ("describe ns=accounts", "", &[Describe]),
    ("describe ns=accounts view=full", "", &[DescribeFull]),
    ("audit.watch ns=accounts", "", &[Audit]),
    ("audit.watch ns=*", "", &[AuditAll]),
    ("get path=lifecycle", "", &[]),
    ("INFO", "", &[]),
];

fn spec(name: &str, held: Vec<Capability>) -> NamespaceSpec {
    let token = Field::new("token", FieldType::option(FieldType::String)).secret();
    NamespaceSpec::collection(name, "id", [Field::new("id", FieldType::String), token])
        .storage(Storage::Memory)
        .auth(AuthPolicy::new(move |_, wanted| held.contains(&wanted)))
}

fn serve(specs: impl IntoIterator<Item = NamespaceSpec>) -> Daemon {
    Daemon::with(|folder| {
        specs
            .into_iter()
            .fold(Service::builder("maild", folder), |b, spec| {
                b.register(spec)
            })
    })
}

/// Each request on a connection of its own, so that no event comes between it and its reply.
#[track_caller]
fn assert_allows_exactly(socket: &Path, held: &[Capability]) {
    let holds = |needed: &Capability| {
        held.contains(needed) || (*needed == Audit && held.contains(&AuditAll))
    };
    for (request, body, needs) in REQUESTS {
        let reply = Wire::connect(socket).call(request, body);
        let denied = reply.body["error_code"] == "auth_denied";
        assert_eq!(
            denied,
            !needs.iter().all(holds),
            "{request} {body} with {held:?}: {reply:?}"
        );
    }
}

#[test]
fn every_verb_needs_exactly_its_capabilities() {
    let alone = ALL.map(|capability| vec![capability]);
    let all_but = ALL.map(|lacking| ALL.into_iter().filter(|&c| c != lacking).collect());
    for held in alone
        .into_iter()
        .chain(all_but)
        .chain([vec![], ALL.to_vec()])
    {
        let daemon = serve([spec("accounts", held.clone())]);
        daemon
            .service
            .namespace("accounts")
            .unwrap()
            .set("a", Map::new())
            .unwrap();
        assert_allows_exactly(&daemon.socket(), &held);
    }
}

#[test]
fn no_header_confers_identity() {
    let daemon = serve([spec("accounts", vec![Write, Read])]);
    let mut wire = daemon.connect();
    wire.call(
        "set ns=accounts key=a from=root actor=daemon:maild uid=77",
        "{}",
    )
    .ok();
    let actor = format!("operator:uid-{}", rustix::process::geteuid().as_raw());
    assert_eq!(
        wire.ask("watch ns=accounts since_nseq=0").ok()["events"][0]["actor"],
        actor
    );
}

#[test]
fn a_denied_public_view_is_refused_despite_the_capability() {
    let daemon = serve([spec("accounts", ALL.to_vec()).schema_public(SchemaPublic::Deny)]);
    daemon
        .connect()
        .ask("describe ns=accounts")
        .refused("auth_denied");
    daemon.connect().ask("describe ns=accounts view=full").ok();
}

#[test]
fn a_whole_surface_watch_carries_only_what_the_caller_may_read() {
    let daemon = serve([spec("hidden", vec![]), spec("accounts", vec![Read])]);
    let mut wire = daemon.connect();
    wire.ask("watch").ok();
    for name in ["hidden", "accounts", "hidden", "accounts"] {
        daemon
            .service
            .namespace(name)
            .unwrap()
            .set("a", Map::new())
            .unwrap();
    }
    assert_eq!(
        [(); 2].map(|()| wire.receive().body["namespace"].take()),
        ["accounts"; 2]
    );
}

/// Set for the copy of this test that runs as another user.
const GUEST_SOCKET: &str = "MIXPROPS_TEST_GUEST_SOCKET";

const GRANTS: &str = r#"service: "maild", namespaces: { accounts: {
    key: "id", storage: "memory",
    fields: { id: { type: "string" }, token: { type: "option<string>", secret: true } },
    grants: [{ user: 60001, can: ["read"] }, { group: 60002, can: ["write", "audit"] }],
} }"#;

#[test]
#[ignore = "needs root, to connect as other users"]
fn other_users_get_what_the_grants_give_them() {
    if let Some(socket) = env::var_os(GUEST_SOCKET) {
        return connect_as_guest(socket.as_ref());
    }
    let daemon = Daemon::from_file(GRANTS);
    fs::set_permissions(daemon.path(""), fs::Permissions::from_mode(0o755)).unwrap();
    // The guests may be unable to enter the folder that this binary was built in.
    let binary = daemon.path("guest");
    fs::copy(env::current_exe().unwrap(), &binary).unwrap();
    fs::set_permissions(&binary, fs::Permissions::from_mode(0o755)).unwrap();
    for id in [60001, 60002, 60003] {
        let mut guest = Command::new(&binary);
        guest
            .args(["--ignored", "other_users_get"])
            .env(GUEST_SOCKET, daemon.socket());
        let output = guest.uid(id).gid(id).current_dir("/").output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(report.contains("1 passed; 0 failed"), "uid {id}: {report}");
    }
    let audit = daemon
        .connect()
        .ask("audit.watch ns=accounts since_nseq=0")
        .ok();
    assert_eq!(audit["events"][0]["actor"], "operator:uid-60002");
}

fn connect_as_guest(socket: &Path) {
    let held: &[Capability] = match rustix::process::geteuid().as_raw() {
        60001 => &[Read, Describe],
        60002 => &[Write, Describe, DescribeFull, Audit],
        _ => &[],
    };
    assert_allows_exactly(socket, held);
    let mut wire = Wire::connect(socket);
    wire.ask("QUIT").refused("auth_denied");
    wire.ask("list ns=nothing").refused("auth_denied");
}
