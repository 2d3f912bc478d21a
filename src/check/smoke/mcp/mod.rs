//! Just enough of a Model Context Protocol client to call one tool.

mod headers;
mod transport;

use std::time::Duration;

use serde_json::{Value, json};
use transport::Transport;
pub use transport::{Sse, Stdio, Streamable};

use crate::check::server::{Halt, Watch, excerpt};
use crate::config::checks::smoke::{Protocol, ToolCall};
use crate::model::text;

const STATELESS: &str = "2026-07-28";
/// Newest first.
const HANDSHAKES: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// How long a server may say nothing to `server/discover` before it is offered the handshake.
const SILENCE: Duration = Duration::from_secs(2);

/// A result, or the server's reason for giving none.
type Reply = Result<Value, String>;

pub struct Session<'a> {
    transport: &'a mut dyn Transport,
    /// The one that is agreed or being tried.
    revision: Option<&'static str>,
    /// The input schema of the tool to call.
    schema: Value,
    last_id: u64,
    has_begun: bool,
}

impl<'a> Session<'a> {
    pub fn new(transport: &'a mut dyn Transport) -> Self {
        Self { transport, revision: None, schema: Value::Null, last_id: 0, has_begun: false }
    }

    /// Whether the server has agreed to a revision.
    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// Calls the tool and judges its result. Returns the revision that was spoken.
    pub fn call(&mut self, watch: Watch<'_>, call: &ToolCall) -> Result<String, Halt> {
        self.begin(watch, call.protocol)?.map_err(Halt::Wrong)?;
        self.has_begun = true;
        self.schema = self.find_tool(watch, &call.tool)?["inputSchema"].take();
        let params = json!({ "name": call.tool, "arguments": call.arguments });
        let result = self.request(watch, "tools/call", params)?.map_err(Halt::Wrong)?;
        judge(&result, call).map_err(Halt::Wrong)?;
        Ok(self.revision.unwrap_or_default().to_owned())
    }

    fn begin(&mut self, watch: Watch<'_>, protocol: Option<Protocol>) -> Result<Reply, Halt> {
        match protocol {
            Some(Protocol::Handshake) => self.initialize(watch),
            Some(Protocol::Stateless) => self.discover(watch),
            None => match self.discover(watch.within(SILENCE)) {
                Ok(Err(refusal)) => {
                    Ok(self.initialize(watch)?.map_err(|also| format!("{refusal}, and {also}")))
                }
                // A stateless server that was only slow to start refuses the handshake.
                Err(Halt::TimedOut(_)) => match self.initialize(watch)? {
                    Err(refusal) => {
                        Ok(self.discover(watch)?.map_err(|also| format!("{refusal}, and {also}")))
                    }
                    agreed => Ok(agreed),
                },
                settled => settled,
            },
        }
    }

    fn discover(&mut self, watch: Watch<'_>) -> Result<Reply, Halt> {
        self.revision = Some(STATELESS);
        Ok(self.request(watch, "server/discover", json!({}))?.and_then(|result| {
            let offered = &result["supportedVersions"];
            if items(offered).any(|revision| revision == STATELESS) {
                return Ok(result);
            }
            Err(format!("offers the revisions {}, without {STATELESS}", excerpt(&offered.to_string())))
        }))
    }

    fn initialize(&mut self, watch: Watch<'_>) -> Result<Reply, Halt> {
        self.revision = None;
        let params = json!({ "protocolVersion": HANDSHAKES[0], "capabilities": {}, "clientInfo": client() });
        let reply = self.request(watch, "initialize", params)?;
        if let Ok(result) = &reply {
            let chosen = &result["protocolVersion"];
            self.revision = HANDSHAKES.into_iter().find(|known| chosen == known);
            if self.revision.is_none() {
                let chosen = excerpt(&chosen.to_string());
                return Ok(Err(format!("chose the revision {chosen}, which gate does not speak")));
            }
            self.send(watch, json!({ "method": "notifications/initialized" }))?;
        }
        Ok(reply)
    }

    fn find_tool(&mut self, watch: Watch<'_>, name: &str) -> Result<Value, Halt> {
        /// Enough names to suggest one from, however many pages there are.
        const REMEMBERED: usize = 1000;
        let (mut params, mut others) = (json!({}), Vec::new());
        loop {
            let page = self.request(watch, "tools/list", params)?.map_err(Halt::Wrong)?;
            if let Some(tool) = items(&page["tools"]).find(|tool| tool["name"] == name) {
                return Ok(tool.clone());
            }
            let names = items(&page["tools"]).filter_map(|tool| tool["name"].as_str());
            others.extend(names.take(REMEMBERED - others.len()).map(excerpt));
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            params = json!({ "cursor": cursor });
        }
        let hint = match text::closest(name, others.iter().map(String::as_str)) {
            Some(near) => format!("did you mean `{near}`?"),
            None if others.is_empty() => "it lists none".to_owned(),
            None => format!("it lists {}", text::some_of(&others)),
        };
        Err(Halt::Wrong(format!("has no tool `{name}`; {hint}")))
    }

    fn request(&mut self, watch: Watch<'_>, method: &str, mut params: Value) -> Result<Reply, Halt> {
        if self.revision == Some(STATELESS) {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": client(),
            });
        }
        self.last_id += 1;
        self.send(watch, json!({ "id": self.last_id, "method": method, "params": params }))?;
        loop {
            let mut message = self.transport.receive(watch)?;
            match (message["method"].as_str(), &message["id"]) {
                (Some(_), Value::Null) => {}
                (Some("ping"), id) => self.send(watch, json!({ "id": id, "result": {} }))?,
                (Some(_), id) => {
                    let error = json!({ "code": -32601, "message": "Method not found" });
                    self.send(watch, json!({ "id": id, "error": error }))?;
                }
                (None, id) if *id != self.last_id => {}
                (None, _) if message["error"].is_null() && message["result"].is_object() => {
                    return Ok(Ok(message["result"].take()));
                }
                (None, _) => {
                    let why = message["error"]["message"]
                        .as_str()
                        .map_or_else(|| message.to_string(), str::to_owned);
                    return Ok(Err(format!("refused `{method}` ({})", excerpt(&why))));
                }
            }
        }
    }

    fn send(&mut self, watch: Watch<'_>, mut message: Value) -> Result<(), Halt> {
        message["jsonrpc"] = "2.0".into();
        self.transport.send(watch, &message, headers::of(&message, self.revision, &self.schema))
    }
}

fn client() -> Value {
    json!({ "name": "gate", "version": env!("CARGO_PKG_VERSION") })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// `expect` is looked for in what the tool said, and not in the protocol around it.
fn judge(result: &Value, call: &ToolCall) -> Result<(), String> {
    let texts = items(&result["content"])
        .flat_map(|item| [&item["text"], &item["uri"], &item["resource"]["text"]])
        .filter_map(|text| text.as_str().map(str::to_owned));
    let structured =
        Some(&result["structuredContent"]).filter(|value| !value.is_null()).map(Value::to_string);
    let said = texts.chain(structured).collect::<Vec<_>>().join("\n");
    let (tool, quote) = (&call.tool, excerpt(&said));
    match (result["resultType"].as_str(), call.expect.as_deref()) {
        (Some(kind), _) if kind != "complete" => Err(format!("did not complete `{tool}`: {}", excerpt(kind))),
        _ if result["isError"] == true => Err(format!("answered `{tool}` with an error: {quote}")),
        _ if !result["content"].is_array() && said.is_empty() => {
            Err(format!("answered `{tool}` with no content"))
        }
        (_, Some(expect)) if !said.contains(expect) => {
            Err(format!("answered `{tool}` without `{expect}`: {quote}"))
        }
        _ => Ok(()),
    }
}
