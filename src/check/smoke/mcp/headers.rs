//! The HTTP headers that repeat parts of an MCP message, for gateways that do not read bodies.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::STATELESS;

pub type Headers = Vec<(String, String)>;

pub const REVISION: &str = "MCP-Protocol-Version";

/// `schema` is the input schema of the tool, if `message` calls one.
pub fn of(message: &Value, revision: Option<&str>, schema: &Value) -> Headers {
    let mut headers = Headers::new();
    headers.extend(revision.map(|revision| (REVISION.to_owned(), revision.to_owned())));
    if revision == Some(STATELESS) {
        headers.extend(header("Mcp-Method", &message["method"]));
        headers.extend(header("Mcp-Name", &message["params"]["name"]));
        mirror(schema, &message["params"]["arguments"], &mut headers);
    }
    headers
}

/// Adds the arguments, at any depth, that the schema marks with `x-mcp-header`.
fn mirror(schema: &Value, arguments: &Value, headers: &mut Headers) {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        match property["x-mcp-header"].as_str() {
            Some(name) => headers.extend(header(&format!("Mcp-Param-{name}"), &arguments[key])),
            None => mirror(property, &arguments[key], headers),
        }
    }
}

fn header(name: &str, value: &Value) -> Option<(String, String)> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        _ => return None,
    };
    let survives = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    Some((name.to_owned(), if survives { text } else { format!("=?base64?{}?=", STANDARD.encode(text)) }))
}
