//! A TOML text with an index of its top-level entries.

use std::ops::Range;

use mixdata::{Map, Path, Segment, Value, Written};

use super::edit::{self, Editor};
use super::habits::Habits;
use super::lines;
use super::plain::Section;
use super::read::{self, Entry, Piece, Pieces, Region};
use super::scan::Scanner;
use super::write;
use super::written;
use crate::diagnostic::Positions;
use crate::{Diagnostic, opening};

#[derive(Clone)]
pub(crate) struct Document {
    /// Every line of it is ended, so that no edit has to treat the last one apart.
    text: String,
    /// Whether the last line ending is only ours, and no part of the file.
    hides_last_ending: bool,
    pieces: Pieces,
    /// The key of the last section, if the last edit added that. A run of additions would otherwise
    /// search all pieces for each.
    appended: Option<String>,
}

/// New text for a piece, shown to read back as intended.
struct Draft {
    text: String,
    /// Where its last statement ends, if it has one.
    end: Option<usize>,
    region: Region,
}

impl Document {
    pub(crate) fn parse(mut text: String) -> Result<(Self, Map), Vec<Diagnostic>> {
        let (mut pieces, map) = match read::document(&text) {
            Ok(read) => read,
            Err(errors) => {
                let positions = Positions::of(&text);
                return Err(errors
                    .into_iter()
                    .map(|error| positions.place(&text, error))
                    .collect());
            }
        };
        let length = text.len();
        let hides_last_ending = length > lines::content_start(&text) && !text.ends_with('\n');
        if hides_last_ending {
            text.push_str(lines::ending(
                &text[..text.rfind('\n').map_or(0, |at| at + 1)],
            ));
            for piece in pieces
                .values_mut()
                .flatten()
                .filter(|piece| piece.range.end == length)
            {
                piece.range.end = text.len();
            }
        }
        Ok((
            Self {
                text,
                hides_last_ending,
                pieces,
                appended: None,
            },
            map,
        ))
    }

    pub(crate) fn as_str(&self) -> &str {
        self.shown(&self.text)
    }

    /// The text that spans refer to, in which the last line too is ended.
    pub(super) fn ended_text(&self) -> &str {
        &self.text
    }

    /// `ended`, less its last line ending if the file has none.
    pub(super) fn shown<'t>(&self, ended: &'t str) -> &'t str {
        let shown = ended.strip_suffix(lines::ending(ended));
        shown.filter(|_| self.hides_last_ending).unwrap_or(ended)
    }

    pub(crate) fn get(&self, key: &str) -> Option<Value> {
        if let [piece] = self.pieces.get(key)?.as_slice()
            && let Some(section) = Section::sole(&self.text[piece.range.clone()])
        {
            return Some(section.fields.into());
        }
        self.entry(key)?.into_value()
    }

    /// In no order.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.pieces.keys().map(|key| key.as_str())
    }

    pub(crate) fn extents(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        let entries = self.pieces.iter();
        entries.flat_map(|(key, pieces)| pieces.iter().map(|it| (key.as_str(), it.range.clone())))
    }

    /// Each place at which a statement names the top-level `key`.
    pub(crate) fn key_spans(&self, key: &str) -> Vec<Range<usize>> {
        let in_piece = |piece: &Piece| {
            let is_top = piece.region == Region::Top;
            let statements = Scanner::new(&self.text, piece.range.clone()).flatten();
            let naming = statements.filter(move |it| is_top || it.line.is_header());
            naming.map(|it| it.keys[0].span.clone())
        };
        self.pieces
            .get(key)
            .into_iter()
            .flatten()
            .flat_map(in_piece)
            .collect()
    }

    pub(crate) fn written(&self, key: &str) -> Option<Written> {
        let Entry { root, lines } = self.entry(key)?;
        written::entries(root, &lines).pop().map(|(_, entry)| entry)
    }

    /// Finds the span of the key or item at a path, or of its nearest ancestor. A run of paths into
    /// one entry costs one reading of it.
    pub(crate) fn locator(&self) -> impl FnMut(&Path) -> Option<Range<usize>> {
        let mut last: Option<Entry<'_>> = None;
        move |path| {
            let Segment::Key(key) = path.segments().first()? else {
                return None;
            };
            if last
                .as_ref()
                .is_none_or(|it| it.root.position(key).is_none())
            {
                last = self.entry(key);
            }
            last.as_ref()?.root.locate(path.segments())
        }
    }

    pub(crate) fn put(&mut self, key: &str, value: &Value) -> Result<(), Diagnostic> {
        let mut new = value.clone();
        drop_nils(&mut new);
        if let Some(drafts) = self.draft_update(key, &new) {
            self.replace(key, drafts?);
            return Ok(());
        }
        let drafts = prove(key, vec![self.spell_new(key, &new)], Some(&new))?;
        self.remove(key)?;
        drafts.into_iter().for_each(|draft| self.append(key, draft));
        Ok(())
    }

    pub(crate) fn remove(&mut self, key: &str) -> Result<(), Diagnostic> {
        let Some(drafts) = self.draft_removal(key).transpose()? else {
            return Ok(());
        };
        let began_blank = !lines::opening_blanks(&self.text).is_empty();
        self.replace(key, drafts);
        let blanks = lines::opening_blanks(&self.text);
        if !began_blank && !blanks.is_empty() {
            self.splice(blanks, "", 0);
        }
        Ok(())
    }

    /// Whether the opening comments have a bearing on making `key` read as `new`.
    pub(crate) fn edit_meets_opening(&self, key: &str, new: Option<&Value>) -> bool {
        let top = lines::content_start(&self.text);
        let first_piece = self.pieces.get(key).and_then(|pieces| pieces.first());
        let may_go_above_all = || {
            let end = opening::lines(&self.text)
                .last()
                .map_or(top, |line| line.end);
            self.text[end..].trim_ascii_start().starts_with('[')
        };
        self.pieces.is_empty()
            || first_piece.is_some_and(|piece| piece.range.start == top)
            || new.is_some_and(|new| !write::suits_headers(new) && may_go_above_all())
    }

    /// Puts `comments` in place of `range`. Both must be opening comments and blank lines.
    pub(crate) fn replace_opening(
        &mut self,
        range: Range<usize>,
        comments: &str,
    ) -> Result<(), Diagnostic> {
        if self.pieces.is_empty() {
            // The last line may be among them, and with it the ending that is only ours.
            let mut text = self.as_str().to_owned();
            text.replace_range(range, comments);
            (*self, _) = Self::parse(text).map_err(|mut errors| errors.swap_remove(0))?;
        } else if range.len() == comments.len() {
            self.text.replace_range(range, comments);
        } else {
            let top = lines::content_start(&self.text);
            let head = [&self.text[top..range.start], comments].concat();
            self.splice(top..range.end, &head, 0);
        }
        Ok(())
    }

    pub(super) fn entry(&self, key: &str) -> Option<Entry<'_>> {
        Entry::read(&self.text, self.pieces.get(key)?).ok()
    }

    /// Nothing, unless there is an entry that can keep its form.
    fn draft_update(&self, key: &str, new: &Value) -> Option<Result<Vec<Draft>, Diagnostic>> {
        let entry = self
            .entry(key)
            .filter(|entry| edit::can_become(entry.node(), new))?;
        let mut editor = Editor::new(&self.text, &entry.lines);
        editor.update_entry(entry.node(), key, &self.get(key)?, new);
        Some(self.redraft(key, editor, Some(new)))
    }

    fn draft_removal(&self, key: &str) -> Option<Result<Vec<Draft>, Diagnostic>> {
        let entry = self.entry(key)?;
        let mut editor = Editor::new(&self.text, &entry.lines);
        editor.remove(entry.node());
        Some(self.redraft(key, editor, None))
    }

    fn redraft(
        &self,
        key: &str,
        editor: Editor<'_, '_>,
        new: Option<&Value>,
    ) -> Result<Vec<Draft>, Diagnostic> {
        let pieces = &self.pieces[key];
        let texts = editor
            .splices
            .apply(&self.text, self.reach(pieces))
            .into_iter();
        prove(
            key,
            texts.zip(pieces.iter().map(|piece| piece.region)).collect(),
            new,
        )
    }

    /// The text that an edit of `pieces` may change. The comments that end a table lie in the piece
    /// after it.
    fn reach(&self, pieces: &[Piece]) -> Vec<Range<usize>> {
        let mut end = 0;
        let widen = |piece: &Piece| {
            let start = piece.range.start.max(end);
            end = lines::table_end(&self.text, piece.range.end);
            start..end
        };
        pieces.iter().map(widen).collect()
    }

    /// Puts `drafts` in place of the pieces of `key`.
    fn replace(&mut self, key: &str, drafts: Vec<Draft>) {
        // From the back, so that the ranges still to be replaced stay true.
        let old = self.pieces.remove(key).unwrap_or_default();
        for (range, draft) in self.reach(&old).into_iter().zip(drafts).rev() {
            self.place(key, range, &draft);
        }
    }

    /// Adds the statements `text` as one piece, for a caller who reads the whole result back.
    pub(super) fn append_unproven(&mut self, key: &str, text: String, region: Region) {
        let end = Some(text.len());
        self.append(key, Draft { text, end, region });
    }

    /// Adds a new entry after the last one of its region.
    fn append(&mut self, key: &str, mut draft: Draft) {
        let ending = lines::ending(&draft.text);
        let last_end = |region| self.last_piece(region).map(|(_, piece)| piece.range.end);
        let last = last_end(draft.region);
        let first_lead = match (draft.region, last) {
            (Region::Top, None) => self.first_table(),
            _ => None,
        };
        let at = match (draft.region, last, first_lead) {
            (Region::Top, Some(end), _) => end,
            (_, _, Some(lead)) => {
                draft.text.push_str(ending);
                lead
            }
            _ => self.text.len(),
        };
        // The comments and blank lines before `at` become part of the new piece.
        let top = lines::content_start(&self.text);
        let start = last.or_else(|| last_end(Region::Top)).unwrap_or(top);
        let is_set_off = at == top || lines::blanks_above(&self.text, at) < at;
        let body = draft.text.strip_prefix(ending);
        let wants_gap = body.is_some() || (start < at && first_lead.is_none());
        let gap = if wants_gap && !is_set_off { ending } else { "" };
        let text = [&self.text[start..at], gap, body.unwrap_or(&draft.text)].concat();
        draft.end = draft.end.map(|end| end + text.len() - draft.text.len());
        draft.text = text;
        self.place(key, start..at, &draft);
        self.appended = (draft.region == Region::Sections).then(|| key.to_owned());
    }

    /// Where the first table starts in a text that has no pair above it. One that is commented out
    /// counts, since it would take the pairs below it when it is put back.
    fn first_table(&self) -> Option<usize> {
        lines::commented_out_table(&self.text).or_else(|| {
            let first = Scanner::new(&self.text, 0..self.text.len())
                .flatten()
                .next()?;
            Some(lines::lead(&self.text, 0, first.line.start))
        })
    }

    fn place(&mut self, key: &str, range: Range<usize>, draft: &Draft) {
        let start = range.start;
        self.splice(range, &draft.text, draft.end.unwrap_or(0));
        if let Some(end) = draft.end {
            let piece = Piece {
                range: start..start + end,
                region: draft.region,
            };
            self.pieces.entry(key.into()).or_default().insert(0, piece);
        }
    }

    /// Replaces `range`, which starts a piece. What is past `claimed` in `text` goes to the next.
    fn splice(&mut self, range: Range<usize>, text: &str, claimed: usize) {
        let shift = |at: usize| at - range.len() + text.len();
        self.appended = None;
        let movable = (range.end < self.text.len()).then(|| self.pieces.values_mut());
        for piece in movable.into_iter().flatten().flatten() {
            if piece.range.end > range.end {
                let is_next = piece.range.start <= range.end;
                let start = if is_next {
                    range.start + claimed
                } else {
                    shift(piece.range.start)
                };
                piece.range = start..shift(piece.range.end);
            }
        }
        // Doubling would leave a large file with as much again unused.
        let growth = text.len().saturating_sub(range.len());
        if self.text.capacity() - self.text.len() < growth {
            self.text.reserve_exact(growth + self.text.len() / 8);
        }
        self.text.replace_range(range, text);
    }

    fn last_piece(&self, region: Region) -> Option<(&str, &Piece)> {
        if let (Region::Sections, Some(key)) = (region, &self.appended) {
            return Some((key, self.pieces.get(key.as_str())?.last()?));
        }
        (self.pieces.iter())
            .flat_map(|(key, pieces)| pieces.iter().map(move |piece| (key.as_str(), piece)))
            .filter(|(_, piece)| piece.region == region)
            .max_by_key(|(_, piece)| piece.range.end)
    }

    pub(super) fn habits(&self) -> Habits<'_> {
        let (top, section) = (
            self.last_entry(Region::Top),
            self.last_entry(Region::Sections),
        );
        Habits::new(&self.text, top, section)
    }

    fn last_entry(&self, region: Region) -> Option<Entry<'_>> {
        self.entry(self.last_piece(region)?.0)
    }

    fn spell_new(&self, key: &str, value: &Value) -> (String, Region) {
        // The search for the last pair is spared where it cannot matter.
        let section = self.last_entry(Region::Sections);
        let follows_section = section.is_some() && write::suits_headers(value);
        let top = if follows_section {
            None
        } else {
            self.last_entry(Region::Top)
        };
        Habits::new(&self.text, top, section).spell(key, value)
    }
}

/// Checks that `texts`, as the pieces of `key`, read as `intended` and cannot change the meaning of
/// any other piece: each is whole lines, about `key` alone, and of the kind that its region needs.
fn prove(
    key: &str,
    mut texts: Vec<(String, Region)>,
    intended: Option<&Value>,
) -> Result<Vec<Draft>, Diagnostic> {
    if let [(text, region @ Region::Sections)] = texts.as_mut_slice()
        && let Some(section) = Section::sole(text)
        && (section.key, Some(&section.fields)) == (key, intended.and_then(Value::as_map))
        && text.ends_with('\n')
    {
        let (end, region) = (Some(section.end), *region);
        let text = std::mem::take(text);
        return Ok(vec![Draft { text, end, region }]);
    }
    let mut joined = String::new();
    let mut pieces = Vec::new();
    for (text, region) in &texts {
        let start = joined.len();
        joined.push_str(text);
        pieces.push(Piece {
            range: start..joined.len(),
            region: *region,
        });
    }
    let entry =
        Entry::read(&joined, &pieces).map_err(|mistake| Diagnostic::new(mistake.message))?;
    let mut is_sound = entry
        .root
        .entries
        .iter()
        .all(|(other, _)| other.name == key);
    let mut rest = entry.lines.as_slice();
    let mut drafts = Vec::new();
    for ((text, region), Piece { range, .. }) in texts.into_iter().zip(&pieces) {
        let own;
        (own, rest) = rest.split_at(rest.partition_point(|line| line.start < range.end));
        is_sound &= text.is_empty() || text.ends_with('\n');
        is_sound &= match region {
            Region::Top => own.iter().all(|line| !line.is_header()),
            Region::Sections => own.first().is_none_or(|line| line.is_header()),
        };
        let end = own.last().map(|line| line.end - range.start);
        drafts.push(Draft { text, end, region });
    }
    if is_sound && entry.into_value().as_ref() == intended {
        Ok(drafts)
    } else {
        Err(unproven())
    }
}

pub(super) fn unproven() -> Diagnostic {
    Diagnostic::new("the new text would not read back as intended")
}

/// TOML has no nil, and an entry that is nil counts as unset.
pub(super) fn drop_nils(value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(drop_nils),
        Value::Map(map) => map.retain(|_, value| {
            drop_nils(value);
            !value.is_nil()
        }),
        _ => {}
    }
}
