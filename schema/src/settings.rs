//! Reading one map of settings, gathering every fault on the way.

use std::time::Duration;

use mixdata::{Map, Number, Path, Value};

use crate::choice::Choice;
use crate::suggest::guess_or_list;
use crate::{Faults, FieldType, SchemaVersion, Violation};

/// A map of settings. Those that nothing asks for are reported as unknown.
pub(crate) struct Settings<'a> {
    map: &'a Map,
    known: Vec<&'static str>,
    found: Faults<Violation>,
}

/// A value as far as it could be read, and its faults. Paths start at the value.
pub(crate) type Read<T> = (T, Vec<Violation>);

impl<'a> Settings<'a> {
    /// Reads `value`, which should be a map of settings, with `read`.
    pub(crate) fn read<T>(
        value: &'a Value,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Read<Option<T>> {
        let Some(map) = value.as_map() else {
            return (None, vec![expected("a map of settings, in { }", value)]);
        };
        let mut settings = Self {
            map,
            known: Vec::new(),
            found: Faults::default(),
        };
        let result = read(&mut settings);
        let (known, mut found) = (settings.known, settings.found);
        for name in map.keys().filter(|name| !known.contains(name)) {
            let hint = || guess_or_list(name, known.iter().copied());
            found.report(|| {
                Violation::new(name, "unknown setting")
                    .with_hint(hint())
                    .accepting(known.iter().copied())
            });
        }
        (result, found.into_vec())
    }

    pub(crate) fn report(&mut self, violation: Violation) {
        self.found.push(violation);
    }

    /// Whether `name` is set, well or badly.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.map.get(name).is_some_and(|value| !value.is_nil())
    }

    /// Reports `name` if it is not set.
    pub(crate) fn require(&mut self, name: &str, hint: &str) {
        if !self.has(name) {
            let message = format!("the setting `{name}` is missing");
            self.report(Violation::whole(message).with_hint(hint));
        }
    }

    /// A setting that can have several faults.
    pub(crate) fn nested<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&'a Value) -> Read<Option<T>>,
    ) -> Option<T> {
        self.known.push(name);
        let (result, faults) = read(self.map.get(name).filter(|value| !value.is_nil())?);
        let at = Path::from(name);
        self.found
            .extend(faults.into_iter().map(|fault| fault.under(&at)));
        result
    }

    /// A setting, unless it is unset or faulty.
    pub(crate) fn get<T: Setting>(&mut self, name: &'static str) -> Option<T> {
        self.nested(name, |value| match T::read(value) {
            Ok(setting) => (Some(setting), Vec::new()),
            Err(fault) => (None, vec![fault]),
        })
    }

    /// Overwrites `slot` if the setting is there.
    pub(crate) fn fill<T: Setting>(&mut self, name: &'static str, slot: &mut T) {
        if let Some(setting) = self.get(name) {
            *slot = setting;
        }
    }
}

/// Reads each entry of a map from names to things.
pub(crate) fn named<'a, T>(
    value: &'a Value,
    mut read: impl FnMut(&'a str, &'a Value) -> Read<Option<T>>,
) -> Read<Option<Vec<T>>> {
    match value.as_map() {
        Some(map) => gather(
            map.iter()
                .map(|(name, value)| (name.into(), read(name, value))),
        ),
        None => (None, vec![expected("a map by name, in { }", value)]),
    }
}

/// Reads each item of a list.
pub(crate) fn listed<T>(
    value: &Value,
    read: impl Fn(&Value) -> Read<Option<T>>,
) -> Read<Option<Vec<T>>> {
    let at = |(index, item)| (Path::root().index(index), read(item));
    match value.as_list() {
        Some(items) => gather(items.iter().enumerate().map(at)),
        None => (None, vec![expected("a list, in [ ]", value)]),
    }
}

fn gather<T>(parts: impl Iterator<Item = (Path, Read<Option<T>>)>) -> Read<Option<Vec<T>>> {
    let (mut items, mut found) = (Vec::new(), Faults::default());
    for (at, (item, faults)) in parts {
        items.extend(item);
        found.extend(faults.into_iter().map(|fault| fault.under(&at)));
    }
    (Some(items), found.into_vec())
}

pub(crate) fn expected(what: &str, found: &Value) -> Violation {
    let article = if found.is_nil() { "" } else { "a " };
    let message = format!("expected {what}, found {article}{}", found.type_name());
    Violation::whole(message)
}

/// A type that one setting can have.
pub(crate) trait Setting: Sized {
    fn read(value: &Value) -> Result<Self, Violation>;
}

impl Setting for Value {
    fn read(value: &Value) -> Result<Self, Violation> {
        Ok(value.clone())
    }
}

impl Setting for bool {
    fn read(value: &Value) -> Result<Self, Violation> {
        let flag = value.as_bool();
        flag.ok_or_else(|| expected("true or false", value).accepting(["true", "false"]))
    }
}

impl Setting for String {
    fn read(value: &Value) -> Result<Self, Violation> {
        let text = value.as_str().map(str::to_owned);
        text.ok_or_else(|| expected("a string, in quotes", value))
    }
}

impl Setting for Number {
    fn read(value: &Value) -> Result<Self, Violation> {
        value.as_number().ok_or_else(|| expected("a number", value))
    }
}

impl Setting for usize {
    fn read(value: &Value) -> Result<Self, Violation> {
        let count = Number::read(value)?.as_u64();
        let count = count.and_then(|count| count.try_into().ok());
        count.ok_or_else(|| Violation::whole("expected a whole number, 0 or more"))
    }
}

impl Setting for Duration {
    fn read(value: &Value) -> Result<Self, Violation> {
        let seconds = value
            .as_f64()
            .ok_or_else(|| expected("a number of seconds", value))?;
        match Self::try_from_secs_f64(seconds) {
            Ok(duration) => Ok(duration),
            Err(_) if seconds > 0.0 => Ok(Self::MAX),
            Err(_) => Err(Violation::whole("seconds cannot be negative")),
        }
    }
}

impl Setting for SchemaVersion {
    fn read(value: &Value) -> Result<Self, Violation> {
        match value {
            // A float is refused: 1.10 would read as 1.1.
            Value::Number(major) if !major.is_float() => major.to_string().parse(),
            _ => value.as_str().unwrap_or_default().parse(),
        }
    }
}

impl Setting for FieldType {
    fn read(value: &Value) -> Result<Self, Violation> {
        let parsed = String::read(value)?.parse::<Self>();
        parsed.map_err(|fault| fault.accepting(Self::simple_keywords()))
    }
}

impl<T: Setting> Setting for Vec<T> {
    fn read(value: &Value) -> Result<Self, Violation> {
        let items = value
            .as_list()
            .ok_or_else(|| expected("a list, in [ ]", value))?;
        let read =
            |(index, item)| T::read(item).map_err(|fault| fault.under(&Path::root().index(index)));
        items.iter().enumerate().map(read).collect()
    }
}

impl<T: Choice> Setting for T {
    fn read(value: &Value) -> Result<Self, Violation> {
        // A level may be written as `4` or `l4` as well as `L4`.
        let typed = match value {
            Value::Number(level) => format!("L{level}"),
            _ => value.as_str().unwrap_or_default().to_owned(),
        };
        let chosen = T::ALL
            .iter()
            .find(|choice| choice.word().eq_ignore_ascii_case(&typed));
        chosen.copied().ok_or_else(|| {
            let words = T::ALL.iter().map(|choice| choice.word());
            Violation::whole("not a value of this setting")
                .with_hint(guess_or_list(&typed, words.clone()))
                .accepting(words)
        })
    }
}
