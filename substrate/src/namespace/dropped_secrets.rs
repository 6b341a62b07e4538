//! A read leaves secrets out, so whoever sends its record back whole drops them unawares.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;

use mixdata::Path as FieldPath;
use mixprops_backends::{Content, quoted};
use mixprops_schema::{Patch, Storage, canonical_bytes, secret_places};

use crate::engine::{Rules, Written};

/// What a set replaces whole.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Record,
    Fields,
}

impl Reach {
    fn of(patch: &Patch) -> Option<Self> {
        match patch {
            Patch::Replace(_) => Some(Self::Record),
            Patch::Merge(_) | Patch::Apply(_) => Some(Self::Fields),
            Patch::At(_) | Patch::Migrate(_) => None,
        }
    }
}

/// A warning for each secret inside what a set replaced, that its record now lacks.
pub(super) fn warnings(rules: &Rules, patch: &Patch, written: &Written) -> Vec<String> {
    let (Some(reach), [Some(old), Some(new)]) = (Reach::of(patch), written.records()) else {
        return Vec::new();
    };
    let secrets_of =
        |it: &Content| secret_places(&rules.declaration.schema, &it.fields, &it.hidden);
    let values_of = |content: &Content| {
        let (places, find) = (secrets_of(content), content.finder());
        HashSet::<_>::from_iter(places.iter().filter_map(find).map(canonical_bytes))
    };
    // List items may have moved, with their secrets.
    let values = LazyCell::new(|| [old, new].map(|record| values_of(&record.content)));
    let [in_old, in_new] = [old, new].map(|record| record.content.finder());
    let is_dropped = |place: &FieldPath| {
        let is_replaced = |now| !values[0].contains(&canonical_bytes(now));
        let remains = |secret| values[1].contains(&canonical_bytes(secret));
        (reach == Reach::Record || place.segments().len() > 1)
            && !in_new(place).is_some_and(is_replaced)
            && !in_old(place).is_some_and(remains)
    };
    let replaced = if reach == Reach::Record {
        "the record"
    } else {
        "a field"
    };
    let warn = |place| {
        let remedy = remedy(rules, &written.key, written.nseq);
        format!("replacing {replaced} dropped its secret `{place}`; {remedy}")
    };
    let secrets = secrets_of(&old.content);
    secrets.into_iter().filter(is_dropped).map(warn).collect()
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
