//! What others do to the files while a commit is under way is noticed.

use mixprops::Storage;
use parking_lot::Mutex;

use crate::accounts::{events_after, quota, records, spec};
use crate::sim::{Image, Inode, Op, SimDisk, Verdict};
use crate::simulated::{JOURNAL, open};

const FILE: &str = "/state/accounts.mix";

/// Does `act` once, just before the next step of this kind.
fn before_next(disk: &SimDisk, op: Op, act: impl FnOnce(&mut Image) + Send + 'static) {
    let (other, act) = (disk.clone(), Mutex::new(Some(act)));
    disk.before_each_step(move |step| {
        if let Some(act) = act.lock().take_if(|_| step.op == op) {
            act(&mut other.image());
        }
        Verdict::Proceed
    });
}

/// Turns a quota of 111 into 222, in place.
fn edit(image: &mut Image, inode: Inode) {
    let file = image.file_mut(inode).unwrap();
    let text = String::from_utf8(file.cached.clone()).unwrap();
    file.write(text.replace("quota: 111", "quota: 222").as_bytes(), 0);
}

#[test]
fn a_save_that_no_metadata_shows_is_kept_with_or_without_an_exchange() {
    for has_exchange in [true, false] {
        let disk = SimDisk::new(Image::new());
        disk.drop_ctimes();
        if !has_exchange {
            disk.drop_careful_renames();
        }
        let (_service, accounts) = open(&disk, spec(Storage::Mix));
        accounts.set("ann", quota(111)).unwrap();
        before_next(&disk, Op::Create, |image| {
            edit(image, image.find(FILE).unwrap())
        });
        accounts.set("bob", quota(1)).unwrap();
        let records = records(&accounts);
        assert_eq!(
            (&records["ann"].1, &records["bob"].1),
            (&quota(222), &quota(1))
        );
    }
}

#[test]
fn a_journal_that_is_replaced_by_a_copy_gets_the_outcome() {
    let disk = SimDisk::new(Image::new());
    let (_service, accounts) = open(&disk, spec(Storage::Mix));
    before_next(&disk, Op::Rename, |image| {
        let copy = image.read(JOURNAL).unwrap().to_vec();
        image.remove(JOURNAL).unwrap();
        image.put(JOURNAL, &copy);
    });
    accounts.set("ann", quota(1)).unwrap();
    let journal = String::from_utf8(disk.image().read(JOURNAL).unwrap().to_vec()).unwrap();
    assert!(
        journal.lines().last().unwrap().contains("done"),
        "{journal}"
    );
    assert_eq!(events_after(&accounts, 0).len(), 1);
}

#[test]
fn a_late_save_outlasts_the_commits_that_make_room() {
    let disk = SimDisk::new(Image::new());
    let (service, accounts) = open(&disk, spec(Storage::Mix));
    accounts.set("ann", quota(111)).unwrap();
    let displaced = disk.image().find(FILE).unwrap();
    accounts.set("bob", quota(0)).unwrap();
    edit(&mut disk.image(), displaced);
    for amount in 1..80 {
        accounts.set("bob", quota(amount)).unwrap();
    }
    service.settle();
    let records = records(&accounts);
    assert_eq!(
        (&records["ann"].1, &records["bob"].1),
        (&quota(222), &quota(79))
    );
}
