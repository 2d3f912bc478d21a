//! `gate parity`.

use super::exit;
use crate::check::parity::{Comparison, Row, Status};
use crate::model::Result;
use crate::project::Site;
use crate::report::terminal::{self, BAD, BOLD, DIM, GOOD, Stream, WARN, inert, paint};

/// Compare the gate with CI, command by command
#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// List the set-up commands too
    #[arg(short, long)]
    verbose: bool,
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let comparison = Comparison::of(&site.project()?)?;
        if self.json {
            Stream::Out.json(&comparison);
        } else {
            Stream::Out.line(self.lines(&comparison).join("\n"));
        }
        Ok(exit::ok_if(comparison.in_step))
    }

    fn lines(&self, comparison: &Comparison) -> Vec<String> {
        let is_listed = |row: &&Row| !row.job.is_empty() && (self.verbose || row.status != Status::Setup);
        let rows: Vec<_> = comparison.commands.iter().filter(is_listed).collect();
        let mut lines = Vec::new();
        for job in rows.chunk_by(|a, b| (&a.workflow, &a.job) == (&b.workflow, &b.job)) {
            lines.push(paint(BOLD, inert(&format!("{} › {}", job[0].workflow, job[0].job))));
            lines.extend(job.iter().map(|row| line(row)));
        }
        lines.extend(
            comparison.findings.iter().map(|finding| format!("\n{}", terminal::finding(finding, ""))),
        );
        let verdict = if comparison.in_step { paint(GOOD, "IN STEP") } else { paint(BAD, "OUT OF STEP") };
        lines.push(format!("\n{verdict}  {}", comparison.summary()));
        lines
    }
}

fn line(row: &Row) -> String {
    let (style, status, note) = match row.status {
        Status::Covered => (GOOD, "covered", row.stage.as_ref().map(|stage| format!("by {stage}"))),
        Status::Exempt => (WARN, "exempt", row.reason.clone()),
        Status::Missing => (BAD, "missing", None),
        Status::Unreadable => (BAD, "unreadable", None),
        Status::Setup => (DIM, "setup", None),
    };
    let notes: Vec<_> = (row.dir != ".").then(|| format!("in {}", row.dir)).into_iter().chain(note).collect();
    let notes = if notes.is_empty() {
        String::new()
    } else {
        paint(DIM, inert(&format!("  ({})", notes.join("; "))))
    };
    format!("  {} {}{notes}", paint(style, format_args!("{status:<10}")), inert(&row.command))
}
