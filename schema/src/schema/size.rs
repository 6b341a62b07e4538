//! How large a record may be.

use std::io;

use mixdata::{Map, Value};

use crate::Violation;

/// The largest record, as compact JSON.
pub const MAX_RECORD_BYTES: usize = 1 << 20;

/// The most that the paths to all the values of a record may come to. Events, masks and diffs name
/// values by their paths, so a long key above many values would cost far more than the record does.
const MAX_PATH_BYTES: usize = 32 << 20;

/// Why `record` is too large, if it is.
pub(super) fn excess(record: &Map) -> Option<Violation> {
    let message = if serde_json::to_writer(Budget(MAX_RECORD_BYTES), record).is_err() {
        format!("the record is larger than the limit of {MAX_RECORD_BYTES} bytes")
    } else if !paths_fit(record) {
        format!(
            "the paths to the record's values come to more than the limit of {MAX_PATH_BYTES} bytes; shorten the keys that have many values below them"
        )
    } else {
        return None;
    };
    Some(Violation::whole(message))
}

pub(super) fn paths_fit<'v>(entries: impl IntoIterator<Item = (&'v str, &'v Value)>) -> bool {
    let each = entries
        .into_iter()
        .map(|(key, it)| path_bytes(key.len(), it));
    each.fold(0, usize::saturating_add) <= MAX_PATH_BYTES
}

/// Those of the innermost values of `value`, whose own path has keys of this `length`.
fn path_bytes(length: usize, value: &Value) -> usize {
    let within = match value {
        Value::List(items) => {
            let each = items.iter().map(|item| path_bytes(length, item));
            each.fold(0, usize::saturating_add)
        }
        Value::Map(map) => {
            let each = map
                .iter()
                .map(|(key, it)| path_bytes(length + key.len(), it));
            each.fold(0, usize::saturating_add)
        }
        _ => 0,
    };
    within.max(length)
}

/// A sink that fails once it has been given more than this many bytes.
struct Budget(usize);

impl io::Write for Budget {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let left = self.0.checked_sub(bytes.len());
        self.0 = left.ok_or(io::ErrorKind::QuotaExceeded)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
