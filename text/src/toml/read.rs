//! Reading a whole text, or one top-level entry of it.

use std::ops::Range;

use compact_str::CompactString;
use hashbrown::HashMap;
use hashbrown::hash_map::Entry as MapEntry;
use mixdata::{Map, Value};
use mixprops_schema::MAX_LISTED;
use smallvec::SmallVec;

use super::lines::content_start;
use super::mistakes::mistake;
use super::plain::{Section, Sections};
use super::scan::{Line, Scanner, Statement};
use super::tree::{Node, Table, Tree};
use crate::Diagnostic;

/// Neighbouring statements about one top-level key, with the comments and blank lines before them.
///
/// Pieces tile the text up to its last statement. TOML lets an entry be scattered over many, and
/// they alone, read in order, give that entry's value. So an edit need look at no others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Piece {
    pub(super) range: Range<usize>,
    pub(super) region: Region,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Region {
    /// Before the first header of the text. Such a piece holds only pairs.
    Top,
    /// From there on. Such a piece starts with a header.
    Sections,
}

pub(super) type Pieces = HashMap<CompactString, SmallVec<[Piece; 1]>>;

/// Reads a whole text. Spans are kept for one entry at a time, which keeps memory low.
pub(super) fn document(text: &str) -> Result<(Pieces, Map), Vec<Diagnostic>> {
    read(text, true)
}

fn read(text: &str, takes_shortcuts: bool) -> Result<(Pieces, Map), Vec<Diagnostic>> {
    let start = content_start(text);
    let mut reader = Reader {
        pieces: Pieces::default(),
        map: Map::new(),
        tree: Tree::new(),
        run: None,
        scattered: Vec::new(),
        errors: Vec::new(),
    };
    // The lexer skips a byte order mark by itself, so a second one is the error that it should be.
    let mut scanner = Scanner::new(text, 0..text.len());
    while let Some(statement) = scanner.next() {
        match statement {
            Ok(statement) => {
                let (line, floor) = (&statement.line, statement.line.floor.max(start));
                let is_worth_a_try = takes_shortcuts && line.is_header();
                match is_worth_a_try
                    .then(|| reader.add_plain(Sections::new(text, line.start), floor))
                {
                    Some(end) if end > floor => scanner = Scanner::new(text, end..text.len()),
                    _ => reader.add(statement, start),
                }
            }
            Err(mistake) => {
                // Without that line, what follows may only seem to be defined twice.
                reader.errors.push(mistake);
                let rest = scanner.filter_map(Result::err).take(MAX_LISTED);
                return Err(in_order(reader.errors.into_iter().chain(rest).collect()));
            }
        }
    }
    reader.finish(text)
}

fn in_order(mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    errors.sort_by_key(|mistake| mistake.span.start);
    errors.dedup();
    if let Some(next) = errors.get(MAX_LISTED) {
        // After so many, the rest may be no mistakes of their own, so they are not counted.
        let message = format!("checking stopped here, after {MAX_LISTED} errors");
        let stop = mistake(
            next.span.clone(),
            &message,
            "fix those above, then check again",
        );
        errors.splice(MAX_LISTED.., [stop]);
    }
    errors
}

/// The piece that is being read.
struct Run {
    key: CompactString,
    piece: Piece,
    /// False after a mistake, and for a later piece of an entry, which means nothing by itself.
    is_building: bool,
}

struct Reader<'t> {
    pieces: Pieces,
    map: Map,
    tree: Tree<'t>,
    run: Option<Run>,
    /// The keys that have more than one piece.
    scattered: Vec<CompactString>,
    errors: Vec<Diagnostic>,
}

impl<'t> Reader<'t> {
    fn add(&mut self, statement: Statement<'t>, content_start: usize) {
        let (line, key) = (&statement.line, &*statement.keys[0].name);
        let continues = |run: &Run| match (run.piece.region, line.is_header()) {
            (Region::Top, false) | (Region::Sections, true) => run.key == key,
            (Region::Top, true) => false,
            (Region::Sections, false) => true,
        };
        if !self.run.as_ref().is_some_and(continues) {
            self.end_run();
        }
        let run = self.run.get_or_insert_with(|| Run {
            key: key.into(),
            piece: Piece {
                range: line.floor.max(content_start)..line.end,
                region: Region::starting_with(line),
            },
            is_building: !self.pieces.contains_key(key),
        });
        run.piece.range.end = line.end;
        if run.is_building
            && let Err(mistake) = self.tree.add(statement)
        {
            run.is_building = false;
            self.errors.push(mistake);
        }
    }

    /// Adds the `sections` that follow `floor` while their keys are new, and returns where those end.
    fn add_plain(&mut self, sections: Sections<'t>, mut floor: usize) -> usize {
        for Section { key, fields, end } in sections {
            if self.run.as_ref().is_some_and(|run| run.key == key) {
                break;
            }
            let (range, region) = (floor..end, Region::Sections);
            match self.pieces.entry(key.into()) {
                MapEntry::Vacant(place) => drop(place.insert([Piece { range, region }].into())),
                MapEntry::Occupied(_) => break,
            }
            self.end_run();
            self.map.insert(key, fields);
            floor = end;
        }
        floor
    }

    fn end_run(&mut self) {
        let Some(run) = self.run.take() else { return };
        if let Some(value) = self.tree.take_entry() {
            self.map.insert(&run.key, value);
        }
        let pieces = self.pieces.entry(run.key.clone()).or_default();
        pieces.push(run.piece);
        if pieces.len() == 2 {
            self.scattered.push(run.key);
        }
    }

    fn finish(mut self, text: &str) -> Result<(Pieces, Map), Vec<Diagnostic>> {
        self.end_run();
        for key in &self.scattered {
            match Entry::read(text, &self.pieces[key]).map(Entry::into_value) {
                Ok(value) => drop(self.map.insert(key, value)),
                Err(mistake) => self.errors.push(mistake),
            }
        }
        if self.errors.is_empty() {
            Ok((self.pieces, self.map))
        } else {
            Err(in_order(self.errors))
        }
    }
}

impl Region {
    pub(super) fn starting_with(line: &Line) -> Self {
        if line.is_header() {
            Self::Sections
        } else {
            Self::Top
        }
    }
}

/// One top-level entry with all its spans.
pub(super) struct Entry<'t> {
    /// A table with that one entry.
    pub(super) root: Table<'t>,
    /// Its statements, by slot.
    pub(super) lines: Vec<Line>,
}

impl<'t> Entry<'t> {
    pub(super) fn read(text: &'t str, pieces: &[Piece]) -> Result<Self, Diagnostic> {
        let (mut tree, mut lines) = (Tree::new(), Vec::new());
        for piece in pieces {
            for statement in Scanner::new(text, piece.range.clone()) {
                let statement = statement?;
                lines.push(statement.line.clone());
                tree.add(statement)?;
            }
        }
        let root = tree.root;
        Ok(Self { root, lines })
    }

    /// For the pieces of a document, which always hold a statement.
    pub(super) fn node(&self) -> &Node<'t> {
        &self.root.entries[0].1
    }

    pub(super) fn into_value(mut self) -> Option<Value> {
        self.root.entries.pop().map(|(_, node)| node.into_value())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "top = 1\n[a] # one\nn = -10\nf = 0.50\r\n\n# two\n['b c']\n\"k\" = 'é'\n\
        l = [ 1, \"\", # three\n  true, ]\n[b.c]\nd = 1\n[c]\n[d]\nx = false\ny = \"z\"";

    #[test]
    fn the_quick_reader_agrees_with_the_scanner_on_every_small_change() {
        assert_eq!(Sections::new(SAMPLE, 8).count(), 1);
        let signs = "\n\r\t\0\x7f\u{feff} \"'\\#[]{}=,.-+_:01abcdex"
            .chars()
            .map(String::from);
        let signs = Vec::from_iter(signs.chain([String::new()]));
        for sample in [SAMPLE, &SAMPLE.replace("b.c", "e")] {
            for (at, old) in sample.char_indices() {
                for (sign, cut) in signs.iter().flat_map(|it| [(it, 0), (it, old.len_utf8())]) {
                    let text = [&sample[..at], sign, &sample[at + cut..]].concat();
                    let spelt = |(pieces, map): (Pieces, Map)| (pieces, map.to_string());
                    let [quick, slow] = [true, false].map(|it| read(&text, it).map(spelt));
                    assert_eq!(quick, slow, "{text:?}");
                }
            }
        }
    }
}
