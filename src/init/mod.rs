//! `gate init`: a first `gate.toml`, from the project's workflows or else from the stock stages.

mod builtins;
mod exemptions;
mod from_ci;
mod hazards;
mod machine;
mod stages;
mod stock;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use stages::Stage;

use crate::check::parity::ci::Ci;
use crate::check::parity::known::COMMANDS;
use crate::check::parity::snippet::Snippet;
use crate::check::parity::{Comparison, Status};
use crate::config::{self, Config};
use crate::model::{Error, Result};
use crate::project::{Project, Site};
use crate::reach::{Reach, Reached};
use crate::sys::env::Env;

/// A `gate.toml`, and what to tell its owner.
pub struct Draft {
    pub text: String,
    /// The stages that are on, in order.
    pub stages: Vec<String>,
    /// The built-in checks that are commented out, each with why.
    pub left_off: Vec<(&'static str, String)>,
    pub is_from_ci: bool,
    /// How it stands to CI, if that has checks.
    pub parity: Option<String>,
    /// Whether it runs any of the project's commands.
    pub has_commands: bool,
    /// CI runs tests, and none could be taken over.
    pub lacks_tests: bool,
    /// Programs that it runs and this machine lacks.
    pub lacking: BTreeSet<String>,
    /// What it writes and git does not ignore.
    pub litter: BTreeSet<&'static str>,
    /// Commands that this checkout seems to need first.
    pub pending_setup: Vec<String>,
}

/// Where the gate goes.
struct Place {
    root: PathBuf,
    top: PathBuf,
    env: Env,
}

/// The file to write: here if a project starts here, and otherwise at the top of the worktree.
pub fn target(site: &Site) -> PathBuf {
    let is_project = site.dir.join(config::FILE_NAME).exists() || !stock::found_in(&site.dir).is_empty();
    let dir = site.repo.as_ref().filter(|_| !is_project).map_or(&site.dir, |repo| &repo.top);
    site.named_config.clone().unwrap_or_else(|| dir.join(config::FILE_NAME))
}

/// Reads the project in `root`, and runs none of its commands.
pub fn draft(site: &Site, root: &Path) -> Result<Draft> {
    let top = site.repo.as_ref().map_or(root, |repo| &repo.top).to_owned();
    let place = Place { root: root.to_owned(), top, env: site.env.clone() };
    let mut reach = Reach::new(&place.top);
    let ci = Ci::read(&place.top, root, &mut reach);
    let (mut stages, refusals) = from_ci::stages(&ci, &place, &mut reach);
    let is_from_ci = !stages.is_empty();
    if !is_from_ci {
        stages = stock::stages(&place, &mut reach, !refusals.is_empty())?;
    }
    let commands = stages::render(&stages);
    let with_parity = |rest: &str| place.project(&format!("{}{commands}{rest}", builtins::PARITY));
    let exemptions = exemptions::render(&Comparison::between(&ci, &with_parity("")?)?, &refusals);
    let comparison = Comparison::between(&ci, &with_parity(&exemptions)?)?;
    let builtins = builtins::try_out(&place, &format!("{commands}{exemptions}"), &comparison)?;

    let setup = stock::setup(&ci, &place);
    let mut text = format!(
        "# The checks to pass before a push, {}. `gate run` runs them in this order.\n",
        if is_from_ci {
            "taken from the project's workflows"
        } else {
            "as is usual for a project of this kind"
        }
    );
    if stages.iter().any(Stage::always_runs) {
        text += "# Give `cache = true` to a stage that depends only on the project's files, and it is skipped until they change.\n\
            # List what it builds in `outputs`; with `outputs = []`, any worktree's pass counts.\n";
    }
    if !setup.is_empty() {
        text += &Snippet("\n# Prepares a fresh checkout, as the pre-push hook makes.\n".to_owned())
            .key("setup", &setup)
            .0;
    }
    if stages.is_empty() {
        text += "\n# gate found no commands to run. Add the project's own:\n# [[stage]]\n# name = \"validate\"\n# run = [\"make test\"]\n";
    }
    text.extend(
        [&builtins.first, &commands, &stock::coverage_hint(&place), &builtins.last, &exemptions]
            .map(String::as_str),
    );
    let project = place.project(&text).map_err(|_| {
        Error::new(format!("gate found no commands to run in {}", root.display()))
            .help("run `gate init` where the project's manifest or Makefile is")
    })?;
    Ok(Draft {
        stages: project.config.stages.iter().filter(|it| !it.manual).map(|it| it.name.clone()).collect(),
        left_off: builtins.left_off,
        is_from_ci,
        parity: comparison
            .commands
            .iter()
            .any(|row| row.status != Status::Setup)
            .then(|| comparison.summary()),
        has_commands: !stages.is_empty(),
        lacks_tests: ci
            .legs
            .iter()
            .flat_map(|leg| &leg.items)
            .filter_map(|item| item.reached.as_deref())
            .any(runs_tests)
            && !stages.iter().flat_map(Stage::reached).any(runs_tests),
        lacking: machine::lacking(&place, stages.iter().flat_map(Stage::reached)),
        litter: machine::litter(&project, stages.iter().flat_map(Stage::reached)),
        pending_setup: setup.into_iter().filter(|command| machine::needs(&place, command)).collect(),
        text,
    })
}

fn runs_tests(command: &Reached) -> bool {
    command.all().any(|it| COMMANDS.testers.has(&it.command))
}

impl Place {
    fn project(&self, text: &str) -> Result<Project> {
        Ok(Project::new(self.root.clone(), Config::parse(config::FILE_NAME, text)?, self.env.clone()))
    }
}
