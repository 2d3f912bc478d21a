//! `uses = "smoke"`: each server is started, asked one thing and stopped.

mod mcp;
mod trial;

use serde_json::json;

use self::trial::Trial;
use crate::check::server::Halt;
use crate::check::{Check, Task};
use crate::config::checks::smoke::{Options, Server};
use crate::model::{Class, Finding, Outcome, Result, Status, text};
use crate::sys::clock;

impl Check for Options {
    fn run(&self, task: &Task<'_>) -> Result<Outcome> {
        let (mut findings, mut notes, mut servers) = (Vec::new(), Vec::new(), Vec::new());
        for server in &self.servers {
            let (name, began) = (&server.name, task.crew.now());
            let Trial { answer, stderr } = Trial::of(task, server);
            let took = task.crew.now() - began;
            let mut row =
                json!({ "name": name, "passed": answer.is_ok(), "duration_ms": clock::millis(took) });
            match answer {
                _ if task.crew.is_cancelled() => {
                    return Ok(Outcome { status: Status::Cancelled, findings, ..Outcome::default() });
                }
                Ok(how) => notes.push(format!("ok    {name}  ({how}, {})", text::time(took))),
                Err(halt) => {
                    notes.push(format!("FAIL  {name}"));
                    // The last server's output is the end of the log, which the report shows anyway.
                    if servers.len() + 1 < self.servers.len() {
                        notes.extend(stderr.iter().map(|line| format!("      | {line}")));
                    }
                    row["stderr"] = json!(stderr);
                    findings.push(finding(server, &halt));
                }
            }
            servers.push(row);
        }
        let answered = servers.len() - findings.len();
        let summary = format!("{answered} of {} answered", text::count(servers.len(), "server"));
        let reason = findings.first().map(|finding| finding.rule.clone());
        let class = reason.is_some().then_some(Class::CodeDefect);
        let data = json!({ "servers": servers });
        Ok(Outcome { reason, class, notes, data, ..Outcome::of(findings) }.summary(summary))
    }
}

fn finding(server: &Server, halt: &Halt) -> Finding {
    let name = &server.name;
    let advice = if server.question.is_on_stdio() {
        "have it flush each line of its stdout"
    } else {
        "have it listen on $PORT, at 127.0.0.1 or ::1"
    };
    match halt {
        Halt::Died(how) => Finding::error("server_exited", format!("`{name}` {how} before it answered")),
        Halt::Wrong(what) => Finding::error("wrong_answer", format!("`{name}` {what}")),
        Halt::TimedOut(_) | Halt::Cancelled => Finding::error("no_answer", format!("`{name}` {halt}"))
            .remedy(format!("{advice}; if it is only slow, raise its `timeout`")),
    }
}
