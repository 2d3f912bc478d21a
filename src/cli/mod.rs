//! The command line: arguments in, an exit code out. Each command has a file.

mod audit;
mod exit;
mod init;
mod parity;
mod quarantine;
mod report;
mod run;
mod schema;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ColorChoice, Parser, Subcommand};

use crate::model::Result;
use crate::project::Site;
use crate::report::terminal::{self, Stream};
use crate::sys::env::Env;
use crate::sys::process::watchdog;

/// Runs a project's checks before each push: in order, one worktree at a time, and never twice.
#[derive(Parser)]
#[command(
    name = "gate",
    version,
    after_help = "New here? `gate init` writes a gate.toml, and `gate run` runs it."
)]
struct Cli {
    /// Act as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = "Global options")]
    dir: Option<PathBuf>,
    /// Use FILE instead of the nearest gate.toml
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    config: Option<PathBuf>,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", help_heading = "Global options")]
    color: ColorChoice,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Init(init::Args),
    Report(report::Args),
    Parity(parity::Args),
    Quarantine(quarantine::Args),
    Audit(audit::Args),
    Schema(schema::Args),
}

/// The whole of the `gate` program.
pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == watchdog::ARGUMENT) {
        return watchdog::serve(std::env::args().skip(2))
            .map_or(ExitCode::from(exit::ERROR), |()| ExitCode::SUCCESS);
    }
    let cli = Cli::parse();
    terminal::set_color(cli.color);
    ExitCode::from(cli.run().unwrap_or_else(|error| {
        Stream::Err.line(terminal::error(&error));
        exit::ERROR
    }))
}

impl Cli {
    fn run(self) -> Result<u8> {
        let site =
            Site::new(&self.dir.unwrap_or_else(|| ".".into()), Env::current(), self.config.as_deref())?;
        match self.command {
            Command::Run(args) => args.run(&site),
            Command::Init(args) => args.run(&site),
            Command::Report(args) => args.run(&site),
            Command::Parity(args) => args.run(&site),
            Command::Quarantine(args) => args.run(&site),
            Command::Audit(args) => args.run(&site),
            Command::Schema(args) => args.run(&site),
        }
    }
}
