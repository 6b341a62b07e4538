//! The examples in the manual's page on the format.

fn block(language: &str, nth: usize) -> String {
    let page = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../docs/mix-format.md"
    ))
    .unwrap();
    let from = page
        .split(&format!("```{language}\n"))
        .nth(nth + 1)
        .unwrap();
    from.split("```").next().unwrap().to_owned()
}

#[test]
fn the_opening_example_is_valid_and_tidy() {
    let example = block("mix", 0);
    assert_eq!(mixdata::check(&example), []);
    assert_eq!(mixdata::format(&example).unwrap(), example);
}

#[test]
fn the_example_of_an_error_is_what_is_shown() {
    let text = "ann: {\n  quota_mb: 2000\n  active: true\n}\n";
    assert_eq!(
        mixdata::check(text)[0].render("accounts.mix", text) + "\n",
        block("text", 1)
    );
}
