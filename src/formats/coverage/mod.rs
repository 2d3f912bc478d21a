//! Coverage reports. Each is read as a stream, so memory follows the source lines and not the report's size.

mod cobertura;
mod coverage_py;
mod file;
mod go;
mod istanbul;
mod jacoco;
mod json;
mod lcov;
mod line_set;
mod llvm;
#[cfg(test)]
pub mod tests;
mod text;
mod xml;

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
pub use file::{Coverage, Measure, Records, Tally};
pub use line_set::LineSet;

pub const MAX_BYTES: u64 = 4 << 30;
const BUFFER_BYTES: usize = 64 << 10;
const UNKNOWN: &str =
    "it is not LCOV, Cobertura, JaCoCo, Istanbul, coverage.py JSON, llvm-cov JSON or a Go profile";

#[derive(Debug, Default)]
pub struct Report {
    pub files: BTreeMap<Name, Records>,
    /// Directories that the paths may start from.
    pub source_dirs: Vec<String>,
    /// The paths may start at a source directory that is not named, such as `src/main/java`.
    pub has_partial_paths: bool,
    /// What the tool is known to have measured, even if it found none.
    declared: Vec<Measure>,
}

/// A source file as a report names it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub path: String,
    /// The module that holds it, in a report of several.
    pub module: Option<String>,
}

/// Why a report cannot be read.
#[derive(Debug)]
pub struct Fault {
    pub line: Option<usize>,
    pub message: String,
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self { line: None, message: error.to_string() }
    }
}

impl Report {
    /// Recognises the format by its content.
    pub fn read(input: impl Read) -> Result<Self, Fault> {
        let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut head = Vec::new();
        text.by_ref().take(4096).read_to_end(&mut head)?;
        let whole = head.as_slice().chain(text);
        match head.trim_ascii_start() {
            [b'<', ..] => xml::read(whole),
            [b'{', ..] => json::read(buffered(whole)),
            start if start.starts_with(b"mode:") => go::read(buffered(whole)),
            _ => lcov::read(buffered(whole)),
        }
    }

    /// Most formats write the same for "no branches" as for "branches were not measured".
    pub fn has(&self, measure: Measure) -> bool {
        self.declared.contains(&measure) || self.files.values().any(|records| records.has(measure))
    }

    pub fn has_lines(&self) -> bool {
        self.files.values().any(|records| records.has(Measure::Lines))
    }

    fn add(&mut self, path: String, records: Records) {
        self.file(path, None).merge(records);
    }

    fn file(&mut self, path: String, module: Option<String>) -> &mut Records {
        self.files.entry(Name { path, module }).or_default()
    }

    fn declare(&mut self, measure: Measure) {
        if !self.declared.contains(&measure) {
            self.declared.push(measure);
        }
    }
}

fn buffered<R: Read>(input: R) -> BufReader<R> {
    BufReader::with_capacity(BUFFER_BYTES, input)
}
