//! A small second process that does what the runner cannot: it kills the stages when the runner is
//! killed, and pauses them and gives up the runner's claim when the runner goes silent.
//!
//! Its stdin brings one line per event: `+N` and `-N` for a target that began or ended, and an empty
//! line as a heartbeat. Its stdout is the claim, if there is one.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::Signal;

use super::family::{Family, Target};
use super::pipes::{wait_closed, wait_readable};
use crate::sys::claim::Claim;

/// The first argument that makes the `gate` binary a watchdog.
pub const ARGUMENT: &str = "--watchdog";

/// Heartbeats in the time that a claim takes to go stale. Counting missed beats, rather than
/// comparing clocks, makes a laptop's sleep cost one beat at most.
pub const BEATS: u32 = 5;

pub(super) struct Watchdog(Child);

impl Watchdog {
    pub fn start(family: &Family, claim: Option<(&Claim, Duration)>) -> io::Result<Self> {
        // The link in /proc still works after a build has replaced the binary.
        let program =
            if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(&program);
        command.arg0("watchdog").args([ARGUMENT, &family.token, &family.session.to_string()]);
        // It must outlast an outer run's sweep of everything that has that run's token.
        command.env_remove(super::RUNS_VARIABLE).current_dir("/").process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        if let Some((claim, stale)) = claim {
            command.arg(stale.as_millis().to_string()).stdout(claim.0.try_clone()?);
        }
        let named =
            |error| io::Error::other(format!("cannot start the watchdog, {}: {error}", program.display()));
        command.spawn().map(Self).map_err(named)
    }

    pub fn began(&mut self, target: Target) {
        self.tell(&format!("+{target}\n"));
    }

    pub fn ended(&mut self, target: Target) {
        self.tell(&format!("-{target}\n"));
    }

    pub fn beat(&mut self) {
        self.tell("\n");
    }

    fn tell(&mut self, line: &str) {
        // If the watchdog was killed, the next in the queue does its work.
        _ = self.0.stdin.as_mut().map(|stdin| stdin.write_all(line.as_bytes()));
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The watchdog's whole life, given the arguments after [`ARGUMENT`].
pub fn serve(mut arguments: impl Iterator<Item = String>) -> Option<()> {
    let family = Family { token: arguments.next()?, session: arguments.next()?.parse().ok()? };
    let beat = arguments
        .next()
        .and_then(|stale| stale.parse().ok())
        .map(|stale| Duration::from_millis(stale) / BEATS);
    let claim = Claim(File::from(io::stdout().as_fd().try_clone_to_owned().ok()?));
    let mut runner = BufReader::new(File::from(io::stdin().as_fd().try_clone_to_owned().ok()?));
    let (mut targets, mut missed, mut line) = (Vec::new(), 0, String::new());
    loop {
        if runner.buffer().is_empty()
            && !wait_readable(&[runner.get_ref().as_fd()], beat.filter(|_| missed < BEATS))[0]
        {
            missed += 1;
            claim.beat();
            if missed == BEATS {
                claim.revoke();
                family.signal(&targets, Signal::STOP);
                claim.unlock();
            }
            continue;
        }
        line.clear();
        if runner.read_line(&mut line).unwrap_or(0) == 0 {
            family.kill(&targets);
            return Some(());
        }
        missed = 0;
        match line.trim_end().split_at_checked(1) {
            Some(("+", target)) => targets.extend(target.parse::<Target>()),
            Some((_, target)) => targets.retain(|known| Ok(*known) != target.parse()),
            None => claim.beat(),
        }
        // Quick tasks would otherwise wake this process twice each, at the runner's expense.
        if runner.buffer().is_empty() {
            wait_closed(runner.get_ref().as_fd(), Duration::from_millis(10));
        }
    }
}
