//! A quick reader for sections as most records have them: a header with one key, and pairs of one
//! key with scalars or lists of them. Anything else, and every mistake, is left to the scanner.

use mixdata::{Map, Value};

/// A whole section.
pub(super) struct Section<'t> {
    pub(super) key: &'t str,
    pub(super) fields: Map,
    /// Just past the line ending of its last statement.
    pub(super) end: usize,
}

impl<'t> Section<'t> {
    /// The section that `text` holds, if it holds one plain section and nothing else.
    pub(super) fn sole(text: &'t str) -> Option<Self> {
        let mut sections = Sections::before(text, 0);
        sections.blank_lines();
        sections.key = sections.header();
        sections.next().filter(|_| sections.key.is_none())
    }
}

/// Reads plain sections, one after another.
pub(super) struct Sections<'t> {
    text: &'t str,
    at: usize,
    /// The key of the header that ends at `at`.
    key: Option<&'t str>,
    /// Kept for its memory.
    pairs: Vec<(&'t str, Value)>,
}

impl<'t> Sections<'t> {
    /// From the header that starts at `start`.
    pub(super) fn new(text: &'t str, start: usize) -> Self {
        let mut sections = Self::before(text, start);
        sections.key = sections.header();
        sections
    }

    fn before(text: &'t str, at: usize) -> Self {
        Self {
            text,
            at,
            key: None,
            pairs: Vec::new(),
        }
    }

    fn header(&mut self) -> Option<&'t str> {
        self.take(b'[')?;
        let key = self.key()?;
        self.take(b']')?;
        self.end_of_line().map(|()| key)
    }

    fn pair(&mut self) -> Option<(&'t str, Value)> {
        let key = self.key()?;
        self.take(b'=')?;
        let value = match self.take(b'[') {
            Some(()) => self.list()?,
            None => self.scalar()?,
        };
        self.end_of_line().map(|()| (key, value))
    }

    fn list(&mut self) -> Option<Value> {
        let mut items = Vec::new();
        loop {
            self.blank_lines();
            if self.take(b']').is_some() {
                break;
            }
            items.push(self.scalar()?);
            self.blank_lines();
            if self.take(b',').is_none() {
                self.take(b']')?;
                break;
            }
        }
        items.shrink_to_fit();
        Some(Value::List(items))
    }

    fn key(&mut self) -> Option<&'t str> {
        match self.next_byte()? {
            quote @ (b'"' | b'\'') => self.string(quote),
            _ => Some(self.run(|it| it.is_ascii_alphanumeric() || matches!(it, b'_' | b'-')))
                .filter(|it| !it.is_empty()),
        }
    }

    fn scalar(&mut self) -> Option<Value> {
        if let quote @ (b'"' | b'\'') = self.next_byte()? {
            return self.string(quote).map(Value::from);
        }
        let word = self.run(|it| it.is_ascii_alphanumeric() || matches!(it, b'.' | b'-'));
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
        let is_whole = |text: &str| {
            let digits = text.strip_prefix('-').unwrap_or(text);
            is_digits(digits) && (digits.len() == 1 || !digits.starts_with('0'))
        };
        match word {
            "true" => Some(true.into()),
            "false" => Some(false.into()),
            _ if is_whole(word) => word.parse::<i64>().ok().map(Value::from),
            _ => {
                word.split_once('.')
                    .filter(|(whole, part)| is_whole(whole) && is_digits(part))?;
                word.parse::<f64>()
                    .ok()
                    .filter(|it| it.is_finite())
                    .map(Value::from)
            }
        }
    }

    /// One on a single line, with no escape.
    fn string(&mut self, quote: u8) -> Option<&'t str> {
        self.at += 1;
        let content = self.run(|it| it != quote && it != b'\\' && !it.is_ascii_control());
        self.step_over(quote).map(|()| content)
    }

    fn blank_lines(&mut self) {
        while self.at < self.text.len() && self.end_of_line().is_some() {}
    }

    /// Goes past a comment and the line ending, or else no further than blanks.
    fn end_of_line(&mut self) -> Option<()> {
        let (next, start) = (self.next_byte(), self.at);
        if next == Some(b'#') {
            self.run(|it| it == b'\t' || !it.is_ascii_control());
        }
        self.at += match &self.text.as_bytes()[self.at..] {
            [] => 0,
            [b'\n', ..] => 1,
            [b'\r', b'\n', ..] => 2,
            _ => {
                self.at = start;
                return None;
            }
        };
        Some(())
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        self.next_byte()?;
        self.step_over(byte)
    }

    fn step_over(&mut self, byte: u8) -> Option<()> {
        (self.text.as_bytes().get(self.at) == Some(&byte)).then(|| self.at += 1)
    }

    /// Goes past blanks, and looks at what follows.
    fn next_byte(&mut self) -> Option<u8> {
        while matches!(self.text.as_bytes().get(self.at)?, b' ' | b'\t') {
            self.at += 1;
        }
        Some(self.text.as_bytes()[self.at])
    }

    /// `is_part` must be the same for all bytes beyond ASCII.
    fn run(&mut self, is_part: impl Fn(u8) -> bool) -> &'t str {
        let rest = &self.text[self.at..];
        let length = rest
            .bytes()
            .position(|it| !is_part(it))
            .unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }
}

impl<'t> Iterator for Sections<'t> {
    type Item = Section<'t>;

    /// A section counts only if the next header is plain too and names another key, since any other
    /// may go on with it.
    fn next(&mut self) -> Option<Section<'t>> {
        let key = self.key.take()?;
        let (end, next_key) = loop {
            let end = self.at;
            self.blank_lines();
            match self.next_byte() {
                None => break (end, None),
                Some(b'[') => break (end, Some(self.header().filter(|next| *next != key)?)),
                Some(_) => {
                    let pair = self.pair()?;
                    self.pairs.push(pair);
                }
            }
        };
        let (count, mut fields) = (self.pairs.len(), Map::with_capacity(self.pairs.len()));
        fields.extend(self.pairs.drain(..));
        (fields.len() == count).then(|| {
            self.key = next_key;
            Section { key, fields, end }
        })
    }
}
