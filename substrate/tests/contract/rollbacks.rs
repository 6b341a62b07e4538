//! Releases that add, rename and remove fields, and that are rolled back.

use mixprops::{Field, FieldType, GetOptions, OutageKind, Storage, UnknownFields};

use crate::support::*;

fn level(variants: &[&str]) -> Field {
    Field::new("level", FieldType::enumeration(variants.iter().copied()))
}

fn server(members: &[&str]) -> Field {
    let members = members.iter().map(|name| text(name)).collect();
    Field::new("server", FieldType::Struct(members))
}

#[test]
fn a_new_variant_breaks_a_rollback_only_once_it_is_stored() {
    for &storage in DURABLE_STORAGES {
        for mark in [|field| field, Field::secret] {
            let spec = |variants| accounts_with([mark(level(variants))]).storage(storage);
            let (old, new) = (spec(&["info"]), spec(&["info", "trace"]));
            let daemon = Daemon::start(old.clone());
            daemon.set("ann", value!({"level": "info"})).unwrap();
            let daemon = daemon.stop().open(new.clone()).stop().open(old.clone());
            assert_eq!(daemon.outage(), None);

            let daemon = daemon.stop().open(new.clone());
            daemon.set("bob", value!({"level": "trace"})).unwrap();
            let folder = daemon.stop();
            let other = mixprops::NamespaceSpec::singleton("other", [quota()]);
            let daemon = folder
                .try_open(folder.builder().register(old).register(other))
                .unwrap();
            let outage = daemon.outage().unwrap();
            assert_eq!(outage.kind, OutageKind::Broken);
            assert!(outage.message.contains("bob.level: "), "{outage}");
            assert_eq!(daemon.service.namespace("other").unwrap().outage(), None);

            let daemon = daemon.stop().open(new);
            assert_eq!(daemon.history(), ["ann created 1", "bob created 1"]);
        }
    }
}

#[test]
fn a_value_that_no_longer_fits_is_mended_by_hand() {
    let daemon = Daemon::start(accounts_with([level(&["info", "trace"])]));
    daemon.set("ann", value!({"level": "trace"})).unwrap();
    let daemon = daemon.stop().open(accounts_with([level(&["info"])]));
    daemon.edit(&daemon.folder.read("accounts.mix").replace("trace", "info"));
    assert_wire!(daemon.fields("ann"), {"id": "ann", "level": "info"});
}

#[test]
fn the_fields_of_another_schema_are_kept_unserved_until_it_returns() {
    for &storage in DURABLE_STORAGES {
        let old = accounts_with([quota(), server(&["host"])]).storage(storage);
        let new = accounts_with([
            quota(),
            server(&["host", "tls"]),
            text("note"),
            text("token").secret(),
        ])
        .storage(storage);
        let daemon = Daemon::start(new.clone());
        let ann = value!({"quota": 11, "server": {"host": "a", "tls": "on"}, "note": "n", "token": "hunter2"});
        daemon.set("ann", ann).unwrap();

        let daemon = daemon.stop().open(old.clone()).stop().open(old);
        if storage != Storage::Sqlite {
            let file = format!("accounts.{storage}");
            let text = daemon.folder.read(&file);
            let (line, records) = text.split_once('\n').unwrap();
            daemon
                .folder
                .write(&file, &format!("{line}\n{}", records.replace("11", "12")));
            daemon.service.settle();
            assert_eq!(daemon.fields("ann")["quota"], 12);
        }
        daemon
            .set("ann", value!({"quota": 13, "server": {"host": "b"}}))
            .unwrap();
        assert_wire!(daemon.fields("ann"), {"id": "ann", "quota": 13, "server": {"host": "b"}});
        let token = GetOptions::default().field_path("token");
        assert_eq!(invalid(daemon.get_with("ann", &token)), ["token"]);
        assert_eq!(invalid(daemon.set("ann", value!({"note": "m"}))), ["note"]);
        if storage != Storage::Sqlite {
            let journal = daemon.folder.read("accounts.sidecar/history.journal.mix");
            assert!(!journal.contains("hunter2"));
        }

        let daemon = daemon.stop().open(new);
        assert_wire!(daemon.fields("ann"), {"id": "ann", "quota": 13, "server": {"host": "b", "tls": "on"}, "note": "n"});
        assert_wire!(daemon.get_with("ann", &token).unwrap().value, "hunter2");
    }
}

#[test]
fn a_rename_keeps_the_key_in_the_file_and_can_be_rolled_back() {
    for &storage in DURABLE_STORAGES {
        let spec = |field: Field| accounts_with([field.unique()]).storage(storage);
        let daemon = Daemon::start(spec(text("user")));
        daemon.set("ann", value!({"user": "a"})).unwrap();

        let daemon = daemon.stop().open(spec(text("login").alias("user")));
        assert_wire!(daemon.fields("ann"), {"id": "ann", "login": "a"});
        refused(
            daemon.set("bob", value!({"login": "a"})),
            mixprops::ErrorCode::Conflict,
        );
        daemon.set("ann", value!({"login": "c"})).unwrap();
        if storage != Storage::Sqlite {
            assert!(
                !daemon
                    .folder
                    .read(&format!("accounts.{storage}"))
                    .contains("login")
            );
        }
        daemon.set("bob", value!({"login": "b"})).unwrap();

        let daemon = daemon.stop().open(spec(text("user")));
        assert_wire!(daemon.fields("ann"), {"id": "ann", "user": "c"});
        assert_wire!(daemon.fields("bob"), {"id": "bob", "user": "b"});
    }
}

#[test]
fn unknown_fields_and_aliased_secrets_stay_in_the_file_and_out_of_the_journal() {
    let spec = accounts_with([quota(), text("token").secret().alias("pass")]);
    let daemon = Daemon::start(spec.unknown_fields(UnknownFields::Warn));
    daemon.edit("ann: { tokn: \"hunter2\", pass: \"hunter3\", quota: 1 }\n");
    daemon.put("ann", 2);
    assert_wire!(daemon.fields("ann"), {"id": "ann", "quota": 2});
    let file = daemon.folder.read("accounts.mix");
    assert!(file.ends_with("ann: { tokn: \"hunter2\", pass: \"hunter3\", quota: 2 }\n"));
    assert!(
        !daemon
            .folder
            .read("accounts.sidecar/history.journal.mix")
            .contains("hunter")
    );
}

#[test]
fn the_primary_key_can_be_renamed() {
    for &storage in DURABLE_STORAGES {
        let old = accounts_with([quota()]).storage(storage);
        let key = Field::new("name", FieldType::String).alias("id");
        let new = mixprops::NamespaceSpec::collection("accounts", "name", [key, quota()]);
        let daemon = Daemon::start(old.clone());
        daemon.put("ann", 1);
        let daemon = daemon.stop().open(new.storage(storage));
        assert_wire!(daemon.fields("ann"), {"name": "ann", "quota": 1});
        assert_wire!(daemon.stop().open(old).fields("ann"), {"id": "ann", "quota": 1});
    }
}

#[test]
fn a_value_that_is_moved_from_its_alias_is_one_change() {
    let daemon = Daemon::start(accounts_with([text("login").alias("user")]));
    daemon.edit("ann: { user: \"a\" }\n");
    daemon.edit("ann: { login: \"b\" }\n");
    let event = daemon.watch(Some(1)).unwrap().take_replayed().remove(0);
    assert_eq!(event.fields_changed, ["login"]);
    assert_eq!(event.secret_fields_changed_count, 0);
}

#[test]
fn a_secret_path_holds_through_a_rename_and_until_the_version_is_raised() {
    for &storage in DURABLE_STORAGES {
        let spec = |field| accounts_with([field]).storage(storage);
        let any = |name| Field::new(name, FieldType::Any);
        let daemon = Daemon::start(spec(any("b").alias("a")).secret("a.*.token"));
        daemon
            .set("ann", value!({"b": {"p": {"token": "hunter2"}}}))
            .unwrap();
        assert_wire!(daemon.fields("ann"), {"id": "ann", "b": {"p": {"token": "***"}}});

        let daemon = daemon.stop().open(spec(any("b")));
        assert_wire!(daemon.fields("ann"), {"id": "ann", "b": {"p": {"token": "***"}}});

        let daemon = daemon.stop().open(spec(any("b")).since_version(2));
        assert_wire!(daemon.fields("ann"), {"id": "ann", "b": {"p": {"token": "hunter2"}}});
    }
}

#[test]
fn a_set_of_a_whole_field_warns_of_the_secret_that_it_drops() {
    let spec = accounts_with([Field::new("db", FieldType::Any)]).secret("db.password");
    let daemon = Daemon::start(spec);
    let set = |db: mixprops::Value| {
        daemon
            .set("ann", mixprops::Map::from([("db", db)]))
            .unwrap()
            .warnings
    };
    assert_eq!(set(value!({"host": "a", "password": "hunter2"})), [""; 0]);
    assert!(set(value!({"host": "b"}))[0].contains("`db.password`"));
}
