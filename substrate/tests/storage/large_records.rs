//! Small changes inside large records: what they cost, and that the history still has every version.

use std::fs;
use std::time::Duration;

use fastrand::Rng;
use mixprops::{
    Field, FieldType, GetOptions, Map, Namespace, NamespaceSpec, ReplayWindow, Storage,
    SubscribePayload, Value, WriteOptions,
};
use mixprops_admin::{Period, Restore, Source, StoredNamespace, author, log, restore, verify};
use mixprops_backends::Host;

use crate::accounts::{SECRET, contains, events_after};
use crate::rig::{DURABLE_STORES, FILE_STORES, Rig, keeping};

const FIELDS: [&str; 5] = ["hosts", "users", "tree", "text", "count"];
const JOURNAL: &str = "sites.sidecar/history.journal.mix";

fn spec() -> NamespaceSpec {
    without_secrets().secret("users.*.password")
}

fn without_secrets() -> NamespaceSpec {
    let user = FieldType::Struct(vec![
        Field::new("name", FieldType::String),
        Field::new("password", FieldType::String),
        Field::new("groups", FieldType::list(FieldType::String)),
    ]);
    let fields = [
        Field::new("id", FieldType::String),
        Field::new("hosts", FieldType::map(FieldType::String)),
        Field::new("users", FieldType::list(user)),
        Field::new("tree", FieldType::Any),
        Field::new("text", FieldType::String),
        Field::new("count", FieldType::U64),
    ];
    NamespaceSpec::collection("sites", "id", fields)
}

fn word(rng: &mut Rng) -> String {
    format!("wörd-{:016x}", rng.u64(..))
}

fn words(rng: &mut Rng, count: usize) -> Value {
    Vec::from_iter((0..count).map(|_| word(rng))).into()
}

fn user(rng: &mut Rng) -> Value {
    let (password, groups) = (format!("{SECRET}{}", word(rng)), rng.usize(..2) * 14);
    let fields = [
        ("name", word(rng).into()),
        ("password", password.into()),
        ("groups", words(rng, groups)),
    ];
    Map::from(fields).into()
}

fn site(rng: &mut Rng, size: usize) -> Map {
    let hosts = Map::from_iter((0..size).map(|_| (word(rng), word(rng))));
    let users = Vec::from_iter((0..size / 3).map(|_| user(rng)));
    let leaves = Map::from([("leaves", words(rng, size))]);
    let tree = Map::from([("branches", vec![Value::from(leaves), words(rng, size)])]);
    let text = String::from_iter((0..size).map(|_| word(rng)));
    let values: [Value; 5] = [
        hosts.into(),
        users.into(),
        tree.into(),
        text.into(),
        0.into(),
    ];
    FIELDS.into_iter().zip(values).collect()
}

/// Makes one small change somewhere in `value`, and keeps its type.
fn change(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Map(map) => {
            let key = map.keys().nth(rng.usize(..map.len())).unwrap().to_owned();
            match rng.u8(..3) {
                0 if map.len() > FIELDS.len() + 1 => drop(map.remove(&key)),
                1 if map.len() > FIELDS.len() => drop(map.insert(word(rng), word(rng))),
                _ => change(map.get_mut(&key).unwrap(), rng),
            }
        }
        Value::List(items) if items.is_empty() => items.push(word(rng).into()),
        Value::List(items) => {
            let (at, to) = (rng.usize(..items.len()), rng.usize(..items.len()));
            let is_users = items[0].get("password").is_some();
            match rng.u8(..5) {
                _ if items.len() < 3 => change(&mut items[at], rng),
                0 => drop(items.remove(at)),
                1 if is_users => items.insert(at + 1, user(rng)),
                1 => items.insert(at + 1, word(rng).into()),
                2 => items.swap(at, to),
                _ => change(&mut items[at], rng),
            }
        }
        Value::String(text) => {
            let at = text.floor_char_boundary(rng.usize(SECRET.len()..=text.len()));
            text.insert(at, ['é', 'è', 'x'][rng.usize(..3)]);
        }
        _ => *value = rng.u32(..).into(),
    }
}

fn changed(record: &Map, rng: &mut Rng, times: usize) -> Map {
    let mut record = Value::from(record.clone());
    (0..times).for_each(|_| change(&mut record, rng));
    record.as_map().unwrap().clone()
}

fn put(sites: &Namespace, record: &Map) {
    let whole = WriteOptions::default().replace();
    sites.set_with("a", record.clone(), &whole).unwrap();
}

fn get(sites: &Namespace) -> Map {
    let named = FIELDS.into_iter().chain(["users.*.password"]);
    let reply = sites.get_with("a", &GetOptions::default().fields(named));
    let mut fields = reply.unwrap().fields.unwrap();
    fields.remove("id");
    fields
}

/// The record as `log` shows it.
fn shown(record: &Map) -> Map {
    let mut record = record.clone();
    for user in record.get_mut("users").unwrap().as_list_mut().unwrap() {
        user.as_map_mut().unwrap().insert("password", "***");
    }
    record.insert("id", "a");
    record
}

fn stored(rig: &Rig) -> StoredNamespace {
    StoredNamespace::open(&Host::real(), rig.folder(), "maild.sites").unwrap()
}

fn restore_before(rig: &mut Rig, nseq: usize) -> Map {
    rig.stop();
    let request = Restore {
        source: Source::Before(nseq as u64),
        ..Restore::default()
    };
    restore(&stored(rig), request, &author(None).unwrap()).unwrap();
    get(&rig.reopened())
}

/// The text of the events, as the store has them.
fn history(rig: &Rig) -> Vec<u8> {
    #[cfg(feature = "sqlite")]
    if rig.storage == Storage::Sqlite {
        let db = rusqlite::Connection::open(rig.path("properties.sqlite")).unwrap();
        let query = r#"SELECT group_concat(body) FROM "sites.events""#;
        return db
            .query_row(query, [], |row| row.get::<_, String>(0))
            .unwrap()
            .into();
    }
    fs::read(rig.path(JOURNAL)).unwrap()
}

/// Writes many versions of a record, with deletions and restarts between them.
fn write_versions(rig: &mut Rig) -> Vec<Option<Map>> {
    let mut rng = Rng::with_seed(rig.storage.to_string().len() as u64);
    let mut versions = vec![Some(site(&mut rng, 24))];
    put(&rig.namespace(), versions[0].as_ref().unwrap());
    for step in 1..120 {
        let (last, times) = (versions.iter().flatten().last().unwrap(), rng.usize(..12));
        let next = (step % 50 != 0).then(|| changed(last, &mut rng, times));
        let sites = if step % 20 == 7 {
            rig.reopened()
        } else {
            rig.namespace()
        };
        match &next {
            Some(record) => put(&sites, record),
            None => drop(sites.delete("a").unwrap()),
        }
        versions.push(next);
    }
    versions
}

#[test]
fn watchers_get_every_version() {
    for &storage in DURABLE_STORES.iter().chain(&[Storage::Memory]) {
        let spec = without_secrets().subscribe_payload(SubscribePayload::Full);
        let mut rig = Rig::retaining(storage, spec, keeping(1000));
        let mut versions = write_versions(&mut rig);
        versions
            .iter_mut()
            .flatten()
            .for_each(|it| drop(it.insert("id", "a")));
        let live = events_after(&rig.namespace(), 0);
        assert!(events_after(&rig.reopened(), 0) == live, "{storage}");
        assert!(
            live.into_iter().map(|it| it.fields).eq(versions),
            "{storage}"
        );
    }
}

#[test]
fn the_log_and_a_restore_get_every_version() {
    for &storage in DURABLE_STORES {
        let mut rig = Rig::retaining(storage, spec(), keeping(1000));
        let versions = write_versions(&mut rig);
        let namespace = stored(&rig);
        let logged = log(&namespace, None, Period::default()).unwrap();
        let newest = || versions.iter().rev().map(|it| it.as_ref().map(shown));
        let expected = newest().skip(1).chain([None]).zip(newest());
        assert!(
            logged.entries().map(|it| (it.old, it.new)).eq(expected),
            "{storage}"
        );
        assert!(verify(&namespace).unwrap().sound);
        assert!(!contains(&history(&rig), SECRET));
        for nseq in [110, 75, 30, 2] {
            let restored = restore_before(&mut rig, nseq);
            assert_eq!(Some(restored), versions[nseq - 2], "{storage}: {nseq}");
        }
    }
}

#[test]
fn a_write_costs_what_it_changes() {
    for &storage in DURABLE_STORES {
        let (mut rng, rig) = (Rng::with_seed(1), Rig::new(storage, spec()));
        let mut record = site(&mut rng, 600);
        put(&rig.namespace(), &record);
        let vault = || fs::read(rig.path("sites.sidecar/secrets.vault")).unwrap_or_default();
        let before = (history(&rig).len(), vault().len());
        for _ in 0..40 {
            record = changed(&record, &mut rng, 1);
            put(&rig.namespace(), &record);
        }
        let (events, secrets) = (history(&rig).len() - before.0, vault().len() - before.1);
        assert!(
            events < 40 * 2000 && secrets < 40 * 200,
            "{storage}: {events} {secrets}"
        );
    }
}

#[test]
fn a_stale_save_costs_what_it_lacks_and_stays_a_base() {
    for storage in FILE_STORES {
        let (mut rng, mut rig) = (Rng::with_seed(2), Rig::new(storage, spec()));
        let mut record = site(&mut rng, 600);
        put(&rig.namespace(), &record);
        let file = rig.path(&format!("sites.{storage}"));
        let (opened, before) = (fs::read_to_string(&file).unwrap(), history(&rig).len());
        let host = record
            .get("hosts")
            .unwrap()
            .as_map()
            .unwrap()
            .values()
            .next();
        let host = host.unwrap().as_str().unwrap().to_owned();
        for round in 0..6 {
            let hosts = record.get_mut("hosts").unwrap().as_map_mut().unwrap();
            hosts.insert(word(&mut rng), "written");
            change(record.get_mut("users").unwrap(), &mut rng);
            put(&rig.namespace(), &record);
            let typed = format!("typed-{round}");
            fs::write(&file, opened.replace(&host, &typed)).unwrap();
            let hosts = record.get_mut("hosts").unwrap().as_map_mut().unwrap();
            *hosts.iter_mut().next().unwrap().1 = typed.into();
            assert_eq!(get(&rig.reopened()), record, "{storage}: {round}");
        }
        let journal = history(&rig);
        assert!(journal.len() - before < 6 * 8000 && !contains(&journal, SECRET));
    }
}

#[test]
fn edits_inside_a_field_are_masked_when_it_becomes_secret() {
    for &storage in DURABLE_STORES {
        let brief = spec().replay_window(ReplayWindow::new(3, Duration::from_secs(3600)));
        let (mut rng, mut rig) = (
            Rng::with_seed(3),
            Rig::retaining(storage, brief, keeping(8)),
        );
        let mut record = site(&mut rng, 24);
        put(&rig.namespace(), &record);
        let file = rig.path(&format!("sites.{storage}"));
        let opened = fs::read_to_string(&file).ok();
        let save_stale = |note| {
            opened
                .iter()
                .for_each(|it| fs::write(&file, it.clone() + note).unwrap())
        };
        for round in 0..30 {
            let hosts = record.get_mut("hosts").unwrap().as_map_mut().unwrap();
            hosts.insert(format!("later-{round}"), "later");
            hosts.remove(&format!("later-{}", round - 2));
            change(record.get_mut("text").unwrap(), &mut rng);
            put(&rig.namespace(), &record);
            if round == 10 {
                save_stale("# once\n");
            }
            rig.service().settle();
        }
        assert!(contains(&history(&rig), "later"));
        rig.spec = rig.spec.clone().secret("hosts").since_version(2);
        let events = events_after(&rig.reopened(), 28);
        assert!(
            events.iter().all(|it| it.paths_changed == ["text"]),
            "{storage}"
        );
        assert!(!contains(&history(&rig), "later"), "{storage}");
        save_stale("# twice\n");
        rig.service().settle();
        assert_eq!(get(&rig.reopened()), record, "{storage}");
    }
}

#[test]
fn edits_inside_a_former_secret_can_be_undone() {
    let (mut rng, mut rig) = (
        Rng::with_seed(4),
        Rig::new(Storage::Mix, spec().secret("hosts")),
    );
    let mut versions = vec![site(&mut rng, 24)];
    put(&rig.namespace(), &versions[0]);
    rig.spec = spec().since_version(2);
    for round in 0..3 {
        let mut record = versions[round].clone();
        change(record.get_mut("hosts").unwrap(), &mut rng);
        put(&rig.reopened(), &record);
        versions.push(record);
    }
    assert_eq!(restore_before(&mut rig, 4), versions[2]);
}

#[test]
fn a_change_inside_a_large_secret_costs_the_vault_what_it_changes() {
    for &storage in DURABLE_STORES {
        let (mut rng, mut rig) = (Rng::with_seed(5), Rig::new(storage, spec().secret("hosts")));
        let mut versions = vec![site(&mut rng, 300)];
        put(&rig.namespace(), &versions[0]);
        let vault = rig.path("sites.sidecar/secrets.vault");
        for round in 0..30 {
            let mut record = versions[round].clone();
            change(record.get_mut("hosts").unwrap(), &mut rng);
            put(&rig.namespace(), &record);
            versions.push(record);
            if round == 5 {
                fs::remove_file(&vault).unwrap();
            }
        }
        assert!(fs::metadata(&vault).unwrap().len() < 50_000, "{storage}");
        assert_eq!(restore_before(&mut rig, 20), versions[18], "{storage}");
    }
}
