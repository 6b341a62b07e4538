//! Runs the Rust examples of `README.md` and of every page in `docs/`, each in an empty folder.
//!
//! | Fence | Meaning |
//! |---|---|
//! | `rust` | A program: statements that may use `?`, or items with a `fn main` |
//! | `rust,no_run` | The same, only compiled |
//! | `rust,continued` | More of the program before |
//! | `toml file=PATH`, in any language | A file that is written before the next Rust block runs |

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/examples.rs"));

#[test]
fn the_examples_of_the_manual_are_found() {
    let examples = include_str!(concat!(env!("OUT_DIR"), "/examples.rs"));
    assert!(examples.contains("mod embedding_line_") && examples.contains("mod migrating_line_"));
}
