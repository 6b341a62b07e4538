//! A deprecated field cannot be set, and yet a record that was read can be stored again.

use mixprops::{ErrorCode, Field, FieldType, NamespaceSpec, Property};
use serde::{Deserialize, Serialize};

use super::handle::{Rig, Side, on_both_sides};

on_both_sides!(
    a_record_that_was_read_can_be_stored_again,
    the_daemons_default_is_not_written,
    a_deprecated_field_can_be_unset_but_not_changed,
);

/// From a release that deprecated nothing.
#[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
struct User {
    #[property(primary_key)]
    name: String,
    pager: Option<String>,
    floor: u64,
    pin: Option<String>,
    desk: Option<Desk>,
}

#[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
struct Desk {
    fax: Option<String>,
    seats: u64,
}

const FILE: &str = r#"ann: { pager: "12", floor: 3, pin: "0000", desk: { fax: "34" } }
bob: {}
"#;

fn users(retire: fn(Field) -> Field) -> NamespaceSpec {
    let optional = |name| Field::new(name, FieldType::option(FieldType::String));
    let desk = FieldType::Struct(vec![
        retire(optional("fax")),
        Field::new("seats", FieldType::U64).default(1),
    ]);
    let fields = [
        Field::new("name", FieldType::String),
        retire(optional("pager")),
        retire(Field::new("floor", FieldType::U64).default(1)),
        retire(optional("pin").secret()),
        Field::new("desk", FieldType::option(desk)),
    ];
    NamespaceSpec::collection("records", "name", fields)
}

fn with_users(side: Side) -> Rig {
    let (earlier, later) = (users(|field| field), users(|field| field.until(2)));
    Rig::upgraded(side, Some(earlier), later.since_version(2), FILE)
}

fn a_record_that_was_read_can_be_stored_again(side: Side) {
    let rig = with_users(side);
    let users = rig.handle::<User>();
    users.set(&users.get("ann").unwrap().unwrap()).unwrap();
    assert_eq!(rig.file(), FILE);
}

fn the_daemons_default_is_not_written(side: Side) {
    let rig = with_users(side);
    let users = rig.handle::<User>();
    users.set(&users.get("bob").unwrap().unwrap()).unwrap();
    assert_eq!(rig.file(), FILE);
    users.update("ann", |it| it.floor = 1).unwrap();
    assert_eq!(rig.file(), FILE.replace("floor: 3, ", ""));
}

fn a_deprecated_field_can_be_unset_but_not_changed(side: Side) {
    let rig = with_users(side);
    let users = rig.handle::<User>();
    let mut ann = users.get("ann").unwrap().unwrap();
    ann.pager = Some("56".into());
    let refusal = users.set(&ann).unwrap_err();
    assert_eq!(refusal.code(), ErrorCode::ValidationError);
    assert_eq!(refusal.violations().len(), 1, "{refusal}");
    ann.pager = None;
    users.set(&ann).unwrap();
    assert_eq!(rig.file(), FILE.replace("pager: \"12\", ", ""));
}
