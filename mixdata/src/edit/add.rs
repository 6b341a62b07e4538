//! The splices that add entries to a container.

use super::Splice;
use super::context::Context;
use super::layout::Layout;
use crate::Value;
use crate::syntax::Form;

/// A key, except in a list, and a value.
pub(super) type NewEntry<'v> = (Option<&'v str>, &'v Value);

pub(super) struct Adder<'a> {
    pub(super) text: &'a str,
    pub(super) layout: &'a Layout,
    /// The context of the container itself.
    pub(super) context: Context<'a>,
}

impl Adder<'_> {
    /// Puts `entries` before the entry `index`, or after the last.
    pub(super) fn add(&self, index: usize, entries: &[NewEntry<'_>]) -> Vec<Splice> {
        match self.layout.slots.len() {
            0 => vec![self.fill(entries)],
            count if index < count => vec![self.put_before(index, entries)],
            count => self.append(count - 1, entries),
        }
    }

    /// The context for a new entry beside the entry `neighbour`.
    fn beside(&self, neighbour: usize) -> Context<'_> {
        let Self {
            text,
            layout,
            context,
        } = *self;
        let like = context.like_entry(text, layout, neighbour);
        like.unwrap_or_else(|| context.of_entry(text, layout, neighbour))
    }

    /// What parts entries that share a line.
    fn inline_separator(&self, neighbour: usize) -> &'static str {
        let tight = self.layout.gap_span(neighbour.max(1));
        if self.layout.slots.len() > 1 && &self.text[tight] == "," {
            ","
        } else {
            ", "
        }
    }

    fn put_before(&self, index: usize, entries: &[NewEntry<'_>]) -> Splice {
        let (gap, context) = (self.layout.gap(self.text, index), self.beside(index));
        let line_ending = context.style.line_ending;
        let each = |before: &str, after: &str| {
            let spell =
                |&(key, value): &NewEntry<'_>| [before, &context.write(key, value), after].concat();
            entries.iter().map(spell).collect::<String>()
        };
        match gap.last_line {
            None => Splice::insert(gap.span.end, each("", self.inline_separator(index))),
            Some(line) if gap.comma_leads() => {
                Splice::insert(gap.lead, each(&self.text[line..gap.span.end], line_ending))
            }
            Some(_) => Splice::insert(gap.lead, each(context.indent, &format!(",{line_ending}"))),
        }
    }

    fn append(&self, last: usize, entries: &[NewEntry<'_>]) -> Vec<Splice> {
        let Self { text, layout, .. } = *self;
        let (before, after) = (layout.gap(text, last), layout.gap(text, last + 1));
        let mut context = self.beside(last);
        let heredoc = layout.is_heredoc(text, last);
        if before.last_line.is_none() && !after.trailing_comment && !heredoc {
            let separator = self.inline_separator(last);
            let spell =
                |&(key, value): &NewEntry<'_>| separator.to_owned() + &context.write(key, value);
            return vec![Splice::insert(
                after.span.start,
                entries.iter().map(spell).collect::<String>(),
            )];
        }

        let deeper = [context.indent, context.style.indent_step].concat();
        if before.last_line.is_none() && layout.form != Form::Body {
            context.indent = &deeper;
        }
        let spaced = last > 0 && before.set_off;
        let new_line = context.style.line_ending.repeat(1 + usize::from(spaced));
        let needs_comma = layout.form != Form::Body || (before.comma.is_some() && !heredoc);
        let inline_comma = after.comma.is_some() && after.later_comma().is_none();
        // Where the comma goes in front of the new entry, the old one's line stays as it is.
        let prefix = match before.last_line {
            _ if inline_comma || !needs_comma => None,
            Some(line) if before.comma_leads() => Some(text[line..before.span.end].to_owned()),
            _ => heredoc.then(|| [context.indent, ", "].concat()),
        };
        let trailing = prefix.is_none() && (needs_comma || inline_comma);
        let start = [&new_line, prefix.as_deref().unwrap_or(context.indent)].concat();
        let lines: Vec<_> = entries
            .iter()
            .map(|&(key, value)| start.clone() + &context.write(key, value))
            .collect();
        let lines =
            lines.join(if trailing { "," } else { "" }) + if inline_comma { "," } else { "" };

        let at = match after.first_break {
            Some(ref line_break) => line_break.start,
            None if layout.form == Form::Body => after.span.end,
            None => after.after_comma(),
        };
        let comma = (trailing && !inline_comma).then(|| Splice::insert(after.span.start, ","));
        comma
            .into_iter()
            .chain([Splice::insert(at, lines)])
            .collect()
    }

    /// Gives an empty container its first entries.
    fn fill(&self, entries: &[NewEntry<'_>]) -> Splice {
        let Self {
            text,
            layout,
            context,
        } = *self;
        let gap = layout.gap(text, 0);
        let Some(last_line) = gap.last_line else {
            let whole = context.write(None, &container_of(entries));
            return Splice {
                range: gap.span,
                text: whole[1..whole.len() - 1].to_owned(),
            };
        };
        let line_ending = context.style.line_ending;
        let (at, indent, comma) = match layout.form {
            Form::Body => (gap.span.end, String::new(), ""),
            _ => (
                last_line,
                [context.indent, context.style.indent_step].concat(),
                ",",
            ),
        };
        let mut lines = String::new();
        let unfinished_line = at > last_line;
        if unfinished_line {
            lines.push_str(line_ending);
        }
        // A blank line keeps the entry from adopting a comment that was there before it.
        let set_off = gap.blank_above.is_some() && gap.lead == at;
        if !set_off
            && (gap.detached_comment || gap.lead < last_line || unfinished_line && gap.any_comment)
        {
            lines.push_str(line_ending);
        }
        let context = Context {
            indent: &indent,
            one_line: false,
            ..context
        };
        for (position, &(key, value)) in entries.iter().enumerate() {
            let bare = position + 1 == entries.len() && !context.style.trailing_comma;
            lines += &[
                indent.as_str(),
                &context.write(key, value),
                if bare { "" } else { comma },
                line_ending,
            ]
            .concat();
        }
        Splice::insert(at, lines)
    }
}

fn container_of(entries: &[NewEntry<'_>]) -> Value {
    let keyed = entries
        .iter()
        .map(|&(key, value)| Some((key?, value.clone())));
    match keyed.collect() {
        Some(map) => Value::Map(map),
        None => Value::List(entries.iter().map(|&(_, item)| item.clone()).collect()),
    }
}
