//! Test runs as evidence.

use serde_json::{Value, json};

use super::{Agent, STAGE, repository, success};

#[test]
fn a_pass_counts_until_an_edit_or_a_failure() {
    let (project, agent) = Agent::at_work("");
    agent.claims().blocks("run the project's tests");
    agent.runs_while("pytest", || project.write("tests/__pycache__/a.pyc", "left behind"));
    agent.runs("pytest | tail");
    agent.claims().is_silent();
    agent.tool("PostToolUseFailure", "pytest -x", Value::Null);
    agent.claims().blocks("`pytest -x` failed");
    agent.runs("pytest");
    agent.claims().is_silent();
    project.write("src/app.py", "three\n");
    agent.claims().blocks("src/app.py changed");
}

#[test]
fn the_block_says_why_a_run_did_not_count() {
    let (project, agent) = Agent::at_work("");
    project.write("package.json", r#"{"scripts": {"test": "jest || true", "test:unit": "echo ok"}}"#);
    for (command, why) in [
        ("echo pytest passed", "such as `npm test`"),
        ("pytest || true", "it is ignored"),
        ("pytest | tail", "piped"),
        ("pytest --collect-only", "`--collect-only`"),
        ("npm test", "it is ignored"),
        ("npm run test:unit", "its script runs no tests"),
    ] {
        agent.runs(command);
        agent.claims().blocks(why);
    }
}

#[test]
fn a_run_whose_filter_matched_no_test_is_no_pass() {
    let (project, agent) = Agent::at_work("");
    project.write("lib.rs", "#[test]\nfn works() {}\n").sh("rustc --test lib.rs -o $OUT/tests");
    let ends = |filter: &str| {
        let stdout = project.sh(&format!("$OUT/tests --color always {filter}"));
        agent.tool("PostToolUse", &format!("cargo test {filter}"), json!({ "stdout": stdout }));
        agent.claims()
    };
    ends("nosuch").blocks("shows no test that passed").blocks("0 passed");
    ends("works").is_silent();
    agent.tool("PostToolUseFailure", "cargo test", Value::Null);
    ends("nosuch").blocks("`cargo test` failed");
}

#[test]
fn a_pass_from_before_a_failed_gate_stays_void_whatever_runs_next() {
    let lint = "[[stage]]\nname = 'lint'\nrun = 'true'\n";
    let (project, agent) = Agent::at_work(&format!("[agent]\naccept = 'tests'\n{lint}{STAGE}"));
    project.write("src/app.py", "a bug\n");
    agent.runs("pytest");
    project.gate("run").exits(1);
    for next in ["run lint", "clean"] {
        project.gate(next).exits(0);
        agent.claims().blocks("The gate has failed on this content since it last passed");
    }
    agent.runs("pytest");
    agent.claims().is_silent();
}

#[test]
fn a_package_script_counts_for_the_runner_that_it_reaches() {
    let (project, agent) = Agent::at_work("");
    project.write("package.json", r#"{"scripts": {"test:api": "jest api", "test:types": "tsc"}}"#);
    agent.runs("npm run test:types");
    agent.claims().blocks("no check has passed");
    agent.runs("npm run test:api");
    agent.claims().is_silent();
}

#[test]
fn an_unfinished_command_is_no_pass() {
    let (_project, agent) = Agent::at_work("");
    agent.tool("PostToolUse", "pytest", json!({ "stdout": "", "backgroundTaskId": "b1" }));
    agent.tool("PostToolUse", "pytest", json!({ "stdout": "", "interrupted": true }));
    let input = json!({ "command": "pytest", "run_in_background": true });
    agent
        .send("PostToolUse", json!({ "tool_name": "Bash", "tool_input": input, "tool_response": success() }));
    agent.claims().blocks("in the background");
}

#[test]
fn a_run_during_which_source_changed_is_no_pass() {
    let (project, agent) = Agent::at_work("");
    agent.runs_while("pytest", || project.write("src/app.py", "three\n"));
    agent.claims().blocks("src/app.py changed while the command ran");
    agent.runs_while("git stash && pytest && git stash pop", || {
        project.sh("git stash -q && git stash pop -q")
    });
    agent.claims().blocks("src/app.py changed while the command ran");
}

#[test]
fn with_its_start_unseen_a_run_must_come_last_and_be_younger_than_the_files() {
    let (_project, agent) = Agent::at_work("");
    agent.tool("PostToolUse", "pytest && sed -i s/a/b/ src/app.py", success());
    agent.claims().blocks("other commands followed it");
    agent.with("duration_ms", 3_600_000).tool("PostToolUse", "pytest", success());
    agent.claims().blocks("changed while the command ran");
    agent.tool("PostToolUse", "pytest && echo ok", success());
    agent.claims().is_silent();
}

#[test]
fn a_pass_counts_only_where_it_ran() {
    let ((project, agent), other) = (Agent::at_work(""), repository(""));
    let dir = other.dir.display();
    agent.runs(&format!("cd {dir} && pytest"));
    agent.runs(&format!("cargo test --manifest-path={dir}/README.md"));
    agent.runs(&format!("pytest {dir}/src"));
    agent.claims().blocks("is outside this worktree");
    // Claude Code's `cwd` has followed the `cd` by the time that the command ends.
    agent.with("cwd", json!(project.dir.join("src"))).tool("PreToolUse", "cd .. && pytest", Value::Null);
    agent.tool("PostToolUse", "cd .. && pytest", success());
    agent.claims().is_silent();
}

#[test]
fn a_gate_may_accept_tests_and_name_its_own_runners() {
    let options = "[agent]\naccept = 'tests'\ntest_patterns = ['rake test']\ntest_command = './check all'\n";
    let (project, agent) = Agent::at_work(&format!("{options}{STAGE}"));
    agent.runs("echo rake test");
    agent.claims().blocks("run `./check all` or `gate run`");
    for command in ["bundle exec rake test", "./check all 2>&1", "go test ./..."] {
        project.write("src/app.py", format!("bug {command}"));
        agent.runs(command);
        agent.claims().is_silent();
    }
    project.gate("run").exits(1);
    agent.claims().blocks("`test` failed");
}

#[test]
fn codex_does_not_say_how_a_command_ended_so_none_is_a_pass() {
    let (_project, agent) = Agent::at_work("");
    agent.with("turn_id", "1").tool("PostToolUse", "pytest", json!("3 passed\nProcess exited with code 0"));
    agent.claims().blocks("does not tell hooks how a command ended");
}

#[test]
fn gemini_s_result_is_read_from_its_last_lines() {
    let (_project, agent) = Agent::at_work("");
    let ends = |text: &str| {
        let response = json!({ "llmContent": format!("<untrusted_context>\n{text}\n</untrusted_context>") });
        let input = json!({ "command": "pytest", "dir_path": "src" });
        let event =
            json!({ "tool_name": "run_shell_command", "tool_input": input, "tool_response": response });
        agent.send("AfterTool", event).is_silent();
        agent.claims()
    };
    ends("Command moved to background (PID: 7). Output hidden.").blocks("in the background");
    ends("Output: 1 skipped in 0.01s\nProcess Group PGID: 7").blocks("shows no test that passed");
    ends("Output: a\nExit Code: 0\nExit Code: 1\nProcess Group PGID: 7").blocks("`pytest` failed");
    ends("Output: a\nSignal: 9\nProcess Group PGID: 7").blocks("`pytest` failed");
    ends("Output: a\nExit Code: 1\n3 passed\nProcess Group PGID: 7").is_silent();
}

#[test]
fn the_block_says_why_a_receipt_from_another_shell_does_not_count() {
    let (project, agent) = Agent::at_work("[[stage]]\nname = 'a'\nrun = 'true'");
    project.env("SKIP", "a").gate("run").exits(0).says("receipt kept");
    agent.claims().blocks("other variables that narrow checks");
}

#[test]
fn a_receipt_that_counts_only_in_another_shell_does_not_revive_a_pass() {
    let (project, agent) =
        Agent::at_work("[agent]\naccept = 'tests'\n[[stage]]\nname = 'a'\nrun = 'test -n \"$SKIP\"'");
    agent.runs("pytest");
    project.gate("run").exits(1);
    project.env("SKIP", "a").gate("run").exits(0);
    agent.claims().blocks("The gate has failed on this content since it last passed");
}
