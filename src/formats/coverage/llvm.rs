//! The JSON of `llvm-cov export`.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::line_set::one_line;
use super::{Measure, Records, Report};

#[derive(Deserialize)]
pub struct Export {
    files: Vec<File>,
}

impl Export {
    pub fn add_to(self, report: &mut Report) {
        self.files.into_iter().for_each(|file| report.add(file.path, file.records));
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Entry")]
struct File {
    path: String,
    records: Records,
}

#[derive(Deserialize)]
struct Entry {
    filename: String,
    #[serde(default)]
    segments: Vec<Segment>,
    #[serde(default)]
    branches: Vec<Branch>,
    summary: Summary,
}

/// From here to the next segment, the code ran `count` times. Written as an array.
#[derive(Deserialize)]
struct Segment {
    line: u32,
    _column: IgnoredAny,
    count: f64,
    has_count: bool,
    starts_region: bool,
    #[serde(default)]
    is_gap: bool,
}

/// Written as an array.
#[derive(Deserialize)]
struct Branch {
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    when_true: f64,
    when_false: f64,
    _file: IgnoredAny,
    _expanded_file: IgnoredAny,
    _kind: IgnoredAny,
}

#[derive(Deserialize)]
struct Summary {
    lines: Totals,
    #[serde(default)]
    branches: Totals,
    #[serde(default)]
    functions: Totals,
}

#[derive(Deserialize, Default)]
struct Totals {
    covered: u64,
    count: u64,
}

impl TryFrom<Entry> for File {
    type Error = String;

    fn try_from(Entry { filename, segments, branches, summary }: Entry) -> Result<Self, String> {
        let mut records = Records::default();
        if !segments.is_sorted_by_key(|segment| segment.line) {
            return Err("a file's segments are out of order".to_owned());
        }
        add_lines(&segments, &mut records);
        // The summary counts a line once for each function on it, so it serves only in their absence.
        if segments.is_empty() {
            records.state(Measure::Lines, summary.lines.covered, summary.lines.count)?;
        }
        for branch in branches {
            for (arm, count) in [branch.when_true, branch.when_false].into_iter().enumerate() {
                let id = (branch.column, branch.end_line, branch.end_column, arm);
                records.point(Measure::Branches, branch.line, id, count > 0.0);
            }
        }
        records.state(Measure::Branches, summary.branches.covered, summary.branches.count)?;
        records.state(Measure::Functions, summary.functions.covered, summary.functions.count)?;
        Ok(Self { path: filename, records })
    }
}

/// As `llvm-cov show` has it: a line ran if the region that reaches into it did, or one that starts on it.
fn add_lines(segments: &[Segment], records: &mut Records) {
    let mut reaching: Option<&Segment> = None;
    for on_line in segments.chunk_by(|a, b| a.line == b.line) {
        let first = &on_line[0];
        if let Some(above) = reaching.filter(|above| above.line + 1 < first.line) {
            records.lines(above.line + 1..first.line, above.count > 0.0);
        }
        let starting = || on_line.iter().filter(|segment| segment.starts_region && segment.has_count);
        let is_skipped = first.starts_region && !first.has_count;
        if starting().next().is_some() || reaching.is_some() && !is_skipped {
            let mut regions = starting().filter(|segment| !segment.is_gap).chain(reaching);
            records.lines(one_line(first.line), regions.any(|segment| segment.count > 0.0));
        }
        reaching = on_line.last().filter(|last| last.has_count);
    }
}
