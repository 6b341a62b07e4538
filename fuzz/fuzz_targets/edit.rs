//! Any valid text and any edits: each succeeds, and equals the same edit of a `Value`.
//!
//! The input is the text, a NUL byte, and then four bytes for each edit.

#![no_main]

#[expect(dead_code, reason = "shared with the other target")]
#[path = "../../mixdata/tests/mixdata/invariants.rs"]
mod invariants;

use mixdata::{Document, Value};

const VALUES: &str =
    "[1, -2, 'a', [], {}, [1], [2, 1, 1, 3], { a: 1 }, { b: { a: [{}, nil] }, k0: 2 }]";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let (Some(Ok(text)), Some(edits)) = (parts.next().map(str::from_utf8), parts.next()) else {
        return;
    };
    // Near the nesting limit an edit is rightly refused.
    if text.matches(['[', '{']).count() > 150 {
        return;
    }
    let Ok(mut document) = Document::parse(text) else {
        return;
    };
    let values: Vec<Value> = mixdata::from_str(VALUES).unwrap();
    for &[operation, target, position, value] in edits.as_chunks().0.iter().take(8) {
        let new = &values[usize::from(value) % values.len()];
        invariants::edit_agrees(&mut document, [operation, target, position], new);
    }
});
