//! What `start` announces, and whether gate may send requests there.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use serde::Deserialize;
use serde_json::Value;
use url::{Host, Url};

use super::contract::Contract;
use super::reason::{Fault, Reason};
use crate::check::server::{Halt, Lines, Watch, excerpt};
use crate::model::text;
use crate::sys::net::{self, http::Endpoint};

const ANNOUNCE: &str = r#"have `start` print {"url": "http://127.0.0.1:PORT", "pid": PID} on a line of its stdout and flush it,
or set `port_env` and have it listen on the port in that variable"#;

#[derive(Deserialize)]
pub struct Announcement {
    pub url: String,
    #[serde(default)]
    pid: Value,
}

impl Announcement {
    fn parse(line: &str) -> Option<Self> {
        let object = Some(line).filter(|line| line.trim_start().starts_with('{'))?;
        serde_json::from_str(object).ok().filter(|announcement: &Self| !announcement.url.is_empty())
    }

    pub fn pid(&self) -> Option<i32> {
        self.pid.as_i64()?.try_into().ok().filter(|&pid| pid > 0)
    }

    /// Applies the contract's rules to the URL before anything is looked up or sent.
    pub fn endpoint(&self, contract: &Contract, watch: Watch<'_>) -> Result<Endpoint, Fault> {
        let invalid = |why: &str| Reason::UrlInvalid.because(format!("the announced URL {why}"));
        let mut url = Url::parse(&self.url).map_err(|error| invalid(&format!("is not one: {error}")))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                invalid("has a user name or password").remedy("send credentials in a route's `headers`")
            );
        }
        url.set_fragment(None);
        let shown = excerpt(url.as_str());
        let (host, port) = match (url.scheme(), url.host(), url.port_or_known_default()) {
            ("http", Some(host), Some(port)) if port > 0 => (host.to_owned(), port),
            ("https", ..) => {
                return Err(invalid(&format!("{shown} needs TLS, which gate does not speak"))
                    .remedy("serve plain HTTP on loopback for this check"));
            }
            _ => return Err(invalid(&format!("{shown} is not of the form http://HOST:PORT"))),
        };
        let addresses = match host {
            Host::Domain(ref name) if name == "localhost" => net::loopback(port),
            Host::Domain(_) => Vec::new(),
            Host::Ipv4(ip) => vec![SocketAddr::from((ip, port))],
            Host::Ipv6(ip) => vec![SocketAddr::from((ip, port))],
        };
        let ip = addresses.first().map(|address| address.ip().to_canonical());
        if !ip.as_ref().is_some_and(IpAddr::is_loopback) && !contract.allow_hosts.contains(&host) {
            let remedy = format!(r#"announce 127.0.0.1 or localhost, or add allow_hosts = ["{host}"]"#);
            return Err(invalid(&format!("{shown} is not on loopback")).remedy(remedy));
        }
        check_port(port, contract)?;
        if !addresses.is_empty() {
            return Ok(Endpoint { url, addresses });
        }
        let found = watch.finish(move || (host.to_string(), port).to_socket_addrs());
        let found =
            found.map_err(|halt| halt.to_string()).and_then(|it| it.map_err(|error| error.to_string()));
        let found = found.map_err(|why| invalid(&format!("{shown} cannot be resolved: {why}")))?;
        Ok(Endpoint { url, addresses: found.collect() })
    }
}

pub fn await_announcement(watch: Watch<'_>, lines: &Lines) -> Result<Announcement, Fault> {
    let halt = loop {
        match watch.receive(lines) {
            Ok(Some(line)) => match Announcement::parse(&line) {
                Some(announcement) => return Ok(announcement),
                None => continue,
            },
            Ok(None) => break watch.broken("ended its output"),
            Err(halt) => break halt,
        }
    };
    Err(match halt {
        Halt::Died(how) => Reason::BootFailed.because(format!("`start` {how} before it announced a URL")),
        Halt::TimedOut(limit) => Reason::NotReady
            .because(format!("`start` announced no URL within {}", text::time(limit)))
            .remedy(ANNOUNCE),
        halt => {
            Reason::BootFailed.because(format!("`start` {halt} without announcing a URL")).remedy(ANNOUNCE)
        }
    })
}

fn check_port(port: u16, contract: &Contract) -> Result<(), Fault> {
    if contract.allow_ports.contains(&port) {
        return Ok(());
    }
    let why = match net::ephemeral_ports() {
        Ok(range) if range.contains(&port) => return Ok(()),
        Ok(range) => {
            format!("is outside this system's ephemeral range, {} to {}", range.start(), range.end())
        }
        Err(error) => format!("cannot be compared with this system's ephemeral range: {error}"),
    };
    Err(Reason::PortStatic.because(format!("the announced port {port} {why}")).remedy(format!(
        "bind port 0 and announce the port you get, or use `port_env`, or add allow_ports = [{port}]"
    )))
}
