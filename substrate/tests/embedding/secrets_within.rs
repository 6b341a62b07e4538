//! A field that no schema describes is secret if its type holds a secret.

use std::collections::{BTreeMap, LinkedList};
use std::time::Duration;

use mixprops::{Property, View};
use serde::{Deserialize, Serialize};

use crate::support::Daemon;

#[derive(Property, Serialize, Deserialize)]
#[serde(tag = "method")]
enum Auth {
    Anonymous,
    Password {
        user: String,
        #[property(secret)]
        password: String,
    },
}

#[derive(Property, Serialize, Deserialize)]
struct Token(#[property(secret)] String);

#[derive(Property, Serialize, Deserialize)]
struct Signed<T> {
    body: T,
    #[property(secret)]
    key: String,
}

#[derive(Property, Serialize, Deserialize)]
enum Chain<T> {
    End(T),
    Link(Box<Self>),
}

type Aliased = Vec<(String, Auth)>;

#[derive(Property, Serialize, Deserialize)]
struct Config<T> {
    direct: Auth,
    newtype: Option<Token>,
    in_foreign: LinkedList<Auth>,
    beside_foreign: BTreeMap<String, (Duration, Token)>,
    aliased: Aliased,
    generic: Signed<Duration>,
    argument: Chain<T>,
    #[serde(deserialize_with = "Auth::deserialize")]
    with: Auth,
    #[serde(flatten)]
    flattened: Auth,
    plain: Chain<Duration>,
}

#[test]
fn each_way_of_holding_one_makes_the_field_secret() {
    let daemon = Daemon::new(Config::<Token>::spec("config"));
    let config = daemon.service.namespace("config").unwrap();
    let fields = config.describe(View::Full).unwrap().fields;
    let public = fields
        .iter()
        .filter(|it| !it.is_secret())
        .map(|it| it.name());
    assert_eq!(Vec::from_iter(public), ["method", "user", "plain"]);
    assert_eq!(fields.len(), 12);
}

#[test]
fn the_rest_of_an_unquoted_secret_is_not_stored_as_a_key() {
    use mixprops::{Field, FieldType, NamespaceSpec, UnknownFields};

    let secret = Field::new("token", FieldType::String).secret();
    let db = |field_type| NamespaceSpec::singleton("it", [Field::new("db", field_type)]);
    for spec in [
        db(FieldType::Any).secret("db.token"),
        db(FieldType::Struct(vec![secret])).unknown_fields(UnknownFields::Warn),
        NamespaceSpec::of::<BTreeMap<String, BTreeMap<String, String>>>("it").secret("*.token"),
    ] {
        let daemon = Daemon::with_files(spec, &[("it.mix", "db: { token: ab,hunter2:ef }\n")]);
        let outage = || daemon.service.namespace("it").unwrap().outage();
        let message = outage().unwrap().message;
        assert!(
            message.contains("db.token: a comma") && !message.contains("hunter2"),
            "{message}"
        );
        daemon.edit("it.mix", "db: { token: ab, host:ef }\n");
        assert_eq!(outage(), None);
    }
}
