//! `gate verify`.

use std::path::PathBuf;

use super::exit;
use crate::model::Result;
use crate::project::Site;
use crate::report::terminal::Stream;
use crate::sys::signals;
use crate::verify::{self, Land, Request, Screen};

/// Judge branches in fresh checkouts, each merged onto its base and by the base's gate
#[derive(clap::Args)]
pub struct Args {
    /// Make a unit of each of these branches
    #[arg(value_name = "BRANCH", required_unless_present = "units", add = super::completions::branches())]
    branches: Vec<String>,
    /// Read units and settings from this TOML file
    #[arg(long, value_name = "FILE")]
    units: Option<PathBuf>,
    /// Merge onto REV, unless a unit has its own base
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// A command that reads a unit as JSON, and prints {"verdict": "pass" | "fix-needed" | "reject"}
    #[arg(long, value_name = "CMD")]
    review: Option<String>,
    /// A command that gets one try at a unit that needs a fix, and commits it
    #[arg(long, value_name = "CMD")]
    repair: Option<String>,
    /// What to do with the units that pass [default: local]
    #[arg(long, value_name = "HOW")]
    land: Option<Land>,
    /// Print the outcome as JSON, and everything else to stderr
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let Self { branches, units, base, review, repair, land, json } = self;
        let screen = Screen::new(if json { Stream::Err } else { Stream::Out });
        let summary = verify::run(site, Request { branches, units, base, review, repair, land }, &screen)?;
        screen.summary(&summary);
        if json {
            Stream::Out.json(&summary);
        }
        Ok(signals::ending()
            .map_or(exit::ok_if(summary.is_finished()), |signal| exit::stopped_by(signal.as_raw())))
    }
}
