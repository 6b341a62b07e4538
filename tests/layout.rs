//! The rules of `docs/architecture.md` that the compiler does not keep.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const CRATES: [&str; 9] = [
    "schema/src",
    "text/src",
    "backends/src",
    "reconcile/src",
    "admin/src",
    "substrate/src",
    "bus/src",
    "lsp/src",
    "cli",
];

/// The code of each top-level module of a crate, without its comments and tests.
fn modules(root: &Path) -> BTreeMap<String, String> {
    let (mut modules, mut open) = (BTreeMap::<_, String>::new(), vec![root.to_owned()]);
    while let Some(path) = open.pop() {
        if path.is_dir() {
            open.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else if !path
            .strip_prefix(root)
            .unwrap()
            .to_string_lossy()
            .contains("tests")
        {
            let top = PathBuf::from(path.strip_prefix(root).unwrap().iter().next().unwrap());
            let text = fs::read_to_string(&path).unwrap();
            let code = text
                .split("#[cfg(test)]\nmod tests {")
                .next()
                .unwrap()
                .lines();
            let code = code.filter(|line| !line.trim_start().starts_with("//"));
            let module = modules.entry(top.with_extension("").display().to_string());
            module
                .or_default()
                .extend(code.flat_map(|line| [line, "\n"]));
        }
    }
    modules
}

fn captures<'t>(pattern: &str, text: &'t str) -> Vec<Vec<&'t str>> {
    let groups = |found: regex::Captures<'t>| {
        found
            .iter()
            .skip(1)
            .flatten()
            .map(|it| it.as_str())
            .collect()
    };
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(groups)
        .collect()
}

/// The modules that lie on a circle of imports, or import one.
fn circles(modules: &BTreeMap<String, String>) -> Vec<&str> {
    let mut homes: BTreeMap<&str, &str> = modules.keys().map(|name| (&**name, &**name)).collect();
    for export in captures(
        r"pub use (\w+)::([^;]*);",
        modules.get("lib").map_or("", |it| it),
    ) {
        for name in captures(r"(\w+)", export[1]) {
            homes.entry(name[0]).or_insert(export[0]);
        }
    }
    let imports = |name: &str| -> BTreeSet<&str> {
        let paths = captures(r"\bcrate::(\{[^;]*\}|\w+)", &modules[name]);
        let words = paths
            .iter()
            .flat_map(|path| captures(r"(?:^|[{,]\s*)(\w+)", path[0]));
        words
            .filter_map(|word| homes.get(word[0]).copied())
            .filter(|&it| it != name)
            .collect()
    };
    let mut left: BTreeMap<_, _> = modules
        .keys()
        .map(|name| (&**name, imports(name)))
        .collect();
    while let Some((&leaf, _)) = left
        .iter()
        .find(|(_, uses)| uses.iter().all(|it| !left.contains_key(it)))
    {
        left.remove(leaf);
    }
    left.into_keys().collect()
}

/// The types that get methods in a module that does not define them.
fn spread_types(modules: &BTreeMap<String, String>) -> Vec<String> {
    let mut spread = Vec::new();
    for (name, code) in modules {
        let defined = captures(r"\b(?:struct|enum|trait) (\w+)", code).concat();
        let extended = captures(r"(?m)^impl(?:<[^{\n]*?>)? (\w+)(?:<[^{\n ]*>)? \{", code).concat();
        spread.extend(
            extended
                .iter()
                .filter(|it| !defined.contains(it))
                .map(|it| format!("{it} in {name}")),
        );
    }
    spread
}

#[test]
fn modules_import_in_one_direction_and_each_type_has_one_home() {
    for root in CRATES {
        let modules = modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join(root));
        assert_eq!(circles(&modules), [""; 0], "{root}");
        assert_eq!(spread_types(&modules), [""; 0], "{root}");
    }
}

#[test]
fn those_checks_can_fail() {
    let modules = [
        ("lib", "pub use a::{A};"),
        ("a", "use crate::b::B;\nstruct A;"),
        ("b", "use crate::{A, C};\nimpl A {"),
    ];
    let modules = modules
        .map(|(name, code)| (name.to_owned(), code.to_owned()))
        .into();
    assert_eq!(circles(&modules), ["a", "b"]);
    assert_eq!(spread_types(&modules), ["A in b"]);
}
