//! Reading whole values: to build them, to check them, or to get past them.

use std::ops::Range;

use compact_str::CompactString;

use super::{Form, Item, KeyLog, Reader, Stop};
use crate::{Map, Path, Value};

/// A reader that also refuses repeated keys.
pub(crate) struct Walker<'a> {
    pub(crate) reader: Reader<'a>,
    pub(crate) keys: KeyLog,
    /// The parts of every open container, so that each is allocated once, at its final size.
    entries: Vec<(CompactString, Value)>,
    items: Vec<Value>,
}

impl<'a> Walker<'a> {
    pub(crate) fn new(reader: Reader<'a>) -> Self {
        Self {
            reader,
            keys: KeyLog::default(),
            entries: Vec::new(),
            items: Vec::new(),
        }
    }

    /// Builds the value of a whole document.
    pub(crate) fn document(text: &'a str) -> Result<Value, Stop> {
        let mut walker = Self::new(Reader::new(text));
        let form = walker.reader.root();
        let value = walker.container(form)?;
        walker.reader.finish().map(|()| value)
    }

    /// Checks a whole document and keeps nothing of it.
    pub(crate) fn validate(text: &'a str) -> Result<(), Stop> {
        let mut walker = Self::new(Reader::new(text));
        let form = walker.reader.root();
        walker.skip_container(form)?;
        walker.reader.finish()
    }

    /// Builds the next value.
    #[inline]
    pub(crate) fn value(&mut self) -> Result<Value, Stop> {
        Ok(match self.reader.item()? {
            Item::Nil => Value::Nil,
            Item::Bool(flag) => Value::Bool(flag),
            Item::Number(number) => Value::Number(number),
            Item::String(text) => Value::String(text.into_owned()),
            Item::Open(form) => return self.container(form),
        })
    }

    fn container(&mut self, form: Form) -> Result<Value, Stop> {
        if form == Form::List {
            let base = self.items.len();
            while self.reader.more(form, self.items.len() == base)? {
                let item = self.value()?;
                self.items.push(item);
            }
            return Ok(Value::List(take_from(&mut self.items, base)));
        }
        let base = self.entries.len();
        while self.reader.more(form, self.entries.len() == base)? {
            let key = CompactString::new(self.reader.key()?);
            self.reader.colon()?;
            let value = self.value()?;
            self.entries.push((key, value));
        }
        Map::from_distinct(take_from(&mut self.entries, base))
            .map(Value::Map)
            .ok_or(Stop)
    }

    /// Checks the next value and keeps nothing of it.
    #[inline]
    pub(crate) fn skip_value(&mut self) -> Result<(), Stop> {
        match self.reader.item()? {
            Item::Open(form) => self.skip_container(form),
            _ => Ok(()),
        }
    }

    pub(crate) fn skip_container(&mut self, form: Form) -> Result<(), Stop> {
        let mark = self.keys.open(&self.reader);
        let mut first = true;
        while self.reader.more(form, first)? {
            first = false;
            if form.has_keys() {
                self.keys.add(&self.reader.key()?);
                self.reader.colon()?;
            }
            self.skip_value()?;
        }
        self.keys.close(mark, form, &self.reader)
    }
}

/// Moves the top of a stack into a vector of exactly that size.
fn take_from<T>(stack: &mut Vec<T>, base: usize) -> Vec<T> {
    // Copying a huge container would double the memory that it takes.
    if stack.len() - base > base.max(1024) {
        let below = stack.drain(..base).collect();
        let mut taken = std::mem::replace(stack, below);
        taken.shrink_to_fit();
        return taken;
    }
    let mut taken = Vec::with_capacity(stack.len() - base);
    taken.extend(stack.drain(base..));
    taken
}

impl Reader<'_> {
    /// Moves past the next value, whose keys are known not to repeat.
    pub(crate) fn pass_value(&mut self) -> Result<(), Stop> {
        if let Item::Open(form) = self.item()? {
            let mut first = true;
            while self.more(form, first)? {
                first = false;
                self.label(form)?;
                self.pass_value()?;
            }
        }
        Ok(())
    }

    /// The path and span of the key or value that starts at `offset` in this valid document.
    pub(crate) fn identify(mut self, offset: usize) -> Result<(Path, Range<usize>), Stop> {
        let (mut path, mut form, mut index) = (Path::root(), self.root(), 0);
        while self.more(form, index == 0)? {
            let key_start = self.at;
            let key = form.has_keys().then(|| self.key()).transpose()?;
            let key_span = key_start..self.at;
            if key.is_some() {
                self.colon()?;
            }
            let value = self;
            self.pass_value()?;
            if self.at <= offset {
                index += 1;
                continue;
            }
            path = match key {
                Some(key) => path.key(key),
                None => path.index(index),
            };
            if offset <= value.at {
                return Ok((
                    path,
                    if offset < value.at {
                        key_span
                    } else {
                        value.at..self.at
                    },
                ));
            }
            self = value;
            let Item::Open(inner) = self.item()? else {
                break;
            };
            (form, index) = (inner, 0);
        }
        Err(Stop)
    }
}
