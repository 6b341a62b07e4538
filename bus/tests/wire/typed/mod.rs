//! What the local and the remote typed handle must both do.

mod deprecated;
mod fit;
mod handle;
mod transactions;
mod writes;

use mixprops::Property;
use serde::{Deserialize, Serialize};

use handle::{Rig, Side};

#[derive(Clone, Debug, PartialEq, Property, Serialize, Deserialize)]
struct Account {
    #[property(primary_key)]
    name: String,
    #[property(default = 500, min = 1)]
    quota_mb: u32,
    #[property(default = true)]
    enabled: bool,
    #[property(secret)]
    #[serde(skip_serializing_if = "Option::is_none")]
    password: Option<String>,
}

/// Some of an account's fields, and none of its defaults.
#[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Quota {
    #[property(primary_key)]
    name: String,
    quota_mb: u32,
}

fn account(name: &str) -> Account {
    Account {
        name: name.to_owned(),
        quota_mb: 500,
        enabled: true,
        password: None,
    }
}

fn with_accounts(side: Side, file: &str) -> Rig {
    Rig::new(side, Account::spec("records"), file)
}
