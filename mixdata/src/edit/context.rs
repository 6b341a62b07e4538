//! The habits around a place in the text, for new text to copy.

use super::layout::Layout;
use crate::ser::{Spread, Style, Writer};
use crate::syntax::{Form, line_end};
use crate::{Value, spell};

/// A neighbour larger than this is not read for its habits, to keep an edit cheap.
const SAMPLE_BYTES: usize = 1 << 16;
/// How many of the last top-level entries are searched for one with habits to show.
const SAMPLE_ENTRIES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) style: Style<'a>,
    /// The indentation of the line on which the value starts.
    pub(super) indent: &'a str,
    /// Whether new containers go on one line.
    pub(super) one_line: bool,
}

impl<'a> Context<'a> {
    /// The context of the outermost container.
    pub(super) fn of_root(text: &'a str, root: &Layout) -> Self {
        let first_line = &text[..line_end(text, 0)];
        let line_ending = if first_line.ends_with('\r') {
            "\r\n"
        } else {
            "\n"
        };
        let style = Style {
            line_ending,
            ..Style::default()
        };
        let mut context = Self {
            style,
            indent: "",
            one_line: false,
        };
        let mut last = (0..root.slots.len()).rev().take(SAMPLE_ENTRIES);
        if let Some(sample) = last.find_map(|index| context.like_entry(text, root, index)) {
            context.style = sample.style;
        }
        context
    }

    /// The context of the value of entry `index` in `layout`, whose own context this is.
    pub(super) fn of_entry(mut self, text: &'a str, layout: &Layout, index: usize) -> Self {
        self.style.quote_keys =
            layout
                .key_span(text, index)
                .map_or(self.style.quote_keys, |span| {
                    let key = layout.key(text, index);
                    if spell::is_bare(&key) {
                        span.len() > key.len()
                    } else {
                        self.style.quote_keys
                    }
                });
        let Some(indent) = layout.gap(text, index).indent(text) else {
            return Self {
                one_line: true,
                ..self
            };
        };
        if layout.form != Form::Body {
            let step = indent
                .strip_prefix(self.indent)
                .filter(|step| !step.is_empty());
            self.style.indent_step = step.unwrap_or(self.style.indent_step);
        }
        Self {
            indent,
            one_line: false,
            ..self
        }
    }

    /// Takes on the comma style of `layout`.
    pub(super) fn with_commas_of(mut self, text: &str, layout: &Layout) -> Self {
        let last = layout.gap(text, layout.slots.len());
        if layout.form != Form::Body && !layout.slots.is_empty() && last.last_line.is_some() {
            self.style.trailing_comma = last.comma.is_some();
        }
        self
    }

    /// The context for a new value that is to look like that of entry `index`, if that is a
    /// container with habits to show.
    pub(super) fn like_entry(self, text: &'a str, layout: &Layout, index: usize) -> Option<Self> {
        let slot = layout.slots[index];
        if slot.end() - slot.start() > SAMPLE_BYTES {
            return None;
        }
        let sample = layout.of_entry(text, index).ok()??;
        let outer = self
            .of_entry(text, layout, index)
            .with_commas_of(text, &sample);
        let inner = outer.of_entry(text, &sample, sample.slots.len().checked_sub(1)?);
        // A short list on one line says nothing about how maps are laid out.
        (sample.form == Form::Map || !inner.one_line).then_some(Self {
            style: inner.style,
            indent: outer.indent,
            one_line: outer.one_line || inner.one_line,
        })
    }

    /// Spells an entry, or with no key a lone value.
    pub(super) fn write(&self, key: Option<&str>, value: &Value) -> String {
        let spread = match self.one_line {
            true => Spread::OneLine,
            false => Spread::Lines,
        };
        let mut writer = Writer::new(self.style, self.indent, spread);
        if let Some(key) = key {
            writer.label(key);
        }
        writer.finish_with(value)
    }
}
