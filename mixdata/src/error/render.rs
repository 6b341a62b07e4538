//! An error with an excerpt of its source, for a person at a terminal.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::Error;
use crate::spell::is_unprintable;
use crate::syntax::{content_start, line_end, line_start};

/// How many characters of a long line are shown before the span starts, and from there on.
const CONTEXT_CHARS: usize = 48;

impl Error {
    /// Shows the error under the file's `name`, with the line of `text` that it blames and a caret.
    /// The result has no final line feed.
    ///
    /// Unlike `Display` this quotes the source, which may hold secrets: keep it out of logs.
    /// Control characters are replaced, so the text cannot drive a terminal. For an error of
    /// encoding, pass the result of `String::from_utf8_lossy`.
    ///
    /// This needs the feature `render`.
    pub fn render(&self, name: &str, text: &str) -> String {
        self.render_with(Renderer::plain(), name, text)
    }

    /// As [`render`](Self::render), in ANSI colours.
    pub fn render_ansi(&self, name: &str, text: &str) -> String {
        self.render_with(Renderer::styled(), name, text)
    }

    fn render_with(&self, renderer: Renderer, name: &str, text: &str) -> String {
        let level = if self.is_warning() {
            Level::WARNING
        } else {
            Level::ERROR
        };
        let title = match self.path().is_root() {
            true => self.message().to_owned(),
            false => format!("{}: {}", self.path(), self.message()),
        };
        let (name, place) = (printable(name), self.0.line_and_column);
        let (shown, marked) = excerpt(text, self.span().unwrap_or_default());
        let mut report = Group::with_title(level.primary_title(printable(&title)));
        report = match place {
            Some((line, _)) => {
                let caret = AnnotationKind::Primary.span(marked.clone());
                report.element(
                    Snippet::source(&shown)
                        .path(&name)
                        .line_start(line)
                        .annotation(caret),
                )
            }
            None => report.element(Origin::path(&name)),
        };
        report = report.elements(self.hint().map(|hint| Level::HELP.message(printable(hint))));
        // The excerpt is cut already; cutting it again could hide the caret's surroundings.
        let rendered = renderer.term_width(CONTEXT_CHARS * 10).render(&[report]);

        // The renderer counts the column in the excerpt, which may start in mid-line.
        let Some((line, column)) = place else {
            return rendered;
        };
        let position = |column| format!("{name}:{line}:{column}");
        rendered.replacen(
            &position(shown[..marked.start].chars().count() + 1),
            &position(column),
            1,
        )
    }
}

/// The part of the line around the start of `span`, and what of it to underline.
fn excerpt(text: &str, span: Range<usize>) -> (String, Range<usize>) {
    let start = text
        .floor_char_boundary(span.start)
        .max(content_start(text));
    let before = &text[line_start(text, start)..start];
    let after = &text[start..line_end(text, start)];
    let after = after.strip_suffix('\r').unwrap_or(after);

    let cut_before = before
        .char_indices()
        .nth_back(CONTEXT_CHARS)
        .map(|(at, c)| at + c.len_utf8());
    let cut_after = after.char_indices().nth(CONTEXT_CHARS).map(|(at, _)| at);
    let after = &after[..cut_after.unwrap_or(after.len())];
    let (marked, after) = after.split_at(after.ceil_char_boundary(span.end.saturating_sub(start)));

    let ellipsis = |cut: Option<usize>| cut.map_or("", |_| "...");
    let before = ellipsis(cut_before).to_owned() + &printable(&before[cut_before.unwrap_or(0)..]);
    let marked = printable(marked);
    let range = before.len()..before.len() + marked.len();
    (
        before + &marked + &printable(after) + ellipsis(cut_after),
        range,
    )
}

fn printable(text: &str) -> String {
    let hidden =
        |c| c != '\t' && is_unprintable(c) || matches!(c, '\u{200b}' | '\u{2060}' | '\u{ad}');
    text.replace(hidden, "\u{fffd}")
}
