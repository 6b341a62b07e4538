//! All that can be said of a file without a schema.

use std::collections::HashSet;

use mixdata::{Map, Path, Value};
use mixprops_schema::{Faults, Violation};
use unicode_normalization::UnicodeNormalization;

use crate::{Diagnostic, Format, RecordText, Severity};

/// What [`Format::check`] finds, and a warning for each key that only looks like an earlier one.
pub fn check(format: Format, bytes: &[u8]) -> Vec<Diagnostic> {
    let mut found = format.check(bytes);
    let may_have_twins = !bytes.is_ascii() || bytes.contains(&b'\\');
    if may_have_twins && let Ok((text, entries)) = RecordText::parse(format, bytes.to_vec()) {
        let mut twins = Faults::default();
        find_twins(&entries, &Path::root, &mut twins);
        // The keys may be part of a secret.
        let as_warning = |placed| Diagnostic {
            severity: Severity::Warning,
            path: Path::root(),
            ..placed
        };
        found.extend(text.place_all(twins.into_vec()).into_iter().map(as_warning));
        found.sort_by_key(|diagnostic| diagnostic.span.start);
    }
    found
}

fn find_twins(map: &Map, at: &dyn Fn() -> Path, found: &mut Faults<Violation>) {
    let (mut seen, is_plain) = (HashSet::<String>::new(), map.keys().all(str::is_ascii));
    for (key, value) in map {
        if !is_plain && !seen.insert(key.nfc().collect()) {
            found.report(|| {
                let message = "this key differs from an earlier one only in its Unicode form";
                Violation::new(at().key(key), message)
                    .with_hint("they count as two keys; remove or retype one")
            });
        }
        look_inside(value, &|| at().key(key), found);
    }
}

fn look_inside(value: &Value, path: &dyn Fn() -> Path, found: &mut Faults<Violation>) {
    match value {
        Value::Map(map) => find_twins(map, path, found),
        Value::List(items) => {
            for (index, item) in items.iter().enumerate() {
                look_inside(item, &|| path().index(index), found);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_only_in_unicode_form_are_warned_of_at_any_depth() {
        let lines = |format, text: &str| {
            let found = check(format, text.as_bytes());
            assert!(
                !found
                    .iter()
                    .any(|it| it.is_error() || it.to_string().contains("caf"))
            );
            Vec::from_iter(found.iter().map(|it| it.line))
        };
        assert_eq!(
            lines(Format::Toml, "[\"caf\u{e9}\"]\n[cafe]\n[\"cafe\u{301}\"]\n"),
            [3]
        );
        assert_eq!(
            lines(
                Format::Mix,
                "a: [{\n\"caf\\u00e9\": 1,\n\"cafe\\u0301\": 2 }]"
            ),
            [3]
        );
        assert_eq!(
            lines(
                Format::Mix,
                "a: { 'caf\u{e9}': 1 }\nb: { 'cafe\u{301}': 2 }"
            ),
            [0; 0]
        );
    }
}
