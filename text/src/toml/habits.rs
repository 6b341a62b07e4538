//! Spelling a new top-level entry in the manner of the one that it will follow.

use mixdata::Value;

use super::edit::Editor;
use super::lines;
use super::read::{Entry, Region};
use super::tree::{Form, Node, Shape};
use super::write::{Style, suits_headers};

pub(super) struct Habits<'t> {
    /// Of the last section, if there is one.
    section: Option<Style<'t>>,
    /// Of the last entry above the first header.
    pair: Style<'t>,
    maps: MapForm,
}

/// How a map is written in a text that has no section.
#[derive(Clone, Copy)]
enum MapForm {
    Section,
    Dotted,
    Inline,
}

impl<'t> Habits<'t> {
    /// Learns from the last entry of each region of `text`.
    pub(super) fn new(text: &'t str, top: Option<Entry<'t>>, section: Option<Entry<'t>>) -> Self {
        let maps = match top.as_ref().map(Entry::node) {
            Some(Node::Table(table)) if matches!(table.form, Form::Dotted(_)) => MapForm::Dotted,
            Some(Node::Pair(_, literal)) if matches!(literal.shape, Shape::Inline(..)) => {
                MapForm::Inline
            }
            _ => MapForm::Section,
        };
        let plain = Style::plain(lines::ending(text));
        Self {
            section: section
                .map(|entry| Editor::new(text, &entry.lines).style(entry.lines.len() - 1)),
            pair: top.map_or(plain, |entry| Editor::new(text, &entry.lines).pair_style(0)),
            maps,
        }
    }

    pub(super) fn spell(&self, key: &str, value: &Value) -> (String, Region) {
        let mut text = String::new();
        match (self.section, self.maps, value) {
            (Some(style), ..) if suits_headers(value) => {
                style.sections(&mut text, &[key], value);
                return (text, Region::Sections);
            }
            (_, MapForm::Dotted, Value::Map(map)) if !map.is_empty() => {
                for (field, value) in map {
                    self.pair.pair(&mut text, &[key, field], value);
                }
            }
            (_, MapForm::Section | MapForm::Dotted, _) if suits_headers(value) => {
                self.pair.sections(&mut text, &[key], value);
                return (text, Region::Sections);
            }
            _ => self.pair.pair(&mut text, &[key], value),
        }
        (text, Region::Top)
    }
}
