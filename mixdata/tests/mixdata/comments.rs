//! Reading and setting an entry's comments, and renaming its key.

use mixdata::{Document, ErrorKind, Path};

const TEXT: &str = "\
#!/usr/bin/env mix
host: mx1  # not the next one's
tls: {
  -- First
  #   indented
  key: 'k', -- private
  modes: [1, 2],
}
banner: <<END
# no comment
END
last: 1";

#[test]
fn comments_are_read_without_their_marks() {
    let document = Document::parse(TEXT).unwrap();
    assert_eq!(
        document.comment_above(["tls", "key"]).unwrap(),
        "First\n  indented"
    );
    assert_eq!(document.comment_after(["tls", "key"]), Some("private"));
    for key in ["host", "tls", "last", "missing"] {
        assert_eq!(document.comment_above(key), None, "{key}");
    }
    assert_eq!(document.comment_after(["tls", "modes"]), None);
}

#[test]
fn a_comment_that_is_set_reads_back_and_changes_no_value() {
    let paths = [
        Path::from("host"),
        "tls".into(),
        ["tls", "key"].into(),
        ["tls", "modes"].into(),
        "last".into(),
    ];
    for text in [
        TEXT.to_owned(),
        format!("\u{feff}{}", TEXT.replace('\n', "\r\n")),
    ] {
        for path in &paths {
            let mut document = Document::parse(&text).unwrap();
            let value = document.to_value();
            document
                .set_comment_above(path, Some("one\n\nevil: 1"))
                .unwrap();
            document.set_comment_after(path, Some("}, x: 1")).unwrap();
            assert_eq!(document.comment_above(path).unwrap(), "one\n\nevil: 1");
            assert_eq!(document.comment_after(path), Some("}, x: 1"));
            assert_eq!(document.to_value(), value);
            assert_eq!(document.as_str().contains("one\r\n"), text.contains('\r'));
            document.set_comment_above(path, None).unwrap();
            document.set_comment_after(path, None).unwrap();
            assert_eq!(
                (document.comment_above(path), document.comment_after(path)),
                (None, None)
            );
        }
    }
}

#[test]
fn a_comment_that_has_no_place_or_would_end_early_is_refused() {
    let mut document = Document::parse(TEXT).unwrap();
    let item = Path::from(["tls", "modes"]).index(0);
    let refusals = [
        document.set_comment_above(&item, Some("a")),
        document.set_comment_after(&item, Some("a")),
        document.set_comment_after("banner", Some("a")),
        document.set_comment_after("host", Some("a\nevil: 1")),
        document.set_comment_above("host", Some("a\revil: 1")),
    ];
    assert_eq!(
        refusals.map(|it| it.unwrap_err().kind()),
        [ErrorKind::Edit; 5]
    );
    assert_eq!(document.as_str(), TEXT);
}

#[test]
fn a_renamed_key_keeps_its_place_and_comments() {
    let mut document = Document::parse(TEXT).unwrap();
    document.rename(["tls", "key"], "key file").unwrap();
    document.rename("host", "name").unwrap();
    document.rename("last", "last").unwrap();
    document.rename("name", "tls").unwrap_err();
    document.rename("host", "other").unwrap_err();
    assert_eq!(
        document.as_str(),
        TEXT.replace("key:", "\"key file\":")
            .replace("host:", "name:")
    );
    assert_eq!(document.get("name"), Some("mx1".into()));
}
