//! JaCoCo XML.

use super::line_set::one_line;
use super::text::number;
use super::xml::{Element, Format};
use super::{Measure, Records, Report};

#[derive(Default)]
pub struct Jacoco {
    /// An aggregate report has a group for each module.
    groups: Vec<String>,
    package: String,
    /// The name of the open `<class>`'s or `<sourcefile>`'s file, and what that says of it.
    file: Option<(String, Records)>,
    class: Option<String>,
    /// Its first line and its signature.
    method: Option<(u32, String)>,
}

impl Format for Jacoco {
    fn open(&mut self, element: &Element<'_>, report: &mut Report) -> Result<(), String> {
        let name = || element.need(["name"]).map(|[name]| name.into_owned());
        match element.name() {
            "line" => self.line(element)?,
            "counter" => self.counter(element)?,
            "report" => report.has_partial_paths = true,
            "group" => self.groups.push(name()?),
            "package" => self.package = name()?,
            "sourcefile" => self.file = Some((name()?, Records::default())),
            "class" => {
                let [file] = element.get(["sourcefilename"])?;
                self.file = file.map(|file| (file.into(), Records::default()));
                self.class = Some(name()?);
            }
            "method" => {
                let [line, descriptor] = element.get(["line", "desc"])?;
                let line = line.map_or(Ok(0), |line| number(line.as_bytes()))?;
                self.method = Some((line, name()? + &descriptor.unwrap_or_default()));
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, _: &str, report: &mut Report) {
        match name {
            "group" => _ = self.groups.pop(),
            "method" => self.method = None,
            "class" | "sourcefile" => {
                self.class = None;
                if let Some((file, records)) = self.file.take() {
                    let path =
                        if self.package.is_empty() { file } else { format!("{}/{file}", self.package) };
                    report.file(path, self.groups.last().cloned()).merge(records);
                }
            }
            _ => {}
        }
    }
}

impl Jacoco {
    fn line(&mut self, element: &Element<'_>) -> Result<(), String> {
        let (_, records) = self.file.as_mut().ok_or("<line> is outside any <sourcefile>")?;
        let [line, counts @ ..] = element.get(["nr", "ci", "cb", "mb"])?;
        let line = number(line.ok_or_else(|| element.lacks("nr"))?.as_bytes())?;
        let [instructions, covered, missed] =
            counts.map(|count| count.map_or(Ok(0), |it| number(it.as_bytes())));
        let (covered, missed) = (covered?, missed?);
        records.lines(one_line(line), instructions? > 0);
        if covered > 0 || missed > 0 {
            records.points(Measure::Branches, line, (), covered, covered.saturating_add(missed));
        }
        Ok(())
    }

    fn counter(&mut self, element: &Element<'_>) -> Result<(), String> {
        let Some((_, records)) = &mut self.file else { return Ok(()) };
        let [kind, covered, missed] = element.need(["type", "covered", "missed"])?;
        let (covered, missed) =
            (u64::from(number(covered.as_bytes())?), u64::from(number(missed.as_bytes())?));
        match (&*kind, &self.class, &self.method) {
            ("METHOD", Some(class), Some((line, signature))) => {
                records.point(Measure::Functions, *line, (class, signature), covered > 0);
            }
            ("METHOD", None, _) => records.state(Measure::Functions, covered, covered + missed)?,
            ("LINE", None, _) => records.state(Measure::Lines, covered, covered + missed)?,
            ("BRANCH", None, _) => records.state(Measure::Branches, covered, covered + missed)?,
            _ => {}
        }
        Ok(())
    }
}
