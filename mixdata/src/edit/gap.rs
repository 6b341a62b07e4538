//! What lies between two entries, and which of them each comment belongs to.

use std::ops::Range;

use super::commented_out::{CommentLine, CommentRun};
use crate::syntax::lexer::{Token, tokens};

#[derive(Default)]
pub(super) struct Gap {
    pub(super) span: Range<usize>,
    pub(super) comma: Option<usize>,
    /// The line ending after the earlier entry.
    pub(super) first_break: Option<Range<usize>>,
    /// The start of the later entry's line, if the earlier entry is not on it.
    pub(super) last_line: Option<usize>,
    /// The start of the prose directly above the later entry, or else of its own line.
    pub(super) lead: usize,
    /// The start of a blank line directly above `lead`.
    pub(super) blank_above: Option<usize>,
    /// Whether a blank line lies above the later entry and all comment lines directly above it.
    pub(super) set_off: bool,
    /// The end of a blank line directly below `first_break`.
    pub(super) blank_below: Option<usize>,
    /// Whether a comment follows the earlier entry on its line.
    pub(super) trailing_comment: bool,
    /// Whether a comment belongs to neither entry.
    pub(super) detached_comment: bool,
    pub(super) any_comment: bool,
}

impl Gap {
    pub(super) fn read(text: &str, span: Range<usize>, opens_file: bool) -> Self {
        let mut gap = Self {
            last_line: opens_file.then_some(span.start),
            lead: span.start,
            span: span.clone(),
            ..Self::default()
        };
        let (mut comment, mut comma) = (false, false);
        let mut in_opening = opens_file;
        let mut run = CommentRun::mix();
        for (token, range) in tokens(&text[..span.end], span.start) {
            match token {
                Token::Comma => (gap.comma, comma) = (Some(range.start), true),
                Token::Comment => {
                    (gap.any_comment, comment) = (true, true);
                    gap.trailing_comment |= gap.last_line.is_none();
                }
                Token::Newline => {
                    match gap.last_line {
                        None => {
                            let carriage_return = text[span.start..range.start].ends_with('\r');
                            gap.first_break =
                                Some(range.start - usize::from(carriage_return)..range.end);
                            gap.lead = range.end;
                        }
                        Some(line) if comment && !comma && !in_opening => {
                            if run.read(&text[line..range.start]) != CommentLine::Prose {
                                gap.detach(line..range.end, true, false);
                            }
                        }
                        Some(line) => {
                            gap.set_off = !comment && !comma;
                            gap.detach(line..range.end, comment, gap.set_off);
                            run = CommentRun::mix();
                        }
                    }
                    in_opening &= comment || !gap.any_comment;
                    gap.last_line = Some(range.end);
                    (comment, comma) = (false, false);
                }
                _ => {}
            }
        }
        gap
    }

    /// Notes a whole line that ends any run of comments above it.
    fn detach(&mut self, line: Range<usize>, has_comment: bool, is_blank: bool) {
        self.detached_comment |= has_comment || self.lead < line.start;
        self.blank_above = is_blank.then_some(line.start);
        if is_blank
            && self
                .first_break
                .as_ref()
                .is_some_and(|first| first.end == line.start)
        {
            self.blank_below = Some(line.end);
        }
        self.lead = line.end;
    }

    /// Whether the comma stands on the later entry's line, in front of it.
    pub(super) fn comma_leads(&self) -> bool {
        self.last_line.is_some() && self.comma >= self.last_line
    }

    /// The comma, if it is not on the earlier entry's line.
    pub(super) fn later_comma(&self) -> Option<usize> {
        self.comma.filter(|&comma| {
            self.first_break
                .as_ref()
                .is_some_and(|first| comma >= first.end)
        })
    }

    /// Just after the comma, or else the start.
    pub(super) fn after_comma(&self) -> usize {
        self.comma.map_or(self.span.start, |comma| comma + 1)
    }

    /// The indentation of the later entry's line.
    pub(super) fn indent<'a>(&self, text: &'a str) -> Option<&'a str> {
        let line = &text[self.last_line?..self.span.end];
        Some(&line[..line.len() - line.trim_start_matches([' ', '\t']).len()])
    }
}
