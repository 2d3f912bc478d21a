//! Go's cover profiles: `file:line.column,line.column statements count`.

use std::io::BufRead;

use super::text::{each_line, number, ran};
use super::{Fault, Measure, Report};

pub fn read(input: impl BufRead) -> Result<Report, Fault> {
    let mut report = Report::default();
    // Profiles that were joined with `cat` repeat the mode.
    each_line(input, |line| if line.starts_with(b"mode:") { Ok(()) } else { block(line, &mut report) })?;
    Ok(report)
}

fn block(line: &[u8], report: &mut Report) -> Result<(), String> {
    let mut rest = line;
    let mut last_field = |separator| {
        let at = memchr::memrchr(separator, rest)
            .ok_or("expected `file:line.column,line.column statements count`")?;
        let field = &rest[at + 1..];
        rest = &rest[..at];
        Ok::<_, String>(field)
    };
    let (hit, statements) = (ran(last_field(b' ')?)?, number(last_field(b' ')?)?);
    let (end_column, end) = (number(last_field(b'.')?)?, number(last_field(b',')?)?);
    let (column, start) = (number(last_field(b'.')?)?, number(last_field(b':')?)?);

    let records = report.file(String::from_utf8_lossy(rest).into(), None);
    records.lines_are_statements = true;
    if statements > 0 {
        let covered = if hit { statements } else { 0 };
        records.points(Measure::Statements, start, (column, end, end_column), covered, statements);
        // The end is exclusive, so a block that ends in the first column has nothing on that line.
        records.lines(start..end.saturating_add((end_column > 1).into()).max(start.saturating_add(1)), hit);
    }
    Ok(())
}
