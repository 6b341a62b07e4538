//! Tidying the layout of a text, and nothing else.

use std::ops::Range;
use std::vec;

use crate::syntax::content_start;
use crate::syntax::lexer::{Token, token_at, tokens};
use crate::{Error, ErrorKind, Value};

const INDENT: &str = "  ";

/// Tidies the indentation, spacing and commas of a document.
///
/// Comments, spellings, the order, grouping by blank lines, the line ending and a byte order mark
/// are kept. A container written on one line stays on one line; any other gets one entry a line.
/// Formatting the result again changes nothing.
///
/// ```
/// let tidy = mixdata::format("mode:0o640,ports:[25 ,587] # public\n\n\ntls:{\nkey:'k'}")?;
/// assert_eq!(tidy, "mode: 0o640\nports: [25, 587]  # public\n\ntls: {\n  key: 'k',\n}\n");
/// # Ok::<(), mixdata::Error>(())
/// ```
///
/// # Errors
/// The text is not valid Mix.
pub fn format(text: &str) -> Result<String, Error> {
    let value: Value = text.parse()?;
    let tidy = Formatter::new(text).document();
    if tidy.parse::<Value>().as_ref() != Ok(&value) {
        return Err(Error::of(
            ErrorKind::Edit,
            "formatting would change the value, so it was not done",
        ));
    }
    Ok(tidy)
}

/// Prints the tokens of a text that is known to be valid.
struct Formatter<'a> {
    text: &'a str,
    at: usize,
    out: String,
    line_ending: &'static str,
    /// For each container still to come, whether it takes more than one line.
    many_lines: vec::IntoIter<bool>,
    /// Whether a blank line was read since the last thing written.
    blank_pending: bool,
    /// Whether nothing has been written on a line of its own in this container yet.
    at_top: bool,
    /// Whether the output ends in a comment.
    in_comment: bool,
}

impl<'a> Formatter<'a> {
    fn new(text: &'a str) -> Self {
        let at = content_start(text);
        let (mut many_lines, mut open, mut crlf) = (Vec::new(), Vec::new(), None);
        let mut in_number = false;
        for (token, span) in tokens(text, at) {
            let mut breaks_line = matches!(token, Token::Newline | Token::Heredoc);
            match token {
                Token::OpenMap | Token::OpenList => {
                    open.push(many_lines.len());
                    many_lines.push(false);
                }
                Token::CloseMap | Token::CloseList => {
                    breaks_line = open.pop().is_some_and(|closed| many_lines[closed])
                }
                Token::Minus | Token::Number => in_number = token == Token::Minus,
                Token::Newline if !in_number => {
                    crlf = crlf.or(Some(text[..span.start].ends_with('\r')))
                }
                _ => {}
            }
            if let Some(&innermost) = open.last() {
                many_lines[innermost] |= breaks_line;
            }
        }
        Self {
            text,
            at,
            out: text[..at].to_owned(),
            line_ending: if crlf.unwrap_or_else(|| text.contains("\r\n")) {
                "\r\n"
            } else {
                "\n"
            },
            many_lines: many_lines.into_iter(),
            blank_pending: false,
            at_top: true,
            in_comment: false,
        }
    }

    fn document(mut self) -> String {
        while self.gap(0) != Token::End {
            self.new_line(0);
            let keyed = !matches!(self.peek().0, Token::OpenMap | Token::OpenList);
            self.entry(keyed, 0);
        }
        if !self.is_blank() {
            self.out.push_str(self.line_ending);
        }
        self.out
    }

    /// Copies one entry, and tells whether it ends in a heredoc.
    fn entry(&mut self, keyed: bool, mut level: usize) -> bool {
        if keyed {
            self.copy();
            self.out.push(':');
            self.at_top = true;
            self.gap(level + 1);
            if self.in_comment {
                level += 1;
                self.new_line(level);
            } else {
                self.out.push(' ');
            }
            (self.at_top, self.blank_pending) = (false, false);
        }
        let start = self.peek().1.start;
        match self.copy() {
            Token::OpenMap => self.container(true, level),
            Token::OpenList => self.container(false, level),
            Token::Minus => {
                self.at = self.next_significant().1.end;
                self.out.push_str(&self.text[start + 1..self.at]);
            }
            token => return token == Token::Heredoc,
        }
        false
    }

    fn container(&mut self, keyed: bool, level: usize) {
        let many_lines = self.many_lines.next() == Some(true);
        let padding = if keyed { " " } else { "" };
        let is_closer = |token| matches!(token, Token::CloseMap | Token::CloseList | Token::End);
        let mut empty = true;
        self.at_top = true;
        while !is_closer(self.gap(level + 1)) {
            if many_lines {
                self.new_line(level + 1);
            } else {
                self.out.push_str(if empty { padding } else { ", " });
            }
            empty = false;
            match self.entry(keyed, level + 1) {
                true if is_closer(self.next_significant().0) => {}
                true => {
                    self.new_line(level + 1);
                    self.out.push(',');
                }
                false if many_lines => self.out.push(','),
                false => {}
            }
        }
        self.blank_pending = false;
        if many_lines && (!empty || self.in_comment) {
            self.new_line(level);
        } else if !empty {
            self.out.push_str(padding);
        }
        self.at_top = false;
        self.copy();
    }

    /// Copies the comments up to the next key, value or closing bracket, and returns its token.
    fn gap(&mut self, level: usize) -> Token {
        let (mut line_ended, mut line_is_blank) = (self.is_blank(), false);
        loop {
            let (token, span) = self.peek();
            match token {
                Token::Newline => {
                    self.blank_pending |= line_is_blank;
                    line_ended = true;
                }
                Token::Comment => {
                    if line_ended {
                        self.new_line(level);
                    } else {
                        self.out.push_str("  ");
                    }
                    self.out
                        .push_str(self.text[span.clone()].trim_end_matches([' ', '\t', '\r']));
                    self.in_comment = true;
                }
                Token::Comma | Token::Colon | Token::Continuation => {}
                _ => return token,
            }
            line_is_blank = token == Token::Newline;
            self.at = span.end;
        }
    }

    fn new_line(&mut self, level: usize) {
        if !self.is_blank() {
            let breaks = 1 + usize::from(self.blank_pending && !self.at_top);
            self.out
                .extend(std::iter::repeat_n(self.line_ending, breaks));
        }
        self.out.extend(std::iter::repeat_n(INDENT, level));
        (self.blank_pending, self.at_top, self.in_comment) = (false, false, false);
    }

    fn is_blank(&self) -> bool {
        self.out.len() == content_start(self.text)
    }

    fn peek(&self) -> (Token, Range<usize>) {
        token_at(self.text, self.at)
    }

    fn next_significant(&self) -> (Token, Range<usize>) {
        let filler = [
            Token::Newline,
            Token::Comment,
            Token::Continuation,
            Token::Comma,
        ];
        let found = tokens(self.text, self.at).find(|(token, _)| !filler.contains(token));
        found.unwrap_or((Token::End, self.text.len()..self.text.len()))
    }

    fn copy(&mut self) -> Token {
        let (token, span) = self.peek();
        self.at = span.end;
        self.out.push_str(&self.text[span]);
        token
    }
}
