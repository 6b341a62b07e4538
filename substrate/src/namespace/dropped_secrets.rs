//! A read leaves secrets out, so whoever sends its record back whole drops them unawares.

use std::path::Path;

use mixprops_backends::{Record, quoted};
use mixprops_schema::Storage;

use crate::engine::{Rules, Written};

/// A warning for each secret that the record at `key` had before a replacing set, and now lacks.
pub(super) fn warnings(rules: &Rules, key: &str, written: &Written) -> Vec<String> {
    let has = |record: Option<&Record>, name: &str| {
        record.is_some_and(|it| it.content.fields.contains_key(name))
    };
    let is_dropped =
        |name: &&str| has(written.old.as_deref(), name) && !has(written.new.as_deref(), name);
    let warn = |name| {
        let remedy = remedy(rules, key, written.nseq);
        format!("replacing the record dropped its secret `{name}`; {remedy}")
    };
    let secrets = rules.declaration.schema.secret_names();
    secrets.filter(is_dropped).map(warn).collect()
}

fn remedy(rules: &Rules, key: &str, nseq: u64) -> String {
    let declaration = &rules.declaration;
    if declaration.storage == Storage::Memory || declaration.tombstone_lifetime().is_zero() {
        return "if that was not meant, set it again".to_owned();
    }
    let restore = rules
        .subject(None)
        .command(&format!("restore --before {nseq}"));
    // Without the key, later writes to other records would be undone too.
    format!("`{restore} -- {}` brings it back", quoted(Path::new(key)))
}
