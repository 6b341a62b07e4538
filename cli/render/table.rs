//! Text in aligned columns.

use anstream::adapter::strip_str;
use unicode_width::UnicodeWidthStr;

use super::output::{HEADING, Output, paint};
use crate::failure::Failure;

/// A longer cell is shown whole, but does not widen its column for the other rows.
const MAX_COLUMN_WIDTH: usize = 60;

/// Cells may be painted, and must already be escaped.
pub(crate) struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(crate) fn new(headings: impl IntoIterator<Item = impl std::fmt::Display>) -> Self {
        let headings = headings
            .into_iter()
            .map(|heading| paint(HEADING, heading).to_string());
        Self {
            rows: vec![headings.collect()],
        }
    }

    /// Takes a cell for each heading.
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Leaves out the columns that have only a heading.
    pub(crate) fn print(&self, output: &mut Output) -> Result<(), Failure> {
        let is_used = |&column: &usize| self.rows[1..].iter().any(|row| !row[column].is_empty());
        let column_width = |column: usize| {
            let widths = self.rows.iter().map(|row| width(&row[column]));
            widths
                .filter(|&width| width <= MAX_COLUMN_WIDTH)
                .max()
                .unwrap_or(0)
        };
        let columns: Vec<_> = (0..self.rows[0].len())
            .filter(is_used)
            .map(|column| (column, column_width(column)))
            .collect();
        self.rows.iter().try_for_each(|row| {
            let pad = |&(column, full): &(usize, usize)| {
                row[column].clone() + &" ".repeat(full.saturating_sub(width(&row[column])) + 2)
            };
            output.line(columns.iter().map(pad).collect::<String>().trim_end())
        })
    }
}

fn width(cell: &str) -> usize {
    strip_str(cell).map(UnicodeWidthStr::width).sum()
}
