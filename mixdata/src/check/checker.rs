//! The walk over containers, and the list of findings.

use std::borrow::Cow;
use std::ops::Range;

use hashbrown::HashMap;

use super::brackets::{Opener, missing_closers};
use super::causes::{self, Seen};
use super::{MAX_FINDINGS, recovery};
use crate::Error;
use crate::error::{Cursor, Slip};
use crate::syntax::lexer::{Token, token_at};
use crate::syntax::{Form, Reader};

/// Nothing after this point can be judged, or enough has been found.
pub(super) struct Halt;

pub(super) struct Checker<'a> {
    pub(super) reader: Reader<'a>,
    errors: Vec<(Error, Range<usize>)>,
    warnings: Vec<(Error, Range<usize>)>,
    max_errors: usize,
    /// How many more brackets open than close, less those already blamed. Negative if more close.
    missing_closers: isize,
}

/// What is known of the container being read.
pub(super) struct Frame<'a> {
    pub(super) form: Form,
    opener: Opener,
    /// Each key, with where it starts.
    pub(super) keys: HashMap<Cow<'a, str>, usize>,
    /// The last value, if it was read cleanly. If not, no comma is asked for after it.
    pub(super) last: Option<Seen>,
    started: bool,
}

impl<'a> Checker<'a> {
    pub(super) fn run(text: &'a str, max_errors: usize) -> Vec<Error> {
        let mut checker = Self {
            reader: Reader::new(text),
            errors: Vec::new(),
            warnings: Vec::new(),
            max_errors,
            missing_closers: missing_closers(text),
        };
        if checker.document().is_err() && checker.errors.len() == MAX_FINDINGS {
            let at = checker
                .errors
                .iter()
                .map(|(_, span)| span.end)
                .max()
                .unwrap_or(0);
            checker.errors.push((Slip::TooMany.into(), at..at));
        }
        let mut findings = checker.errors;
        findings.append(&mut checker.warnings);
        findings.sort_by_key(|(_, span)| span.start);
        let mut cursor = Cursor::new(text);
        findings
            .into_iter()
            .map(|(error, span)| error.placed(&mut cursor, span))
            .collect()
    }

    pub(super) fn report(
        &mut self,
        error: impl Into<Error>,
        span: Range<usize>,
    ) -> Result<(), Halt> {
        self.errors.push((error.into(), span));
        if self.errors.len() < self.max_errors {
            Ok(())
        } else {
            Err(Halt)
        }
    }

    /// Reports a slip, and skips the rest of the entry from `from`.
    pub(super) fn abandon(&mut self, (slip, span): causes::Cause, from: usize) -> Result<(), Halt> {
        let resume = recovery::resume(self.reader, slip, &span, from);
        self.report(slip, span)?;
        self.reader.at = resume.ok_or(Halt)?;
        Ok(())
    }

    pub(super) fn warn(&mut self, slip: Slip, span: Range<usize>) {
        if self.warnings.len() < MAX_FINDINGS {
            self.warnings.push((slip.into(), span));
        }
    }

    fn document(&mut self) -> Result<(), Halt> {
        let form = self.reader.root();
        let opening = self.reader.at.saturating_sub(1);
        if form == Form::List
            && let Some(span) = causes::section(self.reader.text, opening)
        {
            let mut rest = Reader {
                at: span.end,
                ..self.reader
            };
            if rest.finish().is_err() {
                return self.report(Slip::Section, span);
            }
        }
        self.container(form)?;
        if self.reader.finish().is_ok() {
            return Ok(());
        }
        let (slip, span) = causes::after_end(self.reader.text, self.reader.at);
        self.report(slip, span)
    }

    /// Reads the container that has just been opened, and tells whether it was closed.
    pub(super) fn container(&mut self, form: Form) -> Result<bool, Halt> {
        let depth = self.reader.depth;
        let opener = Opener::at(self.reader.at.saturating_sub(1));
        let mut frame = Frame {
            form,
            opener,
            keys: HashMap::new(),
            last: None,
            started: false,
        };
        loop {
            match self.separator(&mut frame)? {
                Next::Entry => {
                    frame.started = true;
                    self.entry(&mut frame)?;
                }
                Next::Again => frame.last = None,
                end => {
                    self.reader.depth = depth.saturating_sub(1);
                    return Ok(end == Next::Closed);
                }
            }
        }
    }

    /// Reads what follows an entry, or the opening bracket.
    fn separator(&mut self, frame: &mut Frame<'a>) -> Result<Next, Halt> {
        let (before, mut ahead) = (self.reader, self.reader);
        if frame.form == Form::Body && frame.last.is_some() && ahead.skip_space() && ahead.eat(b',')
        {
            self.warn(Slip::LeadingComma, ahead.at - 1..ahead.at);
        }
        if frame.started && frame.last.is_none() {
            self.reader.skip_space();
            self.reader.eat(b',');
        }
        let more = self.reader.more(frame.form, frame.last.is_none());
        let closed = matches!(more, Ok(false));
        let at = self.reader.at - usize::from(closed && frame.form != Form::Body);
        let (token, span) = token_at(before.text, at);
        if self.is_unclosed(frame, token, at) {
            self.missing_closers -= isize::from(self.missing_closers > 0);
            self.reader.at = at;
            let slip = if frame.form == Form::List {
                Slip::UnclosedList
            } else {
                Slip::UnclosedMap
            };
            return self
                .report(slip, frame.opener.span())
                .map(|()| Next::Unclosed);
        }
        let (slip, next) = match (token, frame.form) {
            _ if closed => return Ok(Next::Closed),
            (Token::Comma, _) => (Slip::StrayComma, Next::Again),
            (Token::CloseMap | Token::CloseList, form)
                if form == Form::Body || self.is_surplus_closer(frame, at) =>
            {
                self.missing_closers += isize::from(self.missing_closers < 0);
                (Slip::StrayCloser, Next::Again)
            }
            (Token::CloseMap, _) => (Slip::BraceClosesList, Next::Closed),
            (Token::CloseList, _) => (Slip::BracketClosesMap, Next::Closed),
            _ => match (more, &frame.last) {
                (Err(_), Some(last)) => {
                    return self.unseparated(frame.form, last).map(|()| Next::Again);
                }
                _ => return Ok(Next::Entry),
            },
        };
        self.reader.at = span.end;
        frame.started = true;
        self.report(slip, span).map(|()| next)
    }

    /// A wrong bracket on the line of its opener was more likely meant to close that.
    fn is_surplus_closer(&self, frame: &Frame<'a>, at: usize) -> bool {
        self.missing_closers < 0 && self.reader.text[frame.opener.span().start..at].contains('\n')
    }

    /// Whether the container should have closed before the token at `at`.
    fn is_unclosed(&self, frame: &mut Frame<'a>, token: Token, at: usize) -> bool {
        let text = self.reader.text;
        match (frame.form, token) {
            (Form::Body, _) => false,
            (_, Token::End) => true,
            _ if self.missing_closers <= 0 => false,
            (Form::Map, Token::CloseList) | (Form::List, Token::CloseMap) => true,
            (_, Token::CloseMap | Token::CloseList) => frame.opener.is_outdented_closer(text, at),
            _ => frame.opener.is_outdented_entry(text, at, frame.started),
        }
    }

    /// Reports the text that follows the value `last` where a separator should.
    fn unseparated(&mut self, form: Form, last: &Seen) -> Result<(), Halt> {
        let at = self.reader.at;
        match causes::after_value(self.reader.text, form, last, at) {
            (slip @ (Slip::MissingComma | Slip::SharedLine | Slip::CommaAfterHeredoc), span) => {
                self.report(slip, span)
            }
            (slip @ Slip::Semicolon, span)
                if causes::is_label(
                    self.reader.text,
                    token_at(self.reader.text, span.end).1.start,
                ) =>
            {
                self.reader.at = span.end;
                self.report(slip, span)
            }
            (Slip::MissingValue, key) => {
                self.reader.at = last.span.start;
                self.report(causes::no_value(self.reader.text, &key), key)
            }
            cause => self.abandon(cause, at),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Next {
    Entry,
    /// A slip was skipped; look for a separator again.
    Again,
    Closed,
    Unclosed,
}
