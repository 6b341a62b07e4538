//! `export`, of the present records and of earlier ones.

use serde_json::{Value, json};

use super::{SECRET, STORES, Shop};
use crate::harness::Sandbox;

impl Shop {
    #[track_caller]
    pub(super) fn export(&self, arguments: &str) -> Value {
        self.run_quietly(&format!("export shop.{arguments} --json"))
            .succeeds()
            .json()
    }
}

#[test]
fn every_format_has_the_same_records_with_the_daemon_up_or_down() {
    for shop in STORES.map(Shop::new) {
        let whole = json!({
            "ann": {"quota": 111, "password": format!("ann-{SECRET}")},
            "bob": {"quota": 222, "password": format!("bob-{SECRET}")},
        });
        assert_eq!(shop.export("users --secrets"), whole);
        let _daemon = shop.open();
        for format in ["mix", "toml", "json"] {
            let run = shop.run_quietly(&format!("export shop.users --secrets --to {format}"));
            assert_eq!(run.stderr, "");
            let read = shop.pipe(&run.stdout, &format!("convert - --from {format} --to json"));
            assert_eq!(read.json(), whole);
        }
        assert_eq!(
            shop.export("users"),
            json!({"ann": {"quota": 111}, "bob": {"quota": 222}})
        );
        assert_eq!(
            shop.export("users --defaults")["ann"],
            json!({"quota": 111, "plan": "free"})
        );
        assert_eq!(shop.export("settings --defaults"), json!({"port": 80}));
        shop.set("settings pin=1234");
        assert_eq!(shop.export("settings --secrets"), json!({"pin": "1234"}));
    }
}

#[test]
fn earlier_records_come_back_with_the_secrets_that_are_still_kept() {
    for shop in STORES.map(Shop::new) {
        let before = shop.export("users --secrets");
        let daemon = shop.open();
        shop.set(&format!("users ann quota=5 password=new-{SECRET}"));
        shop.run_quietly("delete shop.users bob").succeeds();
        let second = &shop.log("")[2]["ts"];
        assert_eq!(shop.export("users --secrets --at 2"), before);
        assert_eq!(
            shop.export(&format!("users --secrets --at {second}")),
            before
        );
        assert_eq!(shop.export("users --at 0"), json!({}));
        assert_eq!(
            shop.export("users --at today"),
            json!({"ann": {"quota": 5}})
        );
        daemon.stop();

        shop.run_quietly("purge shop.users").succeeds();
        shop.operate("export shop.users --secrets --at 2 --to mix")
            .exits(1);
        shop.operate("export shop.users --at '2 days ago'").exits(1);
        shop.operate("export shop.users --at 5").exits(1);
        insta::allow_duplicates!(shop.snapshot("operator_export_earlier"));
    }
}

#[test]
fn what_an_export_lacks_or_cannot_hold_is_said() {
    let shop = Shop::new("mix");
    shop.operate("export shop.users").succeeds();
    let daemon = shop.open();
    shop.set("users ann quota=18446744073709551615");
    shop.operate("export shop.users --to toml").exits(1);
    daemon.stop();
    shop.change("users", "222", "2");
    shop.operate("export shop.users --to json").succeeds();
    shop.damage_journal("users");
    shop.operate("export shop.users").exits(1);
    shop.snapshot("operator_export");
}

#[test]
fn an_export_applied_to_an_empty_namespace_gives_the_same_records() {
    let service = r#"service: "shop"
    namespaces: {
      things: { key: "id", storage: "STORAGE", secrets: ["extra.pin"], fields: {
        id: { type: "string" }, ratio: { type: "f64", default: 1.5 }, token: { type: "option<string>", secret: true },
        hosts: { type: "list<struct>", default: [], fields: {
          name: { type: "string" }, key: { type: "option<string>", secret: true } } },
        extra: { type: "option<any>" } } },
      things_settings: { storage: "STORAGE", fields: {
        port: { type: "u64", default: 80 }, pin: { type: "option<string>", secret: true } } },
    }"#;
    let start = |storage| {
        let sandbox = Sandbox::new();
        sandbox.write("shop.mix", service.replace("STORAGE", storage));
        let daemon = sandbox.serve("shop.mix");
        (sandbox, daemon)
    };
    let records = json!({
        "bare": {},
        "odd \"key\".\n# é": {
            "ratio": 2.0,
            "token": "a\\b ${c}\n\u{1b}",
            "hosts": [{"name": "null", "key": "k-1"}, {"name": "2026-03-02"}],
            "extra": {"pin": 1234, "": [[], {}], "big": i64::MAX},
        },
    });
    let contents = [
        ("things", records),
        ("things_settings", json!({"pin": "007"})),
    ];
    let (source, _daemon) = start("mix");
    for (name, records) in &contents {
        source
            .pipe(
                &records.to_string(),
                &format!("apply shop.{name} - --from json"),
            )
            .succeeds();
    }
    for (format, storage) in [("mix", "toml"), ("toml", "sqlite"), ("json", "mix")] {
        let (target, _daemon) = start(storage);
        for (name, records) in &contents {
            let export = |flags| {
                source
                    .run_quietly(&format!("export shop.{name} --to {format} {flags}"))
                    .succeeds()
                    .stdout
            };
            let apply = |flags| {
                target
                    .pipe(
                        &export(flags),
                        &format!("apply shop.{name} - --from {format} --prune --json"),
                    )
                    .succeeds()
            };
            assert_eq!(apply("--secrets").json()["changed"], true);
            // Without its secrets, it leaves them as they are.
            assert_eq!(apply("").json()["changed"], false, "{name} as {format}");
            let copy = target.run_quietly(&format!("export shop.{name} --secrets --json"));
            assert_eq!(copy.json(), *records);
        }
    }
}
