//! What the Rust code behind a derived field does, beyond what a schema can say.

use mixdata::Value;

/// Deserializes a value and serializes the result. `None` if either fails.
pub type Reread = fn(&Value) -> Option<Value>;

/// These are neither stored nor described.
#[derive(Clone, Default)]
pub(crate) struct Habits {
    pub(crate) unset: Unset,
    pub(crate) written: Written,
    /// For a key or a unique field whose values have several spellings, such as an IP address.
    pub(crate) respell: Option<Reread>,
}

/// What `Deserialize` is shown while the field is unset.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Unset {
    /// The schema's default, if there is one.
    #[default]
    Default,
    /// The same, or else nil: only a bare `Option` takes a missing field for `None`.
    DefaultOrNil,
    /// Nothing, so that serde makes its own default afresh.
    Nothing,
}

/// Where `Serialize` puts the field.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Written {
    #[default]
    UnderItsName,
    Under(&'static str),
    /// Serde skips it, one way or the other.
    Never,
}

/// A declaration equals its stored copy, which has no habits.
impl PartialEq for Habits {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
