//! Which item of a changed list is which, so that a comment stays with its own item.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::iter;

use hashbrown::{DefaultHashBuilder, HashMap};

use crate::Value;

/// Positions in the old list and in the new.
type Pair = (usize, usize);

/// What an item of the new list carries on, by its position in the old.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// An item that stays where it is. These positions only rise.
    Kept(usize),
    /// An item that has moved past others.
    Moved(usize),
    /// None.
    New,
}

/// The source of each item of `new`. No item of `old` is the source of two.
///
/// Items that can be told apart pair first: those that occur once, then maps and lists that share
/// entries. Between them the rest pair by position.
pub fn align(old: &[Value], new: &[Value]) -> Vec<Source> {
    let mut matching = Matching {
        old,
        new,
        is_taken: vec![false; old.len()],
        sources: vec![None; new.len()],
        hasher: DefaultHashBuilder::default(),
    };
    let mut pairs = Vec::new();
    let whole = Stretch {
        old: (0..old.len()).collect(),
        new: (0..new.len()).collect(),
    };
    let changed = matching.trim(whole, &mut pairs);
    matching.match_unique(&changed);
    matching.match_similar(&changed);
    for gap in matching.settle(&changed, &mut pairs) {
        let gap = matching.trim(gap, &mut pairs);
        // With as many on both sides, they were most likely changed in place.
        if gap.old.len() != gap.new.len() {
            matching.match_in_order(&gap);
        }
        for rest in matching.settle(&gap, &mut pairs) {
            pairs.extend(rest.old.into_iter().zip(rest.new));
        }
    }
    if matching.is_worse_than_by_position(&pairs) {
        return (0..new.len()).map(Source::Kept).collect();
    }
    let mut sources = Vec::from_iter(
        (matching.sources.iter()).map(|from| from.map_or(Source::New, Source::Moved)),
    );
    for (from, to) in pairs {
        matching.take(from, to);
        sources[to] = Source::Kept(from);
    }
    matching.match_in_order(&matching.unmatched());
    for (source, from) in sources.iter_mut().zip(matching.sources) {
        if let (Source::New, Some(from)) = (*source, from) {
            *source = Source::Moved(from);
        }
    }
    sources
}

/// Rising positions in both lists, yet to be paired.
struct Stretch {
    old: Vec<usize>,
    new: Vec<usize>,
}

/// The items that are known to be the same, in any order.
struct Matching<'v> {
    old: &'v [Value],
    new: &'v [Value],
    is_taken: Vec<bool>,
    sources: Vec<Option<usize>>,
    hasher: DefaultHashBuilder,
}

impl Matching<'_> {
    /// Pairs the equal items at both ends, and returns what lies between.
    fn trim(&self, mut stretch: Stretch, pairs: &mut Vec<Pair>) -> Stretch {
        for _ in ["start", "end"] {
            let Stretch { old, new } = &mut stretch;
            let is_equal = |&(&from, &to): &(&usize, &usize)| self.old[from] == self.new[to];
            let equal = old.iter().zip(&*new).take_while(is_equal).count();
            pairs.extend(old.drain(..equal).zip(new.drain(..equal)));
            old.reverse();
            new.reverse();
        }
        stretch
    }

    /// Pairs the most matches that keep their order, and returns the unmatched between them.
    fn settle(&self, stretch: &Stretch, pairs: &mut Vec<Pair>) -> Vec<Stretch> {
        let matched = (stretch.new.iter()).filter_map(|&to| Some((self.sources[to]?, to)));
        let anchors = longest_rising(&matched.collect::<Vec<_>>());
        pairs.extend(&anchors);
        let mut old = (stretch
            .old
            .iter()
            .copied()
            .filter(|&from| !self.is_taken[from]))
        .peekable();
        let mut new = (stretch
            .new
            .iter()
            .copied()
            .filter(|&to| self.sources[to].is_none()))
        .peekable();
        let ends = anchors.into_iter().chain([(usize::MAX, usize::MAX)]);
        let gaps = ends.map(|end| Stretch {
            old: iter::from_fn(|| old.next_if(|&from| from < end.0)).collect(),
            new: iter::from_fn(|| new.next_if(|&to| to < end.1)).collect(),
        });
        gaps.filter(|gap| !gap.old.is_empty() && !gap.new.is_empty())
            .collect()
    }

    fn unmatched(&self) -> Stretch {
        Stretch {
            old: Vec::from_iter((0..self.old.len()).filter(|&from| !self.is_taken[from])),
            new: Vec::from_iter((0..self.new.len()).filter(|&to| self.sources[to].is_none())),
        }
    }

    /// In a row of flags, one that differs from the rest has changed places with none of them.
    fn is_worse_than_by_position(&self, pairs: &[Pair]) -> bool {
        let is_equal = |&(from, to): &Pair| self.old[from] == self.new[to];
        let unmatched = pairs.iter().filter(|&&(_, to)| self.sources[to].is_none());
        let known =
            self.sources.iter().flatten().count() + unmatched.copied().filter(is_equal).count();
        let in_place = (0..self.new.len()).map(|at| (at, at)).filter(is_equal);
        self.old.len() == self.new.len() && known < in_place.count()
    }

    fn match_unique(&mut self, stretch: &Stretch) {
        let old = self.places(self.old, &stretch.old);
        for (hash, new) in self.places(self.new, &stretch.new) {
            if let (Some(&[from]), &[to]) = (old.get(&hash).map(Vec::as_slice), new.as_slice()) {
                self.take(from, to);
            }
        }
    }

    /// The first of a value with the first, and so on.
    fn match_in_order(&mut self, stretch: &Stretch) {
        let old = self.places(self.old, &stretch.old);
        for (hash, new) in self.places(self.new, &stretch.new) {
            for (&from, to) in old.get(&hash).into_iter().flatten().zip(new) {
                self.take(from, to);
            }
        }
    }

    /// Where each value occurs among `positions`, by its hash.
    fn places(&self, items: &[Value], positions: &[usize]) -> HashMap<u64, Vec<usize>> {
        let mut places: HashMap<u64, Vec<usize>> = HashMap::new();
        for &at in positions {
            places.entry(self.hash(&items[at])).or_default().push(at);
        }
        places
    }

    /// An entry that only one old item has is a vote for that item. Its first string is most often
    /// its name, and outvotes the rest.
    fn match_similar(&mut self, stretch: &Stretch) {
        let mut holders: HashMap<u64, Option<usize>> = HashMap::new();
        let mut names: HashMap<usize, u64> = HashMap::new();
        for &from in stretch.old.iter().filter(|&&from| !self.is_taken[from]) {
            let entries = self.entry_hashes(&self.old[from]);
            names.extend(first_string(&self.old[from]).map(|at| (from, entries[at])));
            for entry in entries {
                let holder = holders.entry(entry).or_insert(Some(from));
                holder.take_if(|other| *other != from);
            }
        }
        let mut votes: HashMap<Pair, (bool, usize)> = HashMap::new();
        for &to in stretch.new.iter().filter(|&&to| self.sources[to].is_none()) {
            for entry in self.entry_hashes(&self.new[to]) {
                if let Some(&Some(from)) = holders.get(&entry) {
                    let (by_name, count) = votes.entry((from, to)).or_default();
                    (*by_name, *count) = (*by_name || names.get(&from) == Some(&entry), *count + 1);
                }
            }
        }
        let mut votes: Vec<_> = votes.into_iter().collect();
        votes.sort_unstable_by_key(|&((from, to), weight)| {
            (Reverse(weight), from.abs_diff(to), from, to)
        });
        for ((from, to), _) in votes {
            if !self.is_taken[from] && self.sources[to].is_none() {
                self.take(from, to);
            }
        }
    }

    fn take(&mut self, from: usize, to: usize) {
        (self.is_taken[from], self.sources[to]) = (true, Some(from));
    }

    /// Equal for equal values. A clash only misplaces a comment, as callers compare what is paired.
    fn hash(&self, value: &Value) -> u64 {
        let hasher = &self.hasher;
        match value {
            Value::Nil => 0,
            Value::Bool(flag) => hasher.hash_one(flag),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (None, None) => hasher.hash_one(number.as_f64().to_bits()),
                whole => hasher.hash_one(whole),
            },
            Value::String(text) => hasher.hash_one(text),
            Value::List(_) => hasher.hash_one(self.entry_hashes(value)),
            Value::Map(_) => (self.entry_hashes(value).into_iter()).fold(1, u64::wrapping_add),
        }
    }

    fn entry_hashes(&self, container: &Value) -> Vec<u64> {
        let of_entry = |(key, value)| self.hasher.hash_one((key, self.hash(value)));
        match container {
            Value::List(items) => items.iter().map(|item| self.hash(item)).collect(),
            Value::Map(map) => map.iter().map(of_entry).collect(),
            _ => Vec::new(),
        }
    }
}

fn first_string(container: &Value) -> Option<usize> {
    let is_string = |value: &Value| value.as_str().is_some();
    match container {
        Value::List(items) => items.iter().position(is_string),
        other => other.as_map()?.values().position(is_string),
    }
}

/// The most of `pairs`, whose new positions rise, in which the old positions rise too.
fn longest_rising(pairs: &[Pair]) -> Vec<Pair> {
    // `ends[n]` is the pair that ends the best run of length `n + 1`.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::with_capacity(pairs.len()));
    for (index, &(from, _)) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].0 < from);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let run = iter::successors(ends.last().copied(), |&index| before[index]);
    let mut run: Vec<_> = run.map(|index| pairs[index]).collect();
    run.reverse();
    run
}

#[cfg(test)]
mod tests {
    use super::Source;

    /// Each digit is an item. In `sources` it is a position, a letter is one that has moved, and a
    /// dot is none.
    #[test]
    fn items_that_repeat_keep_their_places() {
        for (old, new, sources) in [
            ("12121212", "92121217", "01234567"),
            ("1010101", "0010100", "0123456"),
            ("10000", "00001", "01234"),
            ("01002003", "1002004", "1234567"),
            ("121212", "9121217", ".012345"),
            ("1111", "111", "012"),
            ("9291", "1299", "d12a"),
        ] {
            let items = |digits: &str| Vec::from_iter(digits.bytes().map(Into::into));
            let spell = |source| match source {
                Source::Kept(at) => char::from(b'0' + at as u8),
                Source::Moved(at) => char::from(b'a' + at as u8),
                Source::New => '.',
            };
            let found = super::align(&items(old), &items(new)).into_iter();
            assert_eq!(
                found.map(spell).collect::<String>(),
                sources,
                "{old} to {new}"
            );
        }
    }
}
