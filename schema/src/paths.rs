//! Paths into a record, and how people type them: `server.port`, `upstream[0].host`, `hosts."a.example".root`.

use mixdata::{Map, Path, Segment, Value};

/// In a pattern, this key stands for any key or index.
pub(crate) const WILDCARD: &str = "*";

/// The path that `text` spells, if it spells one. It reads what a [`Path`] prints.
pub fn parse_path(text: &str) -> Option<Path> {
    let (path, rest) = take_path(text)?;
    rest.is_empty().then_some(path)
}

/// The path that `text` starts with, and what follows it, which is nothing or starts with `=`.
pub fn take_path(mut text: &str) -> Option<(Path, &str)> {
    let mut steps = Vec::new();
    while steps.is_empty() || !(text.is_empty() || text.starts_with('=')) {
        let (step, rest) = match text.strip_prefix('[') {
            Some(inner) => {
                let (key, rest) = take_key(inner)?;
                let index = key.parse().ok().filter(|_| !inner.starts_with('"'));
                (
                    index.map_or(Segment::Key(key), Segment::Index),
                    rest.strip_prefix(']')?,
                )
            }
            None => {
                let (key, rest) = take_key(if steps.is_empty() {
                    text
                } else {
                    text.strip_prefix('.')?
                })?;
                (Segment::Key(key), rest)
            }
        };
        steps.push(step);
        text = rest;
    }
    Some((steps.into_iter().collect(), text))
}

fn take_key(text: &str) -> Option<(String, &str)> {
    if !text.starts_with('"') {
        let (key, rest) = text.split_at(text.find(['.', '[', ']', '=']).unwrap_or(text.len()));
        return (!key.is_empty()).then(|| (key.to_owned(), rest));
    }
    let mut ends = text
        .match_indices('"')
        .skip(1)
        .map(|(at, _)| text.split_at(at + 1));
    ends.find_map(|(quoted, rest)| {
        let (key,): (String,) = mixdata::from_str(&format!("[{quoted}]")).ok()?;
        Some((key, rest))
    })
}

/// Whether a step of a pattern stands for `step`. Digits stand for an index too.
pub(crate) fn step_matches(pattern: &Segment, step: &Segment) -> bool {
    match (pattern, step) {
        (Segment::Key(key), Segment::Index(index)) => key == WILDCARD || key.parse() == Ok(*index),
        (Segment::Key(key), Segment::Key(name)) => key == WILDCARD || key == name,
        _ => pattern == step,
    }
}

/// Whether `path` is, or lies inside, a place that `pattern` stands for.
pub(crate) fn is_within(path: &[Segment], pattern: &[Segment]) -> bool {
    pattern.len() <= path.len() && agree(pattern, path)
}

/// Whether the two agree as far as the shorter goes.
pub fn agree(pattern: &[Segment], path: &[Segment]) -> bool {
    pattern
        .iter()
        .zip(path)
        .all(|(pattern, step)| step_matches(pattern, step))
}

/// Whether `value` has a place that `pattern` stands for.
pub(crate) fn has_match(value: &Value, pattern: &[Segment]) -> bool {
    pattern.split_first().is_none_or(|(wanted, rest)| {
        steps_into(value).any(|(step, part)| step_matches(wanted, &step) && has_match(part, rest))
    })
}

/// The entries or items of `value`, each with the step to it.
pub fn steps_into(value: &Value) -> impl Iterator<Item = (Segment, &Value)> {
    let items = value.as_list().into_iter().flatten().enumerate();
    let entries = value
        .as_map()
        .into_iter()
        .flatten()
        .map(|(key, it)| (Segment::Key(key.into()), it));
    items
        .map(|(index, it)| (Segment::Index(index), it))
        .chain(entries)
}

/// The value at `path` of a record.
pub fn value_at<'v>(fields: &'v Map, path: &[Segment]) -> Option<&'v Value> {
    let [Segment::Key(name), rest @ ..] = path else {
        return None;
    };
    fields.get(name)?.at(&rest.iter().cloned().collect())
}

/// The same, to change it.
pub fn value_at_mut<'v>(fields: &'v mut Map, path: &[Segment]) -> Option<&'v mut Value> {
    let [Segment::Key(name), rest @ ..] = path else {
        return None;
    };
    fields
        .get_mut(name)?
        .at_mut(&rest.iter().cloned().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_reads_back_from_how_it_prints_and_how_it_is_typed() {
        let path = Path::from("hosts").key("a.b=\"c\"").index(2).key("*");
        for text in [
            &*path.to_string(),
            r#"hosts."a.b=\"c\""[2].*"#,
            r#"["hosts"]["a.b=\"c\""][2][*]"#,
        ] {
            assert_eq!(parse_path(text).as_ref(), Some(&path), "{text}");
        }
        assert_eq!(take_path("a.b=c.d=e"), Some((["a", "b"].into(), "=c.d=e")));
        for text in ["", "a.", ".a", "a..b", "a[", "a[]", "a]b", "a.\"b", "a=1"] {
            assert_eq!(parse_path(text), None, "{text}");
        }
    }
}
