//! The options of `uses = "smoke"`.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::boot::{Expected, Script, UrlPath};
use crate::config::{Span, Variables};

/// Stands for the URL of a server's `fixture`.
pub const FIXTURE: &str = "{fixture}";

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SmokeOptions")]
pub struct Options {
    /// Each is started, asked one thing and stopped.
    #[serde(deserialize_with = "at_least_one")]
    pub servers: Vec<Server>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "ServerKeys")]
#[schemars(rename = "SmokeServer")]
pub struct Server {
    pub name: String,
    pub start: Script,
    pub dir: PathBuf,
    pub env: Variables,
    pub fixture: Option<Script>,
    #[schemars(skip)]
    pub timeout: Duration,
    #[schemars(skip)]
    pub question: Question,
}

#[derive(Debug, Clone)]
pub enum Question {
    Line { send: String, expect: Expected },
    Http { path: UrlPath, expect: Option<Expected> },
    Mcp(ToolCall),
}

impl Question {
    pub fn is_on_stdio(&self) -> bool {
        matches!(self, Self::Line { .. } | Self::Mcp(ToolCall { transport: Transport::Stdio, .. }))
    }
}

#[derive(Debug, Clone)]
pub struct ToolCall {
    pub transport: Transport,
    pub protocol: Option<Protocol>,
    pub path: Option<UrlPath>,
    pub tool: String,
    pub arguments: Value,
    pub expect: Option<Expected>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "McpTransport")]
pub enum Transport {
    Stdio,
    Sse,
    Http,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "McpProtocol")]
pub enum Protocol {
    Handshake,
    Stateless,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ServerKeys {
    /// Starts the server in the foreground. One that listens gets its port as `PORT`.
    start: Script,
    /// How the report names it. `start` by default.
    name: Option<String>,
    /// The working directory, relative to the task's.
    dir: Option<PathBuf>,
    #[serde(default)]
    env: Variables,
    /// A helper server, started first on its own `PORT`. `{fixture}` is its URL.
    fixture: Option<Script>,
    /// The time to start and answer. "30s" by default.
    timeout: Option<Span>,
    /// A line for its stdin.
    send: Option<String>,
    /// The path to GET, or that of the MCP endpoint.
    path: Option<UrlPath>,
    /// Call an MCP tool over this transport.
    mcp: Option<Transport>,
    /// The kind of MCP revision to speak. By default the server is asked.
    protocol: Option<Protocol>,
    tool: Option<String>,
    arguments: Option<Map<String, Value>>,
    /// Text that the answer must contain.
    expect: Option<Expected>,
}

impl TryFrom<ServerKeys> for Server {
    type Error = &'static str;

    fn try_from(keys: ServerKeys) -> Result<Self, Self::Error> {
        let ServerKeys { start, name, dir, env, fixture, timeout, .. } = keys;
        let ServerKeys { send, path, mcp, protocol, tool, arguments, expect, .. } = keys;
        if mcp.is_none() && (tool.is_some() || arguments.is_some() || protocol.is_some()) {
            return Err(r#"`tool`, `arguments` and `protocol` need `mcp`: "stdio", "sse" or "http""#);
        }
        let arguments = Value::Object(arguments.unwrap_or_default());
        let texts = [&arguments.to_string(), &start.to_string()];
        if fixture.is_none()
            && texts.into_iter().chain(&send).chain(env.0.values()).any(|t| t.contains(FIXTURE))
        {
            return Err("`{fixture}` is used, but the server has no `fixture`");
        }
        let question = match (mcp, send, path) {
            (None, None, None) => return Err("the server is asked nothing: give it `send`, `path` or `mcp`"),
            (None, Some(send), None) => {
                Question::Line { send, expect: expect.ok_or("`send` needs `expect`")? }
            }
            (_, Some(_), _) => {
                return Err("a server is asked one thing: `send` goes with neither `path` nor `mcp`");
            }
            (None, None, Some(path)) => Question::Http { path, expect },
            (Some(Transport::Stdio), None, Some(_)) => return Err("MCP over stdio has no `path`"),
            (Some(transport), None, path) => {
                let tool = tool.ok_or("`mcp` needs the `tool` to call")?;
                Question::Mcp(ToolCall { transport, protocol, path, tool, arguments, expect })
            }
        };
        let timeout = timeout.map_or(Duration::from_secs(30), |span| span.0);
        let name = name.unwrap_or_else(|| start.trim().to_owned());
        Ok(Self { name, start, dir: dir.unwrap_or_default(), env, fixture, timeout, question })
    }
}

fn at_least_one<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Server>, D::Error> {
    let servers = Vec::deserialize(deserializer)?;
    if servers.is_empty() {
        return Err(serde::de::Error::custom("`servers` is empty, so nothing would be checked"));
    }
    Ok(servers)
}
