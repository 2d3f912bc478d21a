//! The options of `uses = "boot"`, and the kinds of value that `smoke` shares with it.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use ureq::http;

use crate::config::{List, Span};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "BootOptions")]
pub struct Options {
    /// Commands that prepare fixtures.
    pub setup: Option<List>,
    /// Starts the server. Without it, the `pre-merge-*` scripts of package.json are the contract.
    pub start: Option<Script>,
    /// Commands that undo `setup` and `start`. They always run.
    pub teardown: Option<List>,
    /// Polled until it answers 200. "/healthz" by default.
    pub ready: Option<UrlPath>,
    /// Each is probed once.
    pub routes: Option<Vec<Route>>,
    /// The limit of each step: "30s" by default, and at most "5m".
    pub step_timeout: Option<StepTimeout>,
    /// Ports outside the system's ephemeral range that may be announced.
    pub allow_ports: Option<Vec<u16>>,
    /// Hosts other than loopback that may be announced.
    #[serde(default)]
    pub allow_hosts: Hosts,
    /// gate picks the port and passes it in this variable, and nothing need be announced.
    pub port_env: Option<VariableName>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub path: UrlPath,
    /// GET by default.
    pub method: Option<Method>,
    /// The status that passes, or a list of them. 200 by default.
    pub status: Option<Statuses>,
    #[serde(default)]
    pub headers: Headers,
    /// A string is sent as it is, and anything else as JSON.
    pub body: Option<Value>,
    /// Text that the answer must contain.
    pub expect: Option<Expected>,
}

/// Defines strings that are checked as they are read.
macro_rules! checked_strings {
    ($($(#[$doc:meta])* $name:ident: $is_valid:expr, $complaint:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Deserialize, JsonSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(&text) { Ok(Self(text)) } else { Err(format!("{text:?} {}", $complaint)) }
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }
    )*};
}

checked_strings! {
    /// A command.
    Script: |text| !text.trim().is_empty() && !text.contains('\0'), "is not a command";
    /// A path that starts with `/`, and perhaps a query.
    UrlPath: |text| text.starts_with('/') && !text.contains(char::is_control),
        "is not a path: it must start with `/` and hold no control characters";
    /// Text that is not empty.
    Expected: |text| !text.is_empty(), "is in every answer: name some text to expect";
    /// The name of an environment variable.
    VariableName: |text| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
        "is not the name of an environment variable";
    /// An HTTP method, in either case.
    Method: |text| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphabetic()), "is not an HTTP method";
}

/// A duration of at most five minutes.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "Span")]
pub struct StepTimeout(pub Duration);

impl TryFrom<Span> for StepTimeout {
    type Error = &'static str;

    fn try_from(span: Span) -> Result<Self, Self::Error> {
        if span.0.is_zero() || span > Span::minutes::<5>() {
            return Err("a step's timeout must be above zero and at most 5 minutes");
        }
        Ok(Self(span.0))
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "OneOrMoreStatuses")]
pub struct Statuses(pub Vec<u16>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected an HTTP status, such as 200, or a list of them")]
enum OneOrMoreStatuses {
    One(u16),
    More(Vec<u16>),
}

impl TryFrom<OneOrMoreStatuses> for Statuses {
    type Error = &'static str;

    fn try_from(given: OneOrMoreStatuses) -> Result<Self, Self::Error> {
        let statuses = match given {
            OneOrMoreStatuses::One(status) => vec![status],
            OneOrMoreStatuses::More(statuses) => statuses,
        };
        if statuses.is_empty() || statuses.iter().any(|status| !(100..600).contains(status)) {
            return Err("name at least one HTTP status, each from 100 to 599");
        }
        Ok(Self(statuses))
    }
}

/// HTTP headers, by name.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Headers(pub BTreeMap<String, String>);

impl TryFrom<BTreeMap<String, String>> for Headers {
    type Error = String;

    fn try_from(table: BTreeMap<String, String>) -> Result<Self, String> {
        let is_bad = |(name, value): &(&String, &String)| {
            http::HeaderName::try_from(*name).is_err() || http::HeaderValue::try_from(*value).is_err()
        };
        match table.iter().find(is_bad) {
            Some((name, _)) => Err(format!("the header {name:?} has a character that HTTP does not allow")),
            None => Ok(Self(table)),
        }
    }
}

/// Host names and IP addresses.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(try_from = "List")]
pub struct Hosts(#[schemars(with = "Vec<String>")] pub Vec<url::Host>);

impl TryFrom<List> for Hosts {
    type Error = String;

    fn try_from(hosts: List) -> Result<Self, String> {
        let parse = |host: &String| {
            let parsed = host.parse().map(url::Host::Ipv6).or_else(|_| url::Host::parse(host));
            parsed.ok().filter(|_| !host.contains('*')).ok_or_else(|| {
                format!("{host:?} is not a host: write one name or IP address, with no scheme or port")
            })
        };
        hosts.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }
}
