//! Whether `export` and `migrate` take time in proportion to the records.

use std::time::Duration;

use mixprops::Storage::{self, Mix, Sqlite, Toml};
use mixprops_admin::{ExportOptions, StoredNamespace, export, migrate};
use mixprops_backends::Host;
use mixprops_text::Format;

use crate::common::report::{Target, time_row};
use crate::common::timing::{race, time};
use crate::fixture::Fixture;

const SIZES: [usize; 2] = [10_000, 100_000];
/// Ten times the records, and room for the caches that they outgrow.
const LINEAR: Target = Target::AtMost(15.0);
/// From Mix, this goes in each direction once.
const TOUR: [Storage; 6] = [Toml, Sqlite, Mix, Sqlite, Toml, Mix];

pub(crate) fn export_and_migrate() {
    let fixtures = SIZES.map(|count| Fixture::new(Mix, count));
    let [small, large] = &fixtures;
    let mut from = Mix;
    for (stop, to) in TOUR.into_iter().enumerate() {
        if stop < 3 {
            let exports = race(3, [&mut || time_export(small), &mut || time_export(large)]);
            rows(&format!("export from {from}"), exports.map(|it| it.median));
        }
        let migrations = fixtures
            .each_ref()
            .map(|it| time(|| migrate(&stored(it), to, |_| ()).unwrap()));
        rows(&format!("migrate {from} to {to}"), migrations);
        from = to;
    }
}

fn stored(fixture: &Fixture) -> StoredNamespace {
    StoredNamespace::open(&Host::real(), fixture.folder.path(), "maild.accounts").unwrap()
}

fn time_export(fixture: &Fixture) -> Duration {
    time(|| {
        let exported = export(&stored(fixture), ExportOptions::default().secrets(), None).unwrap();
        assert!(SIZES.contains(&exported.entries.len()) && exported.lost_secrets.is_empty());
        Format::Mix.write(&exported.entries.into()).unwrap()
    })
}

fn rows(label: &str, [small, large]: [Duration; 2]) {
    time_row(&format!("{label}: 10,000"), small, small, Target::None);
    time_row(&format!("{label}: 100,000"), large, small, LINEAR);
}
