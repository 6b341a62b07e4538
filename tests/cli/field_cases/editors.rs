//! Saves by the real tools.

use super::saving::three_saves_are_three_edits;
use super::site::in_both_formats;

/// `script` changes ann's quota from `$OLD` to `$NEW`.
fn is_seen_three_times(script: &str) {
    in_both_formats(|site| {
        site.start_with_two();
        three_saves_are_three_edits(site, |new| {
            site.sh(&format!("OLD={} NEW={new}\n{script}", new - 1));
        });
        let log = site.stop();
        assert!(!log.contains("WARN"), "{log}");
    });
}

#[test]
fn sed_in_place() {
    is_seen_three_times(r#"sed -i.bak "s/$OLD/$NEW/" $FILE"#);
}

#[test]
fn cp_over_the_file() {
    is_seen_three_times(r#"sed "s/$OLD/$NEW/" $FILE > draft; cp draft $FILE"#);
}

#[test]
fn mv_from_another_folder() {
    is_seen_three_times(r#"sed "s/$OLD/$NEW/" $FILE > draft; mv draft $FILE"#);
}

#[test]
fn a_hard_link_in_place_of_the_file() {
    is_seen_three_times(r#"sed "s/$OLD/$NEW/" $FILE > $NEW; ln -f $NEW $FILE; rm $NEW"#);
}

#[test]
#[ignore = "needs vim"]
fn vim_with_each_way_to_write() {
    for settings in [
        "backupcopy=yes",
        "backupcopy=no",
        "backupcopy=auto",
        "nowritebackup",
    ] {
        // By default vim makes no backup of a file under /tmp, and so never renames one.
        is_seen_three_times(&format!(
            r#"vim -N -u NONE -i NONE -es -c 'set backupskip= {settings}' -c "%s/$OLD/$NEW/" -c wq $FILE"#
        ));
    }
}

#[test]
#[ignore = "needs git"]
fn git_checkout_replaces_the_file_and_leaves_the_sidecar() {
    in_both_formats(|site| {
        site.start_with_two();
        site.stop();
        site.sh(r#"
            git config --global user.name operator
            git config --global user.email operator@example.org
            git init -q state
            for quota in 103 102 101 100; do
                sed -i "s/10[0-9]/$quota/" $FILE
                git -C state add -A
                git -C state commit -qm $quota
                git -C state tag $quota
            done"#);
        assert!(!site.sh("git -C state ls-files").stdout.contains("sidecar"));
        site.start();
        three_saves_are_three_edits(site, |quota| {
            site.sh(&format!("git -C state checkout -q {quota}"));
        });
        site.sh("git -C state reset -q --hard; git -C state clean -qfd");
        site.ask("status shop.accounts --wait 60").succeeds();
        assert_eq!(site.text(), site.records(&[("ann", 103), ("bob", 1)]));
        assert!(site.history_since(6).is_empty());
    });
}
