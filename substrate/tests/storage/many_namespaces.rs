//! Starting costs each namespace the same, however many share its state folder.

use mixprops::{Field, FieldType, NamespaceSpec, Service};
use mixprops_backends::Retention;

use crate::sim::{Image, SimDisk};
use crate::simulated::STATE;

/// How many names of files a first start and a restart read.
fn names_listed(namespaces: usize) -> usize {
    let disk = SimDisk::new(Image::new());
    let start = || {
        let before = disk.names_listed();
        let mut builder = Service::builder("maild", STATE).live_edits(false);
        for n in 0..namespaces {
            let key = Field::new("id", FieldType::String);
            builder = builder.register(NamespaceSpec::collection(format!("n{n}"), "id", [key]));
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
