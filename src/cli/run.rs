//! `gate run`.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::exit;
use crate::engine::{self, Forecast, Options, Session};
use crate::model::{Result, Status};
use crate::project::{Project, Site};
use crate::report::progress::Progress;
use crate::report::summary;
use crate::report::terminal::{DIM, GOOD, HINT, Stream, WARN, inert, paint};

/// Run the gate's stages in order, to the first failure
#[derive(clap::Args)]
pub struct Args {
    /// Run only these stages, and those that they list in `needs`
    #[arg(value_name = "STAGE")]
    stages: Vec<String>,
    /// Print the report as JSON, and everything else to stderr
    #[arg(long)]
    json: bool,
    /// Show the output of passing tasks too
    #[arg(short, long)]
    verbose: bool,
    /// Say what would run and why, and run nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Go on after a failure, with every stage that does not name the failed one in `needs`
    #[arg(short, long)]
    keep_going: bool,
    /// Reuse no pass
    #[arg(long)]
    no_cache: bool,
    /// Compare the branch with REV
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Run up to N tasks at once
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Give up, with exit code 75, after waiting this long for the lease
    #[arg(long, value_name = "DURATION", default_value = "45m", value_parser = humantime::parse_duration)]
    lease_wait: Duration,
    /// Exit with 3 on REVIEW_REQUIRED
    #[arg(long)]
    fail_on_review: bool,
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let options = self.options(site);
        if self.dry_run {
            self.print_forecast(&engine::forecast(&self.project(site)?, &options)?);
            return Ok(exit::OK);
        }
        let stream = if self.json { Stream::Err } else { Stream::Out };
        let mut progress = Progress::new(stream, self.verbose);
        let report =
            Session::new(&site.env, self.lease_wait, &mut progress)?.run(|| self.project(site), &options)?;
        drop(progress);
        stream.line(summary::ending(&report));
        if self.json {
            Stream::Out.json(&report);
        }
        Ok(exit::of(&report, self.fail_on_review))
    }

    fn project(&self, site: &Site) -> Result<Project> {
        let mut project = site.project()?;
        project.named_base = self.base.clone().or(project.named_base);
        Ok(project)
    }

    fn options(&self, site: &Site) -> Options {
        let config = site.named_config.as_ref().map(|file| file.display().to_string());
        let flags = [("--config", &config), ("--base", &self.base)];
        let narrowed_by: Vec<_> = flags
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value.clone()?]))
            .flatten()
            .collect();
        let elsewhere = std::env::current_dir()
            .is_ok_and(|here| here != site.dir)
            .then(|| ["-C".to_owned(), site.dir.display().to_string()]);
        Options {
            stages: self.stages.clone(),
            jobs: self.jobs.map(usize::from),
            keep_going: self.keep_going,
            no_cache: self.no_cache,
            rerun_with: elsewhere.into_iter().flatten().chain(narrowed_by.clone()).collect(),
            narrowed_by,
            ..Options::default()
        }
    }

    fn print_forecast(&self, tasks: &[Forecast]) {
        if self.json {
            return Stream::Out.json(&serde_json::json!({ "schema_version": 1, "verdict": null, "receipt": false, "dry_run": true, "tasks": tasks }));
        }
        let width = summary::label_width(tasks.iter().map(|task| task.label.as_str()));
        for task in tasks {
            let (style, word) = match task.status {
                Status::Cached => (GOOD, "cached"),
                Status::Skipped => (WARN, "skipped"),
                _ => (HINT.bold(), "would run"),
            };
            let columns = format!(
                "{}  {}",
                summary::padded(&task.label, width),
                inert(task.why.as_deref().unwrap_or_default())
            );
            Stream::Out.line(summary::row(style, word, columns.trim_end()));
            for line in task
                .commands
                .iter()
                .filter(|_| task.status == Status::NotRun)
                .flat_map(|command| command.lines())
            {
                Stream::Out.line(format_args!("{}  {}", summary::INDENT, paint(DIM, inert(line))));
            }
        }
    }
}
