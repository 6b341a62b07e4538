//! The lines of a vault. Each has a mask, a time, and the value in a list:
//!
//! ```text
//! <mask> <time> ["hunter2"]
//! <mask> <time> <earlier mask> <bytes at the start> <bytes at the end> [<the text between>]
//! ```
//! The second form is for a long value, such as a map of tokens, that is much like an earlier one.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::fmt::Write;
use std::iter;

use mixdata::Value;

use crate::clock::Timestamp;
use crate::error::Result;
use crate::model::{Digest, encode, shared_ends};

/// A value of up to this many bytes is always written whole.
const LONG_BYTES: usize = 1024;

/// This many of the last long values are remembered.
const REMEMBERED: usize = 8;

/// A value is at most this many lines from a whole one.
const MOST_STEPS: usize = 1024;

pub(super) fn push_line(
    lines: &mut String,
    mask: Digest,
    at: Timestamp,
    value: &Value,
) -> Result<()> {
    writeln!(lines, "{mask} {at} {}", encode(&(value,))?).expect("a String takes any write");
    Ok(())
}

pub(super) struct Line<'a> {
    pub(super) text: &'a str,
    mask: Digest,
    pub(super) at: Timestamp,
    value: &'a str,
}

impl<'a> Line<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let (mask, rest) = text.split_once(' ')?;
        let (at, value) = rest
            .split_once(' ')
            .filter(|(_, value)| value.ends_with(']'))?;
        let (mask, at) = (Digest::from_hex(mask)?, Timestamp::parse(at)?);
        Some(Self {
            text,
            mask,
            at,
            value,
        })
    }

    /// Its mask and its time.
    fn label(&self) -> &'a str {
        &self.text[..self.text.len() - self.value.len()]
    }

    /// In the second form, the earlier mask, how much stays at each end, and what goes between.
    fn splice(&self) -> Option<(Digest, [usize; 2], &'a str)> {
        let mut words = self.value.splitn(4, ' ');
        let earlier = Digest::from_hex(words.next()?)?;
        let ends = [words.next()?.parse().ok()?, words.next()?.parse().ok()?];
        Some((
            earlier,
            ends,
            words.next()?.strip_prefix('[')?.strip_suffix(']')?,
        ))
    }
}

/// The lines that can be read, in order.
pub(super) struct Lines<'a> {
    pub(super) all: Vec<Line<'a>>,
    /// For each, the line that it is made from, if any.
    sources: Vec<Option<usize>>,
    last: HashMap<Digest, usize>,
}

impl<'a> Lines<'a> {
    pub(super) fn of(texts: impl Iterator<Item = &'a str>) -> Self {
        let (all, mut last) = (
            Vec::from_iter(texts.filter_map(Line::parse)),
            HashMap::new(),
        );
        let sources = all.iter().enumerate().map(|(position, line)| {
            let source = line
                .splice()
                .and_then(|(earlier, ..)| last.get(&earlier).copied());
            last.insert(line.mask, position);
            source
        });
        Self {
            sources: sources.collect(),
            all,
            last,
        }
    }

    /// The value with this `mask`, in its list.
    pub(super) fn find(&self, mask: Digest) -> Option<Cow<'a, str>> {
        self.value(*self.last.get(&mask)?)
    }

    /// The text of those that are `kept`. One that is made from another is whole if that goes.
    pub(super) fn text_of(&self, kept: &[bool]) -> String {
        let mut text = String::new();
        for (position, line) in self.all.iter().enumerate().filter(|(at, _)| kept[*at]) {
            match self.sources[position].filter(|&source| !kept[source]) {
                Some(_) => text.extend(
                    self.value(position)
                        .map(|it| [line.label(), &it, "\n"].concat()),
                ),
                None => text.extend([line.text, "\n"]),
            }
        }
        text
    }

    fn value(&self, position: usize) -> Option<Cow<'a, str>> {
        let mut steps = Vec::from_iter(iter::successors(Some(position), |&at| self.sources[at]));
        let mut value = Cow::from(self.all[steps.pop()?].value);
        for position in steps.into_iter().rev() {
            let (_, [start, end], between) = self.all[position].splice()?;
            let cut = start..value.len().checked_sub(end)?;
            value.get(cut.clone())?;
            value.to_mut().replace_range(cut, between);
        }
        Some(value)
    }
}

/// The last long values that were added to a vault, which the next may be made from.
#[derive(Default)]
pub(super) struct Recent(VecDeque<Long>);

struct Long {
    mask: Digest,
    value: String,
    steps: usize,
}

impl Recent {
    /// Adds whole `lines` to `text`, each in the shorter form.
    pub(super) fn abridge(&mut self, lines: &str, text: &mut String) {
        for whole in lines.lines() {
            let long = (whole.len() > LONG_BYTES).then(|| Line::parse(whole));
            let Some(line @ Line { mask, value, .. }) = long.flatten() else {
                text.extend([whole, "\n"]);
                continue;
            };
            let sources = self
                .0
                .iter()
                .enumerate()
                .filter(|(_, it)| it.steps < MOST_STEPS);
            let best = sources
                .map(|(position, it)| (position, shared_ends(&it.value, value)))
                .max_by_key(|(_, [start, end])| start + end)
                .filter(|(_, [start, end])| start + end > value.len() / 2);
            let source = best.and_then(|(position, ends)| Some((self.0.remove(position)?, ends)));
            match &source {
                Some((Long { mask: earlier, .. }, [start, end])) => {
                    let (label, between) = (line.label(), &value[*start..value.len() - end]);
                    writeln!(text, "{label}{earlier} {start} {end} [{between}]")
                        .expect("a String takes any write");
                }
                None => text.extend([whole, "\n"]),
            }
            // A mask stands for the last line that has it.
            self.0.retain(|it| it.mask != mask);
            self.0.truncate(REMEMBERED - 1);
            let (value, steps) = (value.to_owned(), source.map_or(0, |(it, _)| it.steps + 1));
            self.0.push_front(Long { mask, value, steps });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::AuditKey;

    #[test]
    fn every_value_is_found_whichever_lines_go() {
        let (key, mut rng) = (AuditKey::new([0; 32]), fastrand::Rng::with_seed(1));
        let mut secrets = ["é", "] ["].map(|it| it.repeat(2000));
        let (mut recent, mut text, mut written) = (Recent::default(), String::new(), Vec::new());
        for _ in 0..60 {
            let secret = &mut secrets[rng.usize(..2)];
            if rng.bool() {
                secret.insert(secret.floor_char_boundary(rng.usize(..2000)), 'è');
            }
            let (value, mut line) = (Value::from(&*secret), String::new());
            let mask = key.of_secret("", &"secret".into(), &value);
            push_line(&mut line, mask, Timestamp::now(), &value).unwrap();
            recent.abridge(&line, &mut text);
            written.push((mask, encode(&(value,)).unwrap()));
        }
        assert!(text.len() < 25_000);
        for dropped in [0, 1, 7, 59] {
            let kept = Vec::from_iter((0..60).map(|position| position >= dropped));
            let pruned = Lines::of(text.lines()).text_of(&kept);
            let lines = Lines::of(pruned.lines());
            for (mask, value) in &written[dropped..] {
                assert_eq!(lines.find(*mask).unwrap(), *value);
            }
        }
    }
}
