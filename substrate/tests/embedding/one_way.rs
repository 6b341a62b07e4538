//! Types whose `Serialize` does not undo their `Deserialize`, and defaults that only serde can make.

use std::sync::atomic::{AtomicU64, Ordering};

use mixprops::{Error, Property, Service};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::support::Daemon;

#[track_caller]
fn refused_at<R>(outcome: Result<R, Error>) -> String {
    let refusal = outcome.err().expect("it should be refused");
    assert!(!format!("{refusal:?}").contains("hunter"), "{refusal}");
    refusal.violations()[0].field_path.to_string()
}

fn megabytes<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    Ok(u64::deserialize(from)? << 20)
}

#[test]
fn a_conversion_with_no_inverse_is_applied_once() {
    #[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
    struct Cache {
        #[serde(default = "ten_megabytes", deserialize_with = "megabytes")]
        size: u64,
        shards: Option<u8>,
        spill: Option<Box<Cache>>,
    }
    fn ten_megabytes() -> u64 {
        10 << 20
    }
    let daemon = Daemon::new(Cache::spec("cache"));
    let cache = daemon.typed::<Cache>();
    assert_eq!(cache.current().unwrap().get().size, 10 << 20);

    daemon.edit("cache.mix", "size: 2\nspill: { size: 3 }\n");
    cache
        .update("", |it| it.spill.as_mut().unwrap().shards = Some(4))
        .unwrap();
    assert_eq!(refused_at(cache.update("", |it| it.size *= 2)), "size");
    assert_eq!(
        refused_at(cache.set(&cache.get("").unwrap().unwrap())),
        "size"
    );
    assert_eq!(
        daemon.read("cache.mix"),
        "size: 2\nspill: { size: 3, shards: 4 }\n"
    );
}

#[test]
fn a_declared_default_that_would_be_converted_twice_is_refused() {
    #[derive(Property, Serialize, Deserialize)]
    struct Cache {
        #[property(default = 10 << 20)]
        #[serde(deserialize_with = "megabytes")]
        size: u64,
    }
    let folder = tempfile::tempdir().unwrap();
    let builder = Service::builder("testd", folder.path()).register(Cache::spec("cache"));
    let refusal = builder.open().unwrap_err().to_string();
    assert!(refusal.contains("size.default"), "{refusal}");
}

fn fresh_token() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!("token-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

#[derive(Property, Serialize, Deserialize)]
struct Client {
    #[property(primary_key)]
    name: String,
    #[property(secret)]
    #[serde(default = "fresh_token")]
    token: String,
    note: Option<String>,
}

#[test]
fn records_do_not_share_a_default_that_serde_makes_afresh() {
    let daemon = Daemon::with_files(
        Client::spec("clients"),
        &[("clients.mix", "a: {}\nb: {}\n")],
    );
    let clients = daemon.typed::<Client>();
    clients
        .update("a", |it| it.note = Some("n".into()))
        .unwrap();
    let listed = clients.list().unwrap();
    assert_ne!(listed[0].token, listed[1].token);

    clients.set(&listed[1]).unwrap();
    assert_eq!(clients.get("b").unwrap().unwrap().token, listed[1].token);
}

#[test]
fn a_folder_whose_schema_froze_such_a_default_opens() {
    #[derive(Property, Serialize, Deserialize)]
    struct Frozen {
        #[property(primary_key)]
        name: String,
        #[property(secret, default = "frozen")]
        token: String,
        #[property(default = "n")]
        note: Option<String>,
    }
    let daemon = Daemon::with_files(Frozen::spec("clients"), &[("clients.mix", "a: {}\n")]);
    let daemon = daemon.upgrade(Client::spec("clients"));
    let client = daemon.typed::<Client>().get("a").unwrap().unwrap();
    assert!(client.token.starts_with("token-"));
}

fn redacted<T, S: Serializer>(_: &T, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str("[redacted]")
}

#[test]
fn a_secret_is_never_replaced_by_its_mask() {
    #[derive(Property, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Peer {
        Tcp {
            port: u16,
            #[property(secret)]
            #[serde(serialize_with = "redacted")]
            key: String,
        },
    }
    #[derive(Property, Serialize, Deserialize)]
    struct Mesh {
        #[property(secret)]
        #[serde(serialize_with = "redacted", default = "password")]
        password: String,
        #[serde(default)]
        peers: Vec<Peer>,
    }
    fn password() -> String {
        "hunter0".into()
    }
    let daemon = Daemon::new(Mesh::spec("mesh"));
    let mesh = daemon.typed::<Mesh>();
    assert_eq!(mesh.current().unwrap().get().password, "hunter0");

    let peers = "{ kind: Tcp, port: 1, key: hunter2 }, { kind: Tcp, port: 2, key: hunter3 }";
    daemon.edit(
        "mesh.mix",
        &format!("password: hunter1\npeers: [{peers}]\n"),
    );
    assert_eq!(
        refused_at(mesh.set(&mesh.get("").unwrap().unwrap())),
        "password"
    );
    let added = mesh.update("", |it| {
        it.peers.push(Peer::Tcp {
            port: 3,
            key: "hunter4".into(),
        })
    });
    assert_eq!(refused_at(added), "peers");

    mesh.update("", |it| it.peers.reverse()).unwrap();
    mesh.update("", |it| {
        it.peers
            .iter_mut()
            .for_each(|Peer::Tcp { port, .. }| *port += 10)
    })
    .unwrap();
    let read = mesh.get("").unwrap().unwrap();
    let peers = Vec::from_iter(
        read.peers
            .iter()
            .map(|Peer::Tcp { port, key }| (*port, &**key)),
    );
    assert_eq!(peers, [(12, "hunter3"), (11, "hunter2")]);
    assert_eq!(read.password, "hunter1");
}

#[test]
fn a_field_that_is_never_serialized_stays_as_it_is() {
    #[derive(Property, Serialize, Deserialize)]
    struct Login {
        user: String,
        #[serde(skip_serializing)]
        password: Option<String>,
    }
    let files = [("login.mix", "user: ann\npassword: hunter2\n")];
    let daemon = Daemon::with_files(Login::spec("login"), &files);
    let login = daemon.typed::<Login>();
    login
        .set(&Login {
            user: "bob".into(),
            password: None,
        })
        .unwrap();
    assert_eq!(login.get("").unwrap().unwrap().password.unwrap(), "hunter2");
}

#[test]
fn none_is_stored_unless_a_default_would_take_its_place() {
    #[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
    struct Limit(Option<u8>);
    #[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
    struct Inner {
        newtype: Limit,
    }
    #[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
    struct Limits {
        newtype: Limit,
        #[serde(deserialize_with = "Option::deserialize")]
        with: Option<u8>,
        inner: Inner,
        #[serde(default = "five")]
        defaulted: Option<u8>,
    }
    fn five() -> Option<u8> {
        Some(5)
    }
    let daemon = Daemon::new(Limits::spec("limits"));
    let limits = daemon.typed::<Limits>();
    let inner = Inner {
        newtype: Limit(None),
    };
    let mut none = Limits {
        newtype: Limit(None),
        with: None,
        inner,
        defaulted: Some(1),
    };
    limits.set(&none).unwrap();
    assert_eq!(limits.get("").unwrap().as_ref(), Some(&none));

    none.defaulted = None;
    assert_eq!(refused_at(limits.set(&none)), "defaulted");
    assert_eq!(
        refused_at(limits.update("", |it| it.defaulted = None)),
        "defaulted"
    );
}
