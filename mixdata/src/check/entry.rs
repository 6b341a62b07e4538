//! The walk over one entry.

use std::borrow::Cow;
use std::ops::Range;

use super::causes::{self, Seen};
use super::checker::{Checker, Frame, Halt};
use super::warnings;
use crate::Error;
use crate::error::{Cursor, Slip};
use crate::syntax::lexer::token_at;
use crate::syntax::{Item, Reader};

impl<'a> Checker<'a> {
    pub(super) fn entry(&mut self, frame: &mut Frame<'a>) -> Result<(), Halt> {
        let previous = frame.last.take();
        let mut key = None;
        if frame.form.has_keys() {
            key = self.label(frame, previous.as_ref())?;
            if key.is_none() {
                return Ok(());
            }
        }
        let before = self.reader;
        let clean = match self.reader.item() {
            Ok(Item::Open(form)) => self.container(form)?,
            Ok(item) => {
                let span = before.at..self.reader.at;
                if let Some(slip) = warnings::of_scalar(before.text, &item, span.clone()) {
                    self.warn(slip, span);
                }
                true
            }
            Err(_) => return self.bad_value(before, key),
        };
        let token = token_at(before.text, before.at).0;
        frame.last = clean.then_some(Seen {
            token,
            span: before.at..self.reader.at,
            key,
        });
        Ok(())
    }

    fn bad_value(&mut self, before: Reader<'a>, key: Option<Range<usize>>) -> Result<(), Halt> {
        self.reader = before;
        match causes::bad_value(before.text, before.at, key) {
            (Slip::MissingValue, key) => self.report(causes::no_value(before.text, &key), key),
            cause => self.abandon(cause, before.at),
        }
    }

    /// Reads up to the value, and returns the span of the key. With none, the entry was skipped.
    fn label(
        &mut self,
        frame: &mut Frame<'a>,
        previous: Option<&Seen>,
    ) -> Result<Option<Range<usize>>, Halt> {
        let (text, start) = (self.reader.text, self.reader.at);
        let (slip, span) = match self.reader.key() {
            Ok(key) => {
                let span = start..self.reader.at;
                if self.reader.colon().is_ok() {
                    return self.note_key(frame, key, span.clone()).map(|()| Some(span));
                }
                causes::no_colon(text, span, previous)
            }
            Err(_) => causes::bad_key(text, start, previous),
        };
        if !matches!(
            slip,
            Slip::EqualsSign | Slip::KeyNeedsQuotes | Slip::NumberKey
        ) {
            return self.abandon((slip, span), start).map(|()| None);
        }
        // The value is probably sound, and may hold slips of its own.
        self.reader.at = span.end;
        self.reader.skip_space();
        self.reader.eat(b':');
        self.reader.skip_space();
        self.report(slip, span.clone())
            .map(|()| Some(start..span.end))
    }

    fn note_key(
        &mut self,
        frame: &mut Frame<'a>,
        key: Cow<'a, str>,
        span: Range<usize>,
    ) -> Result<(), Halt> {
        let first = *frame.keys.entry(key).or_insert(span.start);
        if first == span.start {
            return Ok(());
        }
        let (line, _) = Cursor::new(self.reader.text).advance_to(first);
        let hint = format!("remove or rename this one, or the one on line {line}");
        self.report(Error::from(Slip::Duplicate).with_hint(hint), span)
    }
}
