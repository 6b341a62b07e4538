//! Starting costs each namespace the same, however many share its state folder.

use mixprops::{Field, FieldType, NamespaceSpec, Service};
use mixprops_backends::Retention;

use crate::sim::{Image, SimDisk};
use crate::simulated::STATE;

fn spec(n: usize) -> NamespaceSpec {
    NamespaceSpec::collection(format!("n{n}"), "id", [Field::new("id", FieldType::String)])
}

/// How many names of files a first start and a restart read.
fn names_listed(namespaces: usize) -> usize {
    let disk = SimDisk::new(Image::new());
    let start = || {
        let before = disk.names_listed();
        let mut builder = Service::builder("maild", STATE).live_edits(false);
        for n in 0..namespaces {
            builder = builder.register(spec(n));
        }
        let service = builder
            .simulate(disk.host(), Retention::default())
            .open()
            .unwrap();
        assert!(service.namespaces().all(|it| it.outage().is_none()));
        disk.names_listed() - before
    };
    start() + start()
}

#[test]
fn ten_times_the_namespaces_list_ten_times_the_names() {
    let (few, many) = (names_listed(3), names_listed(30));
    assert!(few > 0 && many <= 10 * few, "{few}, {many}");
}

#[test]
#[cfg(feature = "sqlite")]
fn tables_that_are_read_through_one_connection_are_each_seen_as_they_are() {
    let folder = tempfile::tempdir().unwrap();
    // Each start adds a namespace in front of those that there are.
    for round in 1..=3 {
        let mut builder = Service::builder("maild", folder.path());
        for n in (0..round).rev() {
            builder = builder.register(spec(n).storage(mixprops::Storage::Sqlite));
        }
        let service = builder.open().unwrap();
        for (earlier_rounds, namespace) in service.namespaces().enumerate() {
            let page = namespace.list(&Default::default()).unwrap();
            assert_eq!(page.records.len(), earlier_rounds);
            namespace
                .set(&round.to_string(), mixprops::Map::new())
                .unwrap();
        }
    }
}
