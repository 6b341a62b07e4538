//! The named constraints on a field's value.

use std::fmt;
use std::sync::OnceLock;

use mixdata::{Number, Value};
use regex::{Regex, RegexBuilder};

const MAX_PATTERN_BYTES: usize = 4096;

/// The most memory that a schema's compiled pattern may take. `\w{1,64}` needs about 3 MiB.
const SCHEMA_REGEX_BYTES: usize = 10 << 20;

#[derive(Clone, PartialEq)]
pub(crate) enum Validator {
    Min(Number),
    Max(Number),
    Regex(Pattern),
    OneOf(Vec<Value>),
    Unique,
    /// In a description only: a redacted validator, or one from a later version.
    Opaque(String),
}

impl Validator {
    /// The setting that declares it.
    pub(crate) fn name(&self) -> &'static str {
        ["min", "max", "regex", "one_of", "unique", "validators"][self.rank()]
    }

    /// Its place among a field's validators, so that the order of declaring them is no difference.
    pub(super) fn rank(&self) -> usize {
        match self {
            Self::Min(_) => 0,
            Self::Max(_) => 1,
            Self::Regex(_) => 2,
            Self::OneOf(_) => 3,
            Self::Unique => 4,
            Self::Opaque(_) => 5,
        }
    }

    /// The reverse of `Display`.
    pub(super) fn from_description(text: String) -> Self {
        let known = match text.split_once(':') {
            Some(("min", bound)) => serde_json::from_str(bound).ok().map(Self::Min),
            Some(("max", bound)) => serde_json::from_str(bound).ok().map(Self::Max),
            Some(("regex", source)) => Some(Self::Regex(Pattern::new(source.into()))),
            Some(("one_of", values)) => serde_json::from_str(values).ok().map(Self::OneOf),
            _ => (text == "unique").then_some(Self::Unique),
        };
        known.unwrap_or(Self::Opaque(text))
    }
}

impl fmt::Display for Validator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Min(bound) | Self::Max(bound) => write!(f, "{}:{bound}", self.name()),
            Self::Regex(pattern) => write!(f, "regex:{}", pattern.source),
            Self::OneOf(values) => {
                let json = serde_json::to_string(values).map_err(|_| fmt::Error)?;
                write!(f, "one_of:{json}")
            }
            Self::Unique => f.write_str("unique"),
            Self::Opaque(text) => f.write_str(text),
        }
    }
}

/// A regular expression, compiled on first use: most copies of a schema only get displayed.
#[derive(Clone)]
pub(crate) struct Pattern {
    pub(crate) source: String,
    compiled: OnceLock<Result<Regex, String>>,
}

impl Pattern {
    pub(crate) fn new(source: String) -> Self {
        let compiled = OnceLock::new();
        Self { source, compiled }
    }

    pub(crate) fn regex(&self) -> &Result<Regex, String> {
        self.compiled
            .get_or_init(|| Self::compile(&self.source, SCHEMA_REGEX_BYTES))
    }

    /// Compiles within a bound on memory, and so on time. The error does not quote the pattern.
    pub(crate) fn compile(source: &str, limit_bytes: usize) -> Result<Regex, String> {
        if source.len() > MAX_PATTERN_BYTES {
            return Err(format!(
                "the regex is longer than the limit of {MAX_PATTERN_BYTES} bytes"
            ));
        }
        let built = RegexBuilder::new(source).size_limit(limit_bytes).build();
        built.map_err(|error| match error {
            regex::Error::CompiledTooBig(limit) => {
                format!("the regex compiles to more than the limit of {limit} bytes")
            }
            syntax => {
                // The lines before the last repeat the pattern.
                let report = syntax.to_string();
                let cause = report.lines().last().unwrap_or_default();
                format!("invalid regex: {}", cause.trim_start_matches("error: "))
            }
        })
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}
