//! The three ways in which MCP messages travel.

use std::time::Duration;

use serde_json::{Value, json};

use super::headers::{Headers, REVISION};
use crate::check::server::{Answer, Halt, Input, Lines, MAX_BYTES, Watch, excerpt, lines_of};
use crate::sys::net::http::{Client, Endpoint, Request, Response};

const EVENT_STREAM: &str = "text/event-stream";
const SESSION: &str = "Mcp-Session-Id";

pub trait Transport {
    fn send(&mut self, watch: Watch<'_>, message: &Value, headers: Headers) -> Result<(), Halt>;

    fn receive(&mut self, watch: Watch<'_>) -> Result<Value, Halt>;
}

/// One message a line.
pub struct Stdio {
    pub input: Input,
    pub lines: Lines,
}

impl Transport for Stdio {
    fn send(&mut self, watch: Watch<'_>, message: &Value, _: Headers) -> Result<(), Halt> {
        self.input.send(watch, &message.to_string())
    }

    fn receive(&mut self, watch: Watch<'_>) -> Result<Value, Halt> {
        loop {
            let line = watch.receive(&self.lines)?.ok_or_else(|| watch.broken("closed its stdout"))?;
            if !line.trim().is_empty() {
                return parse(&line, "on stdout, where logs do not belong");
            }
        }
    }
}

/// HTTP+SSE: one stream brings every message, and its first event says where to post.
pub struct Sse {
    client: Client,
    post: Request,
    events: Events,
    refusal: Option<Value>,
}

impl Sse {
    pub fn open(watch: Watch<'_>, endpoint: &Endpoint, path: &str) -> Result<Self, Halt> {
        let (client, mut request) = (Client::of(endpoint), endpoint.request("GET", path));
        request.headers.push(("Accept".to_owned(), EVENT_STREAM.to_owned()));
        let response = exchange(watch, &client, request.clone())?;
        if !is_stream(&response) {
            let answer = read(watch, response)?;
            let (status, quote) = (answer.status, answer.quote());
            return Err(Halt::Wrong(format!("answered GET {path} with {status} and no event stream{quote}")));
        }
        let events = Events::of(response);
        let target = events.next(watch, "endpoint")?;
        let url = request.url.join(target.trim()).ok().filter(|url| url.port() == request.url.port());
        let url = url.filter(|url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")));
        let url =
            url.ok_or_else(|| Halt::Wrong(format!("named an endpoint elsewhere: {}", excerpt(&target))))?;
        Ok(Self { client, post: Request { url, ..endpoint.request("POST", path) }, events, refusal: None })
    }
}

impl Transport for Sse {
    fn send(&mut self, watch: Watch<'_>, message: &Value, _: Headers) -> Result<(), Halt> {
        let response = exchange(watch, &self.client, posting(&self.post, message, Headers::new()))?;
        if !response.status().is_success() {
            self.refusal = Some(refusal(message, &read(watch, response)?)?);
        }
        Ok(())
    }

    fn receive(&mut self, watch: Watch<'_>) -> Result<Value, Halt> {
        self.refusal.take().map_or_else(|| self.events.message(watch), Ok)
    }
}

/// Streamable HTTP: each request is answered with one message or with a stream of them.
pub struct Streamable {
    client: Client,
    post: Request,
    events: Option<Events>,
    reply: Option<Value>,
}

impl Streamable {
    pub fn new(endpoint: &Endpoint, path: &str) -> Self {
        let mut post = endpoint.request("POST", path);
        post.headers.push(("Accept".to_owned(), format!("application/json, {EVENT_STREAM}")));
        Self { client: Client::of(endpoint), post, events: None, reply: None }
    }

    /// Ends the session, if there is one. A server need not allow that.
    pub fn close(self, watch: Watch<'_>, revision: &str) {
        let mut request = Request { method: "DELETE".to_owned(), ..self.post };
        if request.headers.iter().any(|(name, _)| name == SESSION) {
            request.headers.push((REVISION.to_owned(), revision.to_owned()));
            _ = watch.within(Duration::from_secs(1)).finish(self.client.call(request));
        }
    }
}

impl Transport for Streamable {
    fn send(&mut self, watch: Watch<'_>, message: &Value, headers: Headers) -> Result<(), Halt> {
        let response = exchange(watch, &self.client, posting(&self.post, message, headers))?;
        let session = response.headers().get(SESSION).and_then(|id| id.to_str().ok());
        if let Some(id) = session.filter(|_| message["method"] == "initialize") {
            self.post.headers.push((SESSION.to_owned(), id.to_owned()));
        }
        if !response.status().is_success() {
            self.reply = Some(refusal(message, &read(watch, response)?)?);
        } else if is_request(message) && is_stream(&response) {
            self.events = Some(Events::of(response));
        } else if is_request(message) {
            let answer = read(watch, response)?;
            self.events = None;
            self.reply = Some(parse(&answer.body, "over HTTP").or_else(|_| refusal(message, &answer))?);
        }
        Ok(())
    }

    fn receive(&mut self, watch: Watch<'_>) -> Result<Value, Halt> {
        match (self.reply.take(), &self.events) {
            (Some(reply), _) => Ok(reply),
            (None, Some(events)) => events.message(watch),
            (None, None) => Err(Halt::Wrong("answered a request with the reply to another".to_owned())),
        }
    }
}

/// Server-sent events.
struct Events(Lines);

impl Events {
    fn of(response: Response) -> Self {
        Self(lines_of(response.into_body().into_reader()))
    }

    fn message(&self, watch: Watch<'_>) -> Result<Value, Halt> {
        parse(&self.next(watch, "message")?, "in its event stream")
    }

    /// The data of the next event of the kind `wanted` that has any.
    fn next(&self, watch: Watch<'_>, wanted: &str) -> Result<String, Halt> {
        let (mut kind, mut data) = (None, String::new());
        while data.len() < MAX_BYTES {
            let line = watch.receive(&self.0)?.ok_or_else(|| watch.broken("ended its event stream early"))?;
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match field {
                "event" => kind = Some(value.to_owned()),
                "data" => data.extend([value, "\n"]),
                _ if !line.is_empty() => {}
                _ if kind.as_deref().unwrap_or("message") == wanted && !data.trim().is_empty() => {
                    return Ok(data);
                }
                _ => (kind, data) = (None, String::new()),
            }
        }
        Err(Halt::Wrong(format!("sent an event over the limit of {} MiB", MAX_BYTES >> 20)))
    }
}

fn parse(text: &str, place: &str) -> Result<Value, Halt> {
    let message = serde_json::from_str(text).ok().filter(|message: &Value| message["jsonrpc"] == "2.0");
    message
        .ok_or_else(|| Halt::Wrong(format!("sent something that is not JSON-RPC {place}: {}", excerpt(text))))
}

fn is_request(message: &Value) -> bool {
    message.get("method").and(message.get("id")).is_some()
}

fn is_stream(response: &Response) -> bool {
    let media_type = response.body().mime_type().unwrap_or_default();
    response.status().is_success() && media_type.trim().eq_ignore_ascii_case(EVENT_STREAM)
}

fn posting(post: &Request, message: &Value, headers: Headers) -> Request {
    let mut request = Request { body: Some(message.to_string()), ..post.clone() };
    request.headers.push(("Content-Type".to_owned(), "application/json".to_owned()));
    request.headers.extend(headers);
    request
}

fn exchange(watch: Watch<'_>, client: &Client, request: Request) -> Result<Response, Halt> {
    watch.finish(client.call(request))?.map_err(|error| watch.no_answer(&error))
}

fn read(watch: Watch<'_>, response: Response) -> Result<Answer, Halt> {
    watch.finish(|| Answer::read(response))?.map_err(|error| watch.no_answer(&error))
}

/// An HTTP failure as the error reply to `message`. Only a request can have one.
fn refusal(message: &Value, answer: &Answer) -> Result<Value, Halt> {
    let body: Value = serde_json::from_str(&answer.body).unwrap_or_default();
    let said = body["error"]["message"].as_str().map_or_else(|| answer.quote(), |text| format!(": {text}"));
    let why = excerpt(&format!("HTTP {}{said}", answer.status));
    if is_request(message) {
        Ok(json!({ "id": message["id"], "error": { "message": why } }))
    } else {
        Err(Halt::Wrong(format!("refused `{}` ({why})", message["method"].as_str().unwrap_or("a reply"))))
    }
}
