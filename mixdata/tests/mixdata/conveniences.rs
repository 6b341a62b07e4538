//! What users of `toml` and `serde_json` look for.

use std::collections::BTreeMap;

use mixdata::{Deserializer, ErrorKind, Spanned, Value};
use serde::Deserialize;

#[derive(Debug, Deserialize)]
struct Config {
    host: Spanned<String>,
    ports: Spanned<Vec<Spanned<u16>>>,
    limits: BTreeMap<Spanned<String>, Option<Spanned<f64>>>,
}

#[test]
fn keys_and_values_know_their_bytes() {
    let text = "\u{feff}host: 'é'  # c\r\nports: [25, 0x24b]\r\nlimits: { \"a b\" : -1.5 }\r\n";
    let whole: Spanned<Config> = mixdata::from_str(text).unwrap();
    let Config {
        host,
        ports,
        limits,
    } = whole.get_ref();
    let (key, limit) = limits.first_key_value().unwrap();
    let spans = [
        whole.span(),
        host.span(),
        ports.span(),
        ports.get_ref()[1].span(),
        key.span(),
        limit.as_ref().unwrap().span(),
    ];
    assert_eq!(
        spans.map(|span| &text[span]),
        [text, "'é'", "[25, 0x24b]", "0x24b", "\"a b\"", "-1.5"]
    );
    assert_eq!(*ports.get_ref()[1].get_ref(), 587);
}

#[test]
fn a_deserializer_fails_as_from_str_does() {
    for text in [
        "host: 1",
        "host: a\nports: [1 2]",
        "{ host: a, ports: [], limits: {} } more",
        "host: a\nhost: b",
    ] {
        let error = Config::deserialize(Deserializer::new(text)).unwrap_err();
        assert_eq!(error, mixdata::from_str::<Config>(text).unwrap_err());
        assert!(error.line().is_some(), "{error}");
    }
}

#[test]
fn readers_and_writers_carry_a_document_and_their_own_failures() {
    let value: Value = mixdata::from_reader(&b"a: [1, 2]"[..]).unwrap();
    let mut written = Vec::new();
    mixdata::to_writer(&mut written, &value).unwrap();
    mixdata::to_writer_pretty(&mut written, &value).unwrap();
    let both = mixdata::to_string(&value).unwrap() + &mixdata::to_string_pretty(&value).unwrap();
    assert_eq!(written, both.as_bytes());
    let full = mixdata::to_writer(&mut [0; 3][..], &value).unwrap_err();
    let folder = mixdata::from_reader::<_, Value>(std::fs::File::open(".").unwrap()).unwrap_err();
    assert_eq!([full.kind(), folder.kind()], [ErrorKind::Io; 2]);
}

#[test]
fn indexing_reads_nil_for_what_is_missing_and_makes_maps_to_write() {
    let mut value: Value = "a: [1, { b: 2 }]".parse().unwrap();
    assert_eq!(value["a"][1]["b"].as_u64(), Some(2));
    assert!(value["a"][7]["b"].is_nil() && value["none"][0].is_nil());
    value["a"][0] = 5.into();
    value["tls"]["on"] = true.into();
    *value.get_mut("tls").unwrap().get_mut("on").unwrap() = false.into();
    assert_eq!(
        value,
        "a: [5, { b: 2 }], tls: { on: false }".parse().unwrap()
    );
}
