//! What each format cannot hold.

use mixdata::{MAX_DEPTH, Map, Path, Segment, Value};
use mixprops_schema::{Faults, Violation};

/// What a format has no way to write, each as the words to say so.
#[derive(Clone, Copy)]
pub(crate) struct Grammar {
    no_nan: Option<&'static str>,
    no_large_integer: Option<&'static str>,
    no_nil: Option<&'static str>,
}

impl Grammar {
    pub(crate) const MIX: Self = Self {
        no_nan: Some("Mix cannot hold an infinity or a NaN"),
        no_large_integer: None,
        no_nil: None,
    };
    const JSON: Self = Self {
        no_nan: Some("JSON cannot hold an infinity or a NaN"),
        ..Self::MIX
    };
    pub(crate) const TOML: Self = Self {
        no_nan: None,
        no_large_integer: Some("TOML cannot hold an integer above 9223372036854775807"),
        no_nil: Some("TOML cannot hold nil"),
    };
}

/// What a nil in a map means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nils {
    AreUnset,
    AreValues,
}

pub(crate) fn of_map(grammar: Grammar, nils: Nils, map: &Map) -> Vec<Violation> {
    let mut walk = Walk::new(grammar, nils);
    // In a collection's file a record lies one level down.
    walk.max_depth -= 1;
    walk.map(map);
    walk.violations.into_vec()
}

pub(crate) fn of_value(grammar: Grammar, nils: Nils, value: &Value) -> Vec<Violation> {
    let mut walk = Walk::new(grammar, nils);
    walk.value(value);
    walk.violations.into_vec()
}

/// The numbers in `value` that JSON has no way to write.
pub fn unrepresentable_in_json(value: &Value) -> Vec<Violation> {
    let mut walk = Walk::new(Grammar::JSON, Nils::AreValues);
    walk.max_depth = usize::MAX;
    walk.value(value);
    walk.violations.into_vec()
}

/// A [`Segment`] that borrows its key, since most walks find nothing.
enum Hop<'v> {
    Key(&'v str),
    Index(usize),
}

struct Walk<'v> {
    grammar: Grammar,
    nils: Nils,
    max_depth: usize,
    hops: Vec<Hop<'v>>,
    violations: Faults<Violation>,
}

impl<'v> Walk<'v> {
    fn new(grammar: Grammar, nils: Nils) -> Self {
        Self {
            grammar,
            nils,
            max_depth: MAX_DEPTH,
            hops: Vec::new(),
            violations: Faults::default(),
        }
    }

    fn value(&mut self, value: &'v Value) {
        let obstacle = match value {
            Value::List(_) | Value::Map(_) if self.hops.len() >= self.max_depth => {
                Some("a file cannot nest more than 200 levels deep")
            }
            Value::Map(map) => return self.map(map),
            Value::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.enter(Hop::Index(index), item);
                }
                None
            }
            Value::Number(number) if !number.as_f64().is_finite() => self.grammar.no_nan,
            Value::Number(number) if !number.is_float() && number.as_i64().is_none() => {
                self.grammar.no_large_integer
            }
            Value::Nil => self.grammar.no_nil,
            _ => None,
        };
        if let Some(message) = obstacle {
            self.refuse(message);
        }
    }

    fn map(&mut self, map: &'v Map) {
        for (key, value) in map {
            if !(value.is_nil() && self.nils == Nils::AreUnset) {
                self.enter(Hop::Key(key), value);
            }
        }
    }

    fn enter(&mut self, hop: Hop<'v>, value: &'v Value) {
        self.hops.push(hop);
        self.value(value);
        self.hops.pop();
    }

    fn refuse(&mut self, message: &str) {
        let segment = |hop: &Hop<'_>| match *hop {
            Hop::Key(key) => Segment::Key(key.to_owned()),
            Hop::Index(index) => Segment::Index(index),
        };
        let path = || Path::from_iter(self.hops.iter().map(segment));
        self.violations.report(|| Violation::new(path(), message));
    }
}
