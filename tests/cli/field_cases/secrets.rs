//! Slips that would show a secret, or lose it.

use super::site::{Site, assert_mentions, in_both_formats};

/// The part of each secret here that comes after the slip.
const REST: &str = "Zq7rest";

/// The record `ann`, on one line, with this text after `password`.
fn with_password(site: &Site, mix: &str, toml: &str) -> String {
    site.pick(
        format!("ann: {{ password: {mix} }}\n"),
        format!("ann = {{ password = {toml} }}\n"),
    )
}

#[test]
fn the_rest_of_a_secret_is_not_quoted_as_a_name_but_its_place_is_given() {
    in_both_formats(|site| {
        site.start_with_two();
        let slips = [
            with_password(site, "ab,Zq7rest:x", r#""ab",Zq7rest="x""#),
            with_password(site, "ab,quotaZq7rest:x", r#""ab",quotaZq7rest="x""#),
            with_password(site, "ab,Zq7rest:{a:1}", r#""ab",Zq7rest.a=1"#),
            with_password(
                site,
                "ab,Zq7rest:1,Zq7rest:2",
                r#""ab",Zq7rest=1,Zq7rest=2"#,
            ),
            site.pick("password: ab,Zq7rest:x\n", "Zq7rest = 'x'\n")
                .into(),
        ];
        for text in slips {
            site.save(&site.file, &text);
            let commands = "./mixprops check $FILE --namespace shop.accounts $JSON
                ./mixprops status $JSON
                ./mixprops diff shop.accounts $JSON
                EDITOR='tee -a' ./mixprops edit shop.accounts $JSON < blank
                ./mixprops set shop.accounts bob quota=1 $JSON";
            let run = site.sh(&format!(
                "set +e; echo > blank; for JSON in '' --json; do {commands}; done 2>&1; true"
            ));
            assert!(!run.stdout.contains(REST), "{}", run.stdout);
            let name = text[..text.rfind(REST).unwrap()].trim_end_matches("quota");
            assert_mentions(&run.stdout, &[&format!(":1:{}: ", name.len() + 1)]);
        }
        assert!(!site.stop().contains(REST));
    });
}

#[test]
fn the_rest_of_a_secret_in_a_request_is_not_quoted_but_a_misspelt_field_is() {
    in_both_formats(|site| {
        site.start_with_two();
        site.write("body.json", r#"{"Zq7rest": 1, "Zq7rest": 2}"#);
        for rest in [
            "Zq7rest=x",
            "Zq7rest=x --json",
            "Zq7rest=x Zq7rest=y",
            "--body body.json",
        ] {
            let run = site.ask(&format!("set shop.accounts ann password=ab {rest}"));
            assert_ne!(run.status, Some(0));
            assert!(!(run.stdout + &run.stderr).contains(REST), "{rest}");
        }
        let refusal = site.ask("set shop.accounts ann pasword=ab").exits(1);
        assert_mentions(&refusal.stderr, &["pasword: unknown field"]);
    });
}

#[test]
fn the_mask_is_refused_as_a_secret_in_a_write_and_in_a_hand_edit() {
    in_both_formats(|site| {
        site.start_with(with_password(site, "'real'", "'real'"));
        let cause = ["password", "in place of a secret", "give the real secret"];
        let set = site.sh("! ./mixprops set shop.accounts ann 'password=***'");
        assert_mentions(&set.stderr, &cause);
        site.edit(&site.file, "real", "***");
        assert_mentions(&site.refusal("unavailable"), &cause);
    });
}

#[test]
fn a_record_that_was_accepted_with_the_mask_is_served_and_can_be_changed() {
    in_both_formats(|site| {
        // While the field is no secret, the mask is a value like any other.
        site.edit("shop.service.mix", "secret: true", "secret: false");
        site.start_with(with_password(site, "'***'", "'***'"));
        site.stop();
        site.edit("shop.service.mix", "secret: false", "secret: true");
        let newer = r#"accounts: { since_version: "9.0.0","#;
        site.edit("shop.service.mix", "accounts: {", newer);
        site.start();
        site.set("ann quota=1234");
        site.edit(&site.file, "1234", "4321");
        site.wait_for_quota("ann", 4321);
        let check = site.sh("./mixprops check $FILE --namespace shop.accounts");
        assert_mentions(&check.stdout, &["warning: ann.password"]);
    });
}

#[test]
fn a_replacing_set_warns_of_a_secret_that_it_drops_and_the_command_brings_it_back() {
    in_both_formats(|site| {
        site.start_with(with_password(site, "'real'", "'real'"));
        // A hand edit leaves a copy that has the secret.
        site.overwrite(site.text() + &site.records(&[("bob", 200)]));
        let quiet = |arguments| assert_eq!(site.ask(arguments).succeeds().stderr, "");
        quiet("set shop.accounts bob --replace quota=1");
        quiet("set shop.accounts ann --replace quota=1 password=real");

        let set = site.ask("set shop.accounts ann --replace quota=2 --json");
        let reply = set.json();
        let warning = reply["warnings"][0].as_str().unwrap();
        assert_mentions(&set.stderr, &[warning, "`password`", "restore --before 5"]);
        site.set("bob quota=3");
        site.sh(&format!("./{}", warning.split('`').nth(3).unwrap()));
        assert_mentions(&site.text(), &["real"]);
        assert_eq!(site.get("bob")["fields"]["quota"], 3);
        quiet("set shop.accounts ann --unset password");
    });
}
