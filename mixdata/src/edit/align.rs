//! Which item of a changed list is which, so that a comment stays with its own item.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::iter;

use hashbrown::{DefaultHashBuilder, HashMap};

use crate::Value;

/// Positions in the old list and in the new.
type Pair = (usize, usize);

/// For each item of `new`, the position in `old` that it carries on. Positions only rise.
///
/// Items that can be told apart pair first: those that occur once, then maps and lists that share
/// entries. Between them the rest pair by position. An item that has moved past others pairs with
/// none, lest it take the comment of another.
pub fn align(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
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
    let mut sources = vec![None; new.len()];
    pairs
        .into_iter()
        .for_each(|(from, to)| sources[to] = Some(from));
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

    /// An entry that only one old item has, such as its name, is a vote for that item.
    fn match_similar(&mut self, stretch: &Stretch) {
        let mut holders: HashMap<u64, Option<usize>> = HashMap::new();
        for &from in stretch.old.iter().filter(|&&from| !self.is_taken[from]) {
            for entry in self.entry_hashes(&self.old[from]) {
                let holder = holders.entry(entry).or_insert(Some(from));
                holder.take_if(|other| *other != from);
            }
        }
        let mut votes: HashMap<Pair, usize> = HashMap::new();
        for &to in stretch.new.iter().filter(|&&to| self.sources[to].is_none()) {
            for entry in self.entry_hashes(&self.new[to]) {
                if let Some(&Some(from)) = holders.get(&entry) {
                    *votes.entry((from, to)).or_default() += 1;
                }
            }
        }
        let mut votes: Vec<_> = votes.into_iter().collect();
        votes.sort_unstable_by_key(|&((from, to), count)| {
            (Reverse(count), from.abs_diff(to), from, to)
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
    /// Each digit is an item. In `sources` it is a position, and a dot is none.
    #[test]
    fn items_that_repeat_keep_their_places() {
        for (old, new, sources) in [
            ("12121212", "92121217", "01234567"),
            ("1010101", "0010100", "0123456"),
            ("01002003", "1002004", "1234567"),
            ("121212", "9121217", ".012345"),
            ("1111", "111", "012"),
        ] {
            let items = |digits: &str| Vec::from_iter(digits.bytes().map(Into::into));
            let found = super::align(&items(old), &items(new)).into_iter();
            let found: String = found
                .map(|from| from.map_or('.', |at| char::from(b'0' + at as u8)))
                .collect();
            assert_eq!(found, sources, "{old} to {new}");
        }
    }
}
