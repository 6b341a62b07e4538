use mixprops_bus::Message;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn spacing_and_line_endings_do_not_matter() {
    let message = Message::parse("---\r\nid:1\r\nkey:  a: b \t\r\ncause:\r\n---\r\n{}").unwrap();
    let headers: Vec<_> = message.headers().collect();
    assert_eq!(headers, [("id", "1"), ("key", "a: b"), ("cause", "")]);
    assert_eq!(message.body(), "{}");
    assert_eq!(Message::parse("---\nid: 1\n---").unwrap().body(), "");
}

#[test]
fn args_carries_numbers_and_paths_as_their_json() {
    let text = "---\nargs: {\"limit\": 5, \"field_path\": [\"a\", 0], \"cursor\": null}\n---\n";
    let message = Message::parse(text).unwrap();
    let headers: Vec<_> = message.headers().collect();
    assert_eq!(headers, [("limit", "5"), ("field_path", r#"["a",0]"#)]);
}

#[test]
fn debug_output_leaves_out_the_body() {
    assert!(!format!("{:?}", Message::new().with_body("hunter2")).contains("hunter2"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_header_and_body_read_back_and_add_no_header(
        name in "key|args|---|a b|",
        value in "(---|\n|\r| |\t|:|id|\"|\u{a0}|\u{2028}|\0|é){0,6}",
        body in "(---|\n|id: 1){0,4}",
    ) {
        let text = Message::new().with(&name, &value).with_body(&body).to_string();
        let read = Message::parse(&text).unwrap();
        prop_assert_eq!(read.headers().collect::<Vec<_>>(), [(&*name, &*value)]);
        prop_assert_eq!(read.body(), &body);
    }
}
