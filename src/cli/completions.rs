//! `gate completions`, and the completing itself, for which the shell calls gate back.

use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};

use super::{Cli, exit};
use crate::model::{ErrorContext, Result};
use crate::project::Site;
use crate::report::terminal::Stream;
use crate::sys::env::Env;

const VARIABLE: &str = "GATE_COMPLETE";
const SHELLS: Shells<'static> = Shells::builtins();

/// Print a script that completes commands, stages and branches, as in `source <(gate completions bash)`
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = PossibleValuesParser::new(SHELLS.names()))]
    shell: String,
}

impl Args {
    pub fn run(self) -> Result<u8> {
        let mut script = Vec::new();
        let written = SHELLS
            .completer(&self.shell)
            .map(|shell| shell.write_registration(VARIABLE, "gate", "gate", "gate", &mut script));
        written.transpose().context(|| "cannot write the script")?;
        Stream::Out.bytes(&script);
        Ok(exit::OK)
    }
}

/// If the shell is asking for completions, answers and exits.
pub fn answer_the_shell() {
    CompleteEnv::with_factory(Cli::command).var(VARIABLE).complete();
}

pub fn stage_names() -> ArgValueCandidates {
    ArgValueCandidates::new(|| {
        let project = here().and_then(|site| site.project());
        let stages = project.map(|project| project.config.stages).unwrap_or_default();
        stages
            .into_iter()
            .map(|stage| CompletionCandidate::new(stage.name).help(stage.description.map(Into::into)))
            .collect()
    })
}

pub fn branches() -> ArgValueCandidates {
    ArgValueCandidates::new(|| {
        let branches = here().and_then(|site| site.repo()?.branches());
        branches.into_iter().flatten().map(CompletionCandidate::new).collect()
    })
}

fn here() -> Result<Site> {
    Site::new(".".as_ref(), Env::current(), None)
}
