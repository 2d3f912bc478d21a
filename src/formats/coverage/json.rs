//! Tells the JSON formats apart by their top-level keys. Each file's entry is reduced as soon as it is read.

use std::fmt;
use std::io::{BufReader, Read};

use serde::Deserializer as _;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use super::{Fault, Report, coverage_py, istanbul, llvm};

pub fn read(input: BufReader<impl Read>) -> Result<Report, Fault> {
    let mut json = serde_json::Deserializer::from_reader(input);
    let report = json.deserialize_map(TopLevel).and_then(|report| json.end().map(|()| report));
    report.map_err(|error| Fault {
        line: Some(error.line()).filter(|&line| line > 0),
        message: error.to_string(),
    })
}

struct TopLevel;

impl<'de> Visitor<'de> for TopLevel {
    type Value = Report;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a coverage report")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Report, A::Error> {
        let mut report = Report::default();
        // Istanbul's keys are the files' paths.
        let mut may_be_istanbul = true;
        while let Some(key) = map.next_key::<String>()? {
            may_be_istanbul &=
                !matches!(key.as_str(), "files" | "meta" | "totals" | "data" | "type" | "version");
            match key.as_str() {
                "files" => map.next_value::<coverage_py::Files>()?.add_to(&mut report),
                "data" => {
                    map.next_value::<Vec<llvm::Export>>()?.into_iter().for_each(|it| it.add_to(&mut report))
                }
                path if may_be_istanbul && path != "total" => {
                    map.next_value::<istanbul::File>()?.add_to(key, &mut report);
                }
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(report)
    }
}
