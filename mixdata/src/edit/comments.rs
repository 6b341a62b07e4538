//! Reading and setting the comments of one entry.

use std::ops::Range;

use super::Splice;
use super::document::{Document, misfit};
use crate::syntax::lexer::{Token, tokens};
use crate::syntax::{line_start, starts_comment};
use crate::{Error, Path, is_unprintable};

impl Document {
    /// The comment lines directly above the entry at `path`, without their marks.
    ///
    /// ```
    /// let mut document = mixdata::Document::parse("host: mx1\n# The public one\nport: 25\n")?;
    /// assert_eq!(document.comment_above("port").as_deref(), Some("The public one"));
    /// document.set_comment_above("port", None)?;
    /// document.set_comment_after("port", Some("SMTP"))?;
    /// assert_eq!(document.as_str(), "host: mx1\nport: 25  # SMTP\n");
    /// # Ok::<(), mixdata::Error>(())
    /// ```
    pub fn comment_above(&self, path: impl Into<Path>) -> Option<String> {
        let (lines, _) = self.lines_above(&path.into())?;
        let lines = Vec::from_iter(self.text[lines].lines().map(without_mark));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// Replaces those lines, or with `None` removes them.
    ///
    /// # Errors
    /// No entry at `path` starts a line, or `comment` has a control character other than a tab or
    /// a line break.
    pub fn set_comment_above(
        &mut self,
        path: impl Into<Path>,
        comment: Option<&str>,
    ) -> Result<(), Error> {
        let path = path.into();
        let refusal = || misfit("no entry at this path starts a line").with_path(&path);
        let (range, indent) = self.lines_above(&path).ok_or_else(refusal)?;
        let first_line = self.text.split_inclusive('\n').next().unwrap_or_default();
        let ending = if first_line.ends_with("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let lines = comment.unwrap_or_default().lines();
        let lines = lines.map(|line| Ok([indent, &with_mark(line)?, ending].concat()));
        let text = lines.collect::<Result<_, Error>>()?;
        self.splice_and_reread(Splice { range, text })
    }

    /// The comment after the entry at `path`, on its last line, without its mark.
    pub fn comment_after(&self, path: impl Into<Path>) -> Option<&str> {
        let rest = &self.text[self.rest_of_line(&path.into())?];
        starts_comment(rest.trim_start()).then(|| without_mark(rest))
    }

    /// Replaces that comment, or with `None` removes it.
    ///
    /// # Errors
    /// No entry at `path` ends a line, it is a heredoc, or `comment` has a line break or a control
    /// character other than a tab.
    pub fn set_comment_after(
        &mut self,
        path: impl Into<Path>,
        comment: Option<&str>,
    ) -> Result<(), Error> {
        let path = path.into();
        let refusal = || misfit("no comment can follow an entry at this path").with_path(&path);
        let range = self.rest_of_line(&path).ok_or_else(refusal)?;
        let text = comment.map(with_mark).transpose()?;
        let text = text.map(|text| format!("  {text}")).unwrap_or_default();
        self.splice_and_reread(Splice { range, text })
    }

    /// The comment lines above an entry that starts a line, and its indentation.
    fn lines_above(&self, path: &Path) -> Option<(Range<usize>, &str)> {
        let (place, index) = self.entry(path)?;
        let gap = place.layout.gap_span(index);
        let end = line_start(&self.text, gap.end);
        let indent = Some(&self.text[end..gap.end]).filter(|it| it.trim().is_empty())?;
        let mut start = end;
        while start > gap.start {
            let above = line_start(&self.text, start - 1);
            let line = self.text[above..start].trim_start();
            if above < gap.start || !starts_comment(line) || line.starts_with("#!") {
                break;
            }
            start = above;
        }
        Some((start..end, indent))
    }

    /// What follows an entry and its comma on their line, unless that is more than a comment.
    fn rest_of_line(&self, path: &Path) -> Option<Range<usize>> {
        let (place, index) = self.entry(path)?;
        if place.layout.is_heredoc(&self.text, index) {
            return None;
        }
        let end = place.layout.slots[index].end();
        let mut rest = end..end;
        for (token, span) in tokens(&self.text, end) {
            match token {
                Token::Comma => rest = span.end..span.end,
                Token::Comment => return Some(rest.start..span.end),
                Token::Newline => break,
                _ => return None,
            }
        }
        Some(rest)
    }
}

fn without_mark(line: &str) -> &str {
    let line = line.trim();
    let words = line
        .strip_prefix('#')
        .or(line.strip_prefix("--"))
        .unwrap_or(line);
    words.strip_prefix(' ').unwrap_or(words)
}

fn with_mark(words: &str) -> Result<String, Error> {
    if words.contains(|c| c != '\t' && is_unprintable(c)) {
        return Err(misfit("a comment cannot hold a control character"));
    }
    Ok(format!("# {words}").trim_end().to_owned())
}
