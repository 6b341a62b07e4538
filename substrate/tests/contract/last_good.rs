//! `start_from_last_good`: a start that finds the file broken.

use std::fs;

use mixprops::{
    DeleteMode, ErrorCode, ExternalEditPolicy, Field, FieldType, GetOptions, ListOptions,
    NamespaceSpec, OutageKind,
};

use crate::support::{Daemon, Folder, accounts_on_disk, accounts_with, refused, text};

fn spec() -> NamespaceSpec {
    accounts_on_disk().start_from_last_good(true)
}

fn password(daemon: &Daemon, key: &str) -> mixprops::Result<mixprops::Value> {
    let reply = daemon.get_with(key, &GetOptions::default().field_path("password"))?;
    Ok(reply.value.unwrap())
}

/// Ann has a password and Bob has none. The daemon has stopped.
fn two_accounts(spec: NamespaceSpec) -> Folder {
    let daemon = Daemon::start(spec);
    let ann = value!({ "quota": 1, "password": "hunter2" });
    daemon.set("ann", ann).unwrap();
    daemon.put("bob", 2);
    daemon.stop()
}

#[test]
fn a_broken_or_lost_file_leaves_the_accepted_records_and_their_secrets_readable() {
    for damage in [Some("ann: {"), Some("ann: { quota: 0 }\n"), Some(""), None] {
        let folder = two_accounts(spec());
        let good = folder.read("accounts.mix");
        match damage {
            Some(text) => folder.write("accounts.mix", text),
            None => fs::remove_file(folder.join("accounts.mix")).unwrap(),
        }
        let without = folder.copy().open(accounts_on_disk());
        refused(without.get("ann"), ErrorCode::Unavailable);

        let daemon = folder.open(spec());
        let listed = daemon.list(&ListOptions::default()).unwrap();
        assert_eq!((listed.records.len(), listed.nseq), (2, 2));
        assert_eq!(listed.outage, Some(OutageKind::Broken));
        assert_eq!(password(&daemon, "ann").unwrap(), value!("hunter2"));
        refused(daemon.delete("bob"), ErrorCode::Unavailable);

        daemon.edit(&good.replace("quota: 2", "quota: 3"));
        assert_eq!(daemon.outage(), None);
        assert_eq!(daemon.history()[2..], ["bob reconciled 2"]);
    }
}

#[test]
fn an_edit_that_is_held_at_the_start_is_not_served() {
    let spec = spec().external_edit_policy(ExternalEditPolicy::RefuseStartup);
    let folder = two_accounts(spec.clone());
    let edited = folder.read("accounts.mix").replace("quota: 2", "quota: 3");
    folder.write("accounts.mix", &edited);
    let daemon = folder.open(spec);
    assert_eq!(daemon.outage().unwrap().kind, OutageKind::Held);
    assert_eq!(daemon.fields("bob")["quota"], 2);
}

#[test]
fn a_secret_that_no_copy_holds_is_refused_and_not_left_out() {
    let spec = spec().delete_mode(DeleteMode::Hard);
    let folder = two_accounts(spec.clone());
    for file in folder.files() {
        if fs::read_to_string(&file).is_ok_and(|text| text.contains("hunter2")) {
            fs::remove_file(file).unwrap();
        }
    }
    let daemon = folder.open(spec);
    assert_eq!(daemon.fields("ann")["quota"], 1);
    refused(password(&daemon, "ann"), ErrorCode::Unavailable);
    let with_secrets = ListOptions::default().fields(["password"]);
    refused(daemon.list(&with_secrets), ErrorCode::Unavailable);
    assert_eq!(password(&daemon, "bob").unwrap(), value!(null));
}

#[test]
fn nothing_is_served_that_was_never_accepted_or_is_not_for_this_schema() {
    let first_start = Folder::new();
    first_start.write("accounts.mix", "ann: {");
    refused(first_start.open(spec()).get("ann"), ErrorCode::Unavailable);

    let retyped = [
        Field::new("quota", FieldType::Bool),
        text("password").secret(),
    ];
    let retyped = accounts_with(retyped).start_from_last_good(true);
    let migrating = spec().since_version(2).migrate(|_, _| Ok(()));
    for later in [retyped, migrating] {
        let folder = two_accounts(spec());
        folder.write("accounts.mix", "ann: {");
        refused(folder.open(later).get("ann"), ErrorCode::Unavailable);
    }
}
