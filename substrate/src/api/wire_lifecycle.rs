//! A saga's state as replies and events carry it: `lifecycle`, and beside it any `reason`.

use mixprops_backends::Lifecycle;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
struct Fields<T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    lifecycle: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<T>,
}

pub(crate) fn serialize<S: Serializer>(
    state: &Option<Lifecycle>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let lifecycle = state.as_ref().map(Lifecycle::name);
    let reason = state.as_ref().and_then(Lifecycle::reason);
    Fields { lifecycle, reason }.serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Lifecycle>, D::Error> {
    let Fields::<String> { lifecycle, reason } = Fields::deserialize(deserializer)?;
    let state = lifecycle.map(|name| match name.as_str() {
        "provisioning" => Ok(Lifecycle::Provisioning),
        "active" => Ok(Lifecycle::Active),
        "failed" => Ok(Lifecycle::Failed {
            reason: reason.unwrap_or_default(),
        }),
        _ => Err(D::Error::custom("unknown lifecycle")),
    });
    state.transpose()
}
