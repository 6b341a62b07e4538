//! set, update and delete.

use std::thread;

use mixprops::{DeleteMode, ErrorCode, Property, Storage, WriteOptions};
use serde::{Deserialize, Serialize};

use super::handle::{Rig, Side, on_both_sides};
use super::{Account, Quota, account, with_accounts};

on_both_sides!(
    set_writes_all_of_the_structs_fields_and_no_others,
    set_takes_no_option_that_would_touch_other_fields,
    update_writes_only_what_differs,
    update_leaves_nested_defaults_out_of_the_file,
    update_runs_again_when_a_write_or_a_hand_edit_gets_in_first,
    update_runs_again_for_a_record_made_anew_at_the_same_version,
    update_neither_creates_nor_revives_nor_renames_a_record,
    update_of_a_singleton_with_no_record_starts_from_its_defaults,
    update_of_a_singleton_needs_a_record_or_defaults,
    concurrent_updates_lose_nothing,
    every_write_of_a_handle_with_a_cause_records_it,
);

fn set_writes_all_of_the_structs_fields_and_no_others(side: Side) {
    let rig = with_accounts(side, "ann: { enabled: false, password: \"x\" }\n");
    let (name, quota_mb) = ("ann".to_owned(), 7);
    rig.handle().set(&Quota { name, quota_mb }).unwrap();
    let accounts = rig.handle::<Account>();
    let ann = accounts.get("ann").unwrap().unwrap();
    let fields = (ann.quota_mb, ann.enabled, ann.password.as_deref());
    assert_eq!(fields, (7, false, Some("x")));

    accounts.set(&account("ann")).unwrap();
    assert_eq!(accounts.get("ann").unwrap(), Some(account("ann")));
}

fn set_takes_no_option_that_would_touch_other_fields(side: Side) {
    let rig = with_accounts(side, "ann: {}\n");
    for options in [
        WriteOptions::default().replace(),
        WriteOptions::default().field_path("enabled"),
    ] {
        let refusal = rig.handle().set_with(&account("ann"), &options);
        assert!(refusal.unwrap_err().to_string().contains("a typed set"));
    }
}

fn update_writes_only_what_differs(side: Side) {
    let rig = with_accounts(side, "ann: { quota_mb: 900, password: \"x\" }  # archive\n");
    let accounts = rig.handle::<Account>();
    accounts.update("ann", |it| it.quota_mb += 100).unwrap();
    let expected = "ann: { quota_mb: 1000, password: \"x\" }  # archive\n";
    assert_eq!(rig.file(), expected);

    accounts.update("ann", |it| it.password = None).unwrap();
    accounts.update("ann", |_| {}).unwrap();
    assert_eq!(rig.file(), "ann: { quota_mb: 1000 }  # archive\n");
}

#[derive(Debug, Property, Serialize, Deserialize)]
struct Tls {
    #[property(default = 443)]
    port: u16,
    #[property(default = true)]
    required: bool,
}

#[derive(Debug, Property, Serialize, Deserialize)]
struct Listener {
    tls: Tls,
}

fn update_leaves_nested_defaults_out_of_the_file(side: Side) {
    let rig = Rig::new(side, Listener::spec("records"), "tls: { port: 1 }\n");
    let listener = rig.handle::<Listener>();
    listener.update("", |it| it.tls.port = 2).unwrap();
    assert_eq!(rig.file(), "tls: { port: 2 }\n");
}

fn update_runs_again_when_a_write_or_a_hand_edit_gets_in_first(side: Side) {
    let rig = with_accounts(side, "ann: { quota_mb: 1 }\n");
    let rival = rig.rival::<Account>();
    let mut seen = Vec::new();
    let change = |ann: &mut Account| {
        seen.push(ann.quota_mb);
        match seen.len() {
            1 => drop(rival.update("ann", |it| it.quota_mb = 10).unwrap()),
            2 => rig.save("ann: { quota_mb: 20 }\n"),
            _ => {}
        }
        ann.quota_mb += 1;
    };
    rig.handle().update("ann", change).unwrap();
    assert_eq!(seen, [1, 10, 20]);
    assert_eq!(rig.file(), "ann: { quota_mb: 21 }\n");
}

fn update_runs_again_for_a_record_made_anew_at_the_same_version(side: Side) {
    let spec = Account::spec("records").delete_mode(DeleteMode::Hard);
    let rig = Rig::new(side, spec, "");
    let rival = rig.rival::<Account>();
    rival.set(&account("ann")).unwrap();
    let change = |ann: &mut Account| {
        if ann.quota_mb == 500 {
            rival.delete("ann").unwrap();
            let mut another = account("ann");
            another.quota_mb = 7;
            assert_eq!(rival.set(&another).unwrap().version, 1);
        }
        ann.quota_mb += 1;
    };
    rig.handle().update("ann", change).unwrap();
    assert_eq!(rival.get("ann").unwrap().unwrap().quota_mb, 8);
}

fn update_neither_creates_nor_revives_nor_renames_a_record(side: Side) {
    let rig = with_accounts(side, "ann: {}\n");
    let (accounts, rival) = (rig.handle::<Account>(), rig.rival::<Account>());
    let missing = accounts.update("bob", |_| {}).unwrap_err();
    assert_eq!(missing.code(), ErrorCode::NotFound);
    assert_eq!(missing.to_string(), "maild.records has no record \"bob\"");
    let renamed = accounts.update("ann", |it| it.name = "bob".into());
    assert_eq!(renamed.unwrap_err().code(), ErrorCode::ValidationError);
    let deleted = accounts.update("ann", |_| drop(rival.delete("ann").unwrap()));
    assert_eq!(deleted.unwrap_err().code(), ErrorCode::NotFound);
    assert_eq!(accounts.list().unwrap(), []);
}

fn update_of_a_singleton_with_no_record_starts_from_its_defaults(side: Side) {
    for mode in [DeleteMode::Soft, DeleteMode::Hard] {
        let spec = Tls::spec("records").storage(Storage::Memory);
        let rig = Rig::new(side, spec.delete_mode(mode), "");
        let tls = rig.handle::<Tls>();
        for _never_set_then_deleted in 0..2 {
            tls.update("", |it| it.port += 1).unwrap();
            assert_eq!(tls.get("").unwrap().unwrap().port, 444);
            tls.delete("").unwrap();
        }
    }
}

fn update_of_a_singleton_needs_a_record_or_defaults(side: Side) {
    let rig = Rig::new(side, Listener::spec("records").storage(Storage::Memory), "");
    let refusal = rig.handle::<Listener>().update("", |_| {}).unwrap_err();
    assert_eq!(refusal.code(), ErrorCode::NotFound);
    assert!(refusal.to_string().contains("no default"), "{refusal}");
}

fn concurrent_updates_lose_nothing(side: Side) {
    let rig = Rig::new(side, Account::spec("records").storage(Storage::Memory), "");
    rig.handle().set(&account("ann")).unwrap();
    let add = || {
        let accounts = rig.handle::<Account>();
        for _ in 0..25 {
            accounts.update("ann", |it| it.quota_mb += 1).unwrap();
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(add))));
    let ann = rig.handle::<Account>().get("ann").unwrap();
    assert_eq!(ann.unwrap().quota_mb, 600);
}

fn every_write_of_a_handle_with_a_cause_records_it(side: Side) {
    let rig = with_accounts(side, "");
    let events = rig.rival::<Account>().watch().unwrap();
    let accounts = rig.handle::<Account>().with_cause("import");
    accounts.set(&account("ann")).unwrap();
    accounts.update("ann", |it| it.quota_mb = 1).unwrap();
    accounts.delete("ann").unwrap();
    let repair = WriteOptions::default().cause("repair");
    accounts.set_with(&account("bob"), &repair).unwrap();
    rig.handle().set(&account("cy")).unwrap();
    let causes = events
        .take(5)
        .map(|event| event.unwrap().cause.unwrap_or_default());
    assert_eq!(
        Vec::from_iter(causes),
        ["import", "import", "import", "repair", ""]
    );
}
