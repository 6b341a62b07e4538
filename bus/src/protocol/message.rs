//! The ABP message: `---`, lines of `name: value`, `---`, then a body.

use std::borrow::Cow;
use std::fmt;

use mixdata::{Map, Value};
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_while1};
use nom::character::complete::{char, line_ending};
use nom::combinator::{eof, rest};
use nom::sequence::{separated_pair, terminated};
use nom::{IResult, Parser};

/// The largest message that a daemon accepts.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

const MAX_HEADERS: usize = 64;
const MAX_HEADER_BYTES: usize = 64 << 10;

/// The header that carries, as a JSON object, the values that a line cannot.
const ARGS: &str = "args";

/// One ABP message. `Display` gives its text.
///
/// A header may hold any text. One that a line cannot carry travels in the `args` header, which
/// neither side needs to know of.
///
/// ```
/// use mixprops_bus::Message;
///
/// let text = Message::new().with("id", "1").with("key", "a\nb").to_string();
/// assert_eq!(text, "---\nid: 1\nargs: {\"key\":\"a\\nb\"}\n---\n");
/// assert_eq!(Message::parse(&text).unwrap().header("key"), Some("a\nb"));
/// ```
#[derive(Clone, Default)]
pub struct Message<'a> {
    headers: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    body: Cow<'a, str>,
}

/// Text that is not an ABP message.
#[derive(Clone, Debug, thiserror::Error)]
#[error("malformed message: {reason}")]
pub struct Malformed<'a> {
    reason: String,
    /// The headers that could be read, so that the refusal can name its request.
    pub(crate) readable: Message<'a>,
}

impl<'a> Message<'a> {
    /// A message with no headers and no body.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a message. It may have 64 headers of 64 KiB each, and none of them twice.
    pub fn parse(text: &'a str) -> Result<Self, Malformed<'a>> {
        let mut readable = Self {
            headers: Vec::with_capacity(8),
            body: Cow::Borrowed(""),
        };
        match readable.read(text) {
            Ok(()) => Ok(readable),
            Err(reason) => Err(Malformed { reason, readable }),
        }
    }

    /// Sets a header, in place of any of that name.
    #[must_use]
    pub fn with(mut self, name: impl Into<Cow<'a, str>>, value: impl Into<Cow<'a, str>>) -> Self {
        let name = name.into();
        self.headers.retain(|(known, _)| *known != name);
        self.headers.push((name, value.into()));
        self
    }

    /// Sets the body.
    #[must_use]
    pub fn with_body(mut self, body: impl Into<Cow<'a, str>>) -> Self {
        self.body = body.into();
        self
    }

    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers()
            .find_map(|(known, value)| (known == name).then_some(value))
    }

    /// The names and values of all headers.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, value)| (&**name, &**value))
    }

    /// The body, which is empty if there is none.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// Goes on past a faulty line, since the `id` may come after it.
    fn read(&mut self, text: &'a str) -> Result<(), String> {
        let (mut input, _) = fence(text).map_err(|_| "it must start with a line of `---`")?;
        let mut outcome = Ok(());
        for _ in 0..=MAX_HEADERS {
            if let Ok((body, _)) = fence(input) {
                self.body = body.into();
                return outcome.and_then(|()| self.unpack_args());
            }
            let (after, line) =
                line(input).map_err(|_| "the headers must end with a line of `---`")?;
            outcome = outcome.and(self.read_header(line));
            input = after;
        }
        Err(too_many_headers())
    }

    fn read_header(&mut self, line: &'a str) -> Result<(), String> {
        if line.len() > MAX_HEADER_BYTES {
            return Err(format!(
                "a header is longer than the limit of {MAX_HEADER_BYTES} bytes"
            ));
        }
        let (_, (name, value)) = header(line).map_err(|_| "a header must be `name: value`")?;
        self.add(name.into(), value.trim_matches([' ', '\t', '\r']).into())
    }

    fn add(&mut self, name: Cow<'a, str>, value: Cow<'a, str>) -> Result<(), String> {
        if self.header(&name).is_some() {
            return Err(format!("the header {name:?} is repeated"));
        }
        if self.headers.len() == MAX_HEADERS {
            return Err(too_many_headers());
        }
        self.headers.push((name, value));
        Ok(())
    }

    fn unpack_args(&mut self) -> Result<(), String> {
        let Some(position) = self.headers.iter().position(|(name, _)| name == ARGS) else {
            return Ok(());
        };
        let args: Map = serde_json::from_str(&self.headers.remove(position).1)
            .map_err(|_| "`args` must be a JSON object with no repeated member")?;
        args.into_iter().try_for_each(|(name, value)| match value {
            Value::Nil => Ok(()),
            Value::String(text) => self.add(name.into(), text.into()),
            other => self.add(name.into(), json(&other).into()),
        })
    }

    /// As `to_string`, with one allocation for most messages.
    pub(crate) fn text(&self) -> String {
        let mut text = String::with_capacity(128 + self.body.len());
        let mut args = Map::new();
        text.push_str("---\n");
        for (name, value) in self.headers() {
            if fits_a_line(name, value) {
                text.extend([name, ": ", value, "\n"]);
            } else {
                args.insert(name, value);
            }
        }
        if !args.is_empty() {
            text.extend([ARGS, ": ", &json(&args), "\n"]);
        }
        text + "---\n" + &self.body
    }
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl fmt::Debug for Message<'_> {
    /// Leaves out the body, which may hold a secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Message").field(&self.headers).finish()
    }
}

pub(crate) fn json(body: &impl serde::Serialize) -> String {
    let mut bytes = Vec::with_capacity(512);
    serde_json::to_writer(&mut bytes, body).expect("bodies have string keys");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

fn too_many_headers() -> String {
    format!("it has more than the limit of {MAX_HEADERS} headers")
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Stricter than our own reader needs, since others split lines and trim by Unicode's rules.
fn fits_a_line(name: &str, value: &str) -> bool {
    let breaks_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    let plain_name = !name.is_empty() && name != ARGS && name.chars().all(is_name_char);
    plain_name && value.trim().len() == value.len() && !value.contains(breaks_line)
}

fn fence(input: &str) -> IResult<&str, &str, ()> {
    terminated(tag("---"), alt((line_ending, eof))).parse(input)
}

fn line(input: &str) -> IResult<&str, &str, ()> {
    terminated(take_until("\n"), char('\n')).parse(input)
}

fn header(line: &str) -> IResult<&str, (&str, &str), ()> {
    separated_pair(take_while1(is_name_char), char(':'), rest).parse(line)
}
