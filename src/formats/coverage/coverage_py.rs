//! coverage.py's JSON report.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::line_set::one_line;
use super::{Measure, Records, Report};

#[derive(Deserialize)]
pub struct Files(BTreeMap<String, File>);

impl Files {
    pub fn add_to(self, report: &mut Report) {
        for (path, file) in self.0 {
            file.measured.into_iter().flatten().for_each(|measure| report.declare(measure));
            report.add(path, file.records);
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Entry")]
struct File {
    records: Records,
    measured: [Option<Measure>; 2],
}

#[derive(Deserialize)]
struct Entry {
    summary: Summary,
    #[serde(default)]
    executed_lines: Vec<u32>,
    #[serde(default)]
    missing_lines: Vec<u32>,
    /// From one line to another, which is negative for an exit.
    #[serde(default)]
    executed_branches: Vec<(u32, i64)>,
    #[serde(default)]
    missing_branches: Vec<(u32, i64)>,
    functions: Option<BTreeMap<String, Function>>,
}

#[derive(Deserialize)]
struct Function {
    summary: Summary,
    #[serde(default)]
    start_line: u32,
}

#[derive(Deserialize)]
struct Summary {
    covered_lines: u64,
    num_statements: u64,
    covered_branches: Option<u64>,
    num_branches: Option<u64>,
}

impl TryFrom<Entry> for File {
    type Error = String;

    /// The summary has the last word. The lists serve to merge and to show gaps, if they agree with it.
    fn try_from(entry: Entry) -> Result<Self, String> {
        let mut records = Records::default();
        records.lines_are_statements = true;
        let Summary { covered_lines: covered, num_statements: total, .. } = entry.summary;
        records.state(Measure::Lines, covered, total)?;
        records.state(Measure::Statements, covered, total)?;
        // Docstrings and excluded lines are listed as executed, though they are no statements.
        if let Some(surplus) = (entry.executed_lines.len() as u64).checked_sub(covered)
            && entry.missing_lines.len() as u64 == total - covered
        {
            records.uncounted_lines = surplus;
            entry.executed_lines.iter().for_each(|&line| records.lines(one_line(line), true));
            entry.missing_lines.iter().for_each(|&line| records.lines(one_line(line), false));
        }

        let branches = entry.summary.covered_branches.zip(entry.summary.num_branches);
        if let Some((covered, total)) = branches {
            records.state(Measure::Branches, covered, total)?;
            let lists = [(&entry.executed_branches, true), (&entry.missing_branches, false)];
            if lists.map(|(list, _)| list.len() as u64) == [covered, total - covered] {
                for (list, hit) in lists {
                    list.iter().for_each(|&(from, to)| records.point(Measure::Branches, from, to, hit));
                }
            }
        }

        // The function with no name is the rest of the module.
        for (name, function) in entry.functions.iter().flatten() {
            if !name.is_empty() && function.summary.num_statements > 0 {
                records.point(
                    Measure::Functions,
                    function.start_line,
                    name,
                    function.summary.covered_lines > 0,
                );
            }
        }
        let measured = [branches.map(|_| Measure::Branches), entry.functions.map(|_| Measure::Functions)];
        Ok(Self { records, measured })
    }
}
