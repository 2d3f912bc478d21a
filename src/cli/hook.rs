//! `gate hook`.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use super::{agent, exit};
use crate::hook::install::{Advice, Hooks, prepare_earlier_hook};
use crate::hook::pre_push::{self, Case, Push, Update};
use crate::model::{Error, ErrorContext, Result, text};
use crate::project::Site;
use crate::report::progress::Progress;
use crate::report::summary::{self, row};
use crate::report::terminal::{BAD, GOOD, HINT, Stream, WARN, inert};

/// Install the pre-push hook or a coding agent's hooks, or answer one
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Install the pre-push hook for every worktree, keeping any hook that is there
    Install(Target),
    /// Remove the hook, and restore what was there
    Uninstall(Target),
    /// Judge the commits being pushed; git calls this
    PrePush(PrePush),
    /// Answer the hook event on stdin; coding agents call this
    Agent,
}

#[derive(clap::Args)]
struct Target {
    /// This coding agent's hooks, instead of git's
    #[arg(long, value_name = "NAME")]
    agent: Option<agent::Name>,
}

#[derive(clap::Args)]
struct PrePush {
    /// The path of gate.toml from the top of the repository; repeat it for several gates
    #[arg(long, value_name = "FILE", default_value = crate::config::FILE_NAME)]
    gate: Vec<PathBuf>,
    /// The directory of hooks in which `gate hook install` may have replaced one
    #[arg(long, value_name = "DIR", hide = true)]
    hooks: Option<PathBuf>,
    /// The remote's name and URL
    remote: Vec<String>,
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        match self.command {
            Command::Install(Target { agent: Some(name) }) => agent::install(site, name),
            Command::Uninstall(Target { agent: Some(name) }) => agent::uninstall(site, name),
            Command::Install(_) => install(site),
            Command::Uninstall(_) => uninstall(site),
            Command::PrePush(args) => args.run(site),
            Command::Agent => Ok(agent::answer(Ok(site))),
        }
    }

    /// An agent's hook must answer even if gate cannot tell where it is.
    pub fn is_agent(&self) -> bool {
        matches!(self.command, Command::Agent)
    }
}

fn install(site: &Site) -> Result<u8> {
    let hooks = Hooks::of(site.repo()?)?;
    site.project()?;
    let path = site.config_in_worktree()?;
    let shown = |file: &Path| inert(&text::relative(&site.dir, file).to_string_lossy());
    match hooks.advice(&path) {
        Some(advice) if advice.is_followed(&path) => {
            Stream::Out.line(format_args!("{} already calls gate.", shown(&advice.file)))
        }
        Some(advice) => {
            let (manager, file) = (advice.manager, shown(&advice.file));
            let executable = if advice.must_be_executable { ", and make it executable" } else { "" };
            Stream::Out
                .line(format_args!("Nothing was installed: {manager} is in charge of the hooks here."));
            Stream::Out
                .line(format_args!("Add this {} {file}{executable}:\n\n{}", advice.place, advice.lines));
            return Ok(exit::ok_if(!hooks.is_shared_with_others()));
        }
        None => {
            let earlier = hooks.install(&path, &site.env)?;
            let gates: Vec<_> = hooks.gates().iter().map(|gate| inert(&gate.to_string_lossy())).collect();
            Stream::Out.line(format_args!(
                "Installed {}: every worktree's pushes are now judged by {}.",
                shown(&hooks.file()),
                gates.join(" and ")
            ));
            earlier.inspect(|earlier| {
                Stream::Out.line(format_args!("The hook that was there runs first, from {}.", shown(earlier)))
            });
        }
    }
    Ok(exit::OK)
}

fn uninstall(site: &Site) -> Result<u8> {
    let hooks = Hooks::of(site.repo()?)?;
    let followed = hooks.advice(&site.config_in_worktree()?).filter(Advice::is_begun);
    Stream::Out.line(match (hooks.uninstall()?, followed) {
        (true, _) => "Removed the pre-push hook, and restored what was there.".to_owned(),
        (false, Some(advice)) => {
            format!("Remove the call of gate from {} by hand.", inert(&advice.file.to_string_lossy()))
        }
        (false, None) => "The pre-push hook is not installed.".to_owned(),
    });
    Ok(exit::OK)
}

impl PrePush {
    fn run(&self, site: &Site) -> Result<u8> {
        if std::io::stdin().is_terminal() {
            return Err(Error::new("git gives this command the pushed refs on stdin")
                .help("to judge a commit by hand, run `gate run --rev REV`"));
        }
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input).context(|| "cannot read the pushed refs")?;
        if let Some(hook) = self.hooks.as_deref().and_then(prepare_earlier_hook) {
            // Through sh, which as git does runs a script that has no `#!` line.
            let arguments = ["-c".as_ref(), r#"exec "$0" "$@""#.as_ref(), hook.as_os_str()]
                .into_iter()
                .chain(self.remote.iter().map(AsRef::as_ref));
            let ran = duct::cmd("/bin/sh", arguments)
                .stdin_bytes(input.clone())
                .unchecked()
                .run()
                .context(|| format!("cannot run {}", hook.display()))?;
            if !ran.status.success() {
                return Ok(ran.status.code().and_then(|code| code.try_into().ok()).unwrap_or(exit::FAIL));
            }
        }
        if input.is_empty() && site.env.get("PRE_COMMIT_REMOTE_NAME").is_some() {
            return Err(Error::new("pre-commit does not tell its hooks of every pushed ref")
                .help("`gate hook install` says where to call gate"));
        }
        let updates = pre_push::parse(&String::from_utf8_lossy(&input))?;
        if updates.is_empty() {
            // If something is being pushed, another command has read the refs, and only this line shows it.
            Stream::Err.line(row(HINT, "gate", "no refs on stdin, so there is nothing to check"));
        }
        let (site, remote) = (&pre_push::outside_husky(site), self.remote.first().map(String::as_str));
        for update in &updates {
            for path in &self.gate {
                let push = Push { site, remote, path, updates: &updates };
                let code = judge(&push, update).inspect_err(|_| refuse(update))?;
                if code != exit::OK {
                    refuse(update);
                    return Ok(code);
                }
            }
        }
        Ok(exit::OK)
    }
}

fn judge(push: &Push<'_>, update: &Update) -> Result<u8> {
    let say = |style, text: String| {
        Stream::Err.line(row(style, "gate", format_args!("{}: {text}", inert(&update.name))))
    };
    let trial = match push.case(update)? {
        Case::Judged(trial) => trial,
        Case::Exempt(_) if update.local.is_none() => return Ok(exit::OK),
        Case::Exempt(reason) => {
            say(HINT, format!("not checked, since {reason}"));
            return Ok(exit::OK);
        }
    };
    let commit = &trial.commit.commit[..12];
    match &trial.receipt {
        Some(receipt) => {
            say(
                GOOD,
                format!("{commit} has a receipt: {}", summary::receipt(receipt.verdict, receipt.at_ms)),
            );
            receipt
                .warnings
                .iter()
                .for_each(|warning| Stream::Err.line(row(WARN, "warning", inert(warning))));
        }
        None => say(HINT, format!("{commit} has no receipt, so the gate runs")),
    }
    let Some(report) = trial.run(push.site, &mut Progress::new(Stream::Err, false))? else {
        return Ok(exit::OK);
    };
    if trial.receipt.is_none() || !report.is_green() {
        Stream::Err.line(summary::ending(&report));
    }
    if report.receipt {
        Stream::Err.line(
            "The pass is kept: if the connection has dropped meanwhile, push again, and it will be instant.",
        );
    }
    Ok(exit::of(&report, false))
}

fn refuse(update: &Update) {
    Stream::Err.line(row(
        BAD.bold(),
        "refused",
        format_args!("the push, because of {}", inert(&update.name)),
    ));
}
