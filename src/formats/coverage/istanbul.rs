//! Istanbul's `coverage-final.json` and `coverage-summary.json`.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::line_set::one_line;
use super::{Measure, Records, Report};

#[derive(Deserialize)]
#[serde(try_from = "Entry")]
pub struct File(Records);

impl File {
    pub fn add_to(self, path: String, report: &mut Report) {
        Measure::ALL.into_iter().for_each(|measure| report.declare(measure));
        report.add(path, self.0);
    }
}

/// The full form has maps and their counts, and the summary has totals.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", expecting = "a file's coverage, as Istanbul writes it")]
struct Entry {
    statement_map: Option<BTreeMap<u32, Span>>,
    fn_map: BTreeMap<u32, Placed>,
    branch_map: BTreeMap<u32, Placed>,
    s: BTreeMap<u32, Count>,
    f: BTreeMap<u32, Count>,
    b: BTreeMap<u32, Vec<Count>>,
    lines: Option<Totals>,
    branches: Option<Totals>,
    functions: Option<Totals>,
    statements: Option<Totals>,
}

/// Counts converted from V8's can be negative or null.
type Count = Option<f64>;

#[derive(Deserialize, Default, Clone, Copy, PartialEq, Eq, Hash)]
#[serde(default)]
struct Span {
    start: Position,
    end: Position,
}

#[derive(Deserialize, Default, Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    line: Option<u32>,
    column: Option<i64>,
}

#[derive(Deserialize)]
struct Placed {
    #[serde(default)]
    loc: Span,
    line: Option<u32>,
}

impl Placed {
    fn line(&self) -> u32 {
        self.loc.start.line.or(self.line).unwrap_or(0)
    }
}

#[derive(Deserialize)]
struct Totals {
    covered: u64,
    total: u64,
}

impl TryFrom<Entry> for File {
    type Error = String;

    fn try_from(entry: Entry) -> Result<Self, String> {
        let mut records = Records::default();
        let Some(statements) = entry.statement_map else {
            let totals = [entry.lines, entry.branches, entry.functions, entry.statements];
            for (measure, totals) in Measure::ALL.into_iter().zip(totals) {
                let lacks = || format!("a file has neither `statementMap` nor totals of {}", measure.name());
                let Totals { covered, total } = totals.ok_or_else(lacks)?;
                records.state(measure, covered, total)?;
            }
            return Ok(Self(records));
        };
        let ran = |count: &Count| count.is_some_and(|count| count > 0.0);
        // V8's reports number only what ran, so an entry is known from run to run by its span, and by
        // how many before it have the same one.
        let mut seen = HashMap::new();
        let mut id = |measure: Measure, span: Span| {
            (span, *seen.entry((measure as u8, span)).and_modify(|n| *n += 1).or_insert(0))
        };
        for (span, count) in paired(&statements, &entry.s, "`statementMap` and `s`")? {
            let line = span.start.line.ok_or("a statement has no line")?;
            records.lines(one_line(line), ran(count));
            records.point(Measure::Statements, line, id(Measure::Statements, *span), ran(count));
        }
        for (function, count) in paired(&entry.fn_map, &entry.f, "`fnMap` and `f`")? {
            records.point(
                Measure::Functions,
                function.line(),
                id(Measure::Functions, function.loc),
                ran(count),
            );
        }
        for (branch, counts) in paired(&entry.branch_map, &entry.b, "`branchMap` and `b`")? {
            let id = id(Measure::Branches, branch.loc);
            for (arm, count) in counts.iter().enumerate() {
                records.point(Measure::Branches, branch.line(), (id, arm), ran(count));
            }
        }
        Ok(Self(records))
    }
}

fn paired<'a, P, C>(
    places: &'a BTreeMap<u32, P>,
    counts: &'a BTreeMap<u32, C>,
    names: &str,
) -> Result<impl Iterator<Item = (&'a P, &'a C)>, String> {
    let agree = places.keys().eq(counts.keys());
    agree.then(|| places.values().zip(counts.values())).ok_or_else(|| format!("{names} have different keys"))
}
