//! A read costs what it looks at, and is of one moment although it holds no lock.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use mixprops::{ErrorCode, Leaf, ListOptions, Map};

use crate::support::{Daemon, accounts, accounts_with, invalid, ready, refused, root, text};

fn where_quota(predicate: &str, bound: u64) -> ListOptions {
    ListOptions::default().filter([("quota", Map::from([(predicate, bound)]))])
}

#[test]
fn a_filter_finds_rare_records_however_far_apart() {
    let daemon = Daemon::start(accounts());
    let rare = [0, 2, 3, 23, 24, 191, 192, 499];
    for n in 0..500 {
        daemon.put(&format!("k{n:03}"), 1 + u64::from(rare.contains(&n)));
    }
    let (mut options, mut keys) = (where_quota("gt", 1).limit(2), Vec::new());
    loop {
        let page = daemon.list(&options).unwrap();
        assert_eq!(page.records.len(), 2);
        keys.extend(page.records.into_iter().map(|it| it.key));
        options.cursor = page.next_cursor;
        if options.cursor.is_none() {
            break;
        }
    }
    assert_eq!(keys, rare.map(|n| format!("k{n:03}")));
}

#[test]
fn a_filtered_page_is_of_one_moment() {
    let daemon = Daemon::start(accounts());
    (0..300).for_each(|n| daemon.put(&format!("m{n}"), 1));
    daemon.put("a", 2);
    daemon.put("z", 2);
    let is_done = AtomicBool::new(false);
    let pages = thread::scope(|scope| {
        scope.spawn(|| {
            let rounds = (3..).take_while(|_| !is_done.load(Ordering::Relaxed));
            for quota in rounds {
                daemon.put("a", quota);
                daemon.put("z", quota);
            }
        });
        let list = |_| daemon.list(&where_quota("gt", 1).limit(2));
        let pages = Vec::from_iter((0..300).map(list));
        is_done.store(true, Ordering::Relaxed);
        pages
    });
    for page in pages.into_iter().map(Result::unwrap) {
        let writes: u64 = page.records.iter().map(|it| it.version).sum();
        assert_eq!(300 + writes, page.nseq);
    }
}

#[test]
fn a_regex_that_would_take_minutes_is_refused() {
    let daemon = Daemon::start(accounts_with([text("note")]));
    let note = String::from_iter((0..50_000).map(|n| format!("{n:b}")));
    daemon.set("a", Map::from([("note", note)])).unwrap();
    let filter = [("note", Map::from([("regex", "[01]*1[01]{9000}x")]))];
    let faults = invalid(daemon.list(&ListOptions::default().filter(filter)));
    assert!(faults[0].contains("note"), "{faults:?}");
}

#[test]
fn nothing_is_listed_for_a_peer_who_has_gone() {
    let daemon = Daemon::start(accounts());
    let peer = root();
    let namespace = daemon.as_peer(peer.clone());
    namespace.list(&ListOptions::default()).unwrap();
    peer.hang_up();
    refused(
        namespace.list(&ListOptions::default()),
        ErrorCode::Unavailable,
    );
    namespace.set("a", Map::new()).unwrap();
}

#[test]
fn the_flat_log_keeps_few_large_values() {
    let leaf = Leaf::new("big", "");
    let daemon = Daemon::build(|it| it.register(accounts()).leaf(leaf));
    let watch = || daemon.service.watch_path("big").unwrap();
    let (mut prompt, mut slow) = (watch(), watch());
    for letter in 'a'..='j' {
        let value = letter.to_string().repeat(1 << 20);
        daemon.service.set_leaf("big", value).unwrap();
        assert_eq!(ready(&mut prompt).len(), 1);
    }
    refused(slow.next().unwrap(), ErrorCode::ReplayWindowExceeded);
}
