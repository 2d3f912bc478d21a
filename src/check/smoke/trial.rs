//! One server, from its start to its stop.

use std::time::Duration;

use serde_json::Value;

use super::mcp::{self, Session};
use crate::check::Task;
use crate::check::server::{Halt, Input, Kind, Lines, Server, Watch, excerpt};
use crate::config::checks::smoke::{self, FIXTURE, Protocol, Question, ToolCall, Transport};
use crate::model::text;
use crate::sys::net::{self, http::Endpoint};
use crate::sys::process::{Exit, Shell};

pub struct Trial {
    /// How it answered, or why it did not.
    pub answer: Result<String, Halt>,
    /// Of the last process to be started.
    pub stderr: Vec<String>,
}

impl Trial {
    pub fn of(task: &Task<'_>, options: &smoke::Server) -> Self {
        let mut shell = task.shell.clone();
        shell.dir = text::normal(&shell.dir.join(&options.dir));
        shell.env.extend(&options.env.0);
        let mut bench = Bench { task, options, shell, fixture_url: String::new(), started: Vec::new() };
        let mut answer = bench.ask();
        let survivors = bench.started.iter().rev().filter(|server| !server.stop()).count();
        if answer.is_ok() && survivors > 0 {
            answer = Err(Halt::Wrong("left a process that KILL did not end".to_owned()));
        }
        Self { answer, stderr: bench.started.last().map(Server::stderr_tail).unwrap_or_default() }
    }
}

struct Bench<'a> {
    task: &'a Task<'a>,
    options: &'a smoke::Server,
    shell: Shell,
    fixture_url: String,
    started: Vec<Server>,
}

impl Bench<'_> {
    fn ask(&mut self) -> Result<String, Halt> {
        let options = self.options;
        if !self.shell.dir.is_dir() {
            return Err(cannot_start(format_args!("there is no directory {}", options.dir.display())));
        }
        if let Some(fixture) = &options.fixture {
            self.start_fixture(fixture)?;
        }
        match &options.question {
            Question::Line { send, expect } => {
                let send = send.replace(FIXTURE, &self.fixture_url);
                let (watch, mut input, lines) = self.start_on_stdio(Kind::Stdio)?;
                input.send(watch, send.strip_suffix('\n').unwrap_or(&send))?;
                await_line(watch, &input, &lines, expect)?;
                hang_up(watch, (input, lines));
                Ok("stdio".to_owned())
            }
            Question::Http { path, expect } => {
                let (watch, endpoint) = self.start_on_port(&options.start)?;
                let answer =
                    watch.poll(|| match watch.fetch(&endpoint, endpoint.request("GET", path))? {
                        Err(error) if net::is_unreachable(&error) => Ok(None),
                        answer => answer.map(Some).map_err(|error| watch.no_answer(&error)),
                    })?;
                let wanted = if (200..300).contains(&answer.status) { answer.status } else { 200 };
                answer.judge(&[wanted], expect.as_deref())?;
                Ok(format!("GET {}", &**path))
            }
            Question::Mcp(call) => {
                let arguments = with_fixture(&call.arguments, &self.fixture_url);
                self.call_tool(&ToolCall { arguments, ..call.clone() })
            }
        }
    }

    fn call_tool(&mut self, call: &ToolCall) -> Result<String, Halt> {
        let options = self.options;
        if call.transport == Transport::Stdio {
            return self.call_tool_on_stdio(call);
        }
        let (watch, endpoint) = self.start_on_port(&options.start)?;
        watch.until_listening(&endpoint)?;
        let path = call.path.as_deref();
        if call.transport == Transport::Sse {
            let mut transport = mcp::Sse::open(watch, &endpoint, path.unwrap_or("/sse"))?;
            return Session::new(&mut transport)
                .call(watch, call)
                .map(|revision| format!("MCP {revision} over SSE"));
        }
        let mut transport = mcp::Streamable::new(&endpoint, path.unwrap_or("/mcp"));
        let revision = Session::new(&mut transport).call(watch, call)?;
        transport.close(watch, &revision);
        Ok(format!("MCP {revision} over HTTP"))
    }

    fn call_tool_on_stdio(&mut self, call: &ToolCall) -> Result<String, Halt> {
        let (watch, input, lines) = self.start_on_stdio(Kind::Protocol)?;
        let mut transport = mcp::Stdio { input, lines };
        let mut session = Session::new(&mut transport);
        let (revision, has_begun) = (session.call(watch, call), session.has_begun());
        match revision {
            // Some older servers quit on reading any first request but `initialize`.
            Err(Halt::Died(_)) if call.protocol.is_none() && !has_begun && transport.input.was_read() => {
                self.task.log.say("it quit on being asked for its revisions, so it is given the handshake");
                self.call_tool_on_stdio(&ToolCall { protocol: Some(Protocol::Handshake), ..call.clone() })
            }
            revision => {
                let revision = revision?;
                hang_up(watch, transport);
                Ok(format!("MCP {revision} over stdio"))
            }
        }
    }

    fn start_fixture(&mut self, script: &str) -> Result<(), Halt> {
        let (watch, endpoint) = self.start_on_port(script)?;
        watch.until_listening(&endpoint).map_err(|halt| match halt {
            Halt::Died(how) => Halt::Died(format!("has a fixture that {how}")),
            halt => Halt::Wrong(format!("has a fixture that {halt}")),
        })?;
        endpoint.base().clone_into(&mut self.fixture_url);
        for (name, value) in &self.options.env.0 {
            self.shell.env.set(name, value.replace(FIXTURE, &self.fixture_url));
        }
        Ok(())
    }

    fn start_on_port(&mut self, script: &str) -> Result<(Watch<'_>, Endpoint), Halt> {
        let endpoint =
            Endpoint::free().map_err(|error| cannot_start(format_args!("no free port: {error}")))?;
        let mut shell = self.shell.clone();
        shell.env.set("PORT", endpoint.port().to_string());
        let timeout = self.options.timeout;
        Ok((self.start(&shell, script, Kind::Foreground)?.0.watch(timeout), endpoint))
    }

    fn start_on_stdio(&mut self, kind: Kind) -> Result<(Watch<'_>, Input, Lines), Halt> {
        let options = self.options;
        let (server, lines) = self.start(&self.shell.clone(), &options.start, kind)?;
        let input = server.take_input().ok_or_else(|| cannot_start("it has no stdin"))?;
        Ok((server.watch(options.timeout), input, lines))
    }

    fn start(&mut self, shell: &Shell, script: &str, kind: Kind) -> Result<(&Server, Lines), Halt> {
        let script = script.replace(FIXTURE, &self.fixture_url);
        let started = Server::start(self.task, shell, &script, kind, &crate::sys::token());
        let (server, lines) = started.map_err(cannot_start)?;
        Ok((self.started.push_mut(server), lines))
    }
}

fn cannot_start(cause: impl std::fmt::Display) -> Halt {
    Halt::Died(format!("failed to start ({cause})"))
}

/// Other lines may come first, such as a banner. One from before the server read the question is no answer.
fn await_line(watch: Watch<'_>, input: &Input, lines: &Lines, expect: &str) -> Result<(), Halt> {
    let mut last = None;
    let halt = loop {
        match watch.receive(lines) {
            Ok(Some(line)) if line.contains(expect) && input.was_read() => return Ok(()),
            Ok(Some(line)) => last = Some(line),
            Ok(None) => break watch.broken("closed its stdout"),
            Err(halt) => break halt,
        }
    };
    let has_crashed = matches!(halt, Halt::Died(_)) && !watch.exit().is_ok_and(Exit::is_success);
    Err(match last.filter(|_| !has_crashed).as_deref().map(excerpt) {
        Some(last) if input.was_read() => Halt::Wrong(format!("answered without `{expect}`: {last}")),
        Some(last) => Halt::Wrong(format!("never read its stdin, so this is no answer: {last}")),
        None => halt,
    })
}

/// Closes the server's pipes, and gives it a moment to end by itself.
fn hang_up(watch: Watch<'_>, pipes: impl Sized) {
    drop(pipes);
    _ = watch.within(Duration::from_millis(200)).exit();
}

fn with_fixture(value: &Value, url: &str) -> Value {
    match value {
        Value::String(text) => text.replace(FIXTURE, url).into(),
        Value::Array(items) => items.iter().map(|item| with_fixture(item, url)).collect(),
        Value::Object(keys) => {
            keys.iter().map(|(key, item)| (key.clone(), with_fixture(item, url))).collect()
        }
        other => other.clone(),
    }
}
