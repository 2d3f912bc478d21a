//! `gate quarantine`.

use std::path::Path;

use super::exit;
use crate::model::{Error, ErrorContext, Result};
use crate::project::Site;
use crate::report::terminal::{self, BAD, BOLD, DIM, Stream, inert, paint};
use crate::store::Store;
use crate::store::journal::{Event, Journal};
use crate::store::quarantine::Quarantine;

/// Show the boot stages whose teardown failed, or let them run again
#[derive(clap::Args)]
pub struct Args {
    /// Only this stage
    stage: Option<String>,
    /// Lift the quarantine, once you have cleaned up
    #[arg(long, requires = "reason", conflicts_with = "json")]
    clear: bool,
    /// What you found and did, for the journal
    #[arg(long, value_name = "TEXT", requires = "clear", value_parser = reason)]
    reason: Option<String>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let store = site.store();
        let mut held = Quarantine::all(&store).context(|| "cannot read the quarantine")?;
        if let Some(stage) = &self.stage {
            let stages: Vec<_> = held.iter().map(|(_, held)| held.stage.clone()).collect();
            held.retain(|(_, held)| held.stage == *stage);
            if held.is_empty() && self.clear {
                let error = Error::new(format!("`{stage}` is not quarantined"));
                return Err(
                    error.suggest(stage, stages.iter().map(String::as_str).filter(|name| !name.is_empty()))
                );
            }
        }
        if self.json {
            let all: Vec<_> = held.iter().map(|(_, held)| held).collect();
            Stream::Out.json(&serde_json::json!({ "quarantined": all }));
        } else if held.is_empty() {
            Stream::Out.line(format_args!(
                "{} is quarantined.",
                if self.stage.is_some() { "No such stage" } else { "Nothing" }
            ));
        } else if let Some(reason) = &self.reason {
            held.iter().try_for_each(|(path, held)| clear(&store, path, held, reason))?;
        } else {
            held.iter().for_each(|(_, held)| show(held));
            Stream::Out
                .line("\nClean up what is left, and then: gate quarantine --clear --reason 'what you did'");
        }
        Ok(exit::OK)
    }
}

fn reason(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("say what you found and did"),
        text if text.chars().count() > 1000 => Err("it is over the limit of 1,000 characters"),
        text => Ok(text.to_owned()),
    }
}

fn clear(store: &Store, path: &Path, held: &Quarantine, reason: &str) -> Result<()> {
    let (worktree, task) = (store.worktree.to_string_lossy(), held.label());
    // The journal comes first, so that no quarantine is lifted off the record.
    let event = Event::QuarantineCleared { worktree: &worktree, task: &task, reason };
    Journal::of(store).append(&event).context(|| "cannot write to the journal")?;
    std::fs::remove_file(path).context(|| format!("cannot remove {}", path.display()))?;
    Stream::Out.line(format_args!("Cleared {}.", paint(BOLD, inert(&task))));
    Ok(())
}

fn show(held: &Quarantine) {
    let (label, cause) = (paint(BOLD, inert(&held.label())), inert(&held.cause));
    Stream::Out.line(format_args!("{label} is {}: {cause}", paint(BAD, "quarantined")));
    let (place, teardown) = (held.place(), held.teardown.join(" && "));
    for (name, value) in [("since", &held.since), ("in", &place), ("teardown", &teardown)] {
        if !value.is_empty() {
            Stream::Out.line(format_args!("  {} {}", paint(DIM, format_args!("{name:8}")), inert(value)));
        }
    }
    for line in terminal::output_lines(&held.output) {
        Stream::Out.line(format_args!("  {} {line}", paint(DIM, "|")));
    }
}
