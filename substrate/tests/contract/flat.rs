//! The flat tree, and the whole surface.

use mixprops::ErrorCode::{NotFound, ReplayWindowExceeded, Unavailable};
use mixprops::{Field, FieldType, Leaf, NamespaceSpec, Op, Storage};

use crate::support::*;

fn settings() -> NamespaceSpec {
    let pin = Field::new("pin", FieldType::option(FieldType::U64)).secret();
    let fields = [quota().help("Limit"), text("token").secret(), pin];
    NamespaceSpec::singleton("settings", fields).flat(true)
}

fn daemon() -> Daemon {
    let private = NamespaceSpec::singleton("private", [quota()]).storage(Storage::Memory);
    Daemon::build(|service| {
        let service = service
            .register(settings())
            .register(accounts())
            .register(private);
        let service = service.leaf(Leaf::new("config.bind", "[::1]:25").description("Address"));
        service.leaf(Leaf::new("config.binder.key", "hunter2").sensitive())
    })
}

#[test]
fn anyone_may_read_the_daemons_leaves_and_the_singletons_that_opt_in() {
    let daemon = daemon();
    daemon
        .set("", value!({"token": "hunter2", "pin": 4711}))
        .unwrap();
    let anyone = daemon.service.as_peer(stranger());
    let tree = wire(&anyone.get_path("").unwrap());
    assert_wire!(tree, {
        "config": {"bind": "[::1]:25", "binder": {"key": "***"}},
        "lifecycle": {"props_level": "L5", "uptime_s": tree["lifecycle"]["uptime_s"].as_u64().unwrap()},
        "settings": {"quota": 500, "token": "***", "pin": null},
    });
    assert_wire!(anyone.get_path("settings.quota").unwrap(), 500);
    assert_wire!(anyone.get_path("settings.token").unwrap(), "***");
    assert_wire!(anyone.get_path("config.binder").unwrap(), {"key": "***"});
    assert_eq!(
        anyone.list_paths("config").unwrap(),
        ["config.bind", "config.binder.key"]
    );
    assert_eq!(anyone.list_paths("").unwrap().len(), 7);
}

#[test]
fn a_path_that_is_not_there_is_not_found_and_one_outside_the_grammar_is_invalid() {
    let service = daemon().service;
    for path in ["private", "accounts", "config.bin", "config.bind.port"] {
        refused(service.get_path(path), NotFound);
        refused(service.describe_path(path), NotFound);
        refused(service.watch_path(path), NotFound);
    }
    for path in [
        "Config",
        "config.",
        ".",
        "a@b",
        "accounts[\"ann\"].quota",
        &"a".repeat(257),
    ] {
        invalid(service.get_path(path));
    }
}

#[test]
fn describe_tells_leaves_from_branches() {
    let service = daemon().service;
    let describe = |path| service.describe_path(path).unwrap();
    assert_wire!(describe("config.bind"), {"path": "config.bind", "type": "string", "mutable": false, "sensitive": false, "description": "Address"});
    assert_wire!(describe("settings.quota"), {"path": "settings.quota", "type": "number", "mutable": true, "sensitive": false, "description": "Limit"});
    assert_wire!(describe("config"), {"path": "config", "type": "object", "mutable": false, "sensitive": false, "description": "", "children": ["config.bind", "config.binder"]});
    assert_wire!(describe("").children, ["config", "lifecycle", "settings"]);
    assert!(describe("settings.token").sensitive);
}

#[test]
fn a_path_watch_has_the_changes_under_its_prefix_and_must_not_have_record_events() {
    let daemon = daemon();
    let [mut bind, mut all] =
        ["config.bind", ""].map(|path| daemon.service.watch_path(path).unwrap());
    daemon
        .service
        .set_leaf("config.binder.key", "hunter3")
        .unwrap();
    daemon.service.set_leaf("config.bind", "[::1]:26").unwrap();
    daemon.service.set_leaf("config.bind", "[::1]:26").unwrap();
    daemon
        .service
        .namespace("accounts")
        .unwrap()
        .set("ann", value!({}))
        .unwrap();
    daemon
        .set_with("", value!({"quota": 1}), &options().cause("why"))
        .unwrap();
    daemon
        .folder
        .write("settings.mix", "quota: 1\ntoken: \"hunter2\"\n");
    daemon.service.settle();
    assert_eq!(ready(&mut bind).len(), 1);
    assert_wire!(ready(&mut all), [
        {"path": "config.binder.key", "old": "***", "new": "***"},
        {"path": "config.bind", "old": "[::1]:25", "new": "[::1]:26"},
        {"path": "settings.quota", "old": 500, "new": 1, "cause": "why"},
        {"path": "settings.token", "old": null, "new": "***", "cause": "external_edit_detected"},
    ]);
}

#[test]
fn the_whole_surface_has_each_event_in_its_own_shape_and_records_only_for_readers() {
    let daemon = daemon();
    let [mut owner, mut anyone] =
        [root(), stranger()].map(|peer| daemon.service.as_peer(peer).watch_all().unwrap());
    let mut records = daemon.watch(None).unwrap();
    daemon.put("", 1);
    let change = serde_json::json!({"path": "settings.quota", "old": 500, "new": 1});
    assert_wire!(ready(&mut owner), [wire(&ready(&mut records)[0]), change]);
    assert_wire!(ready(&mut anyone), [change]);
}

#[test]
fn a_stalled_path_watch_is_told_that_it_lost_events() {
    let service = daemon().service;
    let mut watch = service.watch_path("config").unwrap();
    (0..1025).for_each(|port| service.set_leaf("config.bind", port).unwrap());
    refused(watch.next().unwrap(), ReplayWindowExceeded);
    assert!(watch.next().is_none());
}

#[test]
fn the_daemon_sets_only_its_own_leaves_and_they_may_not_collide() {
    let service = daemon().service;
    for path in ["lifecycle.props_level", "settings.quota", "config"] {
        invalid(service.set_leaf(path, 1));
    }
    for path in ["lifecycle", "settings.quota", "settings.quota.x", "Bad"] {
        let folder = Folder::new();
        invalid(
            folder
                .builder()
                .register(settings())
                .leaf(Leaf::new(path, 1))
                .open(),
        );
    }
}

#[test]
fn a_namespace_that_has_not_served_has_no_values_in_the_tree_until_it_does() {
    let folder = Folder::new();
    folder.write("settings.mix", "quota: \"many\"\n");
    let daemon = folder.open(settings());
    refused(daemon.service.get_path("settings.quota"), Unavailable);
    refused(daemon.service.get_path("settings"), Unavailable);
    assert_eq!(daemon.service.get_path("").unwrap().get("settings"), None);
    folder.write("settings.mix", "quota: 9\n");
    daemon.service.settle();
    assert_wire!(daemon.service.get_path("settings.quota").unwrap(), 9);
}

#[test]
fn the_tree_shows_only_the_end_of_a_transaction() {
    let daemon = daemon();
    let mut watch = daemon.service.watch_path("settings").unwrap();
    daemon
        .transact([1, 2].map(|quota| Op::set("", value!({ "quota": quota }))))
        .unwrap();
    assert_wire!(ready(&mut watch), [{"path": "settings.quota", "old": 500, "new": 2}]);
}
