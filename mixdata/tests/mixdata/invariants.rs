//! What must hold for any input. The property tests and the fuzz targets both check it.

use mixdata::{Document, Path, Segment, Value};
use serde::de::IgnoredAny;

/// Every reader gives the same value or the same error, and what is valid survives rewriting.
pub(crate) fn readers_agree(text: &str) {
    let direct = text.parse::<Value>();
    assert_eq!(mixdata::from_str::<Value>(text), direct);
    assert_eq!(
        Document::parse_with_value(text).map(|(_, value)| value),
        direct
    );
    assert_eq!(
        Document::parse(text).map(|document| document.to_value()),
        direct
    );
    assert_eq!(
        mixdata::from_str::<IgnoredAny>(text).err(),
        direct.clone().err()
    );

    let findings = mixdata::check(text);
    for finding in &findings {
        assert!(text.get(finding.span().unwrap()).is_some(), "{finding:?}");
        assert!(finding.render("f", text).contains(finding.message()));
    }
    let value = match direct {
        Ok(value) => value,
        Err(error) => {
            return assert!(
                findings.contains(&error),
                "{error:?} is not among {findings:?}"
            );
        }
    };
    assert!(
        findings.iter().all(mixdata::Error::is_warning),
        "{findings:?}"
    );
    let tidy = mixdata::format(text).unwrap();
    assert_eq!(tidy.parse().as_ref(), Ok(&value));
    assert_eq!(mixdata::format(&tidy).unwrap(), tidy);
    assert_eq!(
        mixdata::to_string_pretty(&value).unwrap().parse(),
        Ok(value)
    );
}

/// The path of every value in `value`, itself first.
fn paths(value: &Value) -> Vec<Path> {
    let mut found = vec![(Path::root(), value)];
    let mut done = 0;
    while let Some((path, value)) = found.get(done).cloned() {
        match value {
            Value::Map(map) => found.extend(
                map.iter()
                    .map(|(key, value)| (path.clone().key(key), value)),
            ),
            Value::List(items) => found.extend(
                items
                    .iter()
                    .enumerate()
                    .map(|(n, item)| (path.clone().index(n), item)),
            ),
            _ => {}
        }
        done += 1;
    }
    found.into_iter().map(|(path, _)| path).collect()
}

/// Makes the edit that `choice` picks on the document and on its value, and checks that they
/// agree. Returns the path of what was replaced or removed, if anything was.
pub(crate) fn edit_agrees(document: &mut Document, choice: [u8; 3], new: &Value) -> Option<Path> {
    let mut model = document.to_value();
    let all = paths(&model);
    let [operation, target, position] = choice.map(usize::from);
    let path = &all[target % all.len()];
    let lost = match (
        operation % 3,
        model.at_mut(path).unwrap(),
        path.segments().split_last(),
    ) {
        (0, Value::List(items), _) => {
            let index = position % (items.len() + 1);
            items.insert(index, new.clone());
            document
                .insert(path.clone().index(index), new)
                .map(|()| None)
        }
        (0, Value::Map(map), _) => {
            let key = (position..)
                .map(|n| format!("k{n}"))
                .find(|key| !map.contains_key(key))
                .unwrap();
            map.insert(&key, new.clone());
            document.insert(path.clone().key(key), new).map(|()| None)
        }
        (1, _, Some((last, parent))) => {
            let old = match (model.at_mut(&parent.iter().cloned().collect()), last) {
                (Some(Value::Map(map)), Segment::Key(key)) => map.remove(key),
                (Some(Value::List(items)), Segment::Index(index)) => Some(items.remove(*index)),
                _ => unreachable!("the path was found in the value"),
            };
            document
                .remove(path)
                .map(|removed| assert_eq!(removed, old))
                .map(|()| Some(path.clone()))
        }
        (_, old, None) if old.type_name() != new.type_name() => Ok(None),
        (_, old, _) => {
            *old = new.clone();
            document.set(path, new).map(|()| Some(path.clone()))
        }
    };
    let lost = lost
        .unwrap_or_else(|error| panic!("{error}: {choice:?} at {path} of {:?}", document.as_str()));
    let fresh = Document::parse(document.as_str()).unwrap();
    assert_eq!(fresh.to_value(), model);
    for path in paths(&model).iter().take(64) {
        assert_eq!(
            document.span(path),
            fresh.span(path),
            "the offsets are stale"
        );
        assert_eq!(document.get(path).as_ref(), model.at(path));
    }
    lost
}
