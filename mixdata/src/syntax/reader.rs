//! The structure of a document, read one step at a time.
//!
//! A caller opens the [`root`](Reader::root), then for as long as there are
//! [`more`](Reader::more) entries takes a [`key`](Reader::key) and a [`colon`](Reader::colon)
//! (except in a list) and an [`item`](Reader::item).

use std::borrow::Cow;

use super::lexer::{Token, token_at};
use super::{MAX_DEPTH, content_start, number, scan, string};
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
    #[inline]
    pub(crate) fn more(&mut self, form: Form, first: bool) -> Result<bool, Stop> {
        let mut separated = first;
        if !first && self.eat(b',') {
            separated = true;
        } else {
            separated |= self.skip_space() && form == Form::Body;
            separated |= !first && self.eat(b',');
        }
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

    #[inline]
    pub(crate) fn key(&mut self) -> Result<Cow<'a, str>, Stop> {
        match self.plain_string() {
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
    #[inline]
    pub(crate) fn colon(&mut self) -> Result<(), Stop> {
        if !self.eat(b':') && (self.skip_space() && self.depth == 0 || !self.eat(b':')) {
            return Err(Stop);
        }
        self.skip_space();
        Ok(())
    }

    #[inline]
    pub(crate) fn item(&mut self) -> Result<Item<'a>, Stop> {
        if let Some(text) = self.plain_string() {
            return Ok(Item::String(text.into()));
        }
        self.lex_item()
    }

    /// Reads a double-quoted string that needs no decoding, if one is next.
    #[inline]
    pub(crate) fn plain_string(&mut self) -> Option<&'a str> {
        if self.peek() != Some(b'"') {
            return None;
        }
        let start = self.at + 1;
        let end = scan::plain_string_end(self.text.as_bytes(), start)?;
        self.at = end + 1;
        Some(&self.text[start..end])
    }

    fn lex_key(&mut self) -> Result<Cow<'a, str>, Stop> {
        match self.lex() {
            (Token::Word, word) => Ok(word.into()),
            (token @ (Token::Quoted | Token::Raw), source) => {
                string::decode(token, source).map_err(|_| Stop)
            }
            _ => Err(Stop),
        }
    }

    fn lex_item(&mut self) -> Result<Item<'a>, Stop> {
        let number = |digits, negative| number::decode(digits, negative).map_err(|_| Stop);
        Ok(match self.lex() {
            (Token::OpenMap, _) => self.open(Form::Map)?,
            (Token::OpenList, _) => self.open(Form::List)?,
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

    #[inline]
    fn open(&mut self, form: Form) -> Result<Item<'a>, Stop> {
        if self.depth >= MAX_DEPTH {
            return Err(Stop);
        }
        self.depth += 1;
        Ok(Item::Open(form))
    }

    fn lex(&mut self) -> (Token, &'a str) {
        let (token, span) = token_at(self.text, self.at);
        self.at = span.end;
        (token, &self.text[span])
    }

    /// Skips white space and comments, and tells whether a line ended.
    #[inline]
    pub(crate) fn skip_space(&mut self) -> bool {
        let mut line_ended = false;
        loop {
            match self.peek() {
                Some(b' ' | b'\t' | b'\r') => self.at += 1,
                Some(b'\n') => {
                    line_ended = true;
                    self.at += 1;
                }
                Some(b'#' | b'-' | b'\\') if self.skip_comment() => {}
                _ => return line_ended,
            }
        }
    }

    fn skip_comment(&mut self) -> bool {
        let (token, span) = token_at(self.text, self.at);
        let skip = matches!(token, Token::Comment | Token::Continuation);
        if skip {
            self.at = span.end;
        }
        skip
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
