//! Mode "run": the hook runs the check itself, within its timeout and at most once for a content.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Policy;
use super::evidence::{self, Evidence};
use super::memory::CHECKS;
use super::test_runs::{TestResult, Tested};
use crate::config::Config;
use crate::content::Content;
use crate::engine::{Options, Session};
use crate::model::{Event, NoVerdict, Observer, Report, Result, Status, Verdict, text};
use crate::project::{Project, Site};
use crate::store::{Record, Store};
use crate::sys::signals::{self, Signal};

/// Why the one run on a content gave no evidence.
#[derive(Serialize, Deserialize)]
struct Checked(String);

impl Record for Checked {}

struct Silent;

impl Observer for Silent {
    fn on(&mut self, _: Event<'_>) {}
}

pub fn once(content: &mut Content<'_>, policy: &Policy, store: &Store, site: &Site) -> Result<Evidence> {
    let before = content.snapshot.tree.to_string();
    if let Some(Checked(why)) = Checked::read(&CHECKS.file(store, &before)) {
        return Ok(Evidence::Missing(Some(why)));
    }
    let note =
        |content: &str, why: &str| CHECKS.put(store, content, |file| Checked(why.to_owned()).write(file));
    // Noted first, since the agent may kill a hook that takes long.
    note(&before, "The hook has run the check on this content once, and does not run it again.")?;
    let timeout = policy.options.timeout.0;
    let report = run(policy.test_command(), timeout, site).inspect_err(|_| CHECKS.remove(store, &before))?;
    content.expire();
    let after = content.refresh()?.tree.to_string();

    let has_started = report.tasks.iter().any(|task| task.outcome.status == Status::Cancelled);
    let why = match (&report.no_verdict, policy.test_command()) {
        (Some(NoVerdict::Interrupted { .. } | NoVerdict::LeaseWaitRanOut { .. }), _)
            if !has_started && report.lease.waited_ms > 0 =>
        {
            CHECKS.remove(store, &before);
            let why = format!("The hook timed out after {} in the queue for the lease.", text::time(timeout));
            return Ok(Evidence::Missing(Some(why)));
        }
        (Some(NoVerdict::Interrupted { .. }), _) => {
            Some(format!("The hook's own run timed out after {}, with no verdict.", text::time(timeout)))
        }
        _ if report.verdict == Some(Verdict::Fail) => {
            let failure = evidence::failure(&report, &evidence::how_to_check(policy, site));
            note(&after, &failure)?;
            return Ok(Evidence::Failed(failure));
        }
        (None, Some(command)) => {
            Tested::record(store, &after, text::title(command), TestResult::Passed)?;
            return Ok(Evidence::Passed);
        }
        _ if report.receipt && report.content.as_ref() == Some(&after) => return Ok(Evidence::Passed),
        _ => evidence::why_no_receipt(&report),
    };
    why.iter().try_for_each(|why| note(&after, why))?;
    Ok(Evidence::Missing(why))
}

/// Runs the gate, or `command` as its only stage. The timeout ends the run as a TERM from outside would.
fn run(command: Option<&str>, timeout: Duration, site: &Site) -> Result<Report> {
    // Never dropped: a TERM that comes just as the run ends must not kill the hook before it answers.
    std::mem::forget(signals::subscribe(|_| {}));
    let (_running, ended) = channel::<()>();
    std::thread::spawn(move || {
        if ended.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
            _ = rustix::process::kill_process(rustix::process::getpid(), Signal::TERM);
        }
    });
    // A narrowed run leaves no receipt.
    let narrowed_by = command.map(|_| "test_command".to_owned()).into_iter().collect();
    let load = || command.map_or_else(|| site.project(), |command| only(command, site.project()?));
    Session::new(&site.env, timeout, &mut Silent)?.run(load, &Options { narrowed_by, ..Options::default() })
}

fn only(command: &str, mut project: Project) -> Result<Project> {
    let stage = format!("[[stage]]\nname = 'test_command'\nrun = {}", toml::Value::from(command));
    project.config.stages = Config::parse("test_command", &stage)?.stages;
    Ok(project)
}
