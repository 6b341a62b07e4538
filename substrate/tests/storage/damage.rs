//! A journal that was changed or cut while the daemon was down.

use fastrand::Rng;
use mixprops::{OutageKind, Storage};
use mixprops_backends::Retention;

use crate::accounts::{account, quota, read_all, records, spec};
use crate::sim::{Image, SimDisk};
use crate::simulated::{JOURNAL, acknowledge, open, open_with};

/// The last append of a journal.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Done,
    /// A set that changed no text.
    Commit,
}

/// A stopped daemon's disk, with `ann` at quota 2 and every kind of entry before the `ending`.
fn history(ending: Ending) -> (Image, Vec<u8>) {
    let disk = SimDisk::new(Image::new());
    let (service, accounts) = open(&disk, spec(Storage::Mix));
    let quotas = if ending == Ending::Done {
        [1, 1, 2]
    } else {
        [1, 2, 2]
    };
    for amount in quotas {
        accounts.set("ann", account(amount)).unwrap();
    }
    service.close();
    let image = disk.image().clone();
    let journal = image.read(JOURNAL).unwrap().to_vec();
    (image, journal)
}

#[derive(Debug, PartialEq)]
enum Reception {
    Noticed,
    ServedAt(u64),
}

/// If it serves, it must have the file's records and append cleanly. If not, it leaves all alone.
fn start_with(image: &Image, journal: &[u8]) -> Reception {
    let disk = SimDisk::new(image.clone());
    disk.image().put(JOURNAL, journal);
    let opened = open_with(&disk, spec(Storage::Mix), Retention::default());
    let serving = opened.and_then(|service| {
        let accounts = service.namespace("accounts")?;
        assert_ne!(accounts.outage().map(|o| o.kind), Some(OutageKind::Broken));
        Ok((read_all(&accounts)?, accounts))
    });
    match serving {
        Ok(((nseq, found), accounts)) => {
            assert_eq!(found["ann"].1, account(2));
            accounts.set("bob", quota(1)).unwrap();
            drop(accounts);
            let (_service, accounts) = open(&disk, spec(Storage::Mix));
            assert_eq!(read_all(&accounts).unwrap().0, nseq + 1);
            Reception::ServedAt(nseq)
        }
        Err(error) => {
            assert!(error.to_string().contains(JOURNAL), "{error}");
            assert_eq!(disk.image().read(JOURNAL).unwrap(), journal);
            Reception::Noticed
        }
    }
}

fn line_starts(journal: &[u8]) -> Vec<usize> {
    let starts = (1..journal.len()).filter(|&at| journal[at - 1] == b'\n');
    starts.collect()
}

/// Those around each line break, and one in `stride` of the rest.
fn offsets(journal: &[u8], stride: usize) -> impl Iterator<Item = usize> {
    let is_edge = |at: usize| {
        journal[at.saturating_sub(1)..]
            .iter()
            .take(3)
            .any(|&b| b == b'\n')
    };
    (0..journal.len()).filter(move |&at| at % stride == 0 || is_edge(at))
}

fn change_each_byte(stride: usize, changes: &[fn(u8) -> u8]) {
    for ending in [Ending::Done, Ending::Commit] {
        let (image, journal) = history(ending);
        let last_append = *line_starts(&journal).last().unwrap();
        for (at, change) in
            offsets(&journal, stride).flat_map(|at| changes.iter().map(move |c| (at, c)))
        {
            let mut changed = journal.clone();
            changed[at] = change(journal[at]);
            let expected = match ending {
                _ if changed == journal || at == journal.len() - 1 => Reception::ServedAt(3),
                _ if at < last_append => Reception::Noticed,
                Ending::Done => Reception::ServedAt(3),
                Ending::Commit => Reception::ServedAt(2),
            };
            let found = start_with(&image, &changed);
            // A line break makes two lines of the last one, which no crash does.
            let is_split = changed[at] == b'\n' && found == Reception::Noticed;
            assert!(found == expected || is_split, "byte {at}: {found:?}");
        }
    }
}

fn cut_at_each_byte(stride: usize) {
    let (image, journal) = history(Ending::Commit);
    let starts = line_starts(&journal);
    // The preamble and the snapshot take eight lines, and the making of the file two.
    let snapshot_end = starts[7] - 1;
    for length in offsets(&journal, stride) {
        let expected = match length {
            _ if length < snapshot_end => Reception::Noticed,
            // The sets that were cut off come back as one hand edit.
            _ if length < starts[11] - 1 => Reception::ServedAt(1),
            _ if length < journal.len() - 1 => Reception::ServedAt(2),
            _ => Reception::ServedAt(3),
        };
        assert_eq!(start_with(&image, &journal[..length]), expected, "{length}");
    }
}

#[test]
fn a_changed_byte_is_noticed_or_lies_in_the_last_append() {
    change_each_byte(23, &[|byte| byte ^ 1]);
}

#[test]
fn a_cut_journal_keeps_every_whole_entry() {
    cut_at_each_byte(101);
}

#[test]
#[ignore = "takes a minute or more"]
fn every_byte_may_be_changed_or_cut_at() {
    change_each_byte(1, &[|byte| byte ^ 1, |_| 0, |_| b'\n']);
    cut_at_each_byte(1);
}

#[test]
fn an_entry_removed_repeated_or_moved_is_noticed() {
    let (image, journal) = history(Ending::Commit);
    let lines = Vec::from_iter(journal.split_inclusive(|&byte| byte == b'\n'));
    for at in 0..lines.len() - 2 {
        let (mut removed, mut repeated, mut moved) = (lines.clone(), lines.clone(), lines.clone());
        removed.remove(at);
        repeated.insert(at, lines[at]);
        moved.swap(at, at + 1);
        for changed in [removed, repeated, moved] {
            assert_eq!(
                start_with(&image, &changed.concat()),
                Reception::Noticed,
                "{at}"
            );
        }
    }
}

#[test]
fn no_journal_causes_a_panic_and_a_new_history_always_helps() {
    let (image, journal) = history(Ending::Done);
    let scraps: [&[u8]; 7] = [
        b"",
        b"\0\0\0\0",
        b"\xff\xfe",
        b"\n",
        b"],\tmac: \"",
        b"\t{ nseq: 18446744073709551615, version: 9007199254740991, ",
        b"\nformat: 0\n",
    ];
    let mut rng = Rng::with_seed(1);
    for _ in 0..60 {
        let mut changed = journal.clone();
        for _ in 0..rng.usize(1..5) {
            let start = rng.usize(..=changed.len());
            let end = changed.len().min(start + (1 << rng.u8(..13)));
            changed.splice(start..end, scraps[rng.usize(..scraps.len())].to_vec());
        }
        if start_with(&image, &changed) == Reception::Noticed {
            let disk = SimDisk::new(image.clone());
            disk.image().put(JOURNAL, &changed);
            acknowledge(&disk).unwrap();
            let (_service, accounts) = open(&disk, spec(Storage::Mix));
            accounts.set("bob", quota(1)).unwrap();
            assert_eq!(records(&accounts)["ann"].1, account(2));
        }
    }
}

#[test]
fn the_journal_is_valid_mix() {
    mixdata::from_slice::<mixdata::Value>(&history(Ending::Commit).1).unwrap();
}
