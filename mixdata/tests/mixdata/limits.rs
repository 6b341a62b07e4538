//! The nesting limit, and long tokens, on a small stack.

use mixdata::{Document, ErrorKind, Path, Value};
use serde::Deserialize;

use crate::invariants::readers_agree;

fn on_a_2_mib_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new()
        .stack_size(2 << 20)
        .spawn(work)
        .unwrap()
        .join()
        .unwrap();
}

fn nested(open: &str, close: &str, levels: usize) -> String {
    format!("x: {}1{}", open.repeat(levels), close.repeat(levels))
}

#[test]
fn everything_works_at_the_limit() {
    on_a_2_mib_stack(|| {
        for text in [nested("[", "]", 200), nested("{x:", "}", 200)] {
            readers_agree(&text);
            let changed: Value = text.replace('1', "2").parse().unwrap();
            let mut document = Document::parse(text).unwrap();
            document.update(&changed).unwrap();
            assert_eq!(
                mixdata::from_value::<Value>(document.to_value()).unwrap(),
                changed
            );
        }
    });
}

#[test]
fn a_recursive_struct_is_read_at_the_limit() {
    #[derive(Debug, Deserialize)]
    struct Node {
        x: Option<Box<Node>>,
    }
    on_a_2_mib_stack(|| {
        let text = nested("{x:", "}", 200);
        let root: Node = mixdata::from_str(&text.replace('1', "nil")).unwrap();
        assert_eq!(
            std::iter::successors(Some(&root), |node| node.x.as_deref()).count(),
            201
        );
        assert_eq!(
            mixdata::from_str::<Node>(&text)
                .unwrap_err()
                .path()
                .segments()
                .len(),
            201
        );
    });
}

#[test]
fn reading_past_the_limit_is_refused_at_the_first_bracket_too_many() {
    on_a_2_mib_stack(|| {
        for text in [nested("[", "]", 201), nested("[", "", 100_000)] {
            readers_agree(&text);
            let error = text.parse::<Value>().unwrap_err();
            assert_eq!(
                (error.kind(), error.column()),
                (ErrorKind::Limit, Some(204))
            );
        }
    });
}

#[test]
fn nothing_is_written_that_is_too_deep_to_read() {
    on_a_2_mib_stack(|| {
        let lists = |levels| (0..levels).fold(Value::Nil, |inner, _| Value::List(vec![inner]));
        assert!(
            mixdata::to_string(&lists(200))
                .unwrap()
                .parse::<Value>()
                .is_ok()
        );
        let mut document = Document::parse("a: {}").unwrap();
        document.set(["a", "b"], &lists(199)).unwrap();
        for error in [
            mixdata::to_string(&lists(201)).unwrap_err(),
            mixdata::to_string_pretty(&lists(201)).unwrap_err(),
            mixdata::to_value(&lists(1000)).unwrap_err(),
            document.set(["a", "b"], &lists(200)).unwrap_err(),
            document
                .set((0..202).fold(Path::root(), |path, _| path.key("k")), &1)
                .unwrap_err(),
        ] {
            assert_eq!(error.kind(), ErrorKind::Limit);
        }
    });
}

#[test]
fn long_tokens_take_no_stack() {
    on_a_2_mib_stack(|| {
        for (start, piece, end) in [
            ("1", "e1", ""),
            ("a", "b1", ""),
            ("\"", "\\n", "\""),
            ("1", "\\\n", ""),
            ("1", "#\n", ""),
        ] {
            readers_agree(&format!("x: {start}{}{end}", piece.repeat(30_000)));
        }
    });
}

/// Searching the rest of the text for each opening would take hours.
#[test]
fn a_text_of_unclosed_strings_is_searched_once() {
    for piece in ["<<T\n", "\\'", "\\\""] {
        assert!(piece.repeat(200_000).parse::<Value>().is_err());
    }
}

/// Were each mark lexed afresh, this would take hours.
#[test]
fn a_line_of_broken_comments_is_searched_once() {
    for mark in [" #", " --"] {
        let text = format!("a: $x{}\r{}x", mark.repeat(500_000), " ".repeat(500_000));
        assert_eq!(mixdata::check(&text)[0].column(), Some(4));
    }
}
