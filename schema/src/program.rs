//! A record whose only schema is a daemon's own struct. Serde does not say which keys it ignores, or
//! which are aliases, when they lie under `flatten` or a tagged enum. So the struct is shown changed
//! records, and its answers tell.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::{fmt, mem};

use mixdata::{ErrorKind, Map, Path, Segment, Value};
use serde::de::{DeserializeOwned, Error as _};

use crate::paths::{WILDCARD, step_matches, steps_into};

/// Each question costs a reading of the record. A key that is left over counts as ignored.
const MOST_QUESTIONS: usize = 4096;
/// No variant has this many fields.
const SURELY_A_MAP: usize = 256;
/// The name of no field or variant.
const NO_NAME: &str = "\0";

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

    /// Why the struct does not read `record`, if it is at hand.
    pub(crate) fn complaint(&self, record: &Value) -> Option<mixdata::Error> {
        complaint(self.0.as_ref()?, record)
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
        exam.find_ignored(&Path::root(), &original, Kind::of(()));
        for pattern in secrets {
            if exam.follow(&Path::root(), &original, pattern.segments(), false) == Some(false) {
                exam.found.unmatched.push(pattern.clone());
            }
        }
        Some(exam.found)
    }
}

fn complaint(read: &Read, record: &Value) -> Option<mixdata::Error> {
    let answer = panic::catch_unwind(AssertUnwindSafe(|| read(record)));
    answer
        .unwrap_or_else(|_| Err(mixdata::Error::custom("it panicked")))
        .err()
}

struct Exam<'a> {
    read: &'a Read,
    /// It is changed for one question at a time.
    record: Value,
    answers: HashMap<Kind, bool>,
    found: Findings,
}

/// Stands for places, or questions about them, that the struct treats alike.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind(u64);

impl Kind {
    fn of(traits: impl Hash) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::new().hash_one(traits))
    }
}

fn is_unknown_variant(error: &mixdata::Error) -> bool {
    error.message() == mixdata::Error::unknown_variant("", &[]).message()
}

fn is_unknown_field(error: &mixdata::Error) -> bool {
    error.message() == mixdata::Error::unknown_field("", &[]).message()
}

/// Such an enum does not pass on why its variants refused.
fn is_untagged(error: &mixdata::Error) -> bool {
    error.message().contains("untagged")
}

/// No type reads this, short of one that reads anything.
fn nonsense() -> Value {
    vec![Value::Nil, vec![Value::Nil].into(), true.into()].into()
}

impl Exam<'_> {
    /// The struct's complaint about the record, if it has one.
    fn ask(&self) -> Option<mixdata::Error> {
        complaint(self.read, &self.record)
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

    /// The answer that an earlier `question` of this kind had, or else what `ask` finds.
    fn answer(&mut self, question: impl Hash, ask: impl FnOnce(&mut Self) -> bool) -> Option<bool> {
        let question = Kind::of(question);
        if !self.answers.contains_key(&question) && self.answers.len() < MOST_QUESTIONS {
            let answer = ask(self);
            self.answers.insert(question, answer);
        }
        self.answers.get(&question).copied()
    }

    fn find_ignored(&mut self, at: &Path, value: &Value, place: Kind) {
        let Some(table) = value.as_map() else {
            let items = value.as_list().into_iter().flatten().enumerate();
            return items.for_each(|(index, item)| {
                self.find_ignored(&at.clone().index(index), item, Kind::of(place))
            });
        };
        // A tag picks the variant, and so which keys are read.
        let mut variant = place;
        for (key, value) in table.iter().filter(|_| table.len() < SURELY_A_MAP) {
            let is_tag = |exam: &mut Self| {
                exam.ask_with(at, key, NO_NAME.into())
                    .is_some_and(|it| is_unknown_variant(&it))
            };
            if let Some(text) = value.as_str()
                && self.answer(("tag", place, key), is_tag) == Some(true)
            {
                variant = Kind::of((variant, key, text));
            }
        }
        let reads_any_key = |exam: &mut Self| {
            exam.ask_with(at, NO_NAME, nonsense())
                .is_some_and(|it| !is_unknown_field(&it))
        };
        let is_map = self.answer(("map", variant), reads_any_key) == Some(true);
        let form = Kind::of((
            variant,
            Vec::from_iter(table.iter().map(|(key, it)| (key, mem::discriminant(it)))),
        ));
        for (key, part) in table {
            let is_ignored = |exam: &mut Self| exam.ask_with(at, key, nonsense()).is_none();
            let path = at.clone().key(key);
            if !is_map && self.answer(("ignored", form, key), is_ignored) != Some(false) {
                self.found.ignored.push(path);
                continue;
            }
            // A single key may name a variant.
            let name = (!is_map || table.len() == 1).then_some(key);
            self.find_ignored(&path, part, Kind::of((variant, name)));
        }
    }

    /// Whether the table at `at` is an enum's, whose other variants may have other keys.
    fn is_variant(&mut self, at: &Path) -> bool {
        let whole = self.record.clone();
        // Serde takes the first item of a list for the tag.
        self.record
            .at_mut(at)
            .into_iter()
            .for_each(|it| *it = vec![Value::from(NO_NAME)].into());
        let answer = self.ask();
        self.record = whole;
        answer.is_some_and(|it| is_unknown_variant(&it) || is_untagged(&it))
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
        let is_known = |it: &mixdata::Error| !is_unknown_field(it);
        let mut verdict = complaint
            .as_ref()
            .map(|it| it.as_ref().is_some_and(is_known));
        if verdict == Some(false) && self.is_variant(at) {
            verdict = None;
        }
        let may_have_alias = complaint
            .flatten()
            .is_some_and(|it| it.kind() == ErrorKind::DuplicateKey || is_untagged(&it));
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
