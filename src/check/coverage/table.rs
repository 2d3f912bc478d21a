//! The table of files below a floor, and how numbers are shown.

use console::{Alignment, measure_text_width, pad_str};

use super::floors::Shortfall;
use crate::formats::coverage::{LineSet, Measure, Tally};

/// A row for each file, and a column for each measure that one of them misses.
pub fn of(shortfalls: &[Shortfall<'_>]) -> Vec<String> {
    if shortfalls.is_empty() {
        return Vec::new();
    }
    let is_missed =
        |measure: &Measure| shortfalls.iter().flat_map(|it| &it.missed).any(|(it, _)| it == measure);
    let measures: Vec<_> = Measure::ALL.into_iter().filter(is_missed).collect();
    let header =
        ["file"].into_iter().chain(measures.iter().map(|measure| measure.name())).chain(["uncovered lines"]);
    let mut rows: Vec<Vec<String>> = vec![header.map(str::to_owned).collect()];
    for shortfall in shortfalls {
        let file = shortfall.file;
        let shares = measures.iter().map(|&measure| share(file.coverage.tally(measure)));
        rows.push([file.name.clone()].into_iter().chain(shares).chain([ranges(&shortfall.gaps())]).collect());
    }
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| pad_str(cell, width, Alignment::Left, None))
            .collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// Rounded down, so that a miss never reads like the floor.
pub fn percent(Tally { covered, total }: Tally) -> String {
    let tenths = (u128::from(covered) * 1000).checked_div(total.into()).unwrap_or(1000);
    format!("{}.{}%", tenths / 10, tenths % 10)
}

/// "63.6% (7/11)".
pub fn share(tally: Tally) -> String {
    if tally.total == 0 {
        "-".to_owned()
    } else {
        format!("{} ({}/{})", percent(tally), tally.covered, tally.total)
    }
}

/// "3-5, 9".
pub fn ranges(lines: &LineSet) -> String {
    const SHOWN: usize = 20;
    let shown = lines.spelled().take(SHOWN).collect::<Vec<_>>().join(", ");
    match lines.spelled().len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
