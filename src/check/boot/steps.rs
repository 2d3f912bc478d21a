//! One boot, step by step.

use std::time::Duration;

use serde_json::json;

use super::contract::Contract;
use super::ledger::Ledger;
use super::probe::{self, Probed};
use super::reason::{Fault, Reason};
use super::{address, cleanup, outcome};
use crate::check::Task;
use crate::check::server::{Kind, Lines, Server, excerpt};
use crate::model::{ErrorContext, Outcome, Result, text};
use crate::store::quarantine::Unfinished;
use crate::sys::net::{Listeners, http::Endpoint};

pub struct Boot<'a> {
    task: &'a Task<'a>,
    contract: &'a Contract,
    ledger: &'a Ledger<'a>,
    run: Unfinished,
    /// Where the server must listen, under `port_env`.
    given: Option<Endpoint>,
    /// What setup left running lasts until after the teardown.
    fixtures: Vec<Server>,
    server: Option<Server>,
    /// Where the server is, once that is accepted, and who was listening before it started.
    place: Option<(Endpoint, Listeners)>,
    ready_after: Option<Duration>,
    routes: Vec<Probed>,
    notes: Vec<String>,
}

impl<'a> Boot<'a> {
    pub fn begin(task: &'a Task<'a>, contract: &'a Contract, ledger: &'a Ledger<'a>) -> Result<Self> {
        let given = contract
            .port_env
            .is_some()
            .then(Endpoint::free)
            .transpose()
            .context(|| "cannot find a free port")?;
        let mut boot = Self {
            task,
            contract,
            ledger,
            run: ledger.begin_run()?,
            given,
            fixtures: Vec::new(),
            server: None,
            place: None,
            ready_after: None,
            routes: Vec::new(),
            notes: Vec::new(),
        };
        if let Some((name, port)) = contract.port_env.as_ref().zip(boot.given.as_ref().map(Endpoint::port)) {
            boot.export(name, port);
        }
        Ok(boot)
    }

    pub fn run(mut self) -> Outcome {
        let mut faults = self.prove().unwrap_or_else(|fault| vec![fault]);
        if self.task.crew.is_cancelled() {
            // They would only describe the waits that the cancellation cut short.
            faults.clear();
            self.routes.retain(|route| route.passed);
        }
        let (ledger, crew) = (self.ledger, self.task.crew.shielded());
        let torn_down = cleanup::tear_down(self.task, self.contract, ledger, &self.run, self.server.as_ref());
        let stopped = ledger.step(&crew, "stop", || self.stop());
        // After a second Ctrl-C the run stays unfinished, and so the next one begins with a teardown.
        if torn_down.is_ok() && !crew.is_cancelled() {
            ledger.note(self.run.finish());
        }
        faults.extend([torn_down, stopped].into_iter().filter_map(Result::err));
        self.report(faults)
    }

    /// Everything before the teardown. Gives the faults of the routes, or the one that came before them.
    fn prove(&mut self) -> Result<Vec<Fault>, Fault> {
        let (crew, contract, ledger) = (&self.task.crew, self.contract, self.ledger);
        if !contract.setup.is_empty() {
            ledger.step(crew, "setup", || self.set_up())?;
        }
        let began = crew.now();
        ledger.step(crew, "start", || self.start()).map_err(|fault| self.explain(fault))?;
        let (Some(server), Some((endpoint, _))) = (&self.server, &self.place) else {
            return Err(Reason::BootFailed.because("the server has no address"));
        };
        let watch = || server.watch(contract.step_timeout);
        let ready = ledger.step(crew, "readiness", || probe::await_ready(watch(), endpoint, &contract.ready));
        ready.map_err(|fault| self.explain(fault))?;
        self.ready_after = Some(crew.now() - began);
        let mut faults = Vec::new();
        _ = ledger.step(crew, "verify", || {
            let watch = watch();
            self.routes = contract.routes.iter().map(|route| probe::probe(watch, endpoint, route)).collect();
            faults.extend(self.routes.iter().filter_map(Probed::fault));
            // An answer can outrun the news that `start` failed, or that the server died.
            if let Some(how) = server.death().filter(|_| faults.is_empty()) {
                faults
                    .push(Reason::BootFailed.because(format!("`start` {how}, although the server answered")));
            }
            faults.first().cloned().map_or(Ok(()), Err)
        });
        Ok(faults)
    }

    fn set_up(&mut self) -> Result<(), Fault> {
        let (crew, limit) = (&self.task.crew, self.contract.step_timeout);
        let deadline = crew.now() + limit;
        for script in &self.contract.setup {
            let failed = |how| Reason::SetupFailed.because(format!("the setup `{}` {how}", excerpt(script)));
            let (fixture, _) = self.launch(script).map_err(|error| failed(format!("failed: {error}")))?;
            let fixture = self.fixtures.push_mut(fixture);
            match fixture.watch(deadline.saturating_sub(crew.now())).exit() {
                Ok(exit) if exit.is_success() => {}
                Ok(exit) => return Err(failed(exit.to_string())),
                Err(_) => {
                    // It must not go on making what the teardown is removing.
                    fixture.stop();
                    return Err(failed(format!("did not end within {}", text::time(limit))));
                }
            }
        }
        Ok(())
    }

    fn start(&mut self) -> Result<(), Fault> {
        let unknown =
            |error| Reason::BootFailed.because(format!("cannot list this machine's listeners: {error}"));
        let before = Listeners::now().map_err(unknown)?;
        let launched = self.launch(&self.contract.start);
        let (server, lines) =
            launched.map_err(|error| Reason::BootFailed.because(format!("`start` failed: {error}")))?;
        let server = self.server.insert(server);
        let endpoint = if let Some(given) = self.given.take() {
            given
        } else {
            let announcement = address::await_announcement(server.watch(self.contract.step_timeout), &lines)?;
            drop(lines);
            if let Some(pid) = announcement.pid().filter(|&pid| server.announce(pid) == Some(false)) {
                self.notes.push(format!("pid {pid} is not provably from `start`, so it was not signalled"));
            }
            announcement.endpoint(self.contract, server.watch(self.contract.step_timeout))?
        };
        if let Some(host) =
            endpoint.url.host().filter(|host| self.contract.allow_hosts.contains(&host.to_owned()))
        {
            self.notes.push(format!(
                "{host} is in `allow_hosts`: gate cannot know whether a listener was there before `start`"
            ));
        }
        if before.still_hold(&endpoint.addresses).map_err(unknown)? {
            return Err(conflict(format!("port {} had a listener before `start`", endpoint.port())));
        }
        self.export("GATE_BOOT_URL", endpoint.base());
        self.place = Some((endpoint, before));
        Ok(())
    }

    /// Ends every process of the run, and makes sure that the port is free again.
    fn stop(&self) -> Result<(), Fault> {
        /// A teardown may return a little before the container or service that it stopped lets go.
        const RELEASE: Duration = Duration::from_secs(2);
        if self.server.iter().chain(self.fixtures.iter().rev()).filter(|server| !server.stop()).count() > 0 {
            return Err(Reason::KillFailed
                .because("a process outlived TERM and KILL")
                .remedy("find it with `ps`, and end it"));
        }
        let Some((endpoint, before)) = &self.place else { return Ok(()) };
        let crew = self.task.crew.shielded();
        let deadline = crew.now() + RELEASE;
        while before.have_newcomer(&endpoint.addresses).unwrap_or(true) {
            if crew.now() > deadline || crew.is_cancelled() {
                let port = endpoint.port();
                return Err(Reason::KillFailed
                    .because(format!(
                        "port {port} is still held, by a process that is not provably from `start`"
                    ))
                    .remedy(format!(
                        "end it (`lsof -i :{port}` names it), and have `teardown` stop it from now on"
                    )));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    fn report(mut self, faults: Vec<Fault>) -> Outcome {
        let advice = [
            (
                self.contract.lacks_routes,
                Reason::NoRoutes,
                "only readiness is checked: no `pre-merge` route in the package's file in .claude/deployment-manifests",
            ),
            (self.contract.teardown.is_empty(), Reason::TeardownSkipped, "there is no `teardown`"),
        ];
        let mut reasons = Vec::new();
        for (_, reason, text) in advice.into_iter().filter(|(applies, ..)| *applies) {
            self.notes.push(format!("{text} [{}]", reason.id()));
            reasons.push(reason);
        }
        let passed = self.routes.iter().filter(|route| route.passed).count();
        let summary = self.ready_after.map(text::time).map(|time| match self.routes.len() {
            0 => format!("ready in {time}"),
            all => format!("ready in {time}, {passed} of {} passed", text::count(all, "route")),
        });
        let data = json!({
            "url": self.place.as_ref().map(|(endpoint, _)| endpoint.base()),
            "ready_ms": self.ready_after.map(crate::sys::clock::millis),
            "routes": self.routes,
            "advice": reasons.iter().map(|reason| reason.id()).collect::<Vec<_>>(),
        });
        let notes = self.routes.iter().map(Probed::row).chain(self.notes).collect();
        // Advice is the reason only of a task that got to its end.
        reasons.retain(|_| !self.task.crew.is_cancelled());
        Outcome { summary, notes, data, ..outcome(faults, &reasons) }
    }

    /// Gives the later commands a variable, a later run's teardown included.
    fn export(&mut self, name: &str, value: impl ToString) {
        self.run.state.variables.push((name.to_owned(), value.to_string()));
        self.ledger.note(self.run.save());
    }

    fn launch(&self, script: &str) -> Result<(Server, Lines)> {
        let mut shell = self.task.shell.clone();
        shell.env.extend(self.run.state.variables.iter().cloned());
        let mark = format!("{}-{}.", self.run.mark(), self.fixtures.len());
        Server::start(self.task, &shell, script, Kind::Launcher, &mark)
    }

    /// A server that could not bind its port says so only on stderr.
    fn explain(&self, fault: Fault) -> Fault {
        let server = self.server.as_ref().filter(|_| fault.reason == Reason::BootFailed);
        let said = server.map(Server::stderr_tail).unwrap_or_default().concat().to_lowercase();
        if said.contains("address already in use") || said.contains("eaddrinuse") {
            return conflict(format!("{}: its port is taken", fault.finding.message));
        }
        fault
    }
}

fn conflict(message: String) -> Fault {
    Reason::PortConflict
        .because(message)
        .remedy("stop the other server, or have this one bind port 0 or use `port_env`")
}
