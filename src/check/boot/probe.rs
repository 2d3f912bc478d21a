//! The two steps that send requests: readiness and verify.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::reason::{Fault, Reason};
use crate::check::server::{Halt, Watch};
use crate::config::checks::boot::Route;
use crate::model::text;
use crate::sys::net::http::{Endpoint, Request};

const PER_REQUEST: Duration = Duration::from_secs(5);

pub fn await_ready(watch: Watch<'_>, endpoint: &Endpoint, path: &str) -> Result<(), Fault> {
    let (request, mut last) = (endpoint.request("GET", path), None);
    let ready = watch.poll(|| {
        match watch.within(PER_REQUEST).fetch(endpoint, request.clone()) {
            Ok(Ok(answer)) => match answer.judge(&[200], None) {
                Ok(()) => return Ok(Some(())),
                Err(wrong) => last = Some(format!("it last {wrong}")),
            },
            Ok(Err(error)) if crate::sys::net::is_unreachable(&error) => {
                last = Some("nothing listens there".into())
            }
            Ok(Err(error)) => last = Some(format!("it gave no HTTP answer: {error}")),
            // The end of the whole wait may cut a request short, which says less than the one before.
            Err(Halt::TimedOut(_)) => {
                _ = last.get_or_insert_with(|| "it never finished an answer".to_owned())
            }
            Err(halt) => return Err(halt),
        }
        Ok(None)
    });
    ready.map_err(|halt| match halt {
        Halt::TimedOut(limit) => {
            let (url, limit, last) = (&request.url, text::time(limit), last.unwrap_or_default());
            Reason::NotReady.because(format!("{url} was not ready within {limit}: {last}")).remedy(
                "set `ready` to a path that answers 200; if the server is only slow, raise `step_timeout`",
            )
        }
        halt => Reason::BootFailed.because(format!("the server {halt} before it was ready")),
    })
}

/// How one route did.
#[derive(Serialize)]
pub struct Probed {
    pub method: String,
    pub path: String,
    pub status: Option<u16>,
    pub passed: bool,
    pub problem: Option<String>,
}

impl Probed {
    pub fn row(&self) -> String {
        let status = self.status.map_or("---".to_owned(), |status| status.to_string());
        format!("{:4}  {status}  {} {}", if self.passed { "ok" } else { "FAIL" }, self.method, self.path)
    }

    pub fn fault(&self) -> Option<Fault> {
        Some(Reason::HealthCheckFailed.because(format!(
            "{} {} {}",
            self.method,
            self.path,
            self.problem.as_ref()?
        )))
    }
}

pub fn probe(watch: Watch<'_>, endpoint: &Endpoint, route: &Route) -> Probed {
    let request = request(endpoint, route);
    let (method, mut status) = (request.method.clone(), None);
    let verdict = match watch.check() {
        Ok(()) => watch.within(PER_REQUEST).fetch(endpoint, request).and_then(|answer| {
            let answer = answer.map_err(|error| watch.no_answer(&error))?;
            status = Some(answer.status);
            answer.judge(route.status.as_ref().map_or(&[200], |status| &status.0), route.expect.as_deref())
        }),
        Err(Halt::TimedOut(_)) => Err(Halt::Wrong("was not asked, since `step_timeout` ran out".to_owned())),
        Err(halt) => Err(halt),
    };
    let problem = verdict.err().map(|halt| match halt {
        Halt::Died(how) => format!("got no answer: the server {how}"),
        halt => halt.to_string(),
    });
    Probed { method, path: route.path.to_string(), status, passed: problem.is_none(), problem }
}

fn request(endpoint: &Endpoint, route: &Route) -> Request {
    let method = route.method.as_deref().unwrap_or("GET").to_ascii_uppercase();
    let mut request = endpoint.request(&method, &route.path);
    request.headers.extend(route.headers.0.clone());
    let is_typed = route.headers.0.keys().any(|name| name.eq_ignore_ascii_case("content-type"));
    request.body = route.body.as_ref().map(|body| match body {
        Value::String(text) => text.clone(),
        json => json.to_string(),
    });
    if !is_typed && route.body.as_ref().is_some_and(|body| !body.is_string()) {
        request.headers.push(("Content-Type".to_owned(), "application/json".to_owned()));
    }
    request
}
