//! MCP tool calls: against the protocol's own servers and SDK, and against odd habits.

use std::path::PathBuf;

use super::smoking;
use crate::boot::assert_nothing_left;
use crate::support::{Project, installed};

/// The reference server listens on every address unless it is made not to.
const LOOPBACK_ONLY: &str = r#"
const { prototype } = require("node:net").Server;
const { listen } = prototype;
prototype.listen = function (port, ...rest) { return listen.call(this, Number(port), "127.0.0.1", ...rest); };
require("node:fs").appendFileSync(`${process.env.OUT}/pid`, `${process.pid}\n`);
"#;

/// The SDK refuses a stateless call whose headers do not repeat its body.
const SDK_SERVER: &str = r#"
import os, sys
from typing import Annotated
from mcp.server.mcpserver import MCPServer
from pydantic import Field

server = MCPServer("greeter")

@server.tool()
def greet(name: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Name"})]) -> str:
    return f"hello {name}"

options = {"json_response": True} if sys.argv[1] == "json" else {}
server.run("streamable-http", host="127.0.0.1", port=int(os.environ["PORT"]), **options)
"#;

fn python_tools() -> PathBuf {
    let install =
        "python3 -m venv . && bin/pip install -q mcp-server-time==2026.10.19 mcp==2.4.1 tzdata==2025.2";
    installed("mcp-python", install).join("bin")
}

fn everything(servers: &[impl AsRef<str>]) -> Project {
    let install = "npm install --prefix . --no-audit --no-fund --ignore-scripts \
        @modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/sdk@1.32.3";
    let program = installed("mcp-node", install).join("node_modules/.bin/mcp-server-everything");
    let project = smoking(servers);
    project.write("loopback.js", LOOPBACK_ONLY);
    project.script(
        "everything",
        &format!("#!/bin/sh\nexec node -r ./loopback.js '{}' \"$@\"\n", program.display()),
    );
    project
}

#[test]
fn the_reference_server_answers_over_all_three_transports() {
    let project = everything(&[("stdio", "stdio"), ("sse", "sse"), ("streamableHttp", "http")].map(|(mode, mcp)| {
        format!("start = './everything {mode}', mcp = '{mcp}', tool = 'echo', arguments = {{ message = 'hi' }}, expect = 'Echo: hi'")
    }));
    project.gate("run --json").exits(0).says("2025-11-25 over stdio").says("over SSE").says("over HTTP");
    assert_nothing_left(&project);
}

#[test]
fn a_wrong_tool_argument_path_or_answer_fails() {
    let project = everything(&[
        "start = './everything stdio', mcp = 'stdio', tool = 'ecko'",
        "start = './everything stdio', mcp = 'stdio', tool = 'echo'",
        "start = './everything stdio', mcp = 'stdio', tool = 'echo', arguments = { message = 'hi' }, expect = 'text'",
        "start = './everything sse', mcp = 'http', tool = 'echo'",
        "start = './everything sse', mcp = 'sse', path = '/absent', tool = 'echo'",
    ]);
    let ran = project.gate("run --json").exits(1).says("0 of 5 servers").says("did you mean `echo`?");
    ran.says("with an error")
        .says("without `text`")
        .says("refused `initialize` (HTTP 404")
        .says("no event stream");
}

#[test]
fn the_time_server_answers_in_both_kinds_of_revision() {
    let program = python_tools().join("mcp-server-time");
    let project = smoking(&["", ", protocol = 'handshake'"].map(|more| {
        format!(
            "start = '\"$SERVER\" --local-timezone UTC', mcp = 'stdio', tool = 'get_current_time', \
             arguments = {{ timezone = 'Asia/Tokyo' }}, expect = '+09:00'{more}"
        )
    }));
    let ran = project.env("SERVER", program.to_str().unwrap()).gate("run --json").exits(0);
    ran.says("2026-07-28 over stdio").says("2025-11-25 over stdio");
}

#[test]
fn a_stateless_call_over_http_repeats_its_body_in_headers() {
    let project = smoking(&[("json", "Zoë"), ("stream", "Al")].map(|(mode, name)| {
        format!(
            "start = '\"$PYTHON\" greeter.py {mode}', mcp = 'http', protocol = 'stateless', tool = 'greet', \
             arguments = {{ name = '{name}' }}, expect = 'hello {name}'"
        )
    }));
    project.write("greeter.py", SDK_SERVER);
    let python = python_tools().join("python");
    project.env("PYTHON", python.to_str().unwrap()).gate("run --json").exits(0).says("2026-07-28 over HTTP");
}

fn with_habit(habit: &str) -> String {
    format!("start = 'node mcp.js {habit}', mcp = 'stdio', tool = 'work', expect = 'done'")
}

#[test]
fn servers_with_odd_but_lawful_habits_pass() {
    smoking(&["pings", "silent", "quits", "slow-stateless"].map(with_habit)).gate("run").exits(0);
}

#[test]
fn servers_that_break_the_protocol_or_do_not_finish_fail() {
    let project = smoking(&["logs", "alien", "fails", "asks", "empty"].map(with_habit));
    let ran = project.gate("run --json").exits(1).says("0 of 5 servers").says("not JSON-RPC on stdout");
    ran.says("1999-01-01").says("with an error: done badly").says("input_required").says("no content");
}

#[test]
fn a_fixture_is_started_first_and_its_url_passed_on() {
    let call = "start = 'node mcp.js fetches', mcp = 'stdio', tool = 'work', arguments = { urls = ['{fixture}/page'] }";
    let project = smoking(&[format!("{call}, expect = 'GET', fixture = 'node service.js'")]);
    project.gate("run").exits(0);
    assert_eq!(project.out("requests"), "GET /page\n");
    assert_nothing_left(&project);
    smoking(&[format!("{call}, fixture = 'exit 5'")])
        .gate("run")
        .exits(1)
        .says("has a fixture that exited with code 5");
}
