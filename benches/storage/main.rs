//! The stores and the live path, each against a peer in the same run, on a real disk with every
//! sync on.

mod applying;
#[path = "../common/mod.rs"]
mod common;
mod fixture;
mod footprint;
mod live;
mod merging;
mod peers;
mod reading;
mod serving;
mod typing;
mod writing;

use common::report::section;

fn main() {
    if footprint::run_as_child() {
        return;
    }
    let sections: &[(&str, fn())] = &[
        (
            "set: one writer, against a bare replace of the file",
            writing::one_writer,
        ),
        (
            "serve: one client of the binary at 10,000 records, against a bare replace",
            serving::one_client,
        ),
        (
            "writers: 16 on 100 records, against plain SQLite",
            writing::sixteen_writers,
        ),
        (
            "sqlite: one set, against plain SQLite",
            writing::sqlite_table,
        ),
        (
            "apply: to an empty namespace, against plain SQLite in one transaction",
            applying::to_an_empty_namespace,
        ),
        (
            "open: unchanged records, against serde_json into Value",
            reading::opening,
        ),
        (
            "get: typed and in process, against a clone out of RwLock<HashMap>",
            reading::typed_get,
        ),
        (
            "live: from a save to its event at 10,000 records, less the settle time",
            live::save_to_event,
        ),
        (
            "merge: a stale save at 10,000 records, against a hand edit and a set",
            merging::stale_save,
        ),
        (
            "lsp: from a keystroke to its diagnostics at 10,000 records, against one check",
            typing::keystroke,
        ),
        (
            "memory: a process with 100,000 records, against the file's size",
            footprint::large_file,
        ),
        (
            "adopt: peak memory for 100,000 small records, against the file's size",
            footprint::large_edits,
        ),
        (
            "churn: a million writes to ten records, against the first 100,000",
            footprint::churn,
        ),
    ];
    for (title, run) in sections {
        if section(title) {
            run();
        }
    }
}
