//! The field type `any`.

use mixdata::{Map, Value};
use mixprops_schema::{Cardinality, Field, FieldType, Schema};

fn faults(value: Value) -> Vec<String> {
    let field = Field::new("extra", "any".parse().unwrap());
    let schema = Schema::new(Cardinality::singleton(), [field]);
    let found = schema.validate("", &Map::from([("extra", value)]));
    found.iter().map(ToString::to_string).collect()
}

#[test]
fn any_takes_every_value_that_can_be_stored() {
    let mixed = mixdata::from_str("a: [1, \"b\", { c: true }]").unwrap();
    assert_eq!(faults(mixed), [""; 0]);
    let infinite = Value::List(vec![f64::INFINITY.into()]);
    assert_eq!(faults(infinite), ["extra[0]: expected a finite number"]);
    let deep = (0..40).fold(Value::from(1), |inner, _| Value::List(vec![inner]));
    assert!(faults(deep)[0].ends_with("nests more than 32 levels deep"));
}

#[test]
fn a_described_type_that_is_not_known_reads_as_any() {
    for described in [r#""any""#, r#""duration""#, r#"{"kind": "set", "of": 1}"#] {
        let read: FieldType = serde_json::from_str(described).unwrap();
        assert_eq!(read, FieldType::Any);
    }
}
