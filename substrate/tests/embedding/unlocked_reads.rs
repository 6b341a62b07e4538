//! A struct's own code may be slow, so it runs with no lock held.

use std::cell::Cell;

use mixprops::{Map, Property};
use serde::{Deserialize, Deserializer, Serialize};

use crate::support::Daemon;

thread_local! {
    static WHILE_DECODING: Cell<Option<Box<dyn FnOnce()>>> = Cell::default();
}

#[derive(Debug, Property, Serialize, Deserialize)]
struct Slow {
    #[property(primary_key)]
    name: String,
    #[property(type = "u64")]
    #[serde(deserialize_with = "interrupted")]
    count: u64,
}

fn interrupted<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    if let Some(interrupt) = WHILE_DECODING.take() {
        interrupt();
    }
    u64::deserialize(deserializer)
}

#[test]
fn a_write_is_committed_while_a_read_decodes() {
    let daemon = Daemon::new(Slow::spec("slow"));
    let slow = daemon.typed::<Slow>();
    let write = |key: &'static str, count: u64| {
        let namespace = slow.untyped().clone();
        move || drop(namespace.set(key, Map::from([("count", count)])).unwrap())
    };
    write("a", 1)();
    write("b", 1)();
    WHILE_DECODING.set(Some(Box::new(write("a", 2))));
    assert_eq!(slow.get("a").unwrap().unwrap().count, 1);
    WHILE_DECODING.set(Some(Box::new(write("b", 2))));
    let counts = || Vec::from_iter(slow.list().unwrap().iter().map(|it| it.count));
    assert_eq!(counts(), [2, 1]);
    assert_eq!(counts(), [2, 2]);
}
