//! The command line: arguments in, an exit code out. Each command has a file.

mod agent;
mod audit;
mod clean;
mod completions;
mod detached;
mod doctor;
mod exit;
mod hook;
mod init;
mod lease;
mod list;
mod log;
mod parity;
mod quarantine;
mod report;
mod run;
mod schema;
mod status;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ColorChoice, Parser, Subcommand};

use crate::model::Result;
use crate::project::Site;
use crate::report::terminal::{self, Stream};
use crate::sys::env::Env;
use crate::sys::process::watchdog;
use crate::sys::signals;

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
    Wait(detached::Wait),
    Cancel(detached::Cancel),
    Init(init::Args),
    List(list::Args),
    Status(status::Args),
    Log(log::Args),
    Report(report::Args),
    Parity(parity::Args),
    Hook(hook::Args),
    Verify(verify::Args),
    Lease(lease::Args),
    Queue(lease::Queue),
    Quarantine(quarantine::Args),
    Audit(audit::Args),
    Doctor(doctor::Args),
    Clean(clean::Args),
    Completions(completions::Args),
    Schema(schema::Args),
}

/// The whole of the `gate` program.
pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == watchdog::ARGUMENT) {
        return watchdog::serve(std::env::args().skip(2))
            .map_or(ExitCode::from(exit::ERROR), |()| ExitCode::SUCCESS);
    }
    signals::keep_exit_codes();
    // It runs around each of an agent's commands, so it does not wait for the argument parser.
    if std::env::args_os().skip(1).eq(["hook", "agent"]) {
        let site = Site::new(".".as_ref(), Env::current(), None);
        return ExitCode::from(agent::answer(site.as_ref().map_err(Clone::clone)));
    }
    completions::answer_the_shell();
    let cli = Cli::parse();
    terminal::set_color(cli.color);
    ExitCode::from(cli.run().unwrap_or_else(|error| {
        Stream::Err.line(terminal::error(&error));
        exit::ERROR
    }))
}

impl Cli {
    fn run(self) -> Result<u8> {
        let site = match Site::new(
            &self.dir.unwrap_or_else(|| ".".into()),
            Env::current(),
            self.config.as_deref(),
        ) {
            Err(error) if matches!(&self.command, Command::Hook(hook) if hook.is_agent()) => {
                return Ok(agent::answer(Err(error)));
            }
            site => site?,
        };
        match self.command {
            Command::Run(args) => args.run(&site),
            Command::Wait(args) => args.run(&site),
            Command::Cancel(args) => args.run(&site),
            Command::Init(args) => args.run(&site),
            Command::List(args) => args.run(&site),
            Command::Status(args) => args.run(&site),
            Command::Log(args) => args.run(&site),
            Command::Report(args) => args.run(&site),
            Command::Parity(args) => args.run(&site),
            Command::Hook(args) => args.run(&site),
            Command::Verify(args) => args.run(&site),
            Command::Lease(args) => args.run(&site),
            Command::Queue(args) => args.run(&site),
            Command::Quarantine(args) => args.run(&site),
            Command::Audit(args) => args.run(&site),
            Command::Doctor(args) => args.run(&site),
            Command::Clean(args) => args.run(&site),
            Command::Completions(args) => args.run(),
            Command::Schema(args) => args.run(&site),
        }
    }
}
