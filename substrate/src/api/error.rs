//! The one error type, in the shape that the wire gives it.

use std::fmt;

use mixprops_admin::{AdminError, ErrorKind};
use mixprops_backends::StoreError;
use mixprops_schema::{CodecError, Violation, bounded, fault_count};
use serde::{Deserialize, Serialize};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a hook returns. The error's text is the reason, with every secret of the namespace masked.
pub type HookResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The caller lacks a capability, or the verb is above the conformance level.
    AuthDenied,
    /// There is no such record, namespace or path.
    NotFound,
    /// The request, the record or the declaration is not valid. See [`Error::violations`].
    ValidationError,
    /// Another record has the value of a `unique` field.
    Conflict,
    /// The record is not at the version that the write expected.
    VersionMismatch,
    /// The events asked for are no longer kept. List again, and watch from there.
    ReplayWindowExceeded,
    /// The disk or the database failed.
    StorageError,
    /// A hook refused the write, or failed.
    HookError,
    /// The namespace is held, broken or closed, or another process owns the service.
    Unavailable,
    /// One that only a later release knows, as a client may be sent.
    #[serde(other)]
    Unknown,
}

impl ErrorCode {
    /// The `rc` of a reply: 10 if the request is at fault, 20 if the service is.
    #[doc(hidden)]
    pub fn rc(self) -> u8 {
        match self {
            Self::StorageError | Self::HookError | Self::Unavailable => 20,
            _ => 10,
        }
    }
}

/// Why a call failed. It never holds a value from a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Error(Box<Body>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Body {
    error_code: ErrorCode,
    message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    validation_errors: Vec<Violation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    op: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expected_version: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    current_version: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    since_nseq: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    oldest_nseq: Option<u64>,
}

impl Error {
    /// An error with no details.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        let message = message.into();
        let whole = (code == ErrorCode::ValidationError)
            .then(|| Violation::new(mixdata::Path::root(), &message).abridged());
        Self(Box::new(Body {
            error_code: code,
            message,
            validation_errors: Vec::from_iter(whole),
            op: None,
            expected_version: None,
            current_version: None,
            since_nseq: None,
            oldest_nseq: None,
        }))
    }

    /// Its kind.
    pub fn code(&self) -> ErrorCode {
        self.0.error_code
    }

    /// What is wrong, for a [`ValidationError`](ErrorCode::ValidationError). After 100 faults, or
    /// 64 KiB, a last entry says how many more were [omitted](Violation::omitted).
    pub fn violations(&self) -> &[Violation] {
        &self.0.validation_errors
    }

    /// The op of a transaction that the [`code`](Self::code) is about, counted from 0. The
    /// [`violations`](Self::violations) then have the faults of every op, whatever their kind.
    pub fn op(&self) -> Option<usize> {
        self.0.op
    }

    /// The version of the record or its tombstone, or else 0, for a
    /// [`VersionMismatch`](ErrorCode::VersionMismatch).
    pub fn current_version(&self) -> Option<u64> {
        self.0.current_version
    }

    /// The first event that can still be replayed, for a
    /// [`ReplayWindowExceeded`](ErrorCode::ReplayWindowExceeded).
    pub fn oldest_nseq(&self) -> Option<u64> {
        self.0.oldest_nseq
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::ValidationError, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Unavailable, message)
    }

    /// The end of a wait for `on_change` that has lasted for `timeout`.
    #[doc(hidden)]
    pub fn not_applied_within(timeout: std::time::Duration) -> Self {
        let seconds = timeout.as_secs_f64();
        Self::unavailable(format!("on_change has not finished within {seconds} s"))
    }

    pub(crate) fn storage(error: StoreError) -> Self {
        Self::new(ErrorKind::of(&error).into(), error.to_string())
    }

    /// Puts what was being done in front of the message.
    pub(crate) fn during(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Its violations, or else its message as one.
    pub(crate) fn as_faults(&self) -> Vec<Violation> {
        match self.violations() {
            [] => vec![Violation::new(mixdata::Path::root(), &self.0.message)],
            violations => violations.to_vec(),
        }
    }

    /// With these faults in place of its own, and a message that has the first as they are `told`.
    pub(crate) fn with_faults(
        mut self,
        faults: Vec<Violation>,
        told: impl Fn(&Violation) -> String,
    ) -> Self {
        const IN_MESSAGE: usize = 10;
        let faults = fit_to_show(faults);
        let listed = faults.iter().filter(|it| it.omitted == 0);
        let mut parts = Vec::from_iter(listed.take(IN_MESSAGE).map(told));
        let more = fault_count(&faults) - parts.len();
        parts.extend((more > 0).then(|| format!("and {more} more")));
        (self.0.message, self.0.validation_errors) = (parts.join("; "), faults);
        self
    }

    pub(crate) fn at_op(mut self, op: usize) -> Self {
        self.0.op = Some(op);
        self
    }

    pub(crate) fn moved_on(expected: u64, current: u64) -> Self {
        let message = format!("the namespace is at nseq {current}, not {expected}");
        Self::new(ErrorCode::VersionMismatch, message)
    }

    /// A key that was to be free has a record, at this version.
    pub(crate) fn taken(current: u64) -> Self {
        let mut error = Self::version_mismatch(0, current, true);
        error.0.message = format!("the record exists, at version {current}");
        error
    }

    pub(crate) fn version_mismatch(expected: u64, current: u64, exists: bool) -> Self {
        let message = match (exists, current) {
            (true, _) => format!("the record is at version {current}, not {expected}"),
            (false, 0) => format!("the record does not exist, so it is not at version {expected}"),
            (false, _) => format!("the record was deleted at version {current}, not {expected}"),
        };
        let mut error = Self::new(ErrorCode::VersionMismatch, message);
        (error.0.expected_version, error.0.current_version) = (Some(expected), Some(current));
        error
    }

    pub(crate) fn deleted_since(read_at: u64, expected: Option<u64>, current: u64) -> Self {
        let message =
            format!("the record may have been deleted since it was read at nseq {read_at}");
        let mut error = Self::new(ErrorCode::VersionMismatch, message);
        (error.0.expected_version, error.0.current_version) = (expected, Some(current));
        error
    }

    pub(crate) fn outside_window(since: u64, oldest: u64) -> Self {
        let message = format!(
            "the events after {since} are no longer kept (the oldest is {oldest}); list again and watch from there"
        );
        let mut error = Self::new(ErrorCode::ReplayWindowExceeded, message);
        (error.0.since_nseq, error.0.oldest_nseq) = (Some(since), Some(oldest));
        error
    }
}

/// What a caller is told of `violations`: a list that is bounded in number and size.
pub(crate) fn fit_to_show(violations: impl IntoIterator<Item = Violation>) -> Vec<Violation> {
    bounded(violations.into_iter().map(Violation::abridged))
}

impl From<Vec<Violation>> for Error {
    fn from(violations: Vec<Violation>) -> Self {
        Self::invalid("").with_faults(violations, ToString::to_string)
    }
}

impl From<Violation> for Error {
    fn from(violation: Violation) -> Self {
        vec![violation].into()
    }
}

#[doc(hidden)]
impl From<ErrorKind> for ErrorCode {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Denied => Self::AuthDenied,
            ErrorKind::NotFound => Self::NotFound,
            ErrorKind::Invalid => Self::ValidationError,
            ErrorKind::Conflict => Self::Conflict,
            ErrorKind::Unavailable => Self::Unavailable,
            ErrorKind::Storage => Self::StorageError,
        }
    }
}

#[doc(hidden)]
impl From<AdminError> for Error {
    fn from(error: AdminError) -> Self {
        Self::new(error.kind.into(), error.message)
    }
}

impl From<CodecError> for Error {
    fn from(error: CodecError) -> Self {
        match error {
            CodecError::Unfit(summary, misfits) => Self::from(misfits).during(summary),
            CodecError::Unreadable(summary, fault) => Self::from(*fault).during(summary),
            CodecError::NoRecord(message) => Self::new(ErrorCode::NotFound, message),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
