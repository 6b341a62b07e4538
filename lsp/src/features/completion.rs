use std::collections::HashSet;
use std::ops::Range;

use lsp_types::{CompletionItem, CompletionItemKind, Documentation, Position};
use mixprops_schema::{Field, FieldType, key_text};
use mixprops_text::Format;

use super::hover::describe;
use crate::document::Document;
use crate::guide::{Name, spell_value};
use crate::outline::{Outline, Slot};

pub(crate) fn at(document: &Document, position: Position) -> Option<Vec<CompletionItem>> {
    let Document {
        buffer,
        guide,
        format,
        ..
    } = document;
    let text = Some(buffer.text()).filter(|_| document.can_be_outlined())?;
    let read = |joiners| {
        let word = word_around(text, buffer.offset(position), joiners);
        // Without the word, whose quote may still be open.
        let outline = Outline::of(
            *format,
            &[
                &text[..word.start],
                &" ".repeat(word.len()),
                &text[word.end..],
            ]
            .concat(),
        );
        (outline.slot_at(word.start), word, outline)
    };
    // A dot parts two keys, but is within a value.
    let (slot, word, outline) = match read("_-.") {
        (slot, word, _)
            if !matches!(slot, Some(Slot::ValueOf(_))) && text[word.clone()].contains('.') =>
        {
            read("_-")
        }
        found => found,
    };
    let quote = &text[word.start..word.start + usize::from(text[word.clone()].starts_with(QUOTES))];
    let item = |order: usize, label: String, typed: String, kind| CompletionItem {
        // Clients match what has been typed, quote and all, against this.
        filter_text: Some(format!("{quote}{label}")),
        label,
        kind: Some(kind),
        sort_text: Some(format!("{order:04}")),
        text_edit: Some(buffer.edit(&word, typed).into()),
        ..CompletionItem::default()
    };
    let slot = slot?;
    match slot {
        Slot::ValueOf(place) => {
            let values = guide
                .values_of(&outline.path(place)?)
                .into_iter()
                .enumerate();
            let offer = |(order, value)| {
                item(
                    order,
                    key_text(&value),
                    spell_value(*format, &value),
                    CompletionItemKind::ENUM_MEMBER,
                )
            };
            Some(values.map(offer).collect())
        }
        Slot::KeyIn(place) | Slot::TableIn(place) => {
            let (present, is_header) = (
                HashSet::<_>::from_iter(outline.keys_in(place)),
                slot == Slot::TableIn(place),
            );
            let is_wanted = |name: &Name<'_>| match name.field {
                Some(field) if is_header => holds_table(field.field_type()),
                Some(field) if *format == Format::Toml && holds_table(field.field_type()) => true,
                Some(field) => !field.names().any(|name| present.contains(name)),
                None => !present.contains(name.text),
            };
            let is_continued = text[word.end..]
                .trim_start_matches([' ', '\t'])
                .starts_with([':', '=', '.']);
            let assign = match format {
                _ if is_header || is_continued => "",
                Format::Mix => ": ",
                Format::Toml => " = ",
            };
            let offer = |(order, name): (usize, Name<'_>)| CompletionItem {
                detail: name.field.map(Field::field_type).map(ToString::to_string),
                documentation: name.field.map(describe).map(Documentation::String),
                ..item(
                    order,
                    name.text.into(),
                    format.spell_key(name.text) + assign,
                    CompletionItemKind::FIELD,
                )
            };
            let names = guide.names_in(&outline.path(place)?).into_iter();
            Some(names.filter(is_wanted).enumerate().map(offer).collect())
        }
        Slot::Assign(_) | Slot::Separator => None,
    }
}

const QUOTES: [char; 2] = ['"', '\''];

fn holds_table(field_type: &FieldType) -> bool {
    match field_type.without_option() {
        FieldType::List(item) => holds_table(item),
        other => matches!(other, FieldType::Struct(_) | FieldType::Map(_)),
    }
}

/// The word that is being typed, with its quotes if it has any.
fn word_around(text: &str, at: usize, joiners: &str) -> Range<usize> {
    let is_in_word = |c: char| c.is_alphanumeric() || joiners.contains(c);
    let (before, after) = (
        text[..at].trim_end_matches(is_in_word),
        text[at..].trim_start_matches(is_in_word),
    );
    let opens = |rest: &&str| {
        rest.chars()
            .next_back()
            .is_none_or(|c| c.is_whitespace() || "[{,:=.".contains(c))
    };
    match before.strip_suffix(QUOTES).filter(opens) {
        Some(before) => {
            before.len()..text.len() - after.strip_prefix(QUOTES).unwrap_or(after).len()
        }
        None => before.len()..text.len() - after.len(),
    }
}
