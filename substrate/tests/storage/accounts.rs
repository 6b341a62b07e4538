//! The namespace that these tests store, and what a caller can see of it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use mixprops::{
    Field, FieldType, ListOptions, Map, Namespace, NamespaceSpec, RecordEvent, Storage, Value,
};

/// Every secret in these tests starts with this.
pub(crate) const SECRET: &str = "hunter2";

/// Versions and fields by key.
pub(crate) type Records = BTreeMap<String, (u64, Map)>;

pub(crate) fn fields() -> Vec<Field> {
    let optional = |name, inner| Field::new(name, FieldType::Option(Box::new(inner)));
    vec![
        Field::new("name", FieldType::String),
        Field::new("quota", FieldType::I64).default(500),
        optional("note", FieldType::String),
        optional("tags", FieldType::List(Box::new(FieldType::String))),
        optional("password", FieldType::String).secret(),
    ]
}

pub(crate) fn spec(storage: Storage) -> NamespaceSpec {
    NamespaceSpec::collection("accounts", "name", fields()).storage(storage)
}

pub(crate) fn quota(quota: i64) -> Map {
    Map::from([("quota", quota)])
}

/// A record with a secret that no other quota's has.
pub(crate) fn account(quota: i64) -> Map {
    let password = Value::from(format!("{SECRET}-{quota}"));
    Map::from([("quota", quota.into()), ("password", password)])
}

/// Every record with its secrets, and the `nseq` of that state.
pub(crate) fn read_all(namespace: &Namespace) -> mixprops::Result<(u64, Records)> {
    let names = ["quota", "note", "tags", "password"];
    let page = namespace.list(&ListOptions::default().fields(names).limit(1000))?;
    let records = page.records.into_iter().map(|mut record| {
        record.fields.retain(|name, _| names.contains(&name));
        (record.key, (record.version, record.fields))
    });
    Ok((page.nseq, records.collect()))
}

pub(crate) fn records(namespace: &Namespace) -> Records {
    read_all(namespace).unwrap().1
}

pub(crate) fn events_after(namespace: &Namespace, nseq: u64) -> Vec<RecordEvent> {
    namespace.watch(Some(nseq)).unwrap().take_replayed()
}

pub(crate) fn contains(bytes: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(text)
}

#[track_caller]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never came true");
        std::thread::sleep(Duration::from_millis(1));
    }
}
