//! Which place of the data each token of a text belongs to, as far as can be told of a text that
//! is being typed.

mod scan;
mod tokens;

use std::ops::Range;

use mixdata::{MAX_DEPTH, Path, Segment};
use mixprops_text::Format;

pub(crate) use tokens::unquoted;

/// An index into [`Outline::places`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PlaceId(pub(crate) u32);

impl PlaceId {
    pub(crate) const ROOT: Self = Self(0);
}

/// An entry or an item. It comes after its parent.
pub(crate) struct Place {
    pub(crate) parent: PlaceId,
    pub(crate) step: Segment,
    /// Its key, or else its first token. A place that is only expected has none.
    pub(crate) head: Option<Range<usize>>,
    /// The end of the last token that is its own.
    pub(crate) end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Key(PlaceId),
    Scalar(PlaceId),
    /// The bracket that ends a list or map.
    Close,
    Comment,
    Other,
}

/// What may be typed next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Slot {
    KeyIn(PlaceId),
    /// A key between the brackets of a TOML header.
    TableIn(PlaceId),
    /// The colon or equals sign after the key of this place.
    Assign(PlaceId),
    ValueOf(PlaceId),
    Separator,
}

pub(crate) struct Mark {
    pub(crate) span: Range<usize>,
    pub(crate) role: Role,
    next: Slot,
}

pub(crate) struct Outline {
    pub(crate) places: Vec<Place>,
    /// One for each token, in order.
    pub(crate) marks: Vec<Mark>,
}

impl Outline {
    pub(crate) fn of(format: Format, text: &str) -> Self {
        scan::scan(format, text)
    }

    pub(crate) fn place(&self, id: PlaceId) -> &Place {
        &self.places[id.0 as usize]
    }

    /// `None` past the depth that a file may have.
    pub(crate) fn path(&self, mut id: PlaceId) -> Option<Path> {
        let mut steps = Vec::new();
        while id != PlaceId::ROOT && steps.len() <= MAX_DEPTH {
            steps.push(self.place(id).step.clone());
            id = self.place(id).parent;
        }
        (id == PlaceId::ROOT).then(|| steps.into_iter().rev().collect())
    }

    pub(crate) fn keys_in(&self, parent: PlaceId) -> impl Iterator<Item = &str> {
        let places = self.places[1..]
            .iter()
            .filter(move |place| place.parent == parent);
        places.filter_map(|place| match &place.step {
            Segment::Key(key) => Some(key.as_str()),
            Segment::Index(_) => None,
        })
    }

    /// The marks that end by `offset`, and the others.
    pub(crate) fn split_at(&self, offset: usize) -> (&[Mark], &[Mark]) {
        self.marks
            .split_at(self.marks.partition_point(|mark| mark.span.end <= offset))
    }

    pub(crate) fn mark_at(&self, offset: usize) -> Option<&Mark> {
        self.split_at(offset)
            .1
            .first()
            .filter(|mark| mark.span.start <= offset)
    }

    /// What may be typed at `offset`, unless that is inside a token or ends a comment.
    pub(crate) fn slot_at(&self, offset: usize) -> Option<Slot> {
        match self.split_at(offset) {
            (_, [next, ..]) if next.span.start < offset => None,
            ([.., last], _) => Some(last.next).filter(|_| last.role != Role::Comment),
            ([], _) => Some(Slot::KeyIn(PlaceId::ROOT)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What may be typed at the `|`.
    fn slot(format: Format, text: &str) -> String {
        let outline = Outline::of(format, &text.replace('|', ""));
        let path = |id| outline.path(id).unwrap();
        match outline.slot_at(text.find('|').unwrap()) {
            Some(Slot::KeyIn(id)) => format!("key in {}", path(id).key("_")),
            Some(Slot::TableIn(id)) => format!("table in {}", path(id).key("_")),
            Some(Slot::ValueOf(id)) => format!("value of {}", path(id)),
            _ => "nothing".into(),
        }
    }

    #[test]
    fn the_place_is_known_in_a_text_that_does_not_parse() {
        let cases = [
            (Format::Mix, "|", "key in _"),
            (Format::Mix, "\u{feff}{ a: { |", "key in a._"),
            (Format::Mix, "a: {\r\n  b: -1\r\n  |\r\n", "key in a._"),
            (Format::Mix, "a: { b: [1, { c: | ", "value of a.b[1].c"),
            (Format::Mix, "a: {\n  b: [\nc: {\n  |\n}", "key in c._"),
            (Format::Mix, "a: {\n  b:\n  c: |\n}", "value of a.c"),
            (Format::Mix, "a: { url: http://x, |", "key in a._"),
            (Format::Mix, "'a': { # b: |\n}", "nothing"),
            (Format::Mix, "a: \"b | c\"", "nothing"),
            (Format::Toml, "[a.\"b\"]\nx = 1.5\n|", "key in a.b._"),
            (Format::Toml, "[a]\nx =\nb.c = |", "value of a.b.c"),
            (
                Format::Toml,
                "[[a.s]]\n[[a.s]]\n[a.s.t]\n|",
                "key in a.s[1].t._",
            ),
            (
                Format::Toml,
                "[a]\nb = [\n  { c = 1 },\n  { |",
                "key in a.b[1]._",
            ),
            (Format::Toml, "[a]\nb = [1\nc = |", "value of a.c"),
            (Format::Toml, "[x]\n[a.|]", "table in a._"),
        ];
        for (format, text, expected) in cases {
            assert_eq!(slot(format, text), expected, "{text:?}");
        }
    }
}
