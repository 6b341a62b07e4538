//! TOML text as a series of statements: headers and pairs, each with its place in the text.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;
use toml_parser::decoder::Encoding;
use toml_parser::lexer::{Lexer, Token, TokenKind};
use toml_parser::parser::{EventReceiver, parse_document};
use toml_parser::{ErrorSink, ParseError, Raw, Source, Span};

use super::mistakes;
use super::tree::{Form, Item, Key, Literal, Shape, Table};
use super::{MAX_DEPTH, scalar};
use crate::Diagnostic;

pub(super) type Keys<'t> = SmallVec<[Key<'t>; 1]>;

/// Where a statement lies.
#[derive(Clone, Debug)]
pub(super) struct Line {
    /// The end of the statement before. Only blank lines and comments lie between it and `start`.
    pub(super) floor: usize,
    /// The first byte of the key, or the header's bracket.
    pub(super) start: usize,
    /// Just past the line ending.
    pub(super) end: usize,
    /// From the end of a pair's key to its value. A header has none.
    pub(super) equals: Option<Range<usize>>,
}

impl Line {
    pub(super) fn is_header(&self) -> bool {
        self.equals.is_none()
    }
}

pub(super) struct Statement<'t> {
    pub(super) line: Line,
    /// Never empty.
    pub(super) keys: Keys<'t>,
    pub(super) body: Body<'t>,
    /// How many lists and tables the statement opens, one inside another.
    pub(super) depth: usize,
}

pub(super) enum Body<'t> {
    /// `[keys]`
    Header,
    /// `[[keys]]`
    ArrayHeader,
    /// `keys = value`
    Pair(Literal<'t>),
}

/// Yields the statements of whole lines of a text. It holds the tokens of one statement at a time.
pub(super) struct Scanner<'t> {
    lexer: Lexer<'t>,
    tokens: Vec<Token>,
    /// Where the brackets that are still open lie.
    unclosed: Vec<usize>,
    floor: usize,
    builder: Builder<'t>,
}

impl<'t> Scanner<'t> {
    pub(super) fn new(text: &'t str, range: Range<usize>) -> Self {
        let (base, text) = (range.start, &text[range]);
        Self {
            lexer: Source::new(text).lex(),
            tokens: Vec::new(),
            unclosed: Vec::new(),
            floor: base,
            builder: Builder {
                text,
                base,
                ..Builder::default()
            },
        }
    }

    /// Takes tokens up to a line ending outside all brackets, and returns where they end.
    fn take_line(&mut self) -> Option<usize> {
        self.tokens.clear();
        self.unclosed.clear();
        for token in &mut self.lexer {
            self.tokens.push(token);
            match token.kind() {
                TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => {
                    self.unclosed.push(token.span().start());
                }
                TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                    self.unclosed.pop();
                }
                TokenKind::Newline if self.unclosed.is_empty() => break,
                _ => {}
            }
        }
        Some(self.builder.base + self.tokens.last()?.span().end())
    }

    /// The parser trips far from a bracket that was never closed, so that bracket takes the blame.
    fn blame(&self, error: &ParseError) -> Diagnostic {
        let Builder { text, base, .. } = self.builder;
        let mistake = mistakes::from_parser(error, text);
        let is_on_later_line = |&&open: &&usize| {
            text.get(open..mistake.span.start)
                .is_some_and(|between| between.contains('\n'))
        };
        let mistake = match self.unclosed.last().filter(is_on_later_line) {
            Some(&open) if error.description() != mistakes::TOO_DEEP => {
                mistakes::unclosed(open, text)
            }
            _ => mistake,
        };
        mistakes::shifted(mistake, base)
    }
}

impl<'t> Iterator for Scanner<'t> {
    type Item = Result<Statement<'t>, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let end = self.take_line()?;
            let mut error: Option<ParseError> = None;
            self.builder.reset();
            parse_document(&self.tokens, &mut self.builder, &mut error);
            if let Some(error) = error {
                return Some(Err(self.blame(&error)));
            }
            if let Some(mistake) = self.builder.clash.take() {
                return Some(Err(mistake));
            }
            if let Some(statement) = self.builder.finish(self.floor, end) {
                self.floor = end;
                return Some(Ok(statement));
            }
        }
    }
}

/// A list or inline table whose closing bracket is still to come.
struct Open<'t> {
    start: usize,
    /// The key that this is the value of.
    keys: Keys<'t>,
    shape: Shape<'t>,
    depth: usize,
}

/// Turns the parser's events for one line into a statement. After an error they may be unbalanced.
#[derive(Default)]
struct Builder<'t> {
    text: &'t str,
    /// The offset of `text` in its document. The parser's spans lack it; ours have it.
    base: usize,
    keys: Keys<'t>,
    open: Vec<Open<'t>>,
    header_start: usize,
    body: Option<Body<'t>>,
    deepest: usize,
    clash: Option<Diagnostic>,
}

impl<'t> Builder<'t> {
    fn reset(&mut self) {
        self.keys.clear();
        self.open.clear();
        (self.body, self.clash, self.deepest) = (None, None, 0);
    }

    fn finish(&mut self, floor: usize, end: usize) -> Option<Statement<'t>> {
        let (body, keys) = (self.body.take()?, std::mem::take(&mut self.keys));
        let (first, last) = (&keys.first()?.span, &keys.last()?.span);
        let (start, equals) = match &body {
            Body::Pair(value) => (first.start, Some(last.end..value.span.start)),
            Body::Header | Body::ArrayHeader => (self.header_start, None),
        };
        let line = Line {
            floor,
            start,
            end,
            equals,
        };
        Some(Statement {
            line,
            keys,
            body,
            depth: self.deepest,
        })
    }

    fn raw(&self, span: Span, encoding: Option<Encoding>) -> Raw<'t> {
        Raw::new_unchecked(&self.text[span.start()..span.end()], encoding, span)
    }

    fn place(&self, span: Span) -> Range<usize> {
        self.base + span.start()..self.base + span.end()
    }

    /// How many lists and tables of this statement enclose the next value.
    fn depth(&self) -> usize {
        self.open.last().map_or(0, |open| open.depth) + self.keys.len().saturating_sub(1)
    }

    fn may_reach(&mut self, depth: usize, span: Span, error: &mut dyn ErrorSink) -> bool {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            error.report_error(ParseError::new(mistakes::TOO_DEEP).with_unexpected(span));
        }
        depth <= MAX_DEPTH
    }

    fn begin(&mut self, shape: Shape<'t>, span: Span, error: &mut dyn ErrorSink) -> bool {
        let depth = self.depth() + 1;
        self.open.push(Open {
            start: self.base + span.start(),
            keys: std::mem::take(&mut self.keys),
            shape,
            depth,
        });
        self.may_reach(depth, span, error)
    }

    fn end(&mut self, span: Span) {
        if let Some(open) = self.open.pop() {
            self.keys = open.keys;
            self.value(Literal {
                span: open.start..self.base + span.end(),
                shape: open.shape,
            });
        }
    }

    fn value(&mut self, value: Literal<'t>) {
        let start = self.keys.first().map_or(&value.span, |key| &key.span).start;
        let item = Item {
            span: start..value.span.end,
            comma: None,
        };
        match self.open.last_mut().map(|open| &mut open.shape) {
            Some(Shape::List(items, values)) => {
                items.push(item);
                values.push(value);
            }
            Some(Shape::Inline(items, table)) => {
                let added = table.add_pair(&self.keys, items.len(), value);
                self.clash = self.clash.take().or(added.err());
                self.keys.clear();
                items.push(item);
            }
            _ => self.body = Some(Body::Pair(value)),
        }
    }
}

impl EventReceiver for Builder<'_> {
    fn std_table_open(&mut self, span: Span, _: &mut dyn ErrorSink) {
        (self.header_start, self.body) = (self.base + span.start(), Some(Body::Header));
    }

    fn array_table_open(&mut self, span: Span, _: &mut dyn ErrorSink) {
        (self.header_start, self.body) = (self.base + span.start(), Some(Body::ArrayHeader));
    }

    fn inline_table_open(&mut self, span: Span, error: &mut dyn ErrorSink) -> bool {
        let table = Box::new(Table::new(Form::Inline));
        self.begin(Shape::Inline(Vec::new(), table), span, error)
    }

    fn inline_table_close(&mut self, span: Span, _: &mut dyn ErrorSink) {
        self.end(span);
    }

    fn array_open(&mut self, span: Span, error: &mut dyn ErrorSink) -> bool {
        self.begin(Shape::List(Vec::new(), Vec::new()), span, error)
    }

    fn array_close(&mut self, span: Span, _: &mut dyn ErrorSink) {
        self.end(span);
    }

    fn simple_key(&mut self, span: Span, encoding: Option<Encoding>, error: &mut dyn ErrorSink) {
        let mut name = Cow::Borrowed("");
        self.raw(span, encoding).decode_key(&mut name, error);
        self.keys.push(Key {
            name,
            span: self.place(span),
        });
        if !self.may_reach(self.depth(), span, error) {
            self.keys.pop();
        }
    }

    fn scalar(&mut self, span: Span, encoding: Option<Encoding>, error: &mut dyn ErrorSink) {
        let shape = scalar::decode(self.raw(span, encoding).as_str(), encoding, span, error);
        let span = self.place(span);
        self.value(Literal { span, shape });
    }

    fn value_sep(&mut self, span: Span, _: &mut dyn ErrorSink) {
        if let Some(Shape::List(items, _) | Shape::Inline(items, _)) =
            self.open.last_mut().map(|open| &mut open.shape)
            && let Some(item) = items.last_mut()
        {
            item.comma = Some(self.base + span.start());
        }
    }

    fn comment(&mut self, span: Span, error: &mut dyn ErrorSink) {
        self.raw(span, None).decode_comment(error);
    }

    fn newline(&mut self, span: Span, error: &mut dyn ErrorSink) {
        self.raw(span, None).decode_newline(error);
    }
}
