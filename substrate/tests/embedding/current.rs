use std::sync::Arc;

use mixprops::{ErrorCode, Map, Property};
use serde::{Deserialize, Serialize};

use crate::support::{Account, Daemon};

#[derive(Debug, Property, Serialize, Deserialize)]
struct Settings {
    #[property(default = 4, min = 1)]
    workers: u8,
}

#[derive(Debug, Property, Serialize, Deserialize)]
struct Upstream {
    host: String,
}

#[test]
fn it_follows_every_kind_of_change_and_decodes_each_once() {
    let daemon = Daemon::new(Settings::spec("settings"));
    let typed = daemon.typed::<Settings>();
    let settings = typed.current().unwrap();
    let first = settings.get();
    assert!(Arc::ptr_eq(&first, &settings.clone().get()));

    typed.update("", |it| it.workers = 5).unwrap();
    assert_eq!((first.workers, settings.get().workers), (4, 5));
    typed
        .untyped()
        .set("", Map::from([("workers", 6)]))
        .unwrap();
    assert_eq!(settings.get().workers, 6);
    daemon.edit("settings.mix", "workers: 7\n");
    assert_eq!(settings.get().workers, 7);
    assert!(Arc::ptr_eq(&settings.get(), &settings.get()));

    typed.delete("").unwrap();
    assert_eq!(settings.get().workers, 4);
    typed.update("", |it| it.workers += 4).unwrap();
    assert_eq!(settings.get().workers, 8);
}

#[test]
fn it_keeps_the_last_good_record_while_broken_and_once_closed() {
    let files = [("settings.mix", "workers: 7\n")];
    let daemon = Daemon::with_files(Settings::spec("settings"), &files);
    let settings = daemon.typed::<Settings>().current().unwrap();
    daemon.edit("settings.mix", "workers: 0\n");
    assert_eq!(settings.get().workers, 7);
    daemon.edit("settings.mix", "workers: 1\n");
    assert_eq!(settings.get().workers, 1);
    daemon.service.close();
    assert_eq!(settings.get().workers, 1);
}

#[test]
fn a_file_that_is_broken_at_startup_is_an_error_and_never_the_defaults() {
    let files = [("settings.mix", "wokers: 7\n")];
    let daemon = Daemon::with_files(Settings::spec("settings"), &files);
    let error = daemon.typed::<Settings>().current().unwrap_err();
    assert_eq!(error.code(), ErrorCode::Unavailable);
    assert!(error.to_string().contains("workers"), "{error}");
}

#[test]
fn a_field_with_no_default_must_be_given_and_outlives_a_delete() {
    let daemon = Daemon::new(Upstream::spec("upstream"));
    let typed = daemon.typed::<Upstream>();
    let error = typed.current().unwrap_err();
    assert_eq!(error.code(), ErrorCode::NotFound);
    assert!(error.to_string().contains("host"), "{error}");

    daemon.edit("upstream.mix", "host: \"a\"\n");
    let upstream = typed.current().unwrap();
    typed.delete("").unwrap();
    assert_eq!(upstream.get().host, "a");
}

#[test]
fn a_collection_has_none() {
    let daemon = Daemon::new(Account::spec("accounts"));
    let error = daemon.typed::<Account>().current().unwrap_err();
    assert!(error.to_string().contains("not a singleton"), "{error}");
}
