//! Teardown: of this run, and of earlier ones that were killed before theirs.

use super::contract::Contract;
use super::ledger::{CLEAR, Ledger};
use super::reason::{Fault, Reason};
use crate::check::Task;
use crate::check::server::{Descendants, Server, excerpt};
use crate::model::{ErrorContext, Result, text};
use crate::store::quarantine::Unfinished;
use crate::sys::process::Exit;

/// How many teardowns in a row may fail to make up for a killed run.
const ATTEMPTS: u32 = 3;

/// Runs the teardown of `run`, which only a second Ctrl-C stops. A failure quarantines the task.
pub fn tear_down(
    task: &Task<'_>,
    contract: &Contract,
    ledger: &Ledger<'_>,
    run: &Unfinished,
    server: Option<&Server>,
) -> Result<(), Fault> {
    if contract.teardown.is_empty() {
        return Ok(());
    }
    let crew = task.crew.shielded();
    let done = ledger.step(&crew, "teardown", || {
        let work = || run_commands(task, contract, run);
        let done = server.map_or_else(work, |server| server.reaped_during(work));
        done.map_err(|cause| Reason::TeardownFailed.because(cause))
    });
    done.or_else(|fault| {
        if crew.is_cancelled() { Ok(()) } else { Err(quarantine(task, contract, ledger, run, fault)) }
    })
}

/// Makes up for the teardown of each killed run. Nothing new may start on top of what one left.
pub fn recover(task: &Task<'_>, contract: &Contract, ledger: &Ledger<'_>) -> Result<Option<Fault>> {
    let crew = task.crew.shielded();
    for mut run in ledger.abandoned_runs()? {
        let place = ledger.other_worktree(&run).map(|top| format!(" in {top}")).unwrap_or_default();
        task.log.say(format_args!("an earlier run was killed{place}, so its teardown comes first"));
        let done = ledger.step(&crew, "recovery", || {
            let done = run_commands(task, contract, &run);
            Descendants::marked(&run.mark()).stop(&crew, || true);
            done.map_err(|cause| {
                Reason::RecoveryFailed.because(format!("after a run that was killed{place}, {cause}"))
            })
        });
        let Err(fault) = done else {
            ledger.make_up_for(run)?;
            continue;
        };
        run.state.failures += u32::from(!crew.is_cancelled());
        if run.state.failures >= ATTEMPTS {
            return Ok(Some(quarantine(task, contract, ledger, &run, fault)));
        }
        run.save().context(|| "cannot record the teardown")?;
        let left = text::count((ATTEMPTS - run.state.failures) as usize, "more failure");
        return Ok(Some(
            fault.remedy(format!("repair `teardown` and run again; {left} will quarantine the stage")),
        ));
    }
    Ok(None)
}

fn run_commands(task: &Task<'_>, contract: &Contract, run: &Unfinished) -> Result<(), String> {
    let (crew, mut shell, mut log) = (task.crew.shielded(), task.shell.clone(), task.log.clone());
    shell.env.extend(run.state.variables.iter().cloned());
    let deadline = crew.now() + contract.step_timeout;
    contract.teardown.iter().try_for_each(|script| {
        log.say(format_args!("$ {script}"));
        let left = deadline.saturating_sub(crew.now());
        let exit = shell
            .script(script)
            .and_then(|it| crew.run(it, &mut log, Some(left)).context(|| "cannot start it"));
        let how = match exit {
            Ok(exit) if exit.is_success() => return Ok(()),
            Ok(Exit::TimedOut) => format!("did not end within {}", text::time(contract.step_timeout)),
            Ok(exit) => exit.to_string(),
            Err(error) => format!("failed: {error}"),
        };
        Err(format!("the teardown `{}` {how}", excerpt(script)))
    })
}

fn quarantine(
    task: &Task<'_>,
    contract: &Contract,
    ledger: &Ledger<'_>,
    run: &Unfinished,
    mut fault: Fault,
) -> Fault {
    const KEPT_BYTES: usize = 2000;
    let secrets = task.project.secrets();
    let tail = secrets.masked_tail(task.log.tail(2 * KEPT_BYTES), KEPT_BYTES);
    let mut teardown = contract.teardown.clone();
    teardown.iter_mut().chain([&mut fault.finding.message]).for_each(|text| secrets.mask(text));
    let since_teardown = teardown.iter().find_map(|script| tail.rsplit_once(&format!("$ {script}\n")));
    let output = since_teardown.map_or(&*tail, |(_, output)| output).to_owned();
    ledger.quarantine(run, &fault.finding.message, teardown, output);
    fault.finding.message += ", so the stage is now quarantined";
    fault.remedy(CLEAR)
}
