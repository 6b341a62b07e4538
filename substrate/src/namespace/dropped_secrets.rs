//! A read leaves secrets out, so whoever sends its record back whole drops them unawares.

use std::path::Path;

use mixdata::Path as FieldPath;
use mixprops_backends::quoted;
use mixprops_schema::{Patch, Storage, secret_places};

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
            Patch::Merge(_) => Some(Self::Fields),
            Patch::Apply(_) | Patch::At(_) | Patch::Migrate(_) => None,
        }
    }
}

/// A warning for each secret inside what a set replaced, that its record now lacks.
pub(super) fn warnings(rules: &Rules, patch: &Patch, written: &Written) -> Vec<String> {
    let (Some(reach), [Some(old), Some(new)]) = (Reach::of(patch), written.records()) else {
        return Vec::new();
    };
    let find = new.content.finder();
    let is_dropped = |place: &FieldPath| {
        (reach == Reach::Record || place.segments().len() > 1) && find(place).is_none()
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
    let secrets = secret_places(
        &rules.declaration.schema,
        &old.content.fields,
        &old.content.hidden,
    );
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
