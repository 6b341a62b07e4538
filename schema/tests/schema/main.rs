//! The schema crate, through its public items.

mod aliases;
mod any;
mod canonical;
mod declarations;
mod evolution;
mod filters;
mod records;
mod service_files;

use mixdata::{Map, Value};
use mixprops_schema::{Declaration, ServiceFile, Violation};

fn value(mix: &str) -> Value {
    map(&format!("it: {mix}")).remove("it").unwrap()
}

fn map(mix: &str) -> Map {
    mixdata::from_str(mix).unwrap()
}

fn service_file(settings: &str) -> String {
    format!("service: \"maild\"\nnamespaces: {{ things: {{ {settings} }} }}")
}

/// The namespace that has these service-file settings.
fn declare(settings: &str) -> Declaration {
    let mut file = ServiceFile::parse(&service_file(settings)).unwrap();
    file.namespaces.remove(0).declaration
}

fn lines(violations: Vec<Violation>) -> Vec<String> {
    violations.iter().map(ToString::to_string).collect()
}

fn paths(violations: Vec<Violation>) -> Vec<String> {
    violations
        .iter()
        .map(|v| v.field_path.to_string())
        .collect()
}
