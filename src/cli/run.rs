//! `gate run`.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::detached::{self, Announcing, Detached};
use super::exit;
use crate::checkout::{Checkout, Gate};
use crate::engine::{self, Forecast, Mode, Options, Session};
use crate::lease::Settings;
use crate::model::{Observer, Report, Result, Status};
use crate::project::{Project, Site};
use crate::report::progress::Progress;
use crate::report::terminal::{DIM, GOOD, HINT, Stream, WARN, inert, paint};
use crate::report::{github, summary};

/// Run the gate's stages in order, to the first failure
#[derive(clap::Args)]
pub struct Args {
    /// Run only these stages, and those that they list in `needs`
    #[arg(value_name = "STAGE", add = super::completions::stage_names())]
    stages: Vec<String>,
    /// Print the report as JSON, and everything else to stderr
    #[arg(long)]
    json: bool,
    /// Show the output of passing tasks too
    #[arg(short, long)]
    verbose: bool,
    /// Say what would run and why, and run nothing but the `tools` commands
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
    /// Judge the commit REV in a fresh checkout, instead of the worktree
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
    /// Run up to N tasks at once
    #[arg(short, long, value_name = "N", value_parser = jobs)]
    jobs: Option<NonZeroUsize>,
    /// Give up, with exit code 75, after waiting this long for the lease
    #[arg(long, value_name = "DURATION", default_value = "45m", value_parser = super::lease::patience)]
    lease_wait: Duration,
    /// Return at once, and go on in the background; `gate wait` follows the run
    #[arg(long, conflicts_with = "dry_run")]
    detach: bool,
    #[arg(long = detached::FLAG, hide = true)]
    is_detached: bool,
    /// Exit with 3 on REVIEW_REQUIRED
    #[arg(long)]
    fail_on_review: bool,
}

fn jobs(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give a whole number above zero")
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        if self.dry_run {
            self.print_forecast(&self.forecast(site)?);
            return Ok(exit::OK);
        }
        if self.detach {
            return self.detach(site);
        }
        if self.is_detached {
            Detached::leave_session();
            let report = self.judge(site, Stream::Err);
            let code = report.as_ref().map_or(exit::ERROR, |report| exit::of(report, self.fail_on_review));
            Detached::at(site).end(code, report.as_ref().ok().cloned());
            return report.map(|_| code);
        }
        let report = self.judge(site, if self.json { Stream::Err } else { Stream::Out })?;
        if self.json {
            Stream::Out.json(&report);
        }
        Ok(exit::of(&report, self.fail_on_review))
    }

    fn judge(&self, site: &Site, stream: Stream) -> Result<Report> {
        let options = self.options(site);
        let on_github = github::is_the_host(&site.env) && !self.is_detached;
        let report = {
            let observer: &mut dyn Observer = if on_github {
                &mut github::Groups::new(stream)
            } else {
                &mut Announcing(Progress::new(stream, self.verbose), self.is_detached)
            };
            let mut session = Session::new(&site.env, self.lease_wait, observer)?;
            match self.checkout(site)? {
                Some((checkout, gate)) => session.run_in(&checkout, &gate, &options)?,
                None => session.run(|| self.project(site), &options)?,
            }
        };
        if on_github {
            github::publish(&report, &site.env, stream);
        }
        stream.line(summary::ending(&report));
        Ok(report)
    }

    fn forecast(&self, site: &Site) -> Result<Vec<Forecast>> {
        match self.checkout(site)? {
            Some((checkout, gate)) => engine::forecast(
                &checkout.project(&gate),
                &Options { mode: Mode::Checkout, ..self.options(site) },
            ),
            None => engine::forecast(&self.project(site)?, &self.options(site)),
        }
    }

    fn detach(&self, site: &Site) -> Result<u8> {
        // Bad input is for the caller to hear of.
        Settings::from_env(&site.env)?;
        match &self.rev {
            Some(rev) => Gate::for_rev(site, rev).map(drop)?,
            None => engine::check(&self.project(site)?, &self.options(site))?,
        }
        let pid = Detached::at(site).start()?;
        if self.json {
            Stream::Out.json(
                &serde_json::json!({ "schema_version": 1, "verdict": null, "running": true, "pid": pid }),
            );
        } else {
            Stream::Out.line(format_args!("The gate is running as pid {pid}, with no verdict yet. `gate wait` follows it, and `gate cancel` stops it."));
        }
        Ok(exit::OK)
    }

    /// For `--rev`: the commit, checked out, and its gate.
    fn checkout(&self, site: &Site) -> Result<Option<(Checkout, Gate)>> {
        let Some(rev) = &self.rev else { return Ok(None) };
        let (commit, gate) = Gate::for_rev(site, rev)?;
        let gate = gate.with_base(site.repo()?, &commit.commit, self.base.as_deref())?;
        Ok(Some((Checkout::new(site.repo()?, &site.env, &commit.commit)?, gate)))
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
        let rev = self.rev.clone().map(|rev| ["--rev".to_owned(), rev]);
        Options {
            stages: self.stages.clone(),
            jobs: self.jobs.map(usize::from),
            keep_going: self.keep_going,
            no_cache: self.no_cache,
            rerun_with: elsewhere.into_iter().chain(rev).flatten().chain(narrowed_by.clone()).collect(),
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
