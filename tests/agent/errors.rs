//! Whatever goes wrong, the hook exits 0 and says why.

use std::process::Stdio;

use serde_json::json;

use super::{Agent, Answer, STAGE, hook, repository};
use crate::support::{GATE, Project, Ran};

#[test]
fn malformed_input_is_named() {
    let project = repository(STAGE);
    for input in [&b""[..], b"{", b"[]", b"{}", b"\xff\0", br#"{"hook_event_name": "Stop", "cwd": 1}"#] {
        hook(&project, input).only_tells("does not hold a hook event");
    }
    hook(&project, br#"{"hook_event_name": "Stop", "cwd": "/no/such/dir"}"#).only_tells("cannot enter");
    hook(&project, b"\xef\xbb\xbf{\"hook_event_name\": \"Notification\"}\r\n").is_silent();
}

#[test]
fn text_that_was_cut_inside_an_emoji_is_still_read() {
    let (project, _agent) = Agent::at_work("");
    let send = |fields: &str| {
        let cwd = json!(project.dir);
        hook(&project, format!(r#"{{"session_id": "session", "cwd": {cwd}, {fields}}}"#).as_bytes())
    };
    let claim = r#""hook_event_name": "Stop", "last_assistant_message": "Done \ud83c""#;
    send(claim).blocks("no check has passed");
    send(
        r#""hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "pytest"},
        "tool_response": {"stdout": "3 passed \ud83c"}"#,
    )
    .is_silent();
    send(claim).is_silent();
}

#[test]
fn endless_input_is_refused() {
    Answer::of(Project::empty().try_sh("gate hook agent < /dev/zero")).only_tells("over the limit");
}

#[test]
fn input_that_is_never_closed_does_not_hang_the_agent() {
    let (reader, _writer) = std::io::pipe().unwrap();
    let ran = Ran::of(Project::empty().command(GATE).args(["hook", "agent"]).stdin(Stdio::from(reader)));
    Answer::of(ran).only_tells("does not hold a hook event");
}

#[test]
fn outside_git_only_a_claim_is_remarked_on() {
    let project = Project::without_git();
    let agent = Agent::start(&project);
    agent.runs("pytest");
    agent.says("Hello").is_silent();
    agent.says("Done.").only_tells("not in a git repository");
}

#[test]
fn a_store_that_cannot_be_written_blocks_once() {
    let project = repository(STAGE);
    project.write(".git/gate", "not a directory").write("src/app.py", "two\n");
    let agent = Agent::unseen(&project, "session");
    agent.send("SessionStart", json!({ "source": "startup" })).only_tells("cannot write");
    agent.says("Done.").blocks("gate run").tells("cannot write");
    agent.with("stop_hook_active", true).says("Done.").only_tells("cannot write");
}

#[test]
fn bad_options_are_errors_of_gate_toml() {
    for (option, said) in [
        ("mode = 'off'", "block, warn, run"),
        ("test_patterns = '('", "bad regular expression"),
        ("test_patterns = '.*'", "any command"),
        ("test_command = ' '", "the command is empty"),
    ] {
        Project::new(&format!("[agent]\n{option}\n{STAGE}")).gate("list").exits(2).says(said);
    }
}

#[test]
fn old_baselines_make_way_for_new_ones() {
    let project = repository(STAGE);
    let on_shelf = |script: &str| project.sh(&format!("cd .git/gate/worktrees/*/agents/baselines; {script}"));
    Agent::start(&project);
    on_shelf("touch old-{1..44}");
    Agent::unseen(&project, "later").send("SessionStart", json!({})).is_silent();
    assert_eq!(on_shelf("ls | wc -l"), "40");
    assert_ne!(on_shelf("find . -type f -size +0"), "");
}
