//! `gate hook agent`, and installing it.

use std::io::{IsTerminal, stdin};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::exit;
use crate::hook::agent::settings::{CLAUDE, CODEX, GEMINI, Settings};
use crate::hook::agent::{Answer, Event, respond};
use crate::model::{Error, Result};
use crate::project::Site;
use crate::report::summary::row;
use crate::report::terminal::{Stream, WARN};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Name {
    Claude,
    Codex,
    Gemini,
}

impl Name {
    fn settings(self) -> Settings {
        match self {
            Self::Claude => CLAUDE,
            Self::Codex => CODEX,
            Self::Gemini => GEMINI,
        }
    }
}

pub fn install(site: &Site, name: Name) -> Result<u8> {
    let (settings, top) = (name.settings(), &site.repo()?.top);
    let Settings { title, file, .. } = settings;
    let project = site.config_file().map(|_| site.project()).transpose()?;
    let check = project.as_ref().map_or(Duration::ZERO, |project| project.config.agent.timeout.0);
    Stream::Out.line(if settings.install(top, check)? {
        format!("Added gate to {file}: from its next session, {title} needs evidence to say that it is done.")
    } else {
        format!("{file} already calls gate.")
    });
    let warnings = [
        (
            site.env.which("gate", top).is_none(),
            "the hooks call `gate` by name, and it is not on PATH: put it there",
        ),
        (name == Name::Codex, "Codex skips new hooks until you trust them: type /hooks there"),
        (
            name == Name::Codex && project.is_none(),
            "Codex does not tell hooks whether tests passed, so it needs a gate: run `gate init`",
        ),
    ];
    for (_, warning) in warnings.into_iter().filter(|(applies, _)| *applies) {
        Stream::Err.line(row(WARN, "warning", warning));
    }
    Ok(exit::OK)
}

pub fn uninstall(site: &Site, name: Name) -> Result<u8> {
    let settings = name.settings();
    Stream::Out.line(if settings.uninstall(&site.repo()?.top)? {
        format!("Removed gate from {}.", settings.file)
    } else {
        format!("{} does not call gate.", settings.file)
    });
    Ok(exit::OK)
}

/// Always succeeds: to an agent, exit code 2 is a block that nothing counts.
pub fn answer(site: Result<&Site>) -> u8 {
    let mut answer = Answer::default();
    let work = AssertUnwindSafe(|| {
        if stdin().is_terminal() {
            return Err(Error::new("a coding agent gives this command an event on stdin")
                .help("`gate hook install --agent NAME` sets that up"));
        }
        respond(&Event::read(stdin())?, site, &mut answer)
    });
    if let Err(error) =
        catch_unwind(work).unwrap_or_else(|_| Err(Error::new("gate panicked; stderr says where")))
    {
        answer.give_up(&error);
    }
    answer.json().inspect(|json| Stream::Out.json(json));
    exit::OK
}
