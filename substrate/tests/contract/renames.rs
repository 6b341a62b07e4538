//! A record that gets another key keeps its text.

use mixprops::{ErrorCode, Field, FieldType, NamespaceSpec, Op, Storage};

use crate::support::*;

/// The text of the file after `ops`, without its revision line.
fn after(spec: NamespaceSpec, storage: Storage, text: &str, ops: Vec<Op>) -> String {
    let (folder, name) = (Folder::new(), format!("accounts.{storage}"));
    folder.write(&name, text);
    let daemon = folder.open(spec.clone().storage(storage));
    daemon.transact(ops).unwrap();
    let events = daemon.history();
    assert_eq!(
        daemon.stop().open(spec.storage(storage)).history(),
        events,
        "the file has the records"
    );
    folder.read(&name).split_once('\n').unwrap().1.to_owned()
}

#[test]
fn only_the_key_changes_wherever_it_is_spelt() {
    let spec = || {
        accounts_with([
            quota(),
            Field::new("tags", FieldType::map(FieldType::String)).default(mixprops::Map::new()),
        ])
    };
    for (storage, text, expected) in [
        (
            Storage::Mix,
            "# Ann\nann: { id: \"ann\", quota: 0x10 } # hers\n\"bob\": {}\n",
            "# Ann\n\"a b\": { id: \"a b\", quota: 0x10 } # hers\n\"rob\": {}\n",
        ),
        (
            Storage::Toml,
            "bob.quota = 2 # his\n\n# Ann\n[ann]\nquota = 0x10\n\n[cy]\n\n[ 'ann' . tags ]\nann = \"x\"\n",
            "rob.quota = 2 # his\n\n# Ann\n[\"a b\"]\nquota = 0x10\n\n[cy]\n\n[ \"a b\" . tags ]\nann = \"x\"\n",
        ),
    ] {
        let ops = vec![Op::rename("ann", "a b"), Op::rename("bob", "rob")];
        assert_eq!(after(spec(), storage, text, ops), expected);
    }
}

#[test]
fn comments_follow_their_records_through_a_whole_transaction() {
    let text = "a: { quota: 1 } # first\nb: { quota: 2 } # second\nc: { quota: 3 } # third\nd: {} # fourth\n";
    let ops = vec![
        Op::rename("a", "spare"),
        Op::rename("b", "a"),
        Op::rename("spare", "b"),
        Op::delete("d"),
        Op::rename("c", "d"),
        Op::set("d", value!({"quota": 4})),
        Op::set("new", value!({"quota": 5})),
        Op::rename("new", "c"),
    ];
    assert_eq!(
        after(accounts_on_disk(), Storage::Mix, text, ops),
        "b: { quota: 1 } # first\na: { quota: 2 } # second\nd: { quota: 4 } # third\nc: { quota: 5 }\n"
    );
}

#[test]
fn a_number_that_is_spelt_out_as_the_key_follows_it() {
    let spec = NamespaceSpec::collection("accounts", "id", [Field::new("id", FieldType::U64)]);
    assert_eq!(
        after(
            spec,
            Storage::Toml,
            "[7]\nid = 7\n",
            vec![Op::rename("7", "8")]
        ),
        "[8]\nid = 8\n"
    );
}

#[test]
fn secrets_and_unique_values_move_and_watchers_are_told_from_where() {
    for &storage in STORAGES {
        let daemon = Daemon::start(accounts_on_disk().storage(storage));
        daemon
            .set("ann", value!({"login": "a", "password": "pw"}))
            .unwrap();
        daemon.put("bob", 1);
        refused(daemon.rename("ann", "bob"), ErrorCode::Conflict);
        refused(daemon.rename("nobody", "cy"), ErrorCode::NotFound);
        refused(daemon.rename("ann", ""), ErrorCode::ValidationError);
        assert_eq!(daemon.rename("ann", "anna").unwrap().results[0].key, "anna");
        let secret = mixprops::GetOptions::default().fields(["login", "password"]);
        assert_wire!(daemon.get_with("anna", &secret).unwrap().fields, {"id": "anna", "login": "a", "password": "pw"});
        assert_eq!(daemon.history()[2..], ["ann deleted 2", "anna created 1"]);
        let created = daemon.watch(Some(3)).unwrap().take_replayed().remove(0);
        assert_eq!(created.renamed_from.as_deref(), Some("ann"));
    }
}

#[test]
fn a_removal_in_a_stale_save_follows_the_record_to_its_new_key() {
    let daemon = Daemon::start(accounts_on_disk());
    daemon.edit("ann: { quota: 1 }\nbob: {}\n");
    daemon.put("cy", 1);
    let buffer = daemon
        .folder
        .read("accounts.mix")
        .replace("ann: { quota: 1 }\n", "");
    for (key, to) in [("ann", "anna"), ("anna", "annie"), ("bob", "rob")] {
        daemon.rename(key, to).unwrap();
    }
    daemon.put("anna", 2);
    daemon.edit(&buffer);
    assert_eq!(daemon.history()[10..], ["annie reconciled 2"]);
    let keys = daemon
        .list(&Default::default())
        .unwrap()
        .records
        .into_iter()
        .map(|it| it.key);
    assert_eq!(Vec::from_iter(keys), ["anna", "cy", "rob"]);
}

#[test]
fn every_save_from_a_stale_buffer_keeps_the_comments_of_a_renamed_record() {
    let daemon = Daemon::start(accounts_on_disk());
    daemon.edit("bob: { quota: 2 }\n# About Ann\nann: {\n  quota: 5, # five\n}\n");
    daemon.put("cy", 1);
    let buffer = daemon.folder.read("accounts.mix");
    daemon.rename("ann", "amy").unwrap();
    for quota in ["quota: 3", "quota: 4"] {
        let save = buffer.replace("quota: 2", quota);
        daemon.edit(&save);
        let body = |text: &str| text.split_once('\n').unwrap().1.to_owned();
        assert_eq!(
            body(&daemon.folder.read("accounts.mix")),
            body(&save.replace("ann:", "amy:"))
        );
    }
}
