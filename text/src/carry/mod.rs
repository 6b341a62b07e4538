//! Bringing the comments that someone else wrote meanwhile into a draft.
//!
//! Comments are matched by the value that they stand at, not by line, so the two sides may order
//! and lay out their records differently.

mod comments;
mod marks;
mod rewrite;

use hashbrown::{HashMap, HashSet};

use crate::{Format, RecordText};
use comments::{Anchor, Comment, Commented};
use rewrite::Rewrite;

/// Makes in `ours` the changes to comments that lead from `base` to `theirs`, in time linear in the
/// three. Put the values of `theirs` into `ours` first: a comment is dropped if `ours` lacks the
/// value that it stands at.
///
/// Where both sides changed one comment, both versions stay. A comment that only moved stays where
/// `ours` has it, and revision lines are not carried. If the result would not read as the same
/// values, or the formats differ, `ours` is left as it is.
pub fn carry_comments(base: &RecordText, theirs: &RecordText, ours: &mut RecordText) {
    if base.format() == ours.format() && theirs.format() == ours.format() {
        carry(base, theirs, ours);
    }
}

/// The same from a `base` and `theirs` in either format. Returns how many comments of `theirs` are
/// not in `ours` afterwards.
pub fn translate_comments(base: &RecordText, theirs: &RecordText, ours: &mut RecordText) -> usize {
    let respelt = (ours.format() == Format::Toml).then(|| comments::without_dashes(theirs));
    let theirs = respelt.as_ref().and_then(Option::as_ref).unwrap_or(theirs);
    carry(base, theirs, ours);
    let carried: HashSet<_> = comments::texts(ours).collect();
    comments::texts(theirs)
        .filter(|it| !carried.contains(it))
        .count()
}

fn carry(base: &RecordText, theirs: &RecordText, ours: &mut RecordText) {
    let format = ours.format();
    if comments::texts(base).eq(comments::texts(theirs)) {
        return;
    }
    let carried = merge(
        &Commented::of(base),
        &Commented::of(theirs),
        &Commented::of(ours),
    );
    if let Ok((text, entries)) = RecordText::parse(format, carried.into_bytes())
        && format.read(ours.as_str().as_bytes()) == Ok(entries.into())
        && !text.is_blank()
    {
        *ours = text;
    }
}

fn merge(base: &Commented<'_>, theirs: &Commented<'_>, ours: &Commented<'_>) -> String {
    let (mut only_base, mut only_ours) = (Pool::by_place(base), Pool::by_place(ours));
    let mut fates: Vec<_> = (theirs.comments.iter())
        .map(
            |comment| match (only_base.take(comment), only_ours.take(comment)) {
                (_, Some(twin)) => Fate::Shared(twin),
                (Some(_), None) => Fate::Settled,
                (None, None) => Fate::New,
            },
        )
        .collect();

    // What is left of the base is what they took away, or what now stands at another value.
    let (mut gone, mut elsewhere) = (only_base.by_text(), only_ours.by_text());
    for (comment, fate) in theirs.comments.iter().zip(&mut fates) {
        if matches!(fate, Fate::New) && gone.has(comment) && elsewhere.has(comment) {
            gone.take(comment);
            elsewhere.take(comment);
            *fate = Fate::Settled;
        }
    }

    let mut rewrite = Rewrite::new(ours);
    // A comment that went with its value stays with that value, if we still have it.
    for comment in gone.rest().filter(|comment| theirs.has(comment.anchor)) {
        if let Some(twin) = only_ours.take(comment) {
            rewrite.delete(twin);
        }
    }
    let mut last_shared: Option<&Comment<'_>> = None;
    for (comment, fate) in theirs.comments.iter().zip(fates) {
        match fate {
            Fate::Shared(twin) => last_shared = Some(twin),
            Fate::Settled => {}
            Fate::New => {
                let after = last_shared.filter(|shared| shared.anchor == comment.anchor);
                rewrite.add(comment, after);
            }
        }
    }
    rewrite.finish()
}

/// What one of their comments is to us.
enum Fate<'c, 't> {
    /// We have it at the same value, as this one.
    Shared(&'c Comment<'t>),
    /// We deleted it, or have it elsewhere.
    Settled,
    New,
}

/// Comments, to be taken out one by one by their text, and by their anchor unless that is ignored.
struct Pool<'c, 't> {
    /// The first in the text is last.
    alike: HashMap<(Option<Anchor>, &'t str), Vec<&'c Comment<'t>>>,
    heeds_anchor: bool,
}

impl<'c, 't> Pool<'c, 't> {
    fn new(comments: impl DoubleEndedIterator<Item = &'c Comment<'t>>, heeds_anchor: bool) -> Self {
        let mut pool = Self {
            alike: HashMap::new(),
            heeds_anchor,
        };
        for comment in comments.rev() {
            pool.alike
                .entry(pool.key(comment))
                .or_default()
                .push(comment);
        }
        pool
    }

    fn by_place(side: &'c Commented<'t>) -> Self {
        Self::new(side.comments.iter(), true)
    }

    /// What is left, to be taken by text alone.
    fn by_text(&self) -> Self {
        Self::new(self.rest(), false)
    }

    fn key(&self, comment: &Comment<'t>) -> (Option<Anchor>, &'t str) {
        (self.heeds_anchor.then_some(comment.anchor), comment.text)
    }

    fn has(&self, like: &Comment<'t>) -> bool {
        self.alike
            .get(&self.key(like))
            .is_some_and(|alike| !alike.is_empty())
    }

    fn take(&mut self, like: &Comment<'t>) -> Option<&'c Comment<'t>> {
        self.alike.get_mut(&self.key(like))?.pop()
    }

    /// In the order of the text.
    fn rest(&self) -> std::vec::IntoIter<&'c Comment<'t>> {
        let mut rest: Vec<_> = self.alike.values().flatten().copied().collect();
        rest.sort_unstable_by_key(|comment| comment.start);
        rest.into_iter()
    }
}
