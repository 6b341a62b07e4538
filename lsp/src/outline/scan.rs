//! The walk over the tokens. It never fails: a line break ends whatever was left unfinished.

use std::ops::Range;

use hashbrown::HashMap;
use mixdata::Segment;
use mixprops_text::Format;

use super::tokens::{Kind, tokens, unquoted};
use super::{Mark, Outline, Place, PlaceId, Role, Slot};

pub(super) fn scan(format: Format, text: &str) -> Outline {
    let tokens = tokens(format, text);
    let count = |kind| tokens.iter().filter(|token| token.0 == kind).count();
    let is_unclosed = count(Kind::OpenMap) + count(Kind::OpenList) > count(Kind::Close);
    let root = Place {
        parent: PlaceId::ROOT,
        step: Segment::Index(0),
        head: None,
        end: 0,
    };
    let mut scanner = Scanner {
        format,
        places: vec![root],
        ids: HashMap::new(),
        table: PlaceId::ROOT,
        table_counts: HashMap::new(),
        header_brackets: 0,
        open: Vec::new(),
        slot: Slot::KeyIn(PlaceId::ROOT),
    };
    let mut marks = Vec::with_capacity(tokens.len());
    for (at, (kind, span)) in tokens.iter().enumerate() {
        let starts_line = at == 0 || tokens[at - 1].0 == Kind::Newline;
        let is_label = *kind == Kind::Atom
            && tokens
                .get(at + 1)
                .is_some_and(|next| next.0 == Kind::Assign);
        if starts_line && is_label {
            if is_unclosed && text[..span.start].ends_with('\n') {
                scanner.open.clear();
            }
            scanner.expect_entry();
        }
        let role = scanner.take(*kind, span, text);
        marks.push(Mark {
            span: span.clone(),
            role,
            next: scanner.slot,
        });
    }
    Outline {
        places: scanner.places,
        marks,
    }
}

/// A list or map whose closing bracket is still to come.
struct Open {
    place: PlaceId,
    /// The index of a list's present item.
    item: Option<usize>,
}

struct Scanner {
    format: Format,
    places: Vec<Place>,
    ids: HashMap<(PlaceId, Segment), PlaceId>,
    /// What the last TOML header named.
    table: PlaceId,
    /// How many `[[headers]]` each list has had.
    table_counts: HashMap<PlaceId, usize>,
    /// How many brackets opened the header on this line.
    header_brackets: usize,
    open: Vec<Open>,
    slot: Slot,
}

impl Scanner {
    fn take(&mut self, kind: Kind, span: &Range<usize>, text: &str) -> Role {
        let is_toml_top = self.format == Format::Toml && self.open.is_empty();
        match (kind, self.slot) {
            (Kind::Comment, _) => return Role::Comment,
            (Kind::Newline, Slot::ValueOf(_)) if !is_toml_top => {}
            (Kind::Newline | Kind::Comma, _) => self.separate(),
            (Kind::Atom, Slot::KeyIn(parent) | Slot::TableIn(parent)) => {
                let key = unquoted(self.format, &text[span.clone()]);
                let place = self.child(parent, Segment::Key(key.into()));
                self.cover(place, span);
                self.slot = Slot::Assign(place);
                return Role::Key(place);
            }
            (Kind::Atom, Slot::ValueOf(place)) => {
                self.cover(place, span);
                self.slot = Slot::Separator;
                return Role::Scalar(place);
            }
            (Kind::Assign, Slot::Assign(place)) => self.slot = Slot::ValueOf(place),
            (Kind::Dot, Slot::Assign(place)) if self.header_brackets > 0 => {
                let last = self
                    .table_counts
                    .get(&place)
                    .map(|count| Segment::Index(count - 1));
                self.slot = Slot::TableIn(last.map_or(place, |last| self.child(place, last)));
            }
            (Kind::Dot, Slot::Assign(place)) => self.slot = Slot::KeyIn(place),
            (Kind::OpenList, Slot::KeyIn(_) | Slot::TableIn(_)) if is_toml_top => {
                self.header_brackets += 1;
                self.slot = Slot::TableIn(PlaceId::ROOT);
            }
            (Kind::Close, Slot::Assign(place)) if self.header_brackets > 0 => {
                self.end_header(place, span)
            }
            (Kind::OpenMap | Kind::OpenList, slot) => self.begin(kind, slot, span),
            (Kind::Close, _) => {
                self.open
                    .pop()
                    .into_iter()
                    .for_each(|open| self.cover(open.place, span));
                self.slot = Slot::Separator;
                return Role::Close;
            }
            (Kind::Stray, Slot::ValueOf(_)) => self.slot = Slot::Separator,
            _ => {}
        }
        Role::Other
    }

    fn begin(&mut self, kind: Kind, slot: Slot, span: &Range<usize>) {
        let place = match slot {
            Slot::ValueOf(place) | Slot::Assign(place) => place,
            _ => self.open.last().map_or(self.table, |open| open.place),
        };
        self.cover(place, span);
        self.open.push(Open {
            place,
            item: (kind == Kind::OpenList).then_some(0),
        });
        self.expect_entry();
    }

    fn end_header(&mut self, place: PlaceId, span: &Range<usize>) {
        self.table = place;
        if self.header_brackets > 1 {
            let count = self.table_counts.entry(place).or_default();
            let index = std::mem::replace(count, *count + 1);
            self.table = self.child(place, Segment::Index(index));
        }
        self.cover(self.table, span);
        self.slot = Slot::Separator;
    }

    fn separate(&mut self) {
        if let (
            Slot::Separator,
            Some(Open {
                item: Some(item), ..
            }),
        ) = (self.slot, self.open.last_mut())
        {
            *item += 1;
        }
        self.header_brackets = 0;
        self.expect_entry();
    }

    fn expect_entry(&mut self) {
        self.slot = match self.open.last() {
            Some(&Open {
                place,
                item: Some(index),
            }) => Slot::ValueOf(self.child(place, Segment::Index(index))),
            open => Slot::KeyIn(open.map_or(self.table, |open| open.place)),
        };
    }

    fn child(&mut self, parent: PlaceId, step: Segment) -> PlaceId {
        *self.ids.entry((parent, step.clone())).or_insert_with(|| {
            self.places.push(Place {
                parent,
                step,
                head: None,
                end: 0,
            });
            PlaceId(self.places.len() as u32 - 1)
        })
    }

    fn cover(&mut self, place: PlaceId, span: &Range<usize>) {
        let place = &mut self.places[place.0 as usize];
        place.head.get_or_insert(span.clone());
        place.end = span.end;
    }
}
