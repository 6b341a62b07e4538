//! An editor and a daemon take turns at random on one file. Each save must change exactly what the
//! person changed. `MIXPROPS_SEEDS` sets how many stories are told.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use mixprops::{Field, FieldType, ListOptions, Map, NamespaceSpec, ReplayWindow, Service, Value};
use mixprops_admin::{Restore, StoredNamespace, author, restore};
use mixprops_text::{Format, RecordText, Revision, revision_of};

use crate::accounts::{SECRET, contains};
use crate::rig::{FILE_STORES, keeping};
use crate::sim::{Image, SimDisk};
use crate::simulated::{JOURNAL, STATE, open_with};

const KEYS: [&str; 3] = ["ann", "bob", "cat"];
const LEAVES: [&str; 5] = ["quota", "password", "mail.in", "mail.out", "web.in"];

/// Old tags are only removed and new ones only added, with a fixed one between, so that no removal
/// and addition could pass for a change of one item.
#[derive(Clone, Debug, Default, PartialEq)]
struct Account {
    leaves: BTreeMap<&'static str, u64>,
    old_tags: BTreeSet<u64>,
    new_tags: BTreeSet<u64>,
}

type Accounts = BTreeMap<&'static str, Account>;
/// Each account with the step that made it, which tells it from an earlier one under its key.
type Lives = BTreeMap<&'static str, (u64, Account)>;

#[derive(Clone)]
struct Buffer {
    text: RecordText,
    accounts: Accounts,
}

struct Story {
    rng: Rng,
    step: u64,
    told: Vec<String>,
    spec: NamespaceSpec,
    format: Format,
    disk: SimDisk,
    service: Service,
    expected: Lives,
    /// The editor's buffer is the last, and the others are what it can go back to.
    buffers: Vec<Buffer>,
    /// What the person last saw or saved with each line.
    bases: HashMap<Revision, Lives>,
}

fn spec() -> NamespaceSpec {
    let fields = [
        Field::new("name", FieldType::String),
        Field::new("quota", FieldType::option(FieldType::U64)),
        Field::new("password", FieldType::option(FieldType::String)).secret(),
        Field::new("limits", FieldType::map(FieldType::map(FieldType::U64))),
        Field::new("tags", FieldType::list(FieldType::U64)),
    ];
    NamespaceSpec::collection("accounts", "name", fields)
        .replay_window(ReplayWindow::new(1, Duration::MAX))
}

impl Account {
    fn new(step: u64) -> Self {
        Self {
            old_tags: [2 * step + 1000, 2 * step + 1001].into(),
            ..Self::default()
        }
    }

    fn fields(&self) -> Map {
        let table = |name: &str| {
            let inner = self
                .leaves
                .iter()
                .filter_map(|(path, &n)| Some((path.strip_prefix(name)?, n)));
            Map::from_iter(inner)
        };
        let tags = self.old_tags.iter().chain([&0]).chain(&self.new_tags);
        Map::from([
            ("quota", Value::from(self.leaves.get("quota").copied())),
            (
                "password",
                self.leaves
                    .get("password")
                    .map(|n| format!("{SECRET}-{n}"))
                    .into(),
            ),
            (
                "limits",
                Map::from([("mail", table("mail.")), ("web", table("web."))]).into(),
            ),
            ("tags", Vec::from_iter(tags.copied()).into()),
        ])
    }

    /// The same, with the tags that it shares with `old` in that order, which merges have decided.
    fn fields_over(&self, old: Option<Value>) -> Map {
        let mut fields = self.fields();
        if let Some(mut tags) = old.and_then(|it| Some(it.get("tags")?.as_list()?.to_vec())) {
            let wanted = fields.get("tags").and_then(Value::as_list).unwrap();
            tags.retain(|tag| wanted.contains(tag));
            tags.extend(wanted.last().filter(|tag| !tags.contains(tag)).cloned());
            fields.insert("tags", tags);
        }
        fields
    }

    fn alter(&mut self, rng: &mut Rng, step: u64) {
        let leaf = LEAVES[rng.usize(..LEAVES.len())];
        match rng.u8(..8) {
            0 => _ = self.leaves.remove(leaf),
            1 => _ = self.old_tags.pop_first(),
            2 => _ = self.new_tags.insert(step),
            // Few values, so that one often comes back.
            _ => _ = self.leaves.insert(leaf, rng.u64(1..4)),
        }
    }

    /// Makes the changes that lead from `base` to `saved`.
    fn apply(&mut self, base: &Self, saved: &Self) {
        for leaf in LEAVES
            .into_iter()
            .filter(|it| base.leaves.get(it) != saved.leaves.get(it))
        {
            match saved.leaves.get(leaf) {
                Some(&value) => self.leaves.insert(leaf, value),
                None => self.leaves.remove(leaf),
            };
        }
        for (tags, base, saved) in [
            (&mut self.old_tags, &base.old_tags, &saved.old_tags),
            (&mut self.new_tags, &base.new_tags, &saved.new_tags),
        ] {
            *tags = &(&*tags - &(base - saved)) | &(saved - base);
        }
    }
}

impl Story {
    fn new(seed: u64) -> Self {
        let (storage, disk) = (FILE_STORES[seed as usize % 2], SimDisk::new(Image::new()));
        let spec = spec().storage(storage);
        let mut story = Self {
            rng: Rng::with_seed(seed),
            step: 0,
            told: Vec::new(),
            format: Format::of_storage(storage).unwrap(),
            service: open_with(&disk, spec.clone(), keeping(2)).unwrap(),
            spec,
            disk,
            expected: Lives::new(),
            buffers: Vec::new(),
            bases: HashMap::new(),
        };
        story.reload();
        story
    }

    fn path(&self) -> String {
        format!("{STATE}/accounts.{}", self.format.extension())
    }

    fn go_on(&mut self) {
        self.step += 1;
        let (key, step) = (KEYS[self.rng.usize(..KEYS.len())], self.step);
        let (accounts, mut buffer) = (
            self.service.namespace("accounts").unwrap(),
            self.buffers.last().unwrap().clone(),
        );
        let act = self.rng.u8(..24);
        self.told.push(format!("{act} {key}"));
        match act {
            0..=6 => {
                let (_, account) = self
                    .expected
                    .entry(key)
                    .or_insert((step, Account::new(step)));
                account.alter(&mut self.rng, step);
                let stored = accounts
                    .get(key)
                    .ok()
                    .and_then(|it| it.fields)
                    .map(Value::from);
                accounts.set(key, account.fields_over(stored)).unwrap();
            }
            7 => assert_eq!(
                accounts.delete(key).is_ok(),
                self.expected.remove(key).is_some()
            ),
            8..=12 => {
                let old = buffer.text.get(key);
                let account = buffer.accounts.entry(key).or_insert(Account::new(step));
                account.alter(&mut self.rng, step);
                buffer
                    .text
                    .put(key, &account.fields_over(old).into())
                    .unwrap();
                self.buffers.push(buffer);
            }
            13 => {
                buffer.text.remove(key).unwrap();
                buffer.accounts.remove(key);
                self.buffers.push(buffer);
            }
            14 | 15 => self.buffers.truncate((self.buffers.len() - 1).max(1)),
            16 | 17 => self.reload(),
            18 => self.save_while_down(&buffer),
            _ => {
                self.disk
                    .image()
                    .put(self.path(), buffer.text.as_str().as_bytes());
                self.service.settle();
                self.expect_save(&buffer);
            }
        }
    }

    fn reload(&mut self) {
        let bytes = self.disk.image().read(self.path()).unwrap().to_vec();
        let (text, _) = RecordText::parse(self.format, bytes).unwrap();
        self.bases.insert(line_of(&text), self.expected.clone());
        let accounts = self
            .expected
            .iter()
            .map(|(&key, (_, account))| (key, account.clone()))
            .collect();
        self.buffers.push(Buffer { text, accounts });
    }

    fn save_while_down(&mut self, buffer: &Buffer) {
        self.service.close();
        self.disk
            .image()
            .put(self.path(), buffer.text.as_str().as_bytes());
        self.service = open_with(&self.disk, self.spec.clone(), keeping(2)).unwrap();
        if self
            .service
            .namespace("accounts")
            .unwrap()
            .outage()
            .is_none()
        {
            return self.expect_save(buffer);
        }
        let base = self.bases[&line_of(&buffer.text)]
            .iter()
            .map(|(key, (_, account))| (key, account));
        assert!(
            base.eq(&buffer.accounts),
            "only an idle save is held: {:?}",
            self.told
        );
        let stored =
            StoredNamespace::open(&self.disk.host(), Path::new(STATE), "maild.accounts").unwrap();
        restore(&stored, Restore::default(), &author(None).unwrap()).unwrap();
        self.service.settle();
    }

    fn expect_save(&mut self, buffer: &Buffer) {
        let base = self.bases.get_mut(&line_of(&buffer.text)).unwrap();
        for key in KEYS {
            let (old, saved) = (base.remove(key), buffer.accounts.get(key));
            let life = self.expected.get(key).map(|(life, _)| *life);
            let life = match (old, saved) {
                (None, None) => continue,
                // What the daemon deleted stays deleted, and what it made again is another record.
                (Some((old_life, _)), _) if Some(old_life) != life => old_life,
                (Some(_), None) => self.expected.remove(key).unwrap().0,
                (old, Some(saved)) => {
                    let (life, account) = self
                        .expected
                        .entry(key)
                        .or_insert((self.step, Account::default()));
                    account.apply(&old.unwrap_or_default().1, saved);
                    *life
                }
            };
            base.extend(saved.map(|saved| (key, (life, saved.clone()))));
        }
    }

    fn check(&self) {
        let accounts = self.service.namespace("accounts").unwrap();
        assert_eq!(accounts.outage(), None, "{:?}", self.told);
        let plain = |mut fields: Map| {
            fields.retain(|name, value| name != "name" && !value.is_nil());
            let tags = fields.get("tags").and_then(Value::as_list).unwrap();
            let mut tags = Vec::from_iter(tags.iter().filter_map(Value::as_u64));
            tags.sort_unstable();
            fields.insert("tags", tags);
            serde_json::from_slice::<BTreeMap<String, serde_json::Value>>(
                &mixprops_schema::digest_json(fields.iter()),
            )
            .unwrap()
        };
        let expected = BTreeMap::from_iter(
            self.expected
                .iter()
                .map(|(key, (_, it))| (key.to_string(), plain(it.fields()))),
        );
        let page = accounts
            .list(&ListOptions::default().fields(["quota", "password", "limits", "tags"]))
            .unwrap();
        let served = BTreeMap::from_iter(
            page.records
                .into_iter()
                .map(|it| (it.key, plain(it.fields))),
        );
        assert_eq!(served, expected, "{:?}", self.told);
        let image = self.disk.image();
        let (_, entries) =
            RecordText::parse(self.format, image.read(self.path()).unwrap().to_vec()).unwrap();
        let written = entries
            .into_iter()
            .map(|(key, it)| (key, plain(it.as_map().unwrap().clone())));
        assert_eq!(BTreeMap::from_iter(written), expected, "{:?}", self.told);
        assert!(!contains(image.read(JOURNAL).unwrap(), SECRET));
    }
}

fn line_of(text: &RecordText) -> Revision {
    revision_of(text.as_str()).unwrap().unwrap()
}

#[test]
fn each_save_changes_exactly_what_the_person_changed() {
    for seed in 0..std::env::var("MIXPROPS_SEEDS").map_or(60, |it| it.parse().unwrap()) {
        let mut story = Story::new(seed);
        story.told.push(format!("seed {seed}"));
        for _ in 0..50 {
            story.go_on();
            story.check();
        }
    }
}
