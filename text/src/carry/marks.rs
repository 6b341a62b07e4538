//! Where each value of a text starts and ends, under a name that other texts give it too.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use hashbrown::HashMap;
use mixdata::{Parts, Value, Written};

use crate::RecordText;

/// A hash of the path to a value. A list item goes by its content, since its index may change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Name(u64);

impl Name {
    const ROOT: Self = Self(0);

    fn child(self, step: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (self, step).hash(&mut hasher);
        Self(hasher.finish())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Mark {
    Start(Name),
    End(Name),
}

#[derive(Default)]
pub(super) struct Marks {
    /// By offset. Of those at one offset, the innermost value is last.
    ordered: Vec<(usize, Mark)>,
    /// From the start of each entry to the end of its value.
    extents: HashMap<Name, Range<usize>>,
    /// The strings that span lines, in order.
    long_strings: Vec<Range<usize>>,
}

impl Marks {
    pub(super) fn of(text: &RecordText) -> Self {
        let mut marks = Self::default();
        for key in text.keys() {
            if let Some(written) = text.written(&key) {
                marks.add(text.as_str(), Name::ROOT.child(&key), &written);
            }
        }
        marks.ordered.sort_by_key(|(at, _)| *at);
        marks.long_strings.sort_by_key(|span| span.start);
        marks
    }

    /// Returns where the value ends.
    fn add(&mut self, text: &str, name: Name, written: &Written) -> usize {
        self.ordered.push((written.start, Mark::Start(name)));
        let mut end = written.span.end;
        match &written.parts {
            Parts::Scalar(_) if text[written.span.clone()].contains('\n') => {
                self.long_strings.push(written.span.clone());
            }
            Parts::Scalar(_) => {}
            Parts::Map(entries) => {
                for (key, entry) in entries {
                    end = end.max(self.add(text, name.child(key), entry));
                }
            }
            Parts::List(items) => {
                let mut seen: HashMap<Name, usize> = HashMap::new();
                for item in items {
                    let kind = match &item.parts {
                        Parts::Scalar(value) => name.child(value.to_string()),
                        _ => name.child(first_string(item)),
                    };
                    let count = seen
                        .entry(kind)
                        .and_modify(|count| *count += 1)
                        .or_default();
                    end = end.max(self.add(text, kind.child(*count), item));
                }
            }
        }
        if !written.span.is_empty() {
            self.ordered.push((end, Mark::End(name)));
        }
        self.extents.insert(name, written.start..end);
        end
    }

    pub(super) fn offset(&self, mark: Mark) -> Option<usize> {
        match mark {
            Mark::Start(name) => Some(self.extents.get(&name)?.start),
            Mark::End(name) => Some(self.extents.get(&name)?.end),
        }
    }

    /// The nearest marks on either side of a comment that starts at `at`.
    pub(super) fn around(&self, at: usize) -> [Option<Mark>; 2] {
        let (before, after) = self
            .ordered
            .split_at(self.ordered.partition_point(|(mark, _)| *mark <= at));
        let next = after.chunk_by(|a, b| a.0 == b.0).next().unwrap_or_default();
        [before, next].map(|marks| marks.last().map(|(_, mark)| *mark))
    }

    /// The string that spans lines and holds or ends at `at`.
    pub(super) fn long_string_at(&self, at: usize) -> Option<&Range<usize>> {
        let index = self.long_strings.partition_point(|span| span.end < at);
        self.long_strings.get(index).filter(|span| span.start < at)
    }
}

fn first_string(written: &Written) -> Option<&str> {
    match &written.parts {
        Parts::Scalar(Value::String(text)) => Some(text),
        Parts::Scalar(_) => None,
        Parts::List(items) => items.iter().find_map(first_string),
        Parts::Map(entries) => entries.iter().find_map(|(_, entry)| first_string(entry)),
    }
}
