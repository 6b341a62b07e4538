use std::thread;
use std::time::Duration;

use mixprops::{
    AuthPolicy, Capability, DeleteMode, ErrorCode, Lifecycle, LifecycleMode, ListOptions, Map,
    Peer, Property, Storage, WriteOptions,
};
use serde::{Deserialize, Serialize};

use crate::support::{Account, Daemon, account};

/// Some of an account's fields.
#[derive(Debug, Property, Serialize, Deserialize)]
struct Quota {
    #[property(primary_key)]
    name: String,
    quota_mb: u32,
}

fn with_ann(text: &str) -> Daemon {
    Daemon::with_files(Account::spec("accounts"), &[("accounts.mix", text)])
}

#[test]
fn reads_fill_in_defaults_and_include_secrets() {
    let daemon = with_ann("bob: {}\nann: { password: \"hunter2\" }\n");
    let accounts = daemon.typed::<Account>();
    let mut ann = account("ann");
    ann.password = Some("hunter2".into());
    assert_eq!(accounts.get("ann").unwrap().as_ref(), Some(&ann));
    assert_eq!(accounts.get("cy").unwrap(), None);
    assert_eq!(accounts.list().unwrap(), [ann, account("bob")]);
}

#[test]
fn update_writes_only_what_differs() {
    let daemon = with_ann("ann: { quota_mb: 900, password: \"x\" }  # archive\n");
    let accounts = daemon.typed::<Account>();
    accounts.update("ann", |it| it.quota_mb += 100).unwrap();
    let expected = "ann: { quota_mb: 1000, password: \"x\" }  # archive\n";
    assert_eq!(daemon.read("accounts.mix"), expected);

    accounts.update("ann", |it| it.password = None).unwrap();
    accounts.update("ann", |_| {}).unwrap();
    let expected = "ann: { quota_mb: 1000 }  # archive\n";
    assert_eq!(daemon.read("accounts.mix"), expected);
}

#[test]
fn update_runs_again_when_a_write_or_a_hand_edit_gets_in_first() {
    let daemon = with_ann("ann: { quota_mb: 1 }\n");
    let accounts = daemon.typed::<Account>();
    let mut seen = Vec::new();
    let change = |ann: &mut Account| {
        seen.push(ann.quota_mb);
        match seen.len() {
            1 => drop(accounts.update("ann", |it| it.quota_mb = 10).unwrap()),
            2 => daemon.save("accounts.mix", "ann: { quota_mb: 20 }\n"),
            _ => {}
        }
        ann.quota_mb += 1;
    };
    accounts.update("ann", change).unwrap();
    assert_eq!(seen, [1, 10, 20]);
    assert_eq!(daemon.read("accounts.mix"), "ann: { quota_mb: 21 }\n");
}

#[test]
fn concurrent_updates_lose_nothing() {
    let daemon = Daemon::new(Account::spec("accounts").storage(Storage::Memory));
    let accounts = daemon.typed::<Account>();
    accounts.create(&account("ann")).unwrap();
    let add = || (0..50).for_each(|_| drop(accounts.update("ann", |it| it.quota_mb += 1).unwrap()));
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(add))));
    assert_eq!(accounts.get("ann").unwrap().unwrap().quota_mb, 700);
}

#[test]
fn update_neither_creates_nor_revives_nor_renames_a_record() {
    let daemon = with_ann("ann: {}\n");
    let accounts = daemon.typed::<Account>();
    let missing = accounts.update("bob", |_| {}).unwrap_err();
    assert_eq!(missing.code(), ErrorCode::NotFound);
    let renamed = accounts.update("ann", |it| it.name = "bob".into());
    assert_eq!(renamed.unwrap_err().code(), ErrorCode::ValidationError);
    let deleted = accounts.update("ann", |_| drop(accounts.delete("ann").unwrap()));
    assert_eq!(deleted.unwrap_err().code(), ErrorCode::NotFound);
    assert_eq!(accounts.list().unwrap(), []);
}

#[test]
fn create_refuses_a_taken_key_and_reuses_a_deleted_one() {
    for (mode, next_version) in [(DeleteMode::Soft, 3), (DeleteMode::Hard, 1)] {
        let daemon = Daemon::new(Account::spec("accounts").delete_mode(mode));
        let accounts = daemon.typed::<Account>();
        accounts.create(&account("ann")).unwrap();
        let taken = accounts.create(&account("ann")).unwrap_err();
        assert_eq!(taken.code(), ErrorCode::VersionMismatch);
        assert_eq!(taken.current_version(), Some(1));

        accounts.delete("ann").unwrap();
        let again = accounts.create(&account("ann")).unwrap();
        assert_eq!((again.created, again.version), (true, next_version));
    }
}

#[test]
fn create_does_not_overwrite_a_record_just_added_by_hand() {
    let daemon = Daemon::new(Account::spec("accounts"));
    daemon.save("accounts.mix", "ann: { quota_mb: 7 }\n");
    let taken = daemon.typed().create(&account("ann")).unwrap_err();
    assert_eq!(taken.code(), ErrorCode::VersionMismatch);
    assert_eq!(daemon.read("accounts.mix"), "ann: { quota_mb: 7 }\n");
}

#[test]
fn set_writes_all_of_the_structs_fields_and_no_others() {
    let daemon = with_ann("ann: { enabled: false, password: \"x\" }\n");
    let (name, quota_mb) = ("ann".to_owned(), 7);
    daemon.typed().set(&Quota { name, quota_mb }).unwrap();
    let accounts = daemon.typed::<Account>();
    let ann = accounts.get("ann").unwrap().unwrap();
    let fields = (ann.quota_mb, ann.enabled, ann.password.as_deref());
    assert_eq!(fields, (7, false, Some("x")));

    accounts.set(&account("ann")).unwrap();
    assert_eq!(accounts.get("ann").unwrap(), Some(account("ann")));
}

#[test]
fn a_struct_that_does_not_fit_the_namespace_gets_no_handle() {
    #[derive(Property, Serialize, Deserialize)]
    struct Keyless {
        quota_mb: u32,
    }
    let service = Daemon::new(Quota::spec("quotas")).service.clone();
    let wider = service.typed::<Account>("quotas").unwrap_err();
    assert!(wider.to_string().contains("enabled"), "{wider}");
    let keyless = service.typed::<Keyless>("quotas").unwrap_err();
    assert!(keyless.to_string().contains("primary key"), "{keyless}");
}

#[test]
fn required_versions_are_supplied_by_create_and_update() {
    let daemon = Daemon::new(Account::spec("accounts").require_version(true));
    let accounts = daemon.typed::<Account>();
    accounts.create(&account("ann")).unwrap();
    accounts.update("ann", |it| it.quota_mb = 1).unwrap();
    assert!(accounts.set(&account("ann")).is_err());

    let found = accounts.get_versioned("ann").unwrap().unwrap();
    let pinned = WriteOptions::default().if_version(found.version);
    accounts.set_with(&found.record, &pinned).unwrap();
    let stale = accounts.set_with(&found.record, &pinned).unwrap_err();
    assert_eq!(stale.code(), ErrorCode::VersionMismatch);
}

#[test]
fn every_write_of_a_handle_with_a_cause_records_it() {
    let daemon = Daemon::new(Account::spec("accounts"));
    let plain = daemon.typed::<Account>();
    let (accounts, mut events) = (plain.with_cause("import"), plain.watch().unwrap());
    accounts.create(&account("ann")).unwrap();
    accounts.set(&account("ann")).unwrap();
    accounts.update("ann", |it| it.quota_mb = 1).unwrap();
    accounts.delete("ann").unwrap();
    plain.set(&account("bob")).unwrap();
    let events = std::iter::from_fn(|| events.next_timeout(Duration::ZERO));
    let causes = events.map(|event| event.unwrap().cause.unwrap_or_default());
    let expected = ["import", "import", "import", "import", ""];
    assert_eq!(Vec::from_iter(causes), expected);
}

#[test]
fn a_versioned_read_tells_how_the_saga_ended() {
    let spec = Account::spec("accounts").lifecycle(LifecycleMode::Saga);
    let daemon = Daemon::new(spec.after_set(|call| match call.new_record::<Account>()? {
        Some(account) if account.enabled => Ok(()),
        _ => Err("disabled".into()),
    }));
    let accounts = daemon.typed::<Account>();
    let lifecycle = || accounts.get_versioned("ann").unwrap().unwrap().lifecycle;
    accounts.create(&account("ann")).unwrap();
    assert_eq!(lifecycle(), Some(Lifecycle::Active));
    accounts.update("ann", |it| it.enabled = false).unwrap();
    assert_eq!(lifecycle().unwrap().reason(), Some("disabled"));
}

#[test]
fn a_peer_needs_the_secrets_capability_only_for_a_struct_with_a_secret() {
    let policy = AuthPolicy::new(|_, capability| capability == Capability::Read);
    let daemon = Daemon::new(Account::spec("accounts").auth(policy));
    daemon.typed().set(&account("ann")).unwrap();
    let peer = daemon.service.as_peer(Peer::new(4242, 4242, None));
    let quotas = peer.typed::<Quota>("accounts").unwrap();
    assert_eq!(quotas.get("ann").unwrap().unwrap().quota_mb, 500);

    let accounts = peer.typed::<Account>("accounts").unwrap();
    let refusals = [
        accounts.get("ann").unwrap_err(),
        accounts.list().unwrap_err(),
        accounts.create(&account("ann")).unwrap_err(),
        quotas.update("ann", |_| {}).unwrap_err(),
    ];
    assert_eq!(refusals.map(|it| it.code()), [ErrorCode::AuthDenied; 4]);
}

#[test]
fn debug_output_of_a_filter_has_no_value() {
    let options = ListOptions::default().filter(Map::from([("password", "hunter2")]));
    let shown = format!("{options:?}");
    assert!(shown.contains("password") && !shown.contains("hunter2"));
}

#[test]
fn update_runs_again_for_another_record_of_the_same_version() {
    let daemon = Daemon::new(Account::spec("accounts").delete_mode(DeleteMode::Hard));
    let accounts = daemon.typed::<Account>();
    accounts.set(&account("ann")).unwrap();
    let change = |ann: &mut Account| {
        if ann.quota_mb == 500 {
            accounts.delete("ann").unwrap();
            accounts
                .set(&Account {
                    quota_mb: 7,
                    ..account("ann")
                })
                .unwrap();
        }
        ann.quota_mb += 1;
    };
    accounts.update("ann", change).unwrap();
    assert_eq!(accounts.get("ann").unwrap().unwrap().quota_mb, 8);
}

#[test]
fn a_typed_set_takes_no_option_that_would_touch_other_fields() {
    let accounts = with_ann("ann: {}\n").typed::<Account>();
    for options in [
        WriteOptions::default().replace(),
        WriteOptions::default().field_path("enabled"),
    ] {
        let refusal = accounts.set_with(&account("ann"), &options).unwrap_err();
        assert!(refusal.to_string().contains("a typed set"), "{refusal}");
    }
}

#[test]
fn an_option_stays_optional_whatever_type_is_written_for_it() {
    #[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
    struct Contacts {
        #[property(type = "email")]
        first: Option<String>,
        #[property(type = "option<email>")]
        second: Option<String>,
    }
    let daemon = Daemon::new(Contacts::spec("contacts"));
    let with = |first: Option<&str>| Contacts {
        first: first.map(str::to_owned),
        second: None,
    };
    daemon.typed().set(&with(None)).unwrap();
    daemon.typed().set(&with(Some("ann"))).unwrap_err();
}

#[test]
fn the_daemons_own_flag_runs_its_validators() {
    #[derive(Property, Serialize, Deserialize)]
    struct Peer {
        #[property(primary_key)]
        name: String,
        address: std::net::IpAddr,
    }
    let folder = tempfile::tempdir().unwrap();
    let spec =
        Peer::spec("peers").external_edit_policy(mixprops::ExternalEditPolicy::RefuseStartup);
    let declare = || mixprops::Service::builder("testd", folder.path()).register(spec.clone());
    declare().open().unwrap().close();
    for (address, is_valid) in [("nowhere", false), ("::1", true)] {
        let text = format!("a: {{ address: \"{address}\" }}\n");
        std::fs::write(folder.path().join("peers.mix"), text).unwrap();
        assert_eq!(declare().acknowledge_reconcile("peers").is_ok(), is_valid);
    }
}

/// Fails to compile if a handle stops being fit to share between threads.
const _: () = {
    const fn assert_shareable<T: Send + Sync + 'static>() {}
    assert_shareable::<mixprops::Service>();
    assert_shareable::<mixprops::Namespace>();
    assert_shareable::<mixprops::NamespaceSpec>();
    assert_shareable::<mixprops::Typed<Account>>();
    assert_shareable::<mixprops::Current<Account>>();
    assert_shareable::<mixprops::Error>();
};
