//! What is measured. Each checks that it did its work.

use std::fs;

use mixprops::Storage::{self, Mix, Sqlite, Toml};
use mixprops::{ApplyOptions, ListOptions, Map, Op};

use crate::measure::timed;
use crate::shape::{Shape, Version};
use crate::site::Site;
use crate::site::Stage::{self, Adopted, Changed, Edited, Fresh};
use Work::{Command, Library};

pub(crate) struct Operation {
    pub(crate) label: &'static str,
    pub(crate) storages: &'static [Storage],
    pub(crate) stage: Stage,
    pub(crate) work: Work,
}

pub(crate) enum Work {
    /// It returns the time of the part that counts.
    Library(fn(&Site) -> f64),
    /// A shell script in the site's folder, and its exit status.
    Command(&'static str, i32),
}

const fn operation(
    label: &'static str,
    storages: &'static [Storage],
    stage: Stage,
    work: Work,
) -> Operation {
    Operation {
        label,
        storages,
        stage,
        work,
    }
}

pub(crate) const STORES: &[Storage] = &[Mix, Toml, Sqlite];
const FILES: &[Storage] = &[Mix, Toml];
/// For work that is the same whatever the store.
const ANY: &[Storage] = &[Mix];

pub(crate) static PEER: Operation = operation("serde_json", ANY, Fresh, Library(read_json));

#[rustfmt::skip]
static OF_A_NAMESPACE: &[Operation] = &[
    operation("adopt a file", FILES, Fresh, Library(open)),
    operation("open", STORES, Adopted, Library(open)),
    operation("take in a hand edit of all", FILES, Edited, Library(open)),
    operation("take in a hand edit that removes half", FILES, Adopted, Library(save_half)),
    operation("merge a stale save with a write of all", FILES, Adopted, Library(merge_stale_save)),
    operation("set one field", STORES, Adopted, Library(set_in_each)),
    operation("list with a filter", ANY, Adopted, Library(list)),
    operation("transact a change of all", STORES, Adopted, Library(transact)),
    operation("apply, pruning half", STORES, Adopted, Library(prune)),
    operation("errors: apply", ANY, Adopted, Library(apply_errors)),
    operation("errors: a hand edit", FILES, Adopted, Library(save_errors)),
    operation("errors: check, types", FILES, Adopted, Command("$MIXPROPS check wrong.$EXT --namespace s.n0", 1)),
    operation("errors: check, syntax", FILES, Fresh, Command("$MIXPROPS check broken.$EXT", 1)),
    operation("check", FILES, Adopted, Command("$MIXPROPS check old.$EXT --namespace s.n0", 0)),
    operation("fmt", ANY, Fresh, Command("$MIXPROPS fmt old.$EXT", 0)),
    operation("convert", FILES, Fresh, Command("$MIXPROPS convert old.$EXT --to json", 0)),
    operation("status", ANY, Changed, Command("$MIXPROPS status", 0)),
    operation("diff", ANY, Edited, Command("$MIXPROPS diff s.n0", 1)),
    operation("log", &[Mix, Sqlite], Changed, Command("$MIXPROPS log s.n0", 0)),
    operation("verify", &[Mix, Sqlite], Changed, Command("$MIXPROPS verify s.n0", 0)),
    operation("export", STORES, Changed, Command("$MIXPROPS export s.n0", 0)),
    operation("restore", STORES, Changed, Command("$MIXPROPS restore s.n0 --from halved.$EXT", 0)),
    operation("migrate to the next store", STORES, Changed, Command(MIGRATE, 0)),
    operation("edit, merging a change of all", FILES, Adopted, Command(EDIT_AND_MERGE, 0)),
    operation("errors: edit, clashing in all", FILES, Adopted, Command(EDIT_AND_CLASH, 1)),
];

#[rustfmt::skip]
static OF_A_SERVICE: &[Operation] = &[
    operation("first start", &[Mix, Sqlite], Fresh, Library(open)),
    operation("restart", &[Mix, Sqlite], Adopted, Library(open)),
    operation("a set in each, and stop", &[Mix, Sqlite], Adopted, Library(set_in_each)),
    operation("a hand edit of each", ANY, Adopted, Library(save_each)),
    operation("status", &[Mix, Sqlite], Adopted, Command("$MIXPROPS status", 0)),
    operation("check --service", ANY, Adopted, Command("$MIXPROPS check --service service.mix", 0)),
];

const MIGRATE: &str = "
    case $STORAGE in mix) to=toml;; toml) to=sqlite;; *) to=mix;; esac
    $MIXPROPS migrate s.n0 --to $to";

const EDIT_AND_MERGE: &str = r##"
    echo 'echo "# mine" >> "$1"; cp new.$EXT state/n0.$EXT' > editor
    VISUAL='sh editor' $MIXPROPS edit s.n0"##;

const EDIT_AND_CLASH: &str = r#"
    echo 'cp rival.$EXT "$1"; cp new.$EXT state/n0.$EXT' > editor
    VISUAL='sh editor' $MIXPROPS edit s.n0"#;

pub(crate) fn of(shape: Shape) -> impl Iterator<Item = &'static Operation> {
    match shape {
        Shape::Namespaces => OF_A_SERVICE.iter(),
        _ => OF_A_NAMESPACE.iter(),
    }
}

fn read_json(site: &Site) -> f64 {
    let text = fs::read(site.folder.join("old.json")).unwrap();
    timed(|| serde_json::from_slice::<serde_json::Value>(&text).unwrap())
}

fn open(site: &Site) -> f64 {
    timed(|| site.first_namespace())
}

fn set_in_each(site: &Site) -> f64 {
    let (service, fields) = (site.open(), Map::from([("port", 7)]));
    timed(|| {
        for name in site.shape.namespaces(site.size) {
            let namespace = service.namespace(&name).unwrap();
            assert!(namespace.set("r0", fields.clone()).unwrap().changed);
        }
        // A long run takes in the work that its first commits put off, so a short one must too.
        if site.shape == Shape::Namespaces {
            service.close();
        }
    })
}

fn list(site: &Site) -> f64 {
    let (namespace, mut listed) = (site.first_namespace(), 0);
    let mut options = ListOptions::default().filter([("id", Map::from([("regex", "[02468]$")]))]);
    let seconds = timed(|| {
        loop {
            let page = namespace.list(&options).unwrap();
            listed += page.records.len();
            options.cursor = page.next_cursor;
            if options.cursor.is_none() {
                break;
            }
        }
    });
    assert_eq!(listed, site.records(Version::Halved).len());
    seconds
}

fn replacements(site: &Site) -> impl Iterator<Item = Op> {
    let records = site.records(Version::New).into_iter();
    records.map(|(key, fields)| Op::replace(key, fields))
}

fn transact(site: &Site) -> f64 {
    let (namespace, ops) = (site.first_namespace(), replacements(site));
    timed(|| assert!(namespace.transact(ops).unwrap().changed))
}

fn prune(site: &Site) -> f64 {
    let (namespace, records) = (site.first_namespace(), site.records(Version::Halved));
    let options = ApplyOptions::default().prune().diff();
    timed(|| assert!(namespace.apply(records, &options).unwrap().changed))
}

fn apply_errors(site: &Site) -> f64 {
    let (namespace, records) = (site.first_namespace(), site.records(Version::Wrong));
    timed(|| {
        namespace
            .apply(records, &ApplyOptions::default())
            .unwrap_err()
    })
}

fn save_half(site: &Site) -> f64 {
    site.save(Version::Halved);
    open(site)
}

fn save_errors(site: &Site) -> f64 {
    site.save(Version::Wrong);
    timed(|| site.open().namespace("n0").unwrap().outage().unwrap())
}

fn save_each(site: &Site) -> f64 {
    let service = site.open();
    let watch = service.watch_all().unwrap();
    timed(|| {
        site.save(Version::New);
        let events = watch.take(site.size * site.records(Version::New).len());
        events.for_each(|event| drop(event.unwrap()));
    })
}

fn merge_stale_save(site: &Site) -> f64 {
    let service = site.open();
    let namespace = service.namespace("n0").unwrap();
    let file = site
        .folder
        .join("state/n0")
        .with_extension(site.format().extension());
    // It gives the file a revision line.
    namespace.set("extra", Map::new()).unwrap();
    let stale = fs::read_to_string(&file).unwrap() + "# mine\n";
    namespace.transact(replacements(site)).unwrap();
    service.settle();
    let seconds = timed(|| {
        fs::write(&file, stale).unwrap();
        service.settle();
    });
    let merged = fs::read_to_string(&file).unwrap();
    assert!(merged.contains("# mine") && merged.contains("1000001"));
    seconds
}
