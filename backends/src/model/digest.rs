//! The audit key and every hash made with it.

use std::borrow::Cow;
use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use mixdata::{Map, Path, Segment, Value};
use mixprops_schema::{canonical_bytes, canonical_record_bytes};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::Sha256;

use crate::error::{Result, StoreError};

/// An HMAC-SHA256. It prints as lowercase hex.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The raw bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    #[cfg(feature = "sqlite")]
    pub(crate) fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    pub(crate) fn to_hex(self) -> const_hex::Buffer<32> {
        const_hex::Buffer::new().const_format(&self.0)
    }

    pub(crate) fn from_hex(text: &str) -> Option<Self> {
        const_hex::decode_to_array(text).ok().map(Self)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_hex().as_str())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.to_hex().as_str())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_hex(<&str>::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("expected 64 hex digits"))
    }
}

/// A namespace's secret key. Each kind of hash has its own prefix, so none stands for another.
#[derive(Clone)]
pub struct AuditKey {
    bytes: [u8; 32],
    keyed: Hmac<Sha256>,
}

impl AuditKey {
    pub(crate) fn generate() -> Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes)
            .map_err(|error| StoreError::Unstorable(format!("no random key: {error}")))?;
        Ok(Self::new(bytes))
    }

    /// A key that stands in when the real one is lost, as secret as `material` is.
    pub(crate) fn derived_from(material: &[u8]) -> Self {
        Self::new(Self::new([0; 32]).mac(&[material]).0)
    }

    pub(crate) fn new(bytes: [u8; 32]) -> Self {
        let keyed = Hmac::new_from_slice(&bytes).expect("HMAC takes a key of any length");
        Self { bytes, keyed }
    }

    pub(crate) fn as_bytes(&self) -> &[u8; 32] {
        &self.bytes
    }

    /// Tells this key from others without giving it away.
    pub(crate) fn fingerprint(&self) -> Digest {
        self.mac(&[b"fingerprint\0"])
    }

    /// The hash of a record file's bytes.
    pub fn of_file(&self, bytes: &[u8]) -> Digest {
        self.mac(&[b"file\0", &condensed(bytes)])
    }

    /// The hash of a record, whatever its spelling, order and schema.
    pub fn of_record(&self, key: &str, fields: &Map) -> Digest {
        let canonical = canonical_record_bytes(fields);
        self.mac(&[b"record\0", &length(key), key.as_bytes(), &canonical])
    }

    /// What stands for a secret. Equal secrets in two places get different masks, but for the items of
    /// one list, which may move.
    pub fn of_secret(&self, key: &str, place: &Path, value: &Value) -> Digest {
        let names = place.segments().iter().map(|step| match step {
            Segment::Key(name) => name,
            Segment::Index(_) => "",
        });
        let field = match place.segments() {
            [Segment::Key(name)] => Cow::from(name),
            _ => Vec::from_iter(names).join("\0").into(),
        };
        self.mac(&[
            b"secret\0",
            &length(key),
            key.as_bytes(),
            &length(&field),
            field.as_bytes(),
            &canonical_bytes(value),
        ])
    }

    /// The hash that names a divergence, from its description.
    pub fn of_divergence(&self, description: &[u8]) -> Digest {
        self.mac(&[b"divergence\0", description])
    }

    /// The specification's `audit_digest`, which has no prefix: JSON starts with none of ours.
    pub(crate) fn audit_digest(&self, json: &[u8], nseq: u64) -> Digest {
        self.mac(&[json, &nseq.to_be_bytes()])
    }

    /// The next MAC in a history's chain.
    pub(crate) fn link(&self, previous: Digest, content: &[u8]) -> Digest {
        self.link_condensed(previous, condensed(content))
    }

    /// The same for content that comes in pieces.
    pub(crate) fn link_hashed(&self, previous: Digest, content: &blake3::Hasher) -> Digest {
        self.link_condensed(previous, content.finalize().into())
    }

    fn link_condensed(&self, previous: Digest, content: [u8; 32]) -> Digest {
        self.mac(&[b"link\0", &previous.0, &content])
    }

    pub(super) fn mac(&self, parts: &[&[u8]]) -> Digest {
        let mut mac = self.keyed.clone();
        parts.iter().for_each(|part| mac.update(part));
        Digest(mac.finalize().into_bytes().into())
    }
}

impl fmt::Debug for AuditKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AuditKey(..)")
    }
}

/// Bulk goes under the HMAC as its BLAKE3 hash, which is as collision-resistant. On a processor
/// without SHA instructions, SHA-256 of a whole file would cost more than writing it.
fn condensed(bytes: &[u8]) -> [u8; 32] {
    blake3::hash(bytes).into()
}

fn length(text: &str) -> [u8; 8] {
    (text.len() as u64).to_be_bytes()
}
