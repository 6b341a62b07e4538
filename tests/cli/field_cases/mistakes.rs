//! What an operator is told of a mistake, and what nobody is told of a secret.

use std::fs;

use mixprops::{ListOptions, Map, ServiceBuilder};

use super::site::{Site, assert_mentions, in_both_formats};

const SECRET: &str = "hunter2";
const SECRET_NUMBER: &str = "77441199";

#[test]
fn every_schema_error_is_shown_at_once_with_its_position_and_a_suggestion() {
    in_both_formats(|site| {
        site.start_with_two();
        site.overwrite(site.pick(
            "cat: 3\nann: {\n  qouta: 100,\n  tier: \"premum\",\n}\nbob: {\n\tquota: -1, name: \"rob\",\n}\n",
            "cat = 3\n[ann]\n  qouta = 100\n  tier = \"premum\"\n\n[bob]\n\tquota = -1\nname = \"rob\"\n",
        ));
        let first = format!("{}:1:", site.file);
        assert_mentions(&site.refusal("unavailable"), &[&first]);
        assert_eq!(site.get("ann")["fields"]["quota"], 100);

        let check = format!("check {} --namespace shop.accounts", site.file);
        let findings = site.ask(&format!("{check} --json")).exits(1).json_lines();
        let lines: Vec<_> = findings.iter().map(|it| it["line"].clone()).collect();
        assert_eq!(lines, [1, 3, 4, 7, site.pick(7, 8)]);
        assert_mentions(findings[1]["hint"].as_str().unwrap(), &["quota"]);
        assert_mentions(findings[2]["hint"].as_str().unwrap(), &["premium"]);

        site.run(&check);
        site.run("set shop.accounts ann quota=1 --socket props.sock");
        site.snapshot(site.pick("schema_errors_in_mix", "schema_errors_in_toml"));
    });
}

#[test]
fn a_singleton_is_edited_live_and_its_mistakes_have_positions_too() {
    in_both_formats(|site| {
        site.edit("shop.service.mix", r#"key: "name", "#, "");
        site.edit("shop.service.mix", r#"name: { type: "string" },"#, "");
        site.start();
        site.edit(&site.file, "500", "501");
        site.wait_for_quota("", 501);

        let good = site.text();
        let line = 1 + good
            .lines()
            .position(|line| line.starts_with("tier"))
            .unwrap();
        for (old, new, column, suggestion) in [
            ("\ntier", "\ntire", 1, "`tier`"),
            ("\"basic\"\n", "\"basci\"\n", 1, "basic"),
        ] {
            site.save(&site.file, &good.replace(old, new));
            let refusal = site.ask("set shop.accounts quota=1").exits(1).stderr;
            let position = format!("{}:{line}:{column}:", site.file);
            assert_mentions(&refusal, &[&position, "did you mean", suggestion]);
        }
    });
}

#[test]
fn a_file_in_another_encoding_or_with_a_word_processors_marks_gets_its_cause() {
    in_both_formats(|site| {
        site.start_with_two();
        let text = format!("# Café\n{}", site.two());
        let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16());
        let marked = format!("<<<<<<< HEAD\n{text}=======\n>>>>>>> other\n");
        for (bytes, cause) in [
            (utf16.flat_map(u16::to_le_bytes).collect(), "UTF-16"),
            (text.chars().map(|letter| letter as u8).collect(), "UTF-8"),
            (text.replace("ann", "“ann”").into_bytes(), "quote"),
            (text.replace(" 100", "\u{a0}100").into_bytes(), "space"),
            (marked.into_bytes(), "conflict"),
        ] {
            site.overwrite(&bytes);
            assert_mentions(&site.refusal("unavailable"), &[cause]);
            assert_eq!(fs::read(site.path(&site.file)).unwrap(), bytes);
        }
    });
}

/// Files in which the secret is on a broken line, or is what is wrong.
fn files_with_a_misplaced_secret(site: &Site) -> Vec<String> {
    let (field, record) = site.pick(
        ("password: ", "ann: { @ }\n"),
        ("password = ", "[ann]\n@\n"),
    );
    let lines = [
        format!("{field}\"{SECRET}"),
        format!("{field}{SECRET}!"),
        format!("{field}${SECRET}"),
        format!("{field}\"a\" {SECRET}"),
        format!("{field}\"a\"{SECRET}\""),
        format!("{field}{SECRET}(x)"),
        format!("{field}<<{SECRET}"),
        format!("{field}\"\\u{{{SECRET}}}${{{SECRET}}}\""),
        format!("{field}“{SECRET}”"),
        format!("{field}0{SECRET_NUMBER}"),
        format!("{field}{SECRET_NUMBER}"),
        format!("{field}[\"{SECRET}\"]"),
        format!("{field}\"{SECRET}\", {field}\"{SECRET}\""),
        format!("password \"{SECRET}\""),
        format!("{}\"{SECRET}\"", field.replace("password", "pasword")),
        format!("{}\"{SECRET}\"", field.replace("password", "quota")),
        format!("{}\"{SECRET}\"", field.replace("password", "tier")),
        format!("{field}{{ {} }}", site.pick("hunter2: 1", "hunter2 = 1")),
    ];
    lines.iter().map(|line| record.replace('@', line)).collect()
}

#[track_caller]
fn assert_keeps_the_secret(output: &str, file: &str) {
    let leaks = output.contains(SECRET) || output.contains(SECRET_NUMBER);
    assert!(!leaks, "for the file\n{file}\nthe secret is in\n{output}");
}

#[test]
fn a_secret_in_a_broken_file_reaches_no_error_and_no_log_line() {
    in_both_formats(|site| {
        site.start_with_two();
        site.set(&format!("ann password={SECRET}"));
        let good = site.text();
        for file in files_with_a_misplaced_secret(site) {
            site.save(&site.file, &file);
            site.wait_for_outages(&["accounts is broken"]);
            assert_keeps_the_secret(&site.refusal("unavailable"), &file);
            for command in ["status", "status --json", "diff shop.accounts"] {
                assert_keeps_the_secret(&site.ask(command).exits(1).to_string(), &file);
            }
            let check = site.ask(&format!("check {} --namespace shop.accounts", site.file));
            assert_keeps_the_secret(&check.exits(1).to_string(), &file);
            site.save(&site.file, &good);
            site.wait_for_outages(&[]);
        }
        assert_keeps_the_secret(&site.stop(), "");
        assert_keeps_the_secret(&site.read("state/accounts.sidecar/history.journal.mix"), "");
    });
}

#[test]
fn a_secret_reaches_no_debug_output() {
    in_both_formats(|site| {
        let service_file = site.path("shop.service.mix");
        let builder = ServiceBuilder::from_file(service_file, |_| site.path("state")).unwrap();
        let service = builder.live_edits(false).open().unwrap();
        let accounts = service.namespace("accounts").unwrap();
        let mut watch = accounts.watch(None).unwrap();
        let reply = accounts
            .set("ann", Map::from([("password", SECRET)]))
            .unwrap();
        let mistyped = accounts.set("ann", Map::from([("password", vec![SECRET])]));
        let shown = (reply, mistyped.unwrap_err(), watch.next(), &watch);
        assert_keeps_the_secret(&format!("{shown:?}"), "");
        for file in files_with_a_misplaced_secret(site) {
            site.overwrite(&file);
            let refusal = accounts.set("bob", Map::new()).unwrap_err();
            let reads = (accounts.get("ann"), accounts.list(&ListOptions::default()));
            let shown = (refusal, accounts.outage(), reads, &accounts, &service);
            assert_keeps_the_secret(&format!("{shown:?}"), &file);
        }
    });
}
