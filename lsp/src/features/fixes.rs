//! Quick fixes. Each likely one is tried, and is offered only if a check shows the finding gone.

use std::collections::HashMap;
use std::ops::Range;

use lsp_types::{CodeAction, CodeActionKind, Uri, WorkspaceEdit};
use mixdata::{Segment, Value};
use mixprops_schema::{FieldType, key_text, suggest};
use mixprops_text::{Diagnostic, Format};

use super::diagnostics::of_finding;
use crate::document::Document;
use crate::guide::spell_value;
use crate::outline::{Mark, Outline, Role, Slot, unquoted};

/// Each trial checks the whole text.
const MAX_FINDINGS: usize = 3;

struct Fix {
    title: String,
    /// In order.
    edits: Vec<(Range<usize>, String)>,
}

#[expect(
    clippy::mutable_key_type,
    reason = "the protocol's type has a URI as its key"
)]
pub(crate) fn in_range(
    document: &Document,
    uri: &Uri,
    range: lsp_types::Range,
) -> Option<Vec<CodeAction>> {
    let (outline, buffer) = (document.outline()?, &document.buffer);
    let is_in_range = |finding: &&Diagnostic| {
        (range.start.line..=range.end.line).contains(&buffer.position(finding.span.start).line)
    };
    let mut actions = Vec::new();
    for finding in document
        .findings()
        .iter()
        .filter(is_in_range)
        .take(MAX_FINDINGS)
    {
        let fixer = Fixer {
            document,
            outline,
            finding,
            text: buffer.text(),
        };
        for Fix { title, edits } in fixer.fixes() {
            let edits = edits
                .into_iter()
                .map(|(span, text)| buffer.edit(&span, text));
            let changes = HashMap::from([(uri.clone(), edits.collect())]);
            actions.push(CodeAction {
                title,
                kind: Some(CodeActionKind::QUICKFIX),
                diagnostics: Some(vec![of_finding(buffer, finding)]),
                edit: Some(WorkspaceEdit::new(changes)),
                ..CodeAction::default()
            });
        }
    }
    // A warning and an error may be about one word.
    actions.dedup_by(|one, other| one.edit == other.edit);
    Some(actions)
}

struct Fixer<'d> {
    document: &'d Document,
    outline: &'d Outline,
    finding: &'d Diagnostic,
    text: &'d str,
}

impl Fixer<'_> {
    fn fixes(&self) -> Vec<Fix> {
        let first_that_helps =
            |likely: Vec<Option<Fix>>| likely.into_iter().flatten().find(|fix| self.helps(fix));
        let value = first_that_helps(vec![
            self.respelt_value(),
            self.quoted_value(),
            self.quoted_key(),
        ]);
        let others = [vec![self.respelt_key()], self.commas()].map(first_that_helps);
        [value].into_iter().chain(others).flatten().collect()
    }

    fn helps(&self, fix: &Fix) -> bool {
        let mut text = self.text.to_owned();
        for (span, new) in fix.edits.iter().rev() {
            text.replace_range(span.clone(), new);
        }
        let Document { guide, format, .. } = self.document;
        let (before, after) = (self.document.findings(), guide.check(*format, &text));
        let is_of_grammar = |it: &Diagnostic| it.path.is_root();
        let count = |found: &[Diagnostic], is_counted: &dyn Fn(&Diagnostic) -> bool| {
            found.iter().filter(|it| is_counted(it)).count()
        };
        let falls = |is_counted: &dyn Fn(&Diagnostic) -> bool| {
            count(&after, is_counted) < count(before, is_counted)
        };
        let edited = fix.edits[0].0.start..fix.edits[fix.edits.len() - 1].0.end;
        // The schema has its say only once the grammar is content, and one slip may hide the next.
        match (is_of_grammar(self.finding), edited.is_empty()) {
            (false, _) => {
                falls(&|it| it.line == self.finding.line)
                    && count(&after, &is_of_grammar) <= count(before, &is_of_grammar)
            }
            (true, true) => falls(&|it| it.line == self.finding.line && is_of_grammar(it)),
            (true, false) => {
                // A comma that is missing too is blamed on the last character.
                let new = edited.start..edited.end + text.len() - self.text.len() - 1;
                edited.contains(&self.finding.span.start)
                    && count(&after, &|it| {
                        is_of_grammar(it) && new.contains(&it.span.start)
                    }) == 0
            }
        }
    }

    fn respelt_key(&self) -> Option<Fix> {
        let mark = self.outline.mark_at(self.finding.span.start)?;
        let Role::Key(place) = mark.role else {
            return None;
        };
        let place = self.outline.place(place);
        let Segment::Key(typed) = &place.step else {
            return None;
        };
        let names = self
            .document
            .guide
            .names_in(&self.outline.path(place.parent)?);
        let meant =
            suggest(typed, names.iter().map(|name| name.text)).filter(|meant| meant != typed)?;
        Some(change_to(
            mark.span.clone(),
            self.document.format.spell_key(meant),
        ))
    }

    /// The scalar that the finding is at or after, or whose key it is at.
    fn scalar(&self) -> Option<&Mark> {
        let (before, after) = self.outline.split_at(self.finding.span.start);
        let is_scalar = |mark: &&Mark| matches!(mark.role, Role::Scalar(_));
        let is_on_line = |mark: &&Mark| !self.text[mark.span.clone()].ends_with('\n');
        match after.first().map(|mark| mark.role) {
            Some(Role::Key(_)) => after.get(2).filter(is_scalar),
            _ => after.first().filter(is_scalar).or(before
                .iter()
                .rev()
                .take_while(is_on_line)
                .find(is_scalar)),
        }
    }

    fn respelt_value(&self) -> Option<Fix> {
        let (mark, format) = (self.scalar()?, self.document.format);
        let Role::Scalar(place) = mark.role else {
            return None;
        };
        let values = self.document.guide.values_of(&self.outline.path(place)?);
        let words = Vec::from_iter(values.iter().map(key_text));
        let typed = unquoted(format, &self.text[mark.span.clone()]);
        let as_boolean = match &*typed.to_lowercase() {
            "yes" | "on" | "1" => "true",
            "no" | "off" | "0" => "false",
            _ => &typed,
        };
        let meant = [&typed, as_boolean]
            .into_iter()
            .find_map(|typed| suggest(typed, words.iter().map(String::as_str)))?;
        let value = &values[words.iter().position(|word| word == meant)?];
        Some(change_to(mark.span.clone(), spell_value(format, value)))
    }

    fn quoted_value(&self) -> Option<Fix> {
        let start = self
            .scalar()
            .map_or(self.finding.span.start, |mark| mark.span.start);
        let Slot::ValueOf(place) = self.outline.slot_at(start)? else {
            return None;
        };
        let wanted = self
            .document
            .guide
            .expectation(&self.outline.path(place)?)
            .value_type;
        if wanted.is_some_and(|it| !it.is_text() && *it != FieldType::Any) {
            return None;
        }
        let is_item = matches!(self.outline.place(place).step, Segment::Index(_));
        self.quoted(start..start + bare_value(self.text[start..].lines().next()?, is_item)?.len())
    }

    fn quoted_key(&self) -> Option<Fix> {
        let at = self.finding.span.start;
        let before = self.text[..at]
            .rsplit(['\n', '{', '[', ',', '\u{feff}'])
            .next()?
            .trim_start();
        let start = at - before.len();
        let ends: &[char] = match (self.outline.slot_at(start)?, self.document.format) {
            (Slot::KeyIn(_), Format::Mix) => &[':'],
            (Slot::KeyIn(_), Format::Toml) => &['='],
            (Slot::TableIn(_), _) => &[']'],
            _ => return None,
        };
        let (key, _) = self.text[start..].lines().next()?.split_once(ends)?;
        let is_plain = !key.contains(['"', '\'', '{', '}', '[', ']', ',', '#', '=']);
        self.quoted(start..start + key.trim_end().len())
            .filter(|_| is_plain)
    }

    fn quoted(&self, span: Range<usize>) -> Option<Fix> {
        let bare = Some(&self.text[span.clone()])
            .filter(|it| !it.is_empty() && !it.starts_with(['"', '\'']))?;
        let quoted = spell_value(self.document.format, &Value::from(bare));
        // So the edit does not repeat what may be a secret.
        let edits = match quoted == format!("\"{bare}\"") {
            true => [span.start, span.end]
                .map(|at| (at..at, "\"".into()))
                .into(),
            false => vec![(span, quoted)],
        };
        Some(Fix {
            title: "Add quotes".into(),
            edits,
        })
    }

    /// After the value before the finding, or after the one that it starts with.
    fn commas(&self) -> Vec<Option<Fix>> {
        let (before, after) = self.outline.split_at(self.finding.span.start);
        let ends_value = |mark: &&Mark| matches!(mark.role, Role::Scalar(_) | Role::Close);
        let comma = |mark: &Mark| Fix {
            title: "Add a comma".into(),
            edits: vec![(mark.span.end..mark.span.end, ",".into())],
        };
        let marks = [
            before.iter().rfind(ends_value),
            after.first().filter(ends_value),
        ];
        marks
            .map(|mark| mark.filter(|_| self.finding.path.is_root()).map(comma))
            .into()
    }
}

/// The unquoted value that `line` starts with, unless it may as well be two entries.
fn bare_value(line: &str, is_item: bool) -> Option<&str> {
    let comment = [" #", "\t#", " -- "]
        .into_iter()
        .filter_map(|mark| line.find(mark))
        .min();
    let line = &line[..comment.unwrap_or(line.len())];
    let starts_entry = |rest: &str| {
        let after_word =
            rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_-\"".contains(c));
        after_word.len() < rest.len() && after_word.trim_start().starts_with([':', '='])
    };
    let ends_value = |&(at, _): &(usize, &str)| {
        let rest = &line[at + 1..];
        is_item
            || starts_entry(rest)
            || rest
                .chars()
                .next()
                .is_none_or(|c| c.is_whitespace() || ",]}".contains(c))
    };
    let end = line
        .match_indices([',', ']', '}'])
        .find(ends_value)
        .map_or(line.len(), |(at, _)| at);
    let value = line[..end].trim_end();
    let has_entry = value
        .match_indices([' ', '\t'])
        .any(|(at, _)| starts_entry(&value[at + 1..]));
    (!has_entry && !value.ends_with(';')).then_some(value)
}

fn change_to(span: Range<usize>, text: String) -> Fix {
    Fix {
        title: format!("Change to {text}"),
        edits: vec![(span, text)],
    }
}
