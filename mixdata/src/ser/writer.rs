//! Laying values out on lines.

use crate::error::Slip;
use crate::syntax::MAX_DEPTH;
use crate::{Error, ErrorKind, Map, Segment, Value, spell};

/// A list of scalars stays on one line if it is no longer than this.
const SHORT_LIST_BYTES: usize = 72;

/// Checks that `value` would read back if written inside `depth` brackets.
pub(crate) fn check_writable(value: &Value, depth: usize) -> Result<(), Error> {
    match value {
        Value::Number(number) if !number.as_f64().is_finite() => Err(Error::of(
            ErrorKind::Unwritable,
            "Mix has no infinity or NaN",
        )),
        Value::List(_) | Value::Map(_) if depth >= MAX_DEPTH => Err(Slip::TooDeep.into()),
        Value::List(items) => items.iter().enumerate().try_for_each(|(index, item)| {
            check_writable(item, depth + 1).map_err(|error| error.inside(Segment::Index(index)))
        }),
        Value::Map(map) => check_entries(map, depth + 1),
        _ => Ok(()),
    }
}

pub(crate) fn check_entries(map: &Map, depth: usize) -> Result<(), Error> {
    map.iter().try_for_each(|(key, value)| {
        check_writable(value, depth).map_err(|error| error.inside(Segment::Key(key.to_owned())))
    })
}

/// The habits of a file.
#[derive(Clone, Copy)]
pub(crate) struct Style<'a> {
    pub(crate) line_ending: &'a str,
    pub(crate) indent_step: &'a str,
    pub(crate) trailing_comma: bool,
    /// Whether every key gets quotes, as in JSON.
    pub(crate) quote_keys: bool,
}

impl Default for Style<'_> {
    fn default() -> Self {
        Self {
            line_ending: "\n",
            indent_step: "  ",
            trailing_comma: true,
            quote_keys: false,
        }
    }
}

/// Writes to a `String`, which cannot fail, so the results of `fmt::Write` are dropped.
pub(crate) struct Writer<'a> {
    out: String,
    style: Style<'a>,
    indent: String,
}

impl<'a> Writer<'a> {
    /// A writer for text that starts on a line indented by `indent`.
    pub(crate) fn new(style: Style<'a>, indent: &str) -> Self {
        Self {
            out: String::new(),
            style,
            indent: indent.to_owned(),
        }
    }

    pub(crate) fn finish(self) -> String {
        self.out
    }

    pub(super) fn document(&mut self, value: &Value) -> Result<(), Error> {
        match value {
            Value::Map(map) if !map.is_empty() => {
                check_entries(map, 0)?;
                for (key, value) in map {
                    self.key(key);
                    self.value(value);
                    self.new_line();
                }
            }
            _ => {
                check_writable(value, 0)?;
                self.value(value);
                self.new_line();
            }
        }
        Ok(())
    }

    /// Writes `key: `.
    pub(crate) fn key(&mut self, key: &str) {
        let _ = match self.style.quote_keys {
            true => spell::string(&mut self.out, key),
            false => spell::key(&mut self.out, key),
        };
        self.out.push_str(": ");
    }

    /// Writes `value` on as many lines as suit it.
    pub(crate) fn value(&mut self, value: &Value) {
        match value {
            Value::Map(map) if !map.is_empty() => {
                self.block(
                    ['{', '}'],
                    map.iter().map(|(key, value)| (Some(key), value)),
                );
            }
            Value::List(items) if !is_short(items) => {
                self.block(['[', ']'], items.iter().map(|item| (None, item)));
            }
            _ => self.one_line(value),
        }
    }

    pub(crate) fn one_line(&mut self, value: &Value) {
        let _ = spell::value(&mut self.out, value);
    }

    fn block<'v>(
        &mut self,
        [open, close]: [char; 2],
        entries: impl Iterator<Item = (Option<&'v str>, &'v Value)>,
    ) {
        let outer = self.indent.len();
        self.out.push(open);
        self.indent.push_str(self.style.indent_step);
        for (key, value) in entries {
            self.new_line();
            if let Some(key) = key {
                self.key(key);
            }
            self.value(value);
            self.out.push(',');
        }
        if !self.style.trailing_comma {
            self.out.pop();
        }
        self.indent.truncate(outer);
        self.new_line();
        self.out.push(close);
    }

    fn new_line(&mut self) {
        self.out.push_str(self.style.line_ending);
        self.out.push_str(&self.indent);
    }
}

fn is_short(items: &[Value]) -> bool {
    let width = |item: &Value| match item {
        Value::String(text) => Some(text.len() + 2),
        Value::List(items) => items.is_empty().then_some(2),
        Value::Map(map) => map.is_empty().then_some(2),
        scalar => Some(scalar.to_string().len()),
    };
    let room = |room: usize, item| room.checked_sub(width(item)? + 2);
    items.iter().try_fold(SHORT_LIST_BYTES, room).is_some()
}
