//! A record whose only schema is a daemon's own struct. Serde does not say which keys it ignores, or
//! which are aliases, when they lie under `flatten` or a tagged enum. So the struct is shown changed
//! records, and its answers tell.

use std::collections::HashMap;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use mixdata::{ErrorKind, Map, Path, Segment, Value};
use serde::de::{DeserializeOwned, Error as _};

use crate::paths::{WILDCARD, step_matches, steps_into};

/// Each question costs a reading of the record. A key that is left over counts as ignored.
const MOST_QUESTIONS: usize = 4096;
/// No struct has this many fields, so one answer holds for all the keys of such a table.
const SURELY_A_MAP: usize = 256;

type Read = Arc<dyn Fn(&Value) -> Result<(), mixdata::Error> + Send + Sync>;

/// A struct's `Deserialize`. The default stands for one that only the daemon has.
#[derive(Clone, Default)]
pub struct Program(Option<Read>);

impl PartialEq for Program {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Program")
    }
}

/// What a struct makes of the keys of one record.
#[derive(Default)]
pub(crate) struct Findings {
    /// The outermost keys that it does not read.
    pub(crate) ignored: Vec<Path>,
    /// The secrets that are written under an alias.
    pub(crate) aliased: Vec<Path>,
    /// The secret patterns that name something it would not read.
    pub(crate) unmatched: Vec<Path>,
}

impl Program {
    /// That of `T`.
    pub fn of<T: DeserializeOwned>() -> Self {
        Self(Some(Arc::new(|record| T::deserialize(record).map(drop))))
    }

    /// `None` if the struct is not at hand, or does not read `record`.
    pub(crate) fn examine(&self, record: Map, secrets: &[Path]) -> Option<Findings> {
        let (original, read) = (Value::Map(record), self.0.as_ref()?);
        let mut exam = Exam {
            read,
            record: original.clone(),
            answers: HashMap::new(),
            found: Findings::default(),
        };
        if exam.ask().is_some() {
            return None;
        }
        exam.find_ignored(&Path::root(), &original);
        for pattern in secrets {
            if exam.follow(&Path::root(), &original, pattern.segments(), false) == Some(false) {
                exam.found.unmatched.push(pattern.clone());
            }
        }
        Some(exam.found)
    }
}

struct Exam<'a> {
    read: &'a Read,
    /// It is changed for one question at a time.
    record: Value,
    /// Whether a key is ignored, by its field at the top, its depth, its table's keys and itself.
    answers: HashMap<(Option<Segment>, usize, Vec<String>, String), bool>,
    found: Findings,
}

/// No type reads this, short of one that reads anything.
fn nonsense() -> Value {
    vec![Value::Nil, vec![Value::Nil].into(), true.into()].into()
}

impl Exam<'_> {
    /// The struct's complaint about the record, if it has one.
    fn ask(&self) -> Option<mixdata::Error> {
        let answer = panic::catch_unwind(AssertUnwindSafe(|| (self.read)(&self.record)));
        answer
            .unwrap_or_else(|_| Err(mixdata::Error::custom("it panicked")))
            .err()
    }

    /// The same with `value` at `key` of the table at `at`.
    fn ask_with(&mut self, at: &Path, key: &str, value: Value) -> Option<mixdata::Error> {
        let old = self.record.at_mut(at)?.as_map_mut()?.insert(key, value);
        let answer = self.ask();
        let table = self.record.at_mut(at)?.as_map_mut()?;
        match old {
            Some(old) => table.insert(key, old),
            None => table.remove(key),
        };
        answer
    }

    fn find_ignored(&mut self, at: &Path, value: &Value) {
        let table = value.as_map().filter(|it| it.len() < SURELY_A_MAP);
        let keys = Vec::from_iter(table.into_iter().flat_map(Map::keys).map(str::to_owned));
        for (step, part) in steps_into(value) {
            let path = Path::from_iter(at.segments().iter().cloned().chain([step.clone()]));
            if let Segment::Key(key) = step {
                let name = if table.is_some() {
                    key.clone()
                } else {
                    String::new()
                };
                let question = (
                    at.segments().first().cloned(),
                    at.segments().len(),
                    keys.clone(),
                    name,
                );
                let is_ignored = match self.answers.get(&question) {
                    Some(&answer) => answer,
                    None => {
                        self.answers.len() >= MOST_QUESTIONS
                            || self.ask_with(at, &key, nonsense()).is_none()
                    }
                };
                self.answers.insert(question, is_ignored);
                if is_ignored {
                    self.found.ignored.push(path);
                    continue;
                }
            }
            self.find_ignored(&path, part);
        }
    }

    /// Finds what `pattern` stands for below `at`, where a key may be an alias of the name that it
    /// gives. Says whether the struct would read such a place; `None` if the record cannot show that.
    fn follow(
        &mut self,
        at: &Path,
        value: &Value,
        pattern: &[Segment],
        is_aliased: bool,
    ) -> Option<bool> {
        let Some((wanted, rest)) = pattern.split_first() else {
            self.found.aliased.extend(is_aliased.then(|| at.clone()));
            return Some(true);
        };
        let name = match wanted {
            Segment::Key(name)
                if name != WILDCARD && value.as_map().is_some_and(|it| !it.contains_key(name)) =>
            {
                Some(name)
            }
            _ => None,
        };
        let complaint = name.map(|name| self.ask_with(at, name, nonsense()));
        let is_known = |it: &mixdata::Error| !it.message().starts_with("unknown field");
        let mut verdict = complaint
            .as_ref()
            .map(|it| it.as_ref().is_some_and(is_known));
        // An untagged enum does not pass on why its variants refused.
        let may_have_alias = complaint.flatten().is_some_and(|it| {
            it.kind() == ErrorKind::DuplicateKey || it.message().contains("untagged")
        });
        for (step, part) in steps_into(value) {
            let is_alias = match (&step, name) {
                (Segment::Key(key), Some(name)) if may_have_alias => {
                    self.is_alias(at, key, part, name)
                }
                _ => false,
            };
            if is_alias || step_matches(wanted, &step) {
                let path = Path::from_iter(at.segments().iter().cloned().chain([step]));
                let is_ignored = self.found.ignored.contains(&path);
                let inner = if is_ignored {
                    Some(false)
                } else {
                    self.follow(&path, part, rest, is_aliased || is_alias)
                };
                verdict = if is_alias { inner } else { verdict.max(inner) };
            }
        }
        verdict
    }

    /// Whether the table at `at` may have its `value` under `key` or under `name`, but not both.
    fn is_alias(&mut self, at: &Path, key: &str, value: &Value, name: &str) -> bool {
        if self.ask_with(at, name, value.clone()).is_none() {
            return false;
        }
        let whole = self.record.clone();
        self.record
            .at_mut(at)
            .and_then(|it| it.as_map_mut()?.remove(key));
        let is_read = self.ask_with(at, name, value.clone()).is_none();
        self.record = whole;
        is_read
    }
}
