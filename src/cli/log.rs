//! `gate log`.

use super::exit;
use crate::model::{Error, ErrorContext, Result};
use crate::project::Site;
use crate::report::summary::{row, status_style};
use crate::report::terminal::{Stream, inert, output_lines};

/// Show the last run's output, that of what failed by default
#[derive(clap::Args)]
pub struct Args {
    /// Show this stage's output
    #[arg(add = super::completions::stage_names())]
    stage: Option<String>,
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let report = site.store().last_report()?;
        let has_failure = report.first_failure().is_some();
        let wanted = |task: &&crate::model::TaskReport| match &self.stage {
            Some(stage) => task.stage == *stage,
            None => task.outcome.status.is_failure() || !has_failure,
        };
        let tasks: Vec<_> = report.tasks.iter().filter(wanted).collect();
        if let Some(stage) = self.stage.as_ref().filter(|_| tasks.is_empty()) {
            let stages: std::collections::BTreeSet<_> =
                report.tasks.iter().map(|task| task.stage.as_str()).collect();
            return Err(Error::new(format!("the last run had no stage `{stage}`")).suggest(stage, stages));
        }
        for task in &tasks {
            let heading = |remark| {
                row(
                    status_style(task),
                    task.outcome.status.word(),
                    format_args!("{}{remark}", inert(&task.label)),
                )
            };
            let output = match &task.log {
                Some(log) => std::fs::read(log).context(|| format!("cannot read {}", log.display()))?,
                // All that is left of a log that could not be written.
                None => task.output_tail.clone().into_bytes(),
            };
            if output.is_empty() {
                Stream::Err.line(heading(": no output"));
                continue;
            }
            let output = output_lines(&String::from_utf8_lossy(&output)).collect::<Vec<_>>().join("\n");
            if tasks.len() > 1 {
                Stream::Out.line(heading(""));
            }
            Stream::Out.line(output);
        }
        Ok(exit::OK)
    }
}
