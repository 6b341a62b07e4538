//! Every operation on a small input and on ten times as much.

#[path = "../common/mod.rs"]
mod common;
mod measure;
mod operations;
mod shape;
mod site;

use mixprops::Storage;

use common::report::section;
use measure::Cost;
use operations::{Operation, PEER};
use shape::Shape;
use site::Sites;

/// The most that ten times the input may cost.
const LINEAR: f64 = 12.0;

fn main() {
    if measure::run_as_child() {
        return;
    }
    for shape in Shape::ALL {
        let [small, large] = shape.sizes();
        if !section(&format!("{}: {small} and {large}", shape.title())) {
            continue;
        }
        let sites = Sites::new(shape);
        let peer = Cost::ratios(measure::at_both_sizes(&sites, &PEER, Storage::Mix));
        for operation in operations::of(shape).filter(|it| is_wanted(it)) {
            for &storage in operation.storages {
                let costs = measure::at_both_sizes(&sites, operation, storage);
                row(&format!("{storage}: {}", operation.label), costs, peer);
            }
        }
    }
}

fn is_wanted(operation: &Operation) -> bool {
    std::env::var("MIXPROPS_OPERATION").map_or(true, |word| operation.label.contains(&word))
}

/// `peer` has `serde_json`'s ratios of time and of memory on the same shape.
fn row(label: &str, costs @ [small, large]: [Cost; 2], peer: [f64; 2]) {
    let ratios @ [time, memory] = Cost::ratios(costs);
    let mut line = format!(
        "  {label:<44}{:>8.1}{:>9.1} ms{time:>6.1}x{:>8.1}{:>8.1} MB{memory:>6.1}x",
        small.seconds * 1e3,
        large.seconds * 1e3,
        small.bytes / 1e6,
        large.bytes / 1e6,
    );
    for ((what, ratio), peer) in ["time", "memory"].into_iter().zip(ratios).zip(peer) {
        if ratio > LINEAR {
            let verdict = if ratio <= peer { "met" } else { "MISSED" };
            line += &format!("   {what}, serde_json {peer:.1}x: {verdict}");
        }
    }
    println!("{line}");
}
