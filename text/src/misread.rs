//! Valid text that would be read as something other than what the person meant.

use std::ops::Range;

use hashbrown::HashSet;
use mixdata::{Document, Parts, Path, Segment, Value, Written, looks_like_nil, starts_comment};
use mixprops_schema::{
    Fault, Faults, Field, FieldType, Schema, UnknownFields, Violation, enclosing_secret,
};

use crate::{Diagnostic, Format, Layout, RecordText, in_text_order};

/// The errors of this kind on the lines of `text` that the `accepted` text lacks, in order. A misread
/// need not change the value, so it is not enough to look at the records that differ. Fields that
/// the schema lacks are left to validation.
pub fn misreads(text: &RecordText, schema: &Schema, accepted: &[u8]) -> Vec<Diagnostic> {
    let notation = match text.format() {
        Format::Mix => Notation::Mix,
        Format::Toml => Notation::Strict,
    };
    let typed = new_lines(text.as_str().as_bytes(), accepted);
    let mut extents = text.extents();
    extents.retain(|(_, extent)| overlaps(&typed, extent));
    // Only the first are listed, so the search goes from the top.
    extents.sort_unstable_by_key(|(_, extent)| extent.start);
    let mut seen = HashSet::new();
    let keys = extents.into_iter().map(|(key, _)| key);
    let mut search = Search::new(text.as_str(), notation);
    (search.schema, search.typed) = (Some(schema), Some(&typed[..]));
    for key in keys.filter(|key| seen.insert(key.clone())) {
        match (Layout::of(schema), text.written(&key)) {
            (
                Layout::Collection { .. },
                Some(Written {
                    parts: Parts::Map(entries),
                    ..
                }),
            ) => {
                search.steps = vec![Segment::Key(key.into_owned())];
                search.members(schema.fields(), &entries);
            }
            (Layout::Singleton { .. }, Some(written)) if schema.is_undeclared() => {
                search.step(Segment::Key(key.into_owned()), &FieldType::Any, &written);
            }
            (Layout::Singleton { .. }, Some(written)) => {
                search.members(schema.fields(), &[(key.into_owned(), written)]);
            }
            _ => {}
        }
    }
    let place = |found: Found| text.place_at(found.span, found.violation);
    in_text_order(search.found.into_vec().into_iter().map(place))
}

/// Whether `range` has a byte of one of `lines`, which are in order.
fn overlaps(lines: &[Range<usize>], range: &Range<usize>) -> bool {
    let next = lines.get(lines.partition_point(|line| line.end <= range.start));
    next.is_some_and(|line| line.start < range.end)
}

/// The lines of `new` that `old` lacks. Most edits touch few, so the two are read in step while they
/// agree, and only a small difference is ever indexed.
fn new_lines(new: &[u8], old: &[u8]) -> Vec<Range<usize>> {
    let (new_ranges, old_ranges) = (line_ranges(new), line_ranges(old));
    let is_same = |(a, b): &(&Range<usize>, &Range<usize>)| new[(*a).clone()] == old[(*b).clone()];
    // The first line is most often the revision line.
    let differs_above = usize::from(
        !new_ranges
            .iter()
            .zip(&old_ranges)
            .take(1)
            .all(|it| is_same(&it)),
    );
    let head = differs_above
        + new_ranges
            .iter()
            .zip(&old_ranges)
            .skip(differs_above)
            .take_while(is_same)
            .count();
    let (new_rest, old_rest) = (&new_ranges[head..], &old_ranges[head..]);
    let tail = new_rest
        .iter()
        .rev()
        .zip(old_rest.iter().rev())
        .take_while(is_same)
        .count();
    let unmatched =
        |all: &[Range<usize>]| [&all[..differs_above], &all[head..all.len() - tail]].concat();
    let known: HashSet<_> = unmatched(&old_ranges)
        .into_iter()
        .map(|line| &old[line])
        .collect();
    let mut lines = unmatched(&new_ranges);
    lines.retain(|line| !known.contains(&new[line.clone()]));
    lines
}

/// Without their endings, which an editor may convert.
fn line_ranges(text: &[u8]) -> Vec<Range<usize>> {
    let mut start = 0;
    let line = |end: usize| {
        let start = std::mem::replace(&mut start, end + 1);
        start..end - usize::from(text[start..end].ends_with(b"\r"))
    };
    memchr::memchr_iter(b'\n', text)
        .chain([text.len()])
        .map(line)
        .collect()
}

/// The value in a `FIELD=VALUE` argument, and how it was read.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// As text, whole.
    Text(&'a str),
    /// As a JSON value.
    Json(&'a str),
    /// As a Mix value.
    Mix(&'a str),
}

/// The same faults as [`misreads`] finds, in an argument for `field`. Paths start at the record.
pub fn argument_misreads(field: &Field, argument: Argument<'_>) -> Vec<Violation> {
    let (source, notation) = match argument {
        Argument::Text(text) if is_nil_for_text(text, field.field_type()) => {
            let name = field.name();
            let hint = format!("write `--unset {name}`; if you mean the text, give it in --body");
            return vec![Misread::NilAsText.at(name.into()).with_hint(hint)];
        }
        Argument::Text(_) => return Vec::new(),
        // JSON is Mix, but for the strings that Mix would expand. Strings do not matter here.
        Argument::Json(text) => (text.replace(['$', '~'], "_"), Notation::Strict),
        Argument::Mix(text) => (text.to_owned(), Notation::Mix),
    };
    // A lone scalar is no Mix document.
    let Ok(list) = Document::parse(format!("[{source}\n]")) else {
        return Vec::new();
    };
    let mut search = Search::new(list.as_str(), notation);
    if let Some(written) = list.written(Path::root().index(0)) {
        search.field(field, &written);
    }
    let found = search.found.into_vec().into_iter();
    found.map(|found| found.violation).collect()
}

#[derive(Clone, Copy)]
enum Misread {
    TextCutByComment,
    ValueCutByComment,
    SecretCutByComma,
    NilAsText,
    DottedThousands,
}

impl Misread {
    fn at(self, path: Path) -> Violation {
        let (message, hint) = match self {
            Self::ValueCutByComment => (
                "a comment mark cuts this value short",
                "write one value, with a space before the `#` or `--` of a comment",
            ),
            Self::TextCutByComment => (
                "a comment mark cuts this unquoted text short",
                "put the whole text in quotes, or a space before the `#` or `--` of a comment",
            ),
            Self::SecretCutByComma => (
                "a comma cuts this unquoted secret short",
                "put the whole secret in quotes, or a space after the comma that ends it",
            ),
            Self::NilAsText => (
                "this word would be read as text, not as no value",
                "write `nil`, or put it in double quotes if you mean the text",
            ),
            Self::DottedThousands => (
                "the dot in this whole number would be read as a decimal point",
                "write only digits, with `_` between the thousands if you like",
            ),
        };
        Violation::new(path, message).with_hint(hint)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Notation {
    /// A word is a string, and `--` starts a comment.
    Mix,
    /// TOML or JSON, where text always has quotes.
    Strict,
}

struct Found {
    violation: Violation,
    span: Range<usize>,
}

impl Fault for Found {
    fn tally(omitted: usize) -> Self {
        let violation = Violation::tally(omitted);
        Self {
            violation,
            span: 0..0,
        }
    }

    fn omitted(&self) -> usize {
        self.violation.omitted
    }

    fn size(&self) -> usize {
        self.violation.size()
    }
}

/// A walk over written values and their types together.
struct Search<'t> {
    text: &'t str,
    notation: Notation,
    /// That of the records, if the text is a record file.
    schema: Option<&'t Schema>,
    steps: Vec<Segment>,
    /// Inside a secret field, the number of steps that lead to it. Deeper keys are part of it.
    secret_depth: Option<usize>,
    /// The lines to look at, if not all.
    typed: Option<&'t [Range<usize>]>,
    found: Faults<Found>,
}

impl<'t> Search<'t> {
    fn new(text: &'t str, notation: Notation) -> Self {
        Self {
            text,
            notation,
            schema: None,
            steps: Vec::new(),
            secret_depth: None,
            typed: None,
            found: Faults::default(),
        }
    }

    fn members(&mut self, fields: &[Field], entries: &[(String, Written)]) {
        for (name, written) in entries {
            if let Some(field) = fields.iter().find(|field| field.is_called(name)) {
                self.field(field, written);
            }
        }
    }

    fn field(&mut self, field: &Field, written: &Written) {
        let outer = self.secret_depth;
        self.secret_depth = outer.or(field.is_secret().then_some(self.steps.len() + 1));
        self.step(
            Segment::Key(field.name().to_owned()),
            field.field_type(),
            written,
        );
        self.secret_depth = outer;
    }

    fn step(&mut self, segment: Segment, field_type: &FieldType, written: &Written) {
        self.steps.push(segment);
        let field_type = field_type.without_option();
        match (field_type, &written.parts) {
            (FieldType::Struct(fields), Parts::Map(entries)) => self.members(fields, entries),
            (FieldType::Map(inner), Parts::Map(entries)) => {
                for (key, entry) in entries {
                    self.step(Segment::Key(key.clone()), inner, entry);
                }
            }
            (FieldType::List(inner), Parts::List(items)) => {
                for (index, item) in items.iter().enumerate() {
                    self.step(Segment::Index(index), inner, item);
                }
            }
            (FieldType::Any, Parts::Map(entries)) => {
                for (key, entry) in entries {
                    self.step(Segment::Key(key.clone()), field_type, entry);
                }
            }
            (FieldType::Any, Parts::List(items)) => {
                for (index, item) in items.iter().enumerate() {
                    self.step(Segment::Index(index), field_type, item);
                }
            }
            (_, Parts::Scalar(value))
                if self
                    .typed
                    .is_none_or(|lines| overlaps(lines, &written.span)) =>
            {
                if let Some(misread) = self.judge(field_type, value, written.span.clone()) {
                    let shown = &self.steps[..self.secret_depth.unwrap_or(self.steps.len())];
                    self.found.report(|| Found {
                        violation: misread.at(shown.iter().cloned().collect()),
                        span: written.span.clone(),
                    });
                }
            }
            _ => {}
        }
        self.steps.pop();
    }

    /// Whether the `rest` of the text may be more of the secret here, and would be stored as a key.
    fn spills_secret(&self, field_type: &FieldType, rest: &str) -> bool {
        let runs_on =
            |after: &str| after.starts_with(|c: char| !c.is_whitespace() && !"}]#".contains(c));
        let Some(schema) = self
            .schema
            .filter(|_| rest.strip_prefix(',').is_some_and(runs_on))
        else {
            return false;
        };
        let in_record = &self.steps[usize::from(schema.primary_key().is_some())..];
        let path = Path::from_iter(in_record.iter().cloned());
        (*field_type == FieldType::Any || schema.unknown_fields() == UnknownFields::Warn)
            && enclosing_secret(schema, &path).is_some_and(|secret| secret == path)
    }

    fn judge(&self, field_type: &FieldType, value: &Value, span: Range<usize>) -> Option<Misread> {
        let (source, rest) = (&self.text[span.clone()], &self.text[span.end..]);
        let is_bare_mix = self.notation == Notation::Mix && !source.starts_with(['"', '\'', '<']);
        if is_bare_mix && starts_comment(rest) {
            Some(match field_type.is_text() {
                true => Misread::TextCutByComment,
                false => Misread::ValueCutByComment,
            })
        } else if is_bare_mix && self.spills_secret(field_type, rest) {
            Some(Misread::SecretCutByComma)
        } else if is_bare_mix && !value.is_nil() && is_nil_for_text(source, field_type) {
            Some(Misread::NilAsText)
        } else if matches!(field_type, FieldType::I64 | FieldType::U64)
            && has_dotted_thousands(source)
        {
            Some(Misread::DottedThousands)
        } else {
            None
        }
    }
}

/// A variant of an enum means itself, whatever it is called.
fn is_nil_for_text(word: &str, field_type: &FieldType) -> bool {
    let is_variant = match field_type.without_option() {
        FieldType::Enum(variants) => variants.iter().any(|variant| variant == word),
        _ => false,
    };
    field_type.is_text() && looks_like_nil(word) && !is_variant
}

/// With a second dot it is no number at all, and so is refused already.
fn has_dotted_thousands(source: &str) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = source.trim_start_matches(['-', '+', ' ']);
    unsigned.split_once('.').is_some_and(|(thousands, units)| {
        matches!((thousands.len(), units.len()), (1..=3, 3))
            && !thousands.starts_with('0')
            && is_digits(thousands)
            && is_digits(units)
    })
}
