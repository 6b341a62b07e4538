//! What a record may hold, and how a namespace is declared. Nothing here does I/O.
//!
//! A [`Schema`] is a list of [`Field`]s and a [`Cardinality`]; a [`Declaration`] adds the
//! namespace's name and policies. Every check reports all that is wrong, as [`Violation`]s within
//! the bounds of [`Faults`], and none quotes a value.
//!
//! A *stored record* is a sparse [`mixdata::Map`]: no primary key, no nils, no defaults filled in.
//!
//! ```
//! use mixdata::Map;
//! use mixprops_schema::{Cardinality, Field, FieldType, Schema};
//!
//! let schema = Schema::new(
//!     Cardinality::collection("email"),
//!     [
//!         Field::new("email", FieldType::Email),
//!         Field::new("quota_mb", FieldType::U64).default(500).min(1),
//!     ],
//! );
//! let violations = schema.validate("ann@example.org", &Map::from([("qouta_mb", 9)]));
//! assert_eq!(violations[0].to_string(), "qouta_mb: unknown field (did you mean `quota_mb`?)");
//! ```

mod canonical;
mod choice;
mod codec;
mod declaration;
mod faults;
mod filter;
mod metered_regex;
mod overrides;
mod patch;
mod paths;
mod program;
mod property;
mod redact;
mod schema;
mod service_file;
mod settings;
mod shape;
mod spellings;
mod suggest;
mod version;
mod violation;

pub use canonical::{
    canonical_bytes, canonical_record_bytes, digest_json, identical, same_order, same_record,
    same_value,
};
pub use codec::{Codec, CodecError, TypedRecord, decode};
pub use declaration::{
    CardinalityKind, ConformanceLevel, Declaration, DeleteMode, Description, ExternalEditPolicy,
    LifecycleMode, ReplayWindow, SchemaPublic, StaleSaves, Storage, StoredError, SubscribePayload,
    View, is_dotted_name, is_service_name,
};
pub use faults::{Fault, Faults, MAX_LISTED, bounded, fault_count, fault_size};
pub use filter::Filter;
pub use overrides::Overrides;
pub use patch::Patch;
pub use paths::{agree, parse_path, steps_into, take_path, value_at, value_at_mut};
pub use program::Program;
pub use property::{Property, PropertyType, derive_support};
pub use redact::Scrubber;
pub use schema::{
    Cardinality, Expectation, MAX_KEY_BYTES, MAX_RECORD_BYTES, Schema, enclosing_secret,
    inner_secrets, key_text, secret_places,
};
pub use service_file::{
    CommandHooks, Grant, Grantee, Id, NamespaceFile, PEER_NAME_RULE, Permission, ServiceFile,
    is_peer_name, setting_names, setting_values,
};
pub use shape::{Field, FieldType, LIFECYCLE_FIELD, UnknownFields};
pub use spellings::{SCRUBBED_BYTES, Spellings};
pub use suggest::suggest;
pub use version::SchemaVersion;
pub use violation::{MASK, Violation, bounded_lines};
