//! `gate init`.

use super::exit;
use crate::init::{self, Draft};
use crate::model::{Error, ErrorContext, Result, text};
use crate::project::Site;
use crate::report::terminal::{DIM, GOOD, HINT, Stream, WARN, inert, paint};
use crate::sys::fs::write_atomic;

/// Write a gate.toml from the project's workflows, or from stock stages
#[derive(clap::Args)]
pub struct Args {
    /// Replace the gate.toml that is there
    #[arg(long)]
    force: bool,
    /// Print the file instead of writing it
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let file = text::normal(&init::target(site));
        let name = text::relative(&site.dir, &file).display().to_string();
        if file.symlink_metadata().is_ok() && !self.force && !self.dry_run {
            return Err(Error::new(format!("{name} exists already")).help(
                "`gate init --dry-run` shows what would be written, and `gate init --force` replaces it",
            ));
        }
        let draft = init::draft(site, file.parent().unwrap_or(&site.dir))?;
        if self.dry_run {
            Stream::Out.bytes(draft.text.as_bytes());
        } else {
            write_atomic(&file, draft.text.as_bytes()).context(|| format!("cannot write {name}"))?;
            Stream::Out.line(account(&draft, &name, site.repo.is_some()).join("\n"));
        }
        Ok(exit::OK)
    }
}

fn account(draft: &Draft, name: &str, is_in_git: bool) -> Vec<String> {
    let fact = |style, label: &str, text: &str| {
        format!("  {} {}", paint(style, format_args!("{label:<8}")), inert(text))
    };
    let source = if draft.is_from_ci { "the project's workflows" } else { "stock stages" };
    let mut lines = vec![format!("{} {} from {source}", paint(GOOD, "Wrote"), inert(name))];
    lines.push(fact(DIM, "stages", &draft.stages.join(", ")));
    lines.extend(draft.parity.iter().map(|parity| fact(DIM, "CI", parity)));
    lines.extend(draft.left_off.iter().map(|(check, why)| fact(DIM, "left off", &format!("{check}: {why}"))));
    if !draft.has_commands {
        lines.push(fact(
            WARN,
            "to do",
            "gate found no commands to run, so add a stage with the project's own",
        ));
    } else if draft.lacks_tests {
        lines.push(fact(
            WARN,
            "to do",
            "CI's tests are left out; the exemptions say why. Add a stage that runs them",
        ));
    }
    if !draft.lacking.is_empty() {
        let programs = Vec::from_iter(draft.lacking.iter().map(String::as_str)).join(", ");
        lines.push(fact(WARN, "install", &format!("{programs} (not on the PATH)")));
    }
    if !draft.litter.is_empty() {
        let names = Vec::from_iter(draft.litter.iter().copied()).join(", ");
        lines.push(fact(WARN, "to do", &format!("add {names} to .gitignore, or a run has no verdict")));
    }
    lines.push("\nNext:".to_owned());
    let setup = draft.pending_setup.iter().map(|command| (command.as_str(), "installs the dependencies"));
    let parity =
        draft.parity.as_ref().map(|_| ("gate parity", "shows what a green gate does and does not promise"));
    let hook = is_in_git.then_some(("gate hook install", "runs it before each push"));
    let next = setup.chain(parity).chain([("gate run", "runs the gate")]).chain(hook);
    lines.extend(next.map(|(command, effect)| {
        format!("  {}  {effect}", paint(HINT, format_args!("{:<17}", inert(command))))
    }));
    lines
}
