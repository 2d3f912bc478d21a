//! Cobertura XML, which coverage.py, Istanbul, Coverlet, gcovr and others write too.

use super::line_set::one_line;
use super::text::{number, ran};
use super::xml::{Element, Format};
use super::{Measure, Records, Report};

#[derive(Default)]
pub struct Cobertura {
    class: Option<Class>,
    method: Option<Method>,
}

struct Class {
    name: String,
    path: String,
    records: Records,
}

struct Method {
    signature: String,
    /// Its first, if it has any.
    line: Option<u32>,
    ran: bool,
}

impl Format for Cobertura {
    fn open(&mut self, element: &Element<'_>, report: &mut Report) -> Result<(), String> {
        match element.name() {
            "line" => self.line(element)?,
            "coverage" => report.has_partial_paths = true,
            "class" if self.class.is_some() => return Err("<class> is inside another".to_owned()),
            "class" => {
                let [name, path] = element.get(["name", "filename"])?;
                let path = path.ok_or_else(|| element.lacks("filename"))?.into();
                self.class =
                    Some(Class { name: name.unwrap_or_default().into(), path, records: Records::default() });
            }
            "method" => {
                let signature = element.get(["name", "signature"])?.map(Option::unwrap_or_default).join(" ");
                self.method = Some(Method { signature, line: None, ran: false });
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, text: &str, report: &mut Report) {
        match name {
            "source" => report.source_dirs.push(text.to_owned()),
            "class" => self.class.take().into_iter().for_each(|class| report.add(class.path, class.records)),
            "method" => {
                if let Some(Method { signature, line: Some(line), ran }) = self.method.take()
                    && let Some(class) = &mut self.class
                {
                    class.records.point(Measure::Functions, line, (&class.name, signature), ran);
                }
            }
            _ => {}
        }
    }
}

impl Cobertura {
    fn line(&mut self, element: &Element<'_>) -> Result<(), String> {
        let class = self.class.as_mut().ok_or("<line> is outside any <class>")?;
        let [line, hits, conditions] = element.get(["number", "hits", "condition-coverage"])?;
        let line = number(line.ok_or_else(|| element.lacks("number"))?.as_bytes())?;
        let hit = ran(hits.ok_or_else(|| element.lacks("hits"))?.as_bytes())?;
        // The class lists a method's lines again.
        if let Some(method) = &mut self.method {
            method.line.get_or_insert(line);
            method.ran |= hit;
            return Ok(());
        }
        class.records.lines(one_line(line), hit);
        if let Some(conditions) = conditions {
            let (covered, total) =
                fraction(&conditions).ok_or("`condition-coverage` is not like `50% (1/2)`")?;
            class.records.points(Measure::Branches, line, &class.name, covered, total);
        }
        Ok(())
    }
}

fn fraction(conditions: &str) -> Option<(u32, u32)> {
    let (covered, total) = conditions.split_once('(')?.1.split_once(')')?.0.split_once('/')?;
    Some((covered.trim().parse().ok()?, total.trim().parse().ok()?))
        .filter(|(covered, total)| covered <= total)
}
