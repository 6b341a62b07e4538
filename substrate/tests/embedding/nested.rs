//! Updates inside a hand-written file with nested tables.

use std::collections::{BTreeMap, BTreeSet};

use mixprops::{Property, Storage};
use serde::{Deserialize, Serialize};

use crate::support::Daemon;

#[derive(Clone, Debug, PartialEq, Property, Serialize, Deserialize)]
struct Config {
    tags: BTreeSet<String>,
    main: Host,
    mirrors: Vec<Host>,
    by_id: BTreeMap<u32, Host>,
}

#[derive(Clone, Debug, PartialEq, Property, Serialize, Deserialize)]
struct Host {
    name: String,
    #[property(default = 80)]
    port: u16,
    #[property(default = false)]
    tls: bool,
    note: Option<String>,
}

const TEXT: &str = r#"tags = ["b", "a"]

[main]
name = "m" # ours
note = "n"

[[mirrors]]
name = "one"

[[mirrors]]
name = "two" # slow

[by_id.7]
name = "seven"
"#;

/// The file after `change`, which must read back as the changed struct.
fn updated(change: impl Fn(&mut Config)) -> String {
    let spec = Config::spec("config").storage(Storage::Toml);
    let daemon = Daemon::with_files(spec.clone(), &[("config.toml", TEXT)]);
    let mut expected = daemon.typed::<Config>().get("").unwrap().unwrap();
    change(&mut expected);
    daemon.typed().update("", change).unwrap();
    let daemon = daemon.upgrade(spec);
    assert_eq!(daemon.typed().get("").unwrap(), Some(expected));
    daemon.read("config.toml")
}

#[test]
fn a_change_at_any_depth_brings_no_default_into_the_file() {
    let text = updated(|it| it.main.name = "n".into());
    assert_eq!(text, TEXT.replace("\"m\"", "\"n\""));
    let text = updated(|it| it.main.note = None);
    assert_eq!(text, TEXT.replace("note = \"n\"\n", ""));
    let text = updated(|it| it.mirrors[0].port = 81);
    assert_eq!(text, TEXT.replace("\"one\"\n", "\"one\"\nport = 81\n"));
    let text = updated(|it| it.by_id.get_mut(&7).unwrap().tls = true);
    assert_eq!(text, format!("{TEXT}tls = true\n"));
}

#[test]
fn the_neighbours_of_an_added_or_removed_item_stay_as_written() {
    for at in 0..=2 {
        let text = updated(|it| it.mirrors.insert(at, it.main.clone()));
        assert_eq!(text.matches("port").count(), 1, "{text}");
        assert!(text.contains("\"two\" # slow"), "{text}");
    }
    for at in 0..2 {
        let text = updated(|it| drop(it.mirrors.remove(at)));
        assert!(!text.contains("port"), "{text}");
    }
}

#[test]
fn items_are_not_mixed_up_when_their_order_changes() {
    assert!(updated(|it| it.tags.retain(|tag| tag == "a")).starts_with("tags = [\"a\"]"));
    assert!(updated(|it| it.tags.retain(|tag| tag == "b")).starts_with("tags = [\"b\"]"));
    let text = updated(|it| it.mirrors.reverse());
    assert!(text.find("two") < text.find("one"), "{text}");
}

#[test]
fn a_struct_that_would_drop_nested_members_is_refused() {
    #[derive(Property, Serialize, Deserialize)]
    struct Named {
        name: String,
    }
    #[derive(Property, Serialize, Deserialize)]
    struct Partial {
        main: Named,
        mirrors: Vec<Named>,
        by_id: BTreeMap<u32, Named>,
    }
    let daemon = Daemon::new(Config::spec("config"));
    let refusal = daemon.service.typed::<Partial>("config").unwrap_err();
    assert_eq!(refusal.violations().len(), 3, "{refusal}");
}
