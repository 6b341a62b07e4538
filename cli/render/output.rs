//! Standard output and standard error. Colour reaches only a terminal.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, BufWriter, ErrorKind, Stdout, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use mixdata::is_unprintable;
use serde::Serialize;

use crate::failure::{Exit, Failure};
use crate::json;

pub(crate) const ERROR: Style = AnsiColor::Red.on_default().bold();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const HINT: Style = AnsiColor::Cyan.on_default().bold();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const HEADING: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();

pub(crate) fn paint(style: Style, text: impl Display) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{style}{text}{style:#}"))
}

/// Text from a record, a file or a daemon, made unable to drive the terminal. A `Value` shown as
/// Mix needs none of this.
pub(crate) fn escaped(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        if is_unprintable(c) {
            safe.extend(c.escape_default())
        } else {
            safe.push(c)
        }
    }
    safe.into()
}

/// A key or a value among other words: as it is if that cannot mislead, else as a Mix string.
pub(crate) fn word(text: &str) -> Cow<'_, str> {
    let misleads = |c: char| c.is_whitespace() || is_unprintable(c) || matches!(c, '"' | '(');
    if matches!(text, "" | "-") || text.contains(misleads) {
        mixdata::Value::from(text).to_string().into()
    } else {
        text.into()
    }
}

pub(crate) struct Output {
    stdout: BufWriter<Stdout>,
    has_colour: bool,
    is_json: bool,
}

impl Output {
    pub(crate) fn new(is_json: bool) -> Self {
        Self {
            stdout: BufWriter::new(io::stdout()),
            has_colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
            is_json,
        }
    }

    /// Whether `--json` was given.
    pub(crate) fn is_json(&self) -> bool {
        self.is_json
    }

    /// Prints a line for people. Pass what others wrote through [`escaped`].
    pub(crate) fn line(&mut self, line: impl Display) -> Result<(), Failure> {
        let line = format!("{line}\n");
        if self.has_colour {
            return self.verbatim(line.as_bytes());
        }
        anstream::adapter::strip_str(&line).try_for_each(|plain| self.verbatim(plain.as_bytes()))
    }

    /// Prints one line of JSON.
    pub(crate) fn json(&mut self, body: &impl Serialize) -> Result<(), Failure> {
        let line = serde_json::to_string(body).map_err(Failure::new)?;
        self.verbatim(json::printable(line + "\n").as_bytes())
    }

    /// Prints the text of a file.
    pub(crate) fn verbatim(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.stdout.write_all(bytes).map_err(unwritable)
    }

    /// Output is buffered, so call this before any wait.
    pub(crate) fn flush(&mut self) -> Result<(), Failure> {
        self.stdout.flush().map_err(unwritable)
    }

    /// Prints a line on standard error, after all that was printed before.
    pub(crate) fn aside(&mut self, line: impl Display) {
        // There is nowhere left to report either failure.
        let _ = self.stdout.flush();
        let _ = writeln!(anstream::stderr(), "{line}");
    }

    /// Says why a command stopped.
    pub(crate) fn report(&mut self, failure: Failure) -> Exit {
        let mut as_json = || {
            self.is_json
                && self
                    .json(&failure.to_body())
                    .and_then(|()| self.flush())
                    .is_ok()
        };
        if failure.exit == Exit::Fine || as_json() {
            return failure.exit;
        }
        let mut lines = failure
            .message
            .lines()
            .chain(failure.details.iter().map(String::as_str));
        let headline = escaped(lines.next().unwrap_or_default());
        self.aside(format_args!("{} {headline}", paint(ERROR, "error:")));
        lines.for_each(|line| self.aside(format_args!("  {}", escaped(line))));
        for hint in &failure.hints {
            self.aside(format_args!("{} {}", paint(HINT, "hint:"), escaped(hint)));
        }
        failure.exit
    }

    pub(crate) fn warn(&mut self, message: &str) {
        self.aside(format_args!(
            "{} {}",
            paint(WARNING, "warning:"),
            escaped(message)
        ));
    }
}

fn unwritable(error: io::Error) -> Failure {
    match error.kind() {
        ErrorKind::BrokenPipe => Failure::closed_pipe(),
        _ => Failure::new(format_args!("cannot write to standard output: {error}")),
    }
}
