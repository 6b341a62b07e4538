//! What only the local handle has. `bus/tests/wire/typed/` tests what it shares with the remote one.

use mixprops::{
    AuthPolicy, Capability, DeleteMode, ErrorCode, Lifecycle, LifecycleMode, ListOptions, Map,
    Peer, Property, WriteOptions,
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
fn create_records_the_cause_of_its_handle() {
    let daemon = Daemon::new(Account::spec("accounts"));
    let accounts = daemon.typed::<Account>();
    let mut events = accounts.watch().unwrap();
    accounts
        .with_cause("import")
        .create(&account("ann"))
        .unwrap();
    assert_eq!(events.next().unwrap().unwrap().cause.unwrap(), "import");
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
