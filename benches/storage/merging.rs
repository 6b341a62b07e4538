//! What a stale save costs, beside the hand edit and the write that it amounts to.

use std::fs;
use std::time::Duration;

use mixprops::{Namespace, Service, Storage};
use mixprops_text::RecordText;

use crate::common::report::{Target, time_row};
use crate::common::timing::{race, time};
use crate::fixture::{Fixture, builder, key, set_quota};

/// A daemon that takes a save in when it is asked to write, so that no settling is timed.
struct Desk {
    service: Service,
    accounts: Namespace,
    fixture: Fixture,
    turn: usize,
}

impl Desk {
    fn new(storage: Storage, records: usize) -> Self {
        let fixture = Fixture::new(storage, records);
        let service = builder(fixture.folder.path(), storage)
            .live_edits(false)
            .open()
            .unwrap();
        let accounts = service.namespace("accounts").unwrap();
        Self {
            service,
            accounts,
            fixture,
            turn: 0,
        }
    }

    fn write(&mut self) {
        self.turn += 1;
        set_quota(&self.accounts, 1, self.turn);
    }

    /// Opens the file and changes a record, lets `meanwhile` happen, saves, and times the taking in.
    fn edit(&mut self, meanwhile: impl FnOnce(&mut Self)) -> Duration {
        let (file, draft) = (
            self.fixture.file(),
            self.fixture.file().with_extension("draft"),
        );
        let (mut text, _) =
            RecordText::parse(self.fixture.format(), fs::read(&file).unwrap()).unwrap();
        let mut record = text.get(&key(2)).unwrap();
        self.turn += 1;
        *record.at_mut(&"quota_mb".into()).unwrap() = (10_000 + self.turn).into();
        text.put(&key(2), &record).unwrap();
        meanwhile(self);
        fs::write(&draft, text.as_str()).unwrap();
        fs::File::open(&draft).unwrap().sync_all().unwrap();
        self.service.settle();
        fs::rename(draft, file).unwrap();
        // A write that is refused makes no commit of its own.
        let taken = time(|| self.accounts.delete("nobody").unwrap_err());
        let served = self.accounts.get(&key(2)).unwrap().fields.unwrap();
        assert_eq!(served.get("quota_mb"), record.get("quota_mb"));
        taken
    }
}

pub(crate) fn stale_save() {
    for storage in [Storage::Mix, Storage::Toml] {
        let [mut plain, mut stale] = [(); 2].map(|()| Desk::new(storage, 10_000));
        let mut large = Desk::new(storage, 100_000);
        let [plain, merge, large] = race(
            9,
            [
                &mut || plain.edit(|_| ()) + time(|| plain.write()),
                &mut || stale.edit(Desk::write),
                &mut || large.edit(Desk::write),
            ],
        );
        let row = |title, time, against, target| {
            time_row(&format!("{storage}: {title}"), time, against, target)
        };
        row(
            "a hand edit and a set",
            plain.median,
            plain.median,
            Target::None,
        );
        row("a merge", merge.median, plain.median, Target::AtMost(1.5));
        row(
            "100,000 against 10,000",
            large.median,
            merge.median,
            Target::AtMost(12.0),
        );
    }
}
