//! Files as editors and other systems save them.

use mixdata::{ErrorKind, Value};

const CLEAN: &str = "# Café\nname: \"Zoë\"\nports: [\n  25,\n]\nmotd: <<T\none\ntwo\nT\n";

fn read(bytes: impl AsRef<[u8]>) -> Result<Value, mixdata::Error> {
    mixdata::from_slice(bytes.as_ref())
}

#[test]
fn harmless_habits_read_like_a_clean_file() {
    let crlf = CLEAN.replace('\n', "\r\n");
    for saved in [
        format!("\u{feff}{CLEAN}"),
        format!("\u{feff}{crlf}"),
        crlf.trim_end().to_owned(),
        CLEAN.replacen('\n', "\r\n", 3),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace("T\n", "T \t\n") + "\n\n",
    ] {
        assert_eq!(read(&saved).unwrap(), read(CLEAN).unwrap(), "{saved:?}");
    }
}

#[test]
fn utf16_is_named_with_or_without_its_mark() {
    for text in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.to_owned(),
        "a: 1\n".to_owned(),
        "# note\n".to_owned(),
        "\"a\": 1".to_owned(),
    ] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let error = read(text.encode_utf16().flat_map(order).collect::<Vec<_>>()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Encoding);
            assert!(error.message().contains("UTF-16"), "{text:?}: {error}");
        }
    }
}

#[test]
fn latin1_is_blamed_at_its_first_accent() {
    let error = read(CLEAN.chars().map(|c| c as u8).collect::<Vec<_>>()).unwrap_err();
    assert_eq!(
        (error.kind(), error.line(), error.column()),
        (ErrorKind::Encoding, Some(1), Some(6))
    );
    assert!(error.hint().unwrap().contains("Latin-1"));
}

#[test]
fn pasted_and_damaged_text_gets_its_cause_named() {
    for (saved, cause) in [
        (CLEAN.replace("\"Zoë\"", "“Zoë”"), "curly quotes"),
        (CLEAN.replace("\"Zoë\"", "‘Zoë’"), "curly quotes"),
        (CLEAN.replace("Zoë\"", "Zoë”"), "curly quotes"),
        (CLEAN.replace("name", "“name”"), "curly quotes"),
        (CLEAN.replace("  25", "\u{a0}\u{a0}25"), "no-break space"),
        (format!("{CLEAN}\u{feff}x: 1\n"), "invisible"),
        (format!("{CLEAN}\x1a"), "control character"),
        (format!("{CLEAN}\0\0\0\0"), "NUL"),
        ("# Caf\0\0\0\0".to_owned(), "NUL"),
        ("a: 1\rb: 2\r".to_owned(), "carriage return"),
        (CLEAN.replace('\n', "\r"), "carriage return"),
    ] {
        let error = read(&saved).unwrap_err();
        assert!(error.message().contains(cause), "{saved:?}: {error}");
    }
}
