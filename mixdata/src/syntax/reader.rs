//! The structure of a document, read one step at a time.
//!
//! A caller opens the [`root`](Reader::root), then for as long as there are
//! [`more`](Reader::more) entries takes a [`key`](Reader::key) and a [`colon`](Reader::colon)
//! (except in a list) and an [`item`](Reader::item).

use std::borrow::Cow;

use super::lexer::{Token, token_at};
use super::{MAX_DEPTH, content_start, number, string};
use crate::Number;

/// The text does not fit the grammar. Reading keeps no context, so as to be fast: the checker
/// goes over the text again to say why.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stop;

/// A kind of container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// The entries of a document that has no outer braces.
    Body,
    Map,
    List,
}

impl Form {
    pub(crate) fn has_keys(self) -> bool {
        self != Self::List
    }
}

/// A scalar, or the opening of a container.
pub(crate) enum Item<'a> {
    Nil,
    Bool(bool),
    Number(Number),
    String(Cow<'a, str>),
    Open(Form),
}

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub(crate) text: &'a str,
    /// The offset of the next byte to read.
    pub(crate) at: usize,
    /// How many brackets are open.
    pub(crate) depth: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self::starting_at(text, content_start(text), 0)
    }

    pub(crate) fn starting_at(text: &'a str, at: usize, depth: usize) -> Self {
        Self { text, at, depth }
    }

    /// Opens the outermost container.
    pub(crate) fn root(&mut self) -> Form {
        let mut ahead = *self;
        ahead.skip_space();
        let form = match ahead.peek() {
            Some(b'{') => Form::Map,
            Some(b'[') => Form::List,
            _ => return Form::Body,
        };
        (self.at, self.depth) = (ahead.at + 1, 1);
        form
    }

    /// Checks that nothing follows the outermost container.
    pub(crate) fn finish(&mut self) -> Result<(), Stop> {
        self.skip_space();
        self.peek().map_or(Ok(()), |_| Err(Stop))
    }

    /// Moves to the start of the next entry, or else past the end of the container.
    #[inline(always)]
    pub(crate) fn more(&mut self, form: Form, first: bool) -> Result<bool, Stop> {
        let separated = first || self.eat(b',') || self.separator(form);
        self.skip_space();
        match (form, self.peek()) {
            (Form::Body, None) => Ok(false),
            (Form::Map, Some(b'}')) | (Form::List, Some(b']')) => {
                self.at += 1;
                self.depth -= 1;
                Ok(false)
            }
            _ if separated => Ok(true),
            _ => Err(Stop),
        }
    }

    /// Reads a separator that does not touch the value before it.
    #[inline(always)]
    fn separator(&mut self, form: Form) -> bool {
        let line_ended = self.skip_space();
        self.eat(b',') || (line_ended && form == Form::Body)
    }

    #[inline(always)]
    pub(crate) fn key(&mut self) -> Result<Cow<'a, str>, Stop> {
        match self.plain_key() {
            Some(key) => Ok(key.into()),
            None => self.lex_key(),
        }
    }

    /// Moves from the start of an entry to its value, and returns its key if it has one.
    #[inline]
    pub(crate) fn label(&mut self, form: Form) -> Result<Option<Cow<'a, str>>, Stop> {
        if !form.has_keys() {
            return Ok(None);
        }
        let key = self.key()?;
        self.colon().map(|()| Some(key))
    }

    /// Moves from the end of a key to the start of its value.
    #[inline(always)]
    pub(crate) fn colon(&mut self) -> Result<(), Stop> {
        if let Some([b':', b' ', next]) = self.rest().first_chunk()
            && !may_be_space(*next)
        {
            self.at += 2;
            return Ok(());
        }
        self.spaced_colon()
    }

    fn spaced_colon(&mut self) -> Result<(), Stop> {
        if self.skip_space() && self.depth == 0 || !self.eat(b':') {
            return Err(Stop);
        }
        self.skip_space();
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn item(&mut self) -> Result<Item<'a>, Stop> {
        let quick = match self.peek() {
            Some(b'"') => self.plain_string().map(|text| Item::String(text.into())),
            Some(b'0'..=b'9') => self.short_number().map(Item::Number),
            Some(b't' | b'f') => self.boolean().map(Item::Bool),
            Some(b'{') => self.open(Form::Map).then_some(Item::Open(Form::Map)),
            Some(b'[') => self.open(Form::List).then_some(Item::Open(Form::List)),
            _ => None,
        };
        match quick {
            Some(item) => Ok(item),
            None => self.lex_item(),
        }
    }

    /// The same as [`item`](Self::item), for callers that are not worth a copy of its code.
    #[inline(never)]
    pub(crate) fn any_item(&mut self) -> Result<Item<'a>, Stop> {
        self.item()
    }

    /// Opens a map or a list, if its bracket is next and within the limit.
    #[inline]
    pub(crate) fn open(&mut self, form: Form) -> bool {
        let opened =
            self.depth < MAX_DEPTH && self.eat(if form == Form::List { b'[' } else { b'{' });
        self.depth += usize::from(opened);
        opened
    }

    pub(super) fn lex_key(&mut self) -> Result<Cow<'a, str>, Stop> {
        match self.lex() {
            (Token::Word, word) => Ok(word.into()),
            (token @ (Token::Quoted | Token::Raw), source) => {
                string::decode(token, source).map_err(|_| Stop)
            }
            _ => Err(Stop),
        }
    }

    pub(super) fn lex_item(&mut self) -> Result<Item<'a>, Stop> {
        let number = |digits, negative| number::decode(digits, negative).map_err(|_| Stop);
        Ok(match self.lex() {
            (Token::Word, "nil") => Item::Nil,
            (Token::Word, "true") => Item::Bool(true),
            (Token::Word, "false") => Item::Bool(false),
            (Token::Word, "function" | "fn" | "send" | "sh") => return Err(Stop),
            (Token::Word, word) => Item::String(word.into()),
            (Token::Number, digits) => Item::Number(number(digits, false)?),
            (Token::Minus, _) => match (self.skip_space() && self.depth == 0, self.lex()) {
                (false, (Token::Number, digits)) => Item::Number(number(digits, true)?),
                _ => return Err(Stop),
            },
            (token @ (Token::Quoted | Token::Raw | Token::Heredoc), source) => {
                Item::String(string::decode(token, source).map_err(|_| Stop)?)
            }
            _ => return Err(Stop),
        })
    }

    fn lex(&mut self) -> (Token, &'a str) {
        let (token, span) = token_at(self.text, self.at);
        self.at = span.end;
        (token, &self.text[span])
    }

    /// Skips white space and comments, and tells whether a line ended.
    #[inline(always)]
    pub(crate) fn skip_space(&mut self) -> bool {
        // Branches, not arithmetic: the processor predicts them and need not wait for the bytes.
        let (line_ended, mut rest) = match self.rest() {
            [b'\n', rest @ ..] => (true, rest),
            [b' ', rest @ ..] => (false, rest),
            [next, ..] if may_be_space(*next) => return self.skip_any_space(),
            _ => return false,
        };
        while let Some(indented) = rest.strip_prefix(b"  ") {
            rest = indented;
        }
        self.at = self.text.len() - rest.len();
        (rest.first().is_some_and(|&next| may_be_space(next)) && self.skip_any_space()) | line_ended
    }

    fn skip_any_space(&mut self) -> bool {
        let mut line_ended = false;
        loop {
            match self.rest() {
                [b' ' | b'\t' | b'\r', ..] => self.at += 1,
                [b'\n', ..] => (self.at, line_ended) = (self.at + 1, true),
                [b'#' | b'\\', ..] | [b'-', b'-', ..] => match token_at(self.text, self.at) {
                    (Token::Comment | Token::Continuation, span) => self.at = span.end,
                    _ => return line_ended,
                },
                _ => return line_ended,
            }
        }
    }

    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    pub(crate) fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.at += 1;
        }
        found
    }
}

/// Whether white space, a comment or a continuation can start with `byte`.
#[inline]
fn may_be_space(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < table.len() {
            table[byte] = matches!(
                byte as u8,
                b' ' | b'\t' | b'\r' | b'\n' | b'#' | b'-' | b'\\'
            );
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}
