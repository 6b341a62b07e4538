//! get, list and describe.

use std::thread;

use mixprops::ErrorCode::{AuthDenied, NotFound, Unavailable};
use mixprops::{
    ExternalEditPolicy, Field, FieldPath, FieldType, GetOptions, ListOptions, ListReply,
    SchemaPublic, Storage, Value, View,
};

use crate::support::*;

fn listing() -> ListOptions {
    ListOptions::default()
}

fn filtered(filter: Value) -> ListOptions {
    listing().filter(filter.as_map().unwrap().clone())
}

fn pages(daemon: &Daemon, options: &ListOptions) -> Vec<ListReply> {
    let next = |page: &ListReply| {
        let options = options.clone().cursor(page.next_cursor.as_ref()?);
        Some(daemon.list(&options).unwrap())
    };
    std::iter::successors(Some(daemon.list(options).unwrap()), next).collect()
}

fn keys(pages: &[ListReply]) -> Vec<&str> {
    let records = pages.iter().flat_map(|page| &page.records);
    records.map(|record| record.key.as_str()).collect()
}

fn three_accounts() -> Daemon {
    let daemon = Daemon::start(accounts());
    daemon.set("cy", value!({"login": "mark"})).unwrap();
    daemon
        .set("ann", value!({"login": "marie", "quota": 10}))
        .unwrap();
    daemon.put("bob", 900);
    daemon
}

#[test]
fn a_listing_is_in_key_order_with_versions_and_the_nseq_that_it_saw() {
    assert_wire!(three_accounts().list(&listing()).unwrap(), {
        "namespace": "accounts", "nseq": 3, "next_cursor": null, "records": [
            {"key": "ann", "version": 1, "fields": {"id": "ann", "login": "marie", "quota": 10}},
            {"key": "bob", "version": 1, "fields": {"id": "bob", "quota": 900}},
            {"key": "cy", "version": 1, "fields": {"id": "cy", "login": "mark"}},
        ]
    });
}

#[test]
fn a_filter_selects_across_pages() {
    let daemon = three_accounts();
    for (filter, expected) in [
        (value!({"quota": 900}), &["bob"][..]),
        (value!({"login": {"regex": "^mar"}}), &["ann", "cy"]),
        (
            value!({"login": {"regex": "^mar"}, "quota": {"gt": 10}}),
            &["cy"],
        ),
        (value!({"quota": {"lt": 900}}), &["ann", "cy"]),
        (value!({"id": {"in": ["cy", "bob", "zed"]}}), &["bob", "cy"]),
    ] {
        let pages = pages(&daemon, &filtered(filter).limit(1));
        assert_eq!(keys(&pages), expected);
        assert_eq!(pages.len(), expected.len(), "no empty last page");
    }
}

#[test]
fn a_filter_that_does_not_fit_the_schema_is_invalid_even_with_no_records() {
    let daemon = Daemon::start(accounts());
    for filter in [
        value!({"quota": "many"}),
        value!({"quota": {"regex": "1"}}),
        value!({"login": {"regex": "("}}),
        value!({"login": {"regex": "(\\w{500}){500}"}}),
        value!({"nothing": 1}),
        value!({"_lifecycle": "active"}),
    ] {
        invalid(daemon.list(&filtered(filter)));
    }
}

#[test]
fn a_projection_has_the_named_fields_and_always_the_primary_key() {
    let daemon = three_accounts();
    let got = daemon.get_with("ann", &GetOptions::default().fields(["quota"]));
    assert_wire!(got.unwrap().fields, {"id": "ann", "quota": 10});
    let listed = daemon.list(&filtered(value!({"quota": 10})).fields(["login"]));
    assert_wire!(listed.unwrap().records[0].fields, {"id": "ann", "login": "marie"});
    assert_eq!(
        invalid(daemon.list(&listing().fields(["qouta"]))),
        ["qouta"]
    );
    invalid(daemon.get_with("ann", &GetOptions::default().fields(["_lifecycle"])));
}

#[test]
fn a_field_path_gets_a_value_in_place_of_the_fields() {
    let tags = Field::new("tags", FieldType::list(FieldType::String));
    let daemon = Daemon::start(accounts_with([tags, quota()]).storage(Storage::Memory));
    daemon.set("ann", value!({"tags": ["a", "b"]})).unwrap();
    let get = |path: FieldPath| daemon.get_with("ann", &GetOptions::default().field_path(path));
    let second = get(FieldPath::from("tags").index(1)).unwrap();
    assert_wire!(second, {"namespace": "accounts", "key": "ann", "version": 1, "nseq": 1, "value": "b"});
    assert_eq!(get("id".into()).unwrap().value, Some("ann".into()));
    assert_eq!(get("quota".into()).unwrap().value, Some(Value::Nil));
    refused(get(FieldPath::from("tags").index(2)), NotFound);
    invalid(get("nothing".into()));
    invalid(get(FieldPath::root().index(0)));
    invalid(daemon.get_with(
        "ann",
        &GetOptions::default().field_path("tags").fields(["tags"]),
    ));
}

#[test]
fn a_page_has_a_hundred_records_unless_a_limit_up_to_a_thousand_is_given() {
    let daemon = Daemon::start(accounts());
    (0..101).for_each(|number| daemon.put(&number.to_string(), 1));
    let sizes = |options| {
        Vec::from_iter(
            pages(&daemon, &options)
                .iter()
                .map(|page| page.records.len()),
        )
    };
    assert_eq!(sizes(listing()), [100, 1]);
    assert_eq!(sizes(listing().limit(1000)), [101]);
    invalid(daemon.list(&listing().limit(0)));
    invalid(daemon.list(&listing().limit(1001)));
    for cursor in ["", "ann", "1-zz", "1-ff", "-1-61"] {
        invalid(daemon.list(&listing().cursor(cursor)));
    }
}

#[test]
fn a_cursor_outlives_its_record_and_a_restart() {
    let daemon = Daemon::start(accounts_on_disk());
    ["a\n", "b", "c"].iter().for_each(|key| daemon.put(key, 1));
    let cursor = daemon
        .list(&listing().limit(1))
        .unwrap()
        .next_cursor
        .unwrap();
    daemon.delete("a\n").unwrap();
    let daemon = daemon.stop().open(accounts_on_disk());
    let rest = pages(&daemon, &listing().cursor(cursor));
    assert_eq!((keys(&rest), rest[0].nseq), (vec!["b", "c"], 3));
}

#[test]
fn under_concurrent_writes_pages_share_one_nseq_and_no_lasting_record_is_skipped_or_repeated() {
    let daemon = Daemon::start(accounts());
    let lasting: Vec<_> = (10..40).map(|number| number.to_string()).collect();
    lasting.iter().for_each(|key| daemon.put(key, 1));
    thread::scope(|scope| {
        let lister = scope.spawn(|| {
            let mut overlapped = 0;
            while overlapped < 5 {
                let pages = pages(&daemon, &listing().limit(2));
                overlapped += usize::from(daemon.get("10").unwrap().nseq > pages[0].nseq);
                assert!(pages.iter().all(|page| page.nseq == pages[0].nseq));
                let mut keys = keys(&pages);
                assert!(keys.is_sorted_by(|a, b| a < b));
                keys.retain(|key| !key.ends_with('+'));
                assert_eq!(keys, lasting);
            }
        });
        for key in lasting.iter().cycle().take_while(|_| !lister.is_finished()) {
            daemon.put(key, 2);
            if daemon.delete(&format!("{key}+")).is_err() {
                daemon.put(&format!("{key}+"), 1);
            }
        }
    });
}

#[test]
fn a_read_from_the_last_good_state_says_so() {
    let daemon = Daemon::start(
        accounts()
            .storage(Storage::Mix)
            .external_edit_policy(ExternalEditPolicy::RefuseStartup),
    );
    daemon.put("ann", 1);
    let good = daemon.folder.read("accounts.mix");
    for (text, state) in [("ann: { quota: 2 }\n", "held"), ("ann: {", "broken")] {
        daemon.edit(text);
        let got = wire(&daemon.get("ann").unwrap());
        assert_wire!([&got["state"], &got["fields"]["quota"]], [state, 1]);
        assert_eq!(wire(&daemon.list(&listing()).unwrap())["state"], state);
        refused(daemon.set("ann", value!({})), Unavailable);
        refused(daemon.validate("ann", value!({}), &options()), Unavailable);
    }
    daemon.edit(&good);
    assert_eq!(daemon.get("ann").unwrap().outage, None);
}

#[test]
fn a_namespace_that_is_held_from_the_start_serves_no_record_and_no_event() {
    let spec = accounts_on_disk().external_edit_policy(ExternalEditPolicy::RefuseStartup);
    let daemon = Daemon::start(spec.clone());
    daemon.put("ann", 1);
    let folder = daemon.stop();
    folder.write("accounts.mix", "ann: { quota: 2 }\n");
    let daemon = folder.open(spec);
    refused(daemon.get("ann"), Unavailable);
    refused(daemon.list(&listing()), Unavailable);
    refused(daemon.watch(Some(0)), Unavailable);
    refused(daemon.audit(Some(0)), Unavailable);
    refused(daemon.delete("ann"), Unavailable);
}

#[test]
fn the_public_view_omits_secret_fields_and_redacts_secret_validators() {
    let code = text("code")
        .regex("^x")
        .validator_secret()
        .help("Invitation");
    let spec = accounts_with([code, text("password").secret()]).since_version(2);
    let daemon = Daemon::start(spec.storage(Storage::Memory));
    let optional = serde_json::json!({"kind": "option", "inner": "string"});
    assert_wire!(daemon.describe(View::Public).unwrap(), {
        "namespace": "accounts", "schema_version": "2.0.0", "cardinality": "collection", "primary_key_field": "id",
        "fields": [
            {"name": "id", "type": "string", "secret": false, "default": null, "validators": [], "help": ""},
            {"name": "code", "type": optional, "secret": false, "default": null, "validators": ["<redacted>"], "help": "Invitation"},
        ]
    });
    let full = wire(&daemon.describe(View::Full).unwrap());
    assert_wire!(full["fields"][1]["validators"], ["regex:^x"]);
    assert_wire!(
        [&full["fields"][2]["name"], &full["fields"][2]["secret"]],
        ["password", true]
    );
}

#[test]
fn schema_public_deny_refuses_the_public_view_even_to_the_owner() {
    let daemon = Daemon::start(accounts().schema_public(SchemaPublic::Deny));
    refused(daemon.as_peer(root()).describe(View::Public), AuthDenied);
    daemon.as_peer(root()).describe(View::Full).unwrap();
}

#[test]
fn defaults_are_filled_in_on_request_at_every_depth_and_give_no_secret_away() {
    let text = |name| Field::new(name, FieldType::String);
    let relay = [
        text("host").default("mx"),
        text("token").secret().default("t0ken"),
    ];
    let daemon = Daemon::start(accounts_with([
        quota(),
        text("pin").secret().default("1234"),
        Field::new("relays", FieldType::list(FieldType::Struct(relay.into()))),
    ]));
    daemon.set("ann", value!({ "relays": [{}] })).unwrap();
    assert_wire!(daemon.fields("ann"), { "id": "ann", "relays": [{}] });

    let dense = GetOptions::default().defaults();
    let got = daemon.get_with("ann", &dense).unwrap().fields;
    assert_wire!(got, { "id": "ann", "quota": 500, "relays": [{ "host": "mx", "token": "***" }] });
    let listed = daemon.list(&ListOptions::default().defaults()).unwrap();
    assert_eq!(Some(&listed.records[0].fields), got.as_ref());
    let pin = daemon.get_with("ann", &dense.field_path("pin")).unwrap();
    assert_wire!(pin.value, "1234");
}
