//! Real editors that are left open on a terminal while the daemon writes.

use super::site::{Site, assert_mentions, in_both_formats};
use crate::harness::wait_for;

/// An editor on a terminal of its own.
struct Terminal<'s>(&'s Site);

impl<'s> Terminal<'s> {
    fn open(site: &'s Site, editor: &str) -> Self {
        site.sh(&format!(
            "tmux -S tmux.sock -f /dev/null new-session -d -x 160 -y 30 \"{editor} $FILE\""
        ));
        let terminal = Self(site);
        terminal.wait_to_show("quota");
        terminal
    }

    fn type_keys(&self, keys: &str) {
        self.0.sh(&format!("tmux -S tmux.sock send-keys {keys}"));
    }

    fn shows(&self, text: &str) -> bool {
        self.0
            .sh("tmux -S tmux.sock capture-pane -p")
            .stdout
            .contains(text)
    }

    fn wait_to_show(&self, text: &str) {
        wait_for(text, || self.shows(text).then_some(()));
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.0
            .shell("tmux -S tmux.sock kill-server")
            .output()
            .unwrap();
    }
}

/// `change_and_save` replaces the first number by the second, and saves over the changed file.
fn is_merged_at_each_of_two_saves(
    editor: &str,
    change_and_save: impl Fn(&Terminal<'_>, u64, u64) + Sync,
) {
    in_both_formats(|site| {
        site.start_with(site.records(&[("ann", 77001), ("bob", 88001)]));
        site.set("bob password=first-secret");
        let terminal = Terminal::open(site, editor);
        site.set("bob password=second-secret");
        site.set("cat quota=3");
        change_and_save(&terminal, 77001, 77002);
        site.wait_for_quota("ann", 77002);

        site.set("ann quota=5");
        change_and_save(&terminal, 88001, 88002);
        site.wait_for_quota("bob", 88002);
        site.wait_for_quota("ann", 5);
        site.wait_for_quota("cat", 3);
        assert_mentions(&site.text(), &["second-secret"]);
        assert_eq!(
            site.history_since(5),
            ["hand-updated ann", "updated ann", "hand-updated bob"]
        );
        assert_mentions(
            &site.ask("status shop.accounts").succeeds().stdout,
            &["was merged, keeping 3 writes"],
        );
    });
}

#[test]
#[ignore = "needs vim and tmux"]
fn vim_left_open_across_writes() {
    is_merged_at_each_of_two_saves("vim -N -n -u NONE -i NONE", |vim, old, new| {
        vim.type_keys(&format!("':%s/{old}/{new}/' Enter ':w' Enter"));
        vim.wait_to_show("(y/n)");
        vim.type_keys("y");
        vim.wait_to_show("written");
        vim.type_keys("Enter C-l");
        wait_for("a clear screen", || (!vim.shows("(y/n)")).then_some(()));
    });
}

#[test]
#[ignore = "needs nano and tmux"]
fn nano_left_open_across_writes() {
    is_merged_at_each_of_two_saves("nano --ignorercfiles", |nano, old, new| {
        nano.type_keys(&format!("M-r {old} Enter {new} Enter a C-s"));
        wait_for("nano to save", || {
            let asks = nano.shows("continue saving?");
            if asks {
                nano.type_keys("y");
            }
            (asks || nano.shows("Wrote")).then_some(())
        });
    });
}
