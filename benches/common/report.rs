//! Printing ratios beside their targets.

use std::time::Duration;

/// What a ratio must reach.
#[derive(Clone, Copy)]
pub enum Target {
    /// The row is there for comparison.
    None,
    AtMost(f64),
    AtLeast(f64),
}

/// Prints `title` and returns true, unless `cargo bench -- WORD` asks for other sections.
pub fn section(title: &str) -> bool {
    let mut words = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .peekable();
    let wanted = words.peek().is_none() || words.any(|word| title.contains(&word));
    if wanted {
        println!("\n{title}");
    }
    wanted
}

/// Prints one row: what was measured, the measurement, and its ratio to the baseline.
pub fn row(label: &str, measured: &str, ratio: f64, target: Target) {
    let verdict = |met| if met { "met" } else { "MISSED" };
    let target = match target {
        Target::None => String::new(),
        Target::AtMost(most) => format!("   at most {most}x: {}", verdict(ratio <= most)),
        Target::AtLeast(least) => format!("   at least {least}x: {}", verdict(ratio >= least)),
    };
    println!("  {label:<44}{measured:>12}{ratio:>9.3}x{target}");
}

/// Prints a row for a time.
pub fn time_row(label: &str, time: Duration, baseline: Duration, target: Target) {
    row(
        label,
        &format!("{time:.2?}"),
        time.div_duration_f64(baseline),
        target,
    );
}
