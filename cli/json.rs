//! JSON files and arguments, with diagnostics like those of the other formats.

use std::collections::HashMap;
use std::ops::Range;

use mixdata::{Segment, Value, is_unprintable};
use mixprops_schema::Violation;
use mixprops_text::{Diagnostic, unrepresentable_in_json};
use regex::Regex;

/// Refuses a repeated key, which most JSON readers would drop in silence.
pub(crate) fn read(bytes: &[u8]) -> Result<Value, Diagnostic> {
    let text = mixdata::decode_utf8(bytes)?;
    let content = text.strip_prefix('\u{feff}').unwrap_or(text);
    serde_json::from_str(content).map_err(|error| {
        let earlier_lines = content
            .split_inclusive('\n')
            .take(error.line().saturating_sub(1));
        let line_start = text.len() - content.len() + earlier_lines.map(str::len).sum::<usize>();
        let start = text.floor_char_boundary(line_start + error.column().saturating_sub(1));
        let span = start..text.ceil_char_boundary(start + 1);
        explain(&error, content, &text[start..])
            .at(text, span)
            .into()
    })
}

/// Names the causes that the parser's own words would leave a person to guess. `rest` is the
/// content from the place of the error on.
fn explain(error: &serde_json::Error, content: &str, rest: &str) -> mixdata::Error {
    let full = error.to_string();
    let message = full
        .rsplit_once(" at line ")
        .map_or(&*full, |(message, _)| message);
    let is_unexpected =
        |starts: &[&str]| error.is_syntax() && starts.iter().any(|start| rest.starts_with(start));
    let (message, hint) = match message {
        "recursion limit exceeded" => (
            "this JSON nests 128 or more levels deep",
            "flatten the data",
        ),
        "trailing comma" => (
            "JSON allows no comma after the last item",
            "delete the comma",
        ),
        _ if content.trim().is_empty() => ("there is no JSON here", "write `{}` for an empty map"),
        _ if is_unexpected(&["“", "”", "‘", "’"]) => {
            ("this is a curly quote", "use the straight quote `\"`")
        }
        _ if is_unexpected(&["\u{a0}"]) => ("this is a no-break space", "use a plain space"),
        _ if is_unexpected(&["'"]) => ("JSON has no single quotes", "use `\"`"),
        _ if is_unexpected(&["#", "//", "/*"]) => ("JSON has no comments", "delete it"),
        _ if is_unexpected(&["```"]) => ("this is a Markdown code fence", "delete the line"),
        _ if is_unexpected(&["NaN", "Infinity"]) => {
            ("JSON has no NaN or infinity", "write a number or `null`")
        }
        _ => {
            return mixdata::Error::new(
                message.replace("EOF while parsing", "the text ends inside"),
            );
        }
    };
    mixdata::Error::new(message).with_hint(hint)
}

/// The first integer of a valid text that needs more than 64 bits, and so reads as a float.
pub(crate) fn first_long_integer(text: &str) -> Option<Range<usize>> {
    let tokens =
        Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).expect("it is a valid pattern");
    let is_long = |token: &str| {
        !token.contains(['"', '.', 'e', 'E'])
            && token.parse::<i64>().is_err()
            && token.parse::<u64>().is_err()
    };
    let long = tokens.find_iter(text).find(|token| is_long(token.as_str()));
    long.map(|token| token.range())
}

/// The `violations` as errors in a valid `text`, each at the key or item that its path leads to, or
/// at its nearest ancestor.
pub(crate) fn place_all(text: &str, violations: Vec<Violation>) -> Vec<Diagnostic> {
    let paths = Vec::from_iter(violations.iter().map(Violation::unmasked_path));
    let ancestors = paths
        .iter()
        .flat_map(|path| (1..=path.segments().len()).map(|length| &path.segments()[..length]));
    let mut spans = HashMap::<&[Segment], _>::from_iter(ancestors.map(|steps| (steps, 0..0)));
    let tokens = Regex::new(r#""(?:[^"\\]|\\.)*"|[\[\]{},]|[^\s\[\]{},:"]+"#)
        .expect("it is a valid pattern");
    // The last step stands for the entry or item that is being read.
    let (mut at, mut starts_part) = (Vec::new(), false);
    for token in tokens.find_iter(text) {
        if std::mem::take(&mut starts_part) && !matches!(token.as_str(), "}" | "]") {
            if let Some(Segment::Key(key)) = at.last_mut() {
                *key = serde_json::from_str(token.as_str()).unwrap_or_default();
            }
            spans
                .get_mut(at.as_slice())
                .into_iter()
                .for_each(|span| *span = token.range());
        }
        match token.as_str() {
            "{" => at.push(Segment::Key(String::new())),
            "[" => at.push(Segment::Index(0)),
            "}" | "]" => drop(at.pop()),
            "," if let Some(Segment::Index(index)) = at.last_mut() => *index += 1,
            _ => {}
        }
        starts_part = matches!(token.as_str(), "{" | "[" | ",");
    }
    let placed = violations.into_iter().zip(&paths).map(|(violation, path)| {
        let mut known = (1..=path.segments().len())
            .rev()
            .map(|length| spans[&path.segments()[..length]].clone());
        let span = known.find(|span| !span.is_empty()).unwrap_or_default();
        let Diagnostic {
            line, column, span, ..
        } = mixdata::Error::new("").at(text, span).into();
        Diagnostic {
            line,
            column,
            span,
            ..violation.into()
        }
    });
    placed.collect()
}

/// An indented file that reads as exactly `value`.
pub(crate) fn write(value: &Value) -> Result<String, Vec<Violation>> {
    // serde_json would turn these into null.
    let obstacles = unrepresentable_in_json(value);
    if !obstacles.is_empty() {
        return Err(obstacles);
    }
    let text = serde_json::to_string_pretty(value);
    let text =
        text.map_err(|error| vec![Violation::new(mixdata::Path::root(), error.to_string())])?;
    Ok(printable(text + "\n"))
}

/// Escapes the characters that JSON allows in a string but a terminal would act on.
pub(crate) fn printable(json: String) -> String {
    let is_risky = |c| c != '\n' && is_unprintable(c);
    if !json.contains(is_risky) {
        return json;
    }
    let escape = |c| {
        if is_risky(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.into()
        }
    };
    json.chars().map(escape).collect()
}
