//! What each format cannot hold.

use mixdata::{Map, Path, Segment, Value};
use mixprops_schema::Violation;

use super::{Format, MAX_DEPTH};

/// What a nil in a map means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nils {
    AreUnset,
    AreValues,
}

pub(super) fn of_map(format: Format, nils: Nils, map: &Map) -> Vec<Violation> {
    let mut walk = Walk::new(format, nils);
    // In a collection's file a record lies one level down.
    walk.max_depth -= 1;
    walk.map(map);
    walk.violations
}

pub(super) fn of_value(format: Format, nils: Nils, value: &Value) -> Vec<Violation> {
    let mut walk = Walk::new(format, nils);
    walk.value(value);
    walk.violations
}

/// A [`Segment`] that borrows its key, since most walks find nothing.
enum Step<'v> {
    Key(&'v str),
    Index(usize),
}

struct Walk<'v> {
    format: Format,
    nils: Nils,
    max_depth: usize,
    steps: Vec<Step<'v>>,
    violations: Vec<Violation>,
}

impl<'v> Walk<'v> {
    fn new(format: Format, nils: Nils) -> Self {
        Self {
            format,
            nils,
            max_depth: MAX_DEPTH,
            steps: Vec::new(),
            violations: Vec::new(),
        }
    }

    fn value(&mut self, value: &'v Value) {
        match (self.format, value) {
            (_, Value::List(_) | Value::Map(_)) if self.steps.len() >= self.max_depth => {
                self.refuse("a file cannot nest more than 200 levels deep");
            }
            (_, Value::Map(map)) => self.map(map),
            (_, Value::List(items)) => {
                (items.iter().enumerate()).for_each(|(at, item)| self.enter(Step::Index(at), item));
            }
            (Format::Mix, Value::Number(number)) if !number.as_f64().is_finite() => {
                self.refuse("Mix cannot hold an infinity or a NaN");
            }
            (Format::Toml, Value::Number(number))
                if !number.is_float() && number.as_i64().is_none() =>
            {
                self.refuse("TOML cannot hold an integer above 9223372036854775807");
            }
            (Format::Toml, Value::Nil) => self.refuse("TOML cannot hold nil"),
            _ => {}
        }
    }

    fn map(&mut self, map: &'v Map) {
        for (key, value) in map {
            if !(value.is_nil() && self.nils == Nils::AreUnset) {
                self.enter(Step::Key(key), value);
            }
        }
    }

    fn enter(&mut self, step: Step<'v>, value: &'v Value) {
        self.steps.push(step);
        self.value(value);
        self.steps.pop();
    }

    fn refuse(&mut self, message: &str) {
        let segment = |step: &Step<'_>| match *step {
            Step::Key(key) => Segment::Key(key.to_owned()),
            Step::Index(index) => Segment::Index(index),
        };
        let path: Path = self.steps.iter().map(segment).collect();
        self.violations.push(Violation::new(path, message));
    }
}
