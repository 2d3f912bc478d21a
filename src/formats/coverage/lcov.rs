//! LCOV tracefiles, as geninfo(1) describes them.

use std::collections::HashMap;
use std::io::BufRead;

use super::line_set::one_line;
use super::text::{each_line, number, ran, split_once};
use super::{Fault, Measure, Records, Report, UNKNOWN};

pub fn read(input: impl BufRead) -> Result<Report, Fault> {
    let mut report = Report::default();
    let mut open: Option<Section> = None;
    let lines = each_line(input, |line| {
        // Nearly every line is one of these.
        if let (Some(value), Some(section)) = (line.strip_prefix(b"DA:"), &mut open) {
            return section.line(value);
        }
        match (split_once(line, b':').unwrap_or((line, b"")), &mut open) {
            ((b"SF" | b"KF", b""), _) => return Err("`SF` names no file".to_owned()),
            ((b"SF" | b"KF", path), None) => {
                open = Some(Section { path: String::from_utf8_lossy(path).into(), ..Section::default() });
            }
            ((b"SF" | b"KF", _), Some(_)) => {
                return Err("the record before has no `end_of_record`".to_owned());
            }
            ((b"end_of_record", _), _) => open.take().map_or(Ok(()), |section| section.close(&mut report))?,
            ((b"TN" | [b'#', ..], _), _) => {}
            ((key, value), Some(section)) => section.read(key, value)?,
            (_, None) if report.files.is_empty() => return Err(UNKNOWN.to_owned()),
            (_, None) => return Err("expected `SF:` and a file's name".to_owned()),
        }
        Ok(())
    })?;
    match open {
        Some(_) => {
            Err(Fault { line: Some(lines), message: "it is cut short: `end_of_record` is missing".into() })
        }
        None => Ok(report),
    }
}

/// From `SF` to `end_of_record`.
#[derive(Default)]
struct Section {
    path: String,
    records: Records,
    /// By name, or by index since LCOV 2.2.
    functions: HashMap<Vec<u8>, Function>,
    /// The totals that it states, by measure.
    found: [Option<u32>; 3],
    hit: [u32; 3],
}

#[derive(Default)]
struct Function {
    line: u32,
    ran: bool,
}

impl Section {
    fn line(&mut self, value: &[u8]) -> Result<(), String> {
        let mut fields = value.split(|&byte| byte == b',');
        let (line, count) = fields.next().zip(fields.next()).ok_or("`DA` lacks a field")?;
        self.records.lines(one_line(number(line)?), ran(count)?);
        Ok(())
    }

    fn read(&mut self, key: &[u8], value: &[u8]) -> Result<(), String> {
        let pair = |text| {
            split_once(text, b',').ok_or_else(|| format!("`{}` lacks a field", String::from_utf8_lossy(key)))
        };
        let first = |text| split_once(text, b',').map_or(text, |(first, _)| first);
        match key {
            b"BRDA" => {
                let (line, rest) = pair(value)?;
                // The branch may be an expression with commas of its own.
                let taken = pair(rest)?.1.rsplit(|&byte| byte == b',').next().unwrap_or_default();
                let id = &rest[..rest.len() - taken.len()];
                self.records.point(Measure::Branches, number(line)?, id, taken != b"-" && ran(taken)?);
            }
            b"FN" => {
                let (line, rest) = pair(value)?;
                let after_end_line = split_once(rest, b',').filter(|(end, _)| number(end).is_ok());
                self.function(after_end_line.map_or(rest, |(_, name)| name)).line = number(line)?;
            }
            b"FNDA" => {
                let (count, name) = pair(value)?;
                self.function(name).ran |= ran(count)?;
            }
            b"FNL" => {
                let (index, rest) = pair(value)?;
                self.function(index).line = number(first(rest))?;
            }
            b"FNA" => {
                let (index, rest) = pair(value)?;
                self.function(index).ran |= ran(first(rest))?;
            }
            b"LF" => self.found[Measure::Lines as usize] = Some(number(value)?),
            b"BRF" => self.found[Measure::Branches as usize] = Some(number(value)?),
            b"FNF" => self.found[Measure::Functions as usize] = Some(number(value)?),
            b"LH" => self.hit[Measure::Lines as usize] = number(value)?,
            b"BRH" => self.hit[Measure::Branches as usize] = number(value)?,
            b"FNH" => self.hit[Measure::Functions as usize] = number(value)?,
            b"VER" | b"MCDC" | b"MCF" | b"MCH" | b"MRF" | b"MRH" | b"BA" => {}
            _ => return Err("this is no LCOV record".to_owned()),
        }
        Ok(())
    }

    fn function(&mut self, name: &[u8]) -> &mut Function {
        self.functions.entry(name.to_vec()).or_default()
    }

    fn close(mut self, report: &mut Report) -> Result<(), String> {
        // llvm-cov lists each instance of a generic function, but counts those of one place as one.
        let counted = self.found[Measure::Functions as usize];
        let lists_instances = counted.is_some_and(|counted| (counted as usize) < self.functions.len());
        for (name, function) in &self.functions {
            let id = (!lists_instances).then_some(name);
            self.records.point(Measure::Functions, function.line, id, function.ran);
        }
        for ((measure, found), hit) in Measure::ALL.into_iter().zip(self.found).zip(self.hit) {
            if let Some(found) = found
                && (!self.records.has(measure) || measure == Measure::Functions && lists_instances)
            {
                self.records.state(measure, hit.into(), found.into())?;
            }
        }
        report.add(self.path, self.records);
        Ok(())
    }
}
