//! Spelling values as TOML 1.0, which every parser reads. A nil in a map is left out.

use std::fmt::Write;

use mixdata::{Map, Value};

use mixdata::is_unprintable;

/// A list that would make its line longer than this is written one item a line.
const LINE_WIDTH: usize = 100;

/// The habits that new lines copy from their neighbours.
#[derive(Clone, Copy)]
pub(super) struct Style<'t> {
    pub(super) ending: &'static str,
    pub(super) header_indent: &'t str,
    pub(super) pair_indent: &'t str,
    pub(super) equals: &'static str,
    /// What goes before a header: an empty line, or nothing.
    pub(super) gap: &'static str,
}

impl Style<'_> {
    pub(super) fn plain(ending: &'static str) -> Self {
        Self {
            ending,
            header_indent: "",
            pair_indent: "",
            equals: " = ",
            gap: ending,
        }
    }

    /// Writes the line `keys = value`.
    pub(super) fn pair(&self, out: &mut String, keys: &[&str], value: &Value) {
        let line_start = out.len();
        out.extend([self.pair_indent, &dotted(keys), self.equals]);
        let value_start = out.len();
        literal(out, value);
        if let Value::List(items) = value
            && items.len() > 1
            && out.len() - line_start > LINE_WIDTH
        {
            out.truncate(value_start);
            out.extend(["[", self.ending]);
            for item in items {
                out.extend([self.pair_indent, "  "]);
                literal(out, item);
                out.extend([",", self.ending]);
            }
            out.extend([self.pair_indent, "]"]);
        }
        out.push_str(self.ending);
    }

    pub(super) fn header(&self, out: &mut String, path: &[&str]) {
        out.extend([
            self.gap,
            self.header_indent,
            "[",
            &dotted(path),
            "]",
            self.ending,
        ]);
    }

    /// Writes one table of the array of tables at `path`.
    pub(super) fn element(&self, out: &mut String, path: &[&str], map: &Map) {
        out.extend([
            self.gap,
            self.header_indent,
            "[[",
            &dotted(path),
            "]]",
            self.ending,
        ]);
        self.table_body(out, path, map);
    }

    /// Writes under headers a value that [`suits_headers`].
    pub(super) fn sections(&self, out: &mut String, path: &[&str], value: &Value) {
        if let Value::Map(map) = value {
            self.header(out, path);
            self.table_body(out, path, map);
        }
        for map in value
            .as_list()
            .unwrap_or_default()
            .iter()
            .filter_map(Value::as_map)
        {
            self.element(out, path, map);
        }
    }

    pub(super) fn table_body(&self, out: &mut String, path: &[&str], map: &Map) {
        for (key, value) in present(map).filter(|(_, value)| !suits_headers(value)) {
            self.pair(out, &[key], value);
        }
        for (key, value) in map.iter().filter(|(_, value)| suits_headers(value)) {
            self.sections(out, &[path, &[key]].concat(), value);
        }
    }
}

pub(super) fn present(map: &Map) -> impl Iterator<Item = (&str, &Value)> {
    map.iter().filter(|(_, value)| !value.is_nil())
}

/// Whether `value` can be written as `[table]` or as `[[tables]]`.
pub(super) fn suits_headers(value: &Value) -> bool {
    match value {
        Value::Map(_) => true,
        Value::List(items) => !items.is_empty() && items.iter().all(|item| item.as_map().is_some()),
        _ => false,
    }
}

pub(super) fn dotted(keys: &[&str]) -> String {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let mut out = String::new();
    for key in keys {
        if !out.is_empty() {
            out.push('.');
        }
        if !key.is_empty() && key.bytes().all(is_bare) {
            out.push_str(key);
        } else {
            string(&mut out, key);
        }
    }
    out
}

/// Writes `value` on one line. What TOML cannot hold comes out as text that no parser accepts.
pub(super) fn literal(out: &mut String, value: &Value) {
    match value {
        Value::String(text) => string(out, text),
        Value::Number(number) if number.as_f64().is_nan() => out.push_str("nan"),
        Value::Number(number) => drop(write!(out, "{number}")),
        Value::Bool(flag) => drop(write!(out, "{flag}")),
        Value::Nil => out.push_str("nil"),
        Value::List(items) => {
            out.push('[');
            for (position, item) in items.iter().enumerate() {
                out.push_str(if position == 0 { "" } else { ", " });
                literal(out, item);
            }
            out.push(']');
        }
        Value::Map(map) if present(map).next().is_none() => out.push_str("{}"),
        Value::Map(map) => {
            for (position, (key, value)) in present(map).enumerate() {
                out.extend([
                    if position == 0 { "{ " } else { ", " },
                    &dotted(&[key]),
                    " = ",
                ]);
                literal(out, value);
            }
            out.push_str(" }");
        }
    }
}

fn string(out: &mut String, text: &str) {
    out.push('"');
    // Without an early exit, so that it is done on many bytes at once.
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
    match text.bytes().fold(true, |all, byte| all & is_plain(byte)) {
        true => out.push_str(text),
        false => text.chars().for_each(|c| character(out, c)),
    }
    out.push('"');
}

/// Escapes more than TOML demands, so that printing the file cannot drive a terminal.
pub(super) fn character(out: &mut String, c: char) {
    match c {
        '"' | '\\' => out.extend(['\\', c]),
        '\n' => out.push_str("\\n"),
        '\r' => out.push_str("\\r"),
        '\t' => out.push_str("\\t"),
        c if is_unprintable(c) => drop(write!(out, "\\u{:04X}", u32::from(c))),
        c => out.push(c),
    }
}
