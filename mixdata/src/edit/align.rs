//! Which item of a changed list is which, so that a comment stays with its own item.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap};

use crate::Value;

/// Positions in the old list and in the new.
type Pair = (usize, usize);

/// For each item of `new`, the position in `old` that it carries on. Positions only rise.
///
/// Equal items pair first, then maps and lists that share entries, then what is left by position.
/// An item that has moved past others pairs with none, lest it take the comment of another.
pub fn align(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let is_equal = |(old, new): &(&Value, &Value)| old == new;
    let head = old.iter().zip(new).take_while(is_equal).count();
    let (old, new) = (&old[head..], &new[head..]);
    let from_end = old.iter().rev().zip(new.iter().rev());
    let tail = from_end.take_while(is_equal).count();
    let (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);

    let mut sources: Vec<_> = (0..head).map(Some).collect();
    sources.resize(head + new.len(), None);
    for (from, to) in pairs(old, new) {
        sources[head + to] = Some(head + from);
    }
    sources.extend((0..tail).map(|step| Some(head + old.len() + step)));
    sources
}

fn pairs(old: &[Value], new: &[Value]) -> Vec<Pair> {
    let mut matching = Matching {
        old,
        new,
        is_taken: vec![false; old.len()],
        sources: vec![None; new.len()],
        hasher: DefaultHashBuilder::default(),
    };
    matching.match_equal();
    matching.match_similar();
    let Matching {
        is_taken, sources, ..
    } = matching;
    let matched = (0..new.len()).filter_map(|to| Some((sources[to]?, to)));
    let mut pairs = longest_rising(&matched.collect::<Vec<_>>());

    let mut start = (0, 0);
    for end in pairs.clone().into_iter().chain([(old.len(), new.len())]) {
        let leaving = (start.0..end.0).filter(|&from| !is_taken[from]);
        pairs.extend(leaving.zip((start.1..end.1).filter(|&to| sources[to].is_none())));
        start = (end.0 + 1, end.1 + 1);
    }
    pairs
}

/// Pairs in any order.
struct Matching<'v> {
    old: &'v [Value],
    new: &'v [Value],
    is_taken: Vec<bool>,
    sources: Vec<Option<usize>>,
    hasher: DefaultHashBuilder,
}

impl Matching<'_> {
    fn match_equal(&mut self) {
        let mut places: HashMap<u64, Vec<usize>> = HashMap::new();
        for (from, item) in self.old.iter().enumerate().rev() {
            places.entry(self.hash(item)).or_default().push(from);
        }
        for (to, item) in self.new.iter().enumerate() {
            let from = places.get_mut(&self.hash(item)).and_then(Vec::pop);
            from.into_iter().for_each(|from| self.take(from, to));
        }
    }

    /// An entry that only one old item has, such as its name, is a vote for that item.
    fn match_similar(&mut self) {
        let mut holders: HashMap<u64, Option<usize>> = HashMap::new();
        for from in (0..self.old.len()).filter(|&from| !self.is_taken[from]) {
            for entry in self.entry_hashes(&self.old[from]) {
                let holder = holders.entry(entry).or_insert(Some(from));
                holder.take_if(|other| *other != from);
            }
        }
        let mut votes: HashMap<Pair, usize> = HashMap::new();
        for to in (0..self.new.len()).filter(|&to| self.sources[to].is_none()) {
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
    let run = std::iter::successors(ends.last().copied(), |&index| before[index]);
    let mut run: Vec<_> = run.map(|index| pairs[index]).collect();
    run.reverse();
    run
}
