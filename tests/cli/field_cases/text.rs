//! A daemon write changes only the bytes of what it changes.

use super::site::{assert_mentions, in_both_formats};

#[test]
fn a_write_keeps_the_header_and_every_kind_of_comment() {
    in_both_formats(|site| {
        let text = site.pick(
            "# Accounts\n\nann: {  # since May\n  # quota: 50,\n  quota:   100,  -- raised\n}\n# bob: { quota: 100 }\n",
            "# Accounts\n\n[ann]  # since May\n# quota = 50\nquota =   100  # raised\n\n# [bob]\n# quota = 100\n",
        );
        site.start_with(text);
        site.set("ann quota=7");
        assert_eq!(site.text(), text.replacen("100", "7", 1));
    });
}

#[test]
fn a_deleted_record_takes_its_own_comment_and_no_other() {
    in_both_formats(|site| {
        let [ann, bob, cat] = ["ann", "bob", "cat"]
            .map(|key| format!("# About {key}\n{}", site.records(&[(key, 1)])));
        site.start_with(format!("# Accounts\n\n{ann}\n{bob}\n{cat}"));
        site.ask("delete shop.accounts bob").succeeds();
        assert_eq!(site.text(), format!("# Accounts\n\n{ann}\n{cat}"));
        site.ask("delete shop.accounts ann").succeeds();
        assert_eq!(site.text(), format!("# Accounts\n\n{cat}"));
    });
}

#[test]
fn a_written_value_that_equals_its_default_stays() {
    in_both_formats(|site| {
        let text = site.records(&[("ann", 500)]);
        site.start_with(&text);
        site.set("ann quota=500");
        assert_eq!(site.text(), text);
        site.set("ann balance=1");
        site.set("ann --unset balance");
        assert_eq!(site.text(), text);
        assert_eq!(site.get("ann")["fields"]["quota"], 500);
    });
}

#[test]
fn a_byte_order_mark_crlf_and_a_missing_final_newline_are_kept() {
    let habits: [fn(&str) -> String; 4] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.trim_end().to_owned(),
        |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
    ];
    in_both_formats(|site| {
        let clean = site.two();
        site.start_with(&clean);
        site.set("ann quota=7 balance=-1");
        site.set("cat quota=3");
        let written = site.text();
        for habit in habits {
            let line = site
                .read(&site.file)
                .lines()
                .next()
                .unwrap()
                .replace('\u{feff}', "");
            site.overwrite(habit(&format!("{line}\n{clean}")));
            site.set("ann quota=7");
            assert_eq!(site.text(), habit(&clean.replace("100", "7")));
            site.set("ann balance=-1");
            site.set("cat quota=3");
            assert_eq!(site.text(), habit(&written));
        }
    });
}

#[test]
fn saving_the_same_records_in_another_way_causes_no_event() {
    in_both_formats(|site| {
        site.start_with_two();
        site.overwrite(site.pick(
            "\u{feff}{\r\n\t'bob': {quota: 2e2}, \"ann\": {name: ann, quota: 0x64}}",
            "\u{feff}'bob' = {quota = 2_00}\r\n\t\"ann\".name = 'ann'\r\nann . quota = 0x64",
        ));
        site.set("cat quota=3");
        assert_eq!(site.history_since(2), ["created cat"]);
    });
}

#[test]
fn interleaved_dotted_keys_and_one_line_records_stay_where_they_are() {
    in_both_formats(|site| {
        let text = site.pick(
            "ann: {quota: 100, balance: 1}, bob: {balance: 2, quota: 200}\n",
            "ann.quota = 100\nbob.quota = 200\nann.balance = 1\nbob.balance = 2\n",
        );
        site.start_with(text);
        site.set("bob quota=7");
        assert_eq!(site.text(), text.replace("200", "7"));
        site.set("ann tier=premium");
        let (last, added) = site.pick(
            ("balance: 1", ", tier: \"premium\""),
            ("ann.balance = 1", "\nann.tier = \"premium\""),
        );
        let expected = text
            .replace("200", "7")
            .replace(last, &[last, added].concat());
        assert_eq!(site.text(), expected);
    });
}

#[test]
fn integers_at_the_limits_are_exact_in_the_file_a_reply_a_diff_and_the_log() {
    in_both_formats(|site| {
        let odd = "9007199254740993";
        let least = i64::MIN.to_string();
        // TOML's integers are those of an i64.
        let greatest = site.pick(u64::MAX, i64::MAX as u64).to_string();
        site.start_with_two();
        site.set(&format!("ann quota={greatest} balance={least}"));
        site.set(&format!("bob quota={odd}"));
        let past_toml = site.ask(&format!("validate shop.accounts cat quota={}", u64::MAX));
        past_toml.exits(site.pick(0, 1));
        let numbers = [odd, &least, &greatest];
        assert_mentions(&site.text(), &numbers);
        let shown_by = |site: &super::site::Site, command: &str| {
            for flag in ["", "--json"] {
                let run = site.ask(&format!("{command} shop.accounts {flag}"));
                assert_mentions(&run.stdout, &numbers);
            }
        };
        shown_by(site, "list");
        site.stop();
        shown_by(site, "log");

        // As floats, the two quotas would be equal.
        let neighbour = 9_007_199_254_740_992;
        site.overwrite(site.records(&[("bob", neighbour)]));
        shown_by(site, "diff");
        site.start();
        assert_eq!(
            site.history_since(4),
            ["hand-deleted ann", "hand-updated bob"]
        );
        assert_eq!(site.get("bob")["fields"]["quota"], neighbour);
    });
}
