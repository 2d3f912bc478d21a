//! When a stop is blocked, and when it is let through.

use serde_json::json;

use super::{Agent, STAGE, repository};

#[test]
fn a_claim_needs_a_receipt_for_the_content_as_it_is() {
    let (project, agent) = Agent::at_work(STAGE);
    agent.says("Not done yet.").is_silent();
    agent.runs("pytest");
    agent.claims().blocks("src/app.py changed").blocks("run `gate run`").blocks("only the whole gate");
    project.gate("run test").exits(0);
    agent.claims().blocks("narrowed by `test`");
    project.gate("run").exits(0);
    agent.claims().is_silent();
    project.commit("Change the app");
    agent.claims().is_silent();
    project.write("src/app.py", "three\n").commit("Change it again");
    agent.claims().blocks("src/app.py changed");
}

#[test]
fn docs_and_what_was_there_before_the_session_need_nothing() {
    let project = repository(STAGE);
    project.write("src/app.py", "the user's own edit\n").write("settings.yaml", "a: 1\n");
    let agent = Agent::start(&project);
    project.write("README.md", "# Better\n").write("docs/guide.md", "Hello\n").commit("Document");
    agent.claims().is_silent();
    project.write("settings.yaml", "a: 2\n");
    agent.claims().blocks("settings.yaml changed");
}

#[test]
fn deleted_and_new_source_count_and_a_restarted_session_forgets_neither() {
    let project = repository(STAGE);
    let agent = Agent::start(&project);
    agent.says("Hello.").is_silent();
    project.sh("mv src/app.py src/main.py");
    for source in ["compact", "resume"] {
        agent.send("SessionStart", json!({ "source": source })).is_silent();
        agent.send("UserPromptSubmit", json!({ "prompt": "Go on" })).is_silent();
        agent.claims().blocks("src/main.py, src/app.py changed");
    }
}

#[test]
fn the_user_s_edits_between_turns_are_not_the_agent_s() {
    let project = repository(STAGE);
    let agent = Agent::start(&project);
    agent.says("Here is how it works.").is_silent();
    project.write("src/app.py", "the user's own edit\n");
    agent.send("UserPromptSubmit", json!({ "prompt": "Is it right?" })).is_silent();
    agent.claims().is_silent();
}

#[test]
fn a_worktree_entered_later_is_compared_with_the_base() {
    let project = repository(STAGE);
    let (agent, feature) = (Agent::start(&project), project.worktree("feature"));
    let moved = agent.with("cwd", json!(feature.dir.join("src")));
    feature.write("README.md", "# Better\n").commit("Document");
    moved.claims().is_silent();
    feature.write("src/app.py", "two\n").commit("Change the app");
    moved.claims().blocks("src/app.py changed");
    agent.claims().is_silent();
}

#[test]
fn with_no_start_seen_and_no_base_commits_still_count() {
    let project = repository(STAGE);
    project.write("README.md", "# Better\n");
    Agent::unseen(&project, "first").claims().is_silent();
    project.write("src/app.py", "two\n").commit("Change the app");
    Agent::unseen(&project, "second").claims().blocks("src/app.py changed");
}

#[test]
fn a_commit_made_just_after_the_transcript_is_the_agent_s() {
    let project = repository(STAGE);
    let transcript = project.sandbox.join("transcript.jsonl");
    project.write(&transcript, "").write("src/app.py", "two\n").commit("Change the app");
    Agent::unseen(&project, "session")
        .with("transcript_path", json!(transcript))
        .claims()
        .blocks("src/app.py");
}

#[test]
fn new_settings_and_scripts_count_but_not_what_tools_leave_behind() {
    let project = repository(STAGE);
    let agent = Agent::start(&project);
    project.write("run.log", "left behind\n").write("notes.txt", "to self\n");
    agent.claims().is_silent();
    project.sh("touch Dockerfile app.yaml deploy && chmod +x deploy");
    agent.claims().blocks("Dockerfile, app.yaml, deploy changed");
    project.sh("rm Dockerfile app.yaml deploy; touch requirements-dev.txt");
    agent.claims().blocks("requirements-dev.txt changed");
}

#[test]
fn the_user_is_told_of_a_weakened_gate_that_git_ignores() {
    let project = repository("");
    project.write(".git/info/exclude", "gate.toml\n").write("gate.toml", STAGE);
    let agent = Agent::start(&project);
    agent.claims().is_silent();
    project.write("gate.toml", "[[stage]]\nname = 'test'\nrun = 'true'\n");
    agent.claims().only_tells("gate: gate.toml changed");
}

#[test]
fn a_subagent_answers_only_for_what_changed_since_it_started() {
    let (project, agent) = Agent::at_work(STAGE);
    let (reader, writer) = (agent.with("agent_id", "reader"), agent.with("agent_id", "writer"));
    [&reader, &writer].iter().for_each(|agent| agent.send("SubagentStart", json!({})).is_silent());
    reader.says("Done.").is_silent();
    project.write("src/more.py", "new\n");
    writer.says("Done.").blocks("but src/more.py changed");
    agent.with("agent_id", "unseen").says("Done.").blocks("src/app.py, src/more.py changed");
}

#[test]
fn the_third_block_in_a_row_is_a_warning_counted_by_agent_and_repository() {
    let ((_project, agent), (_other, elsewhere)) = (Agent::at_work(STAGE), Agent::at_work(STAGE));
    agent.says("Done.").blocks("gate run");
    agent.send("BeforeAgent", json!({ "prompt": "the block's reason" })).is_silent();
    agent.says("Done.").blocks("gate run");
    elsewhere.says("Done.").blocks("gate run");
    agent.with("agent_id", "helper").says("Done.").blocks("gate run");
    agent.with("session_id", "another").says("Done.").blocks("gate run");
    agent.says("Done.").only_tells("released after 2 blocks");
    agent.says("Done.").blocks("gate run");
}

#[test]
fn the_block_says_what_failed_and_a_later_failure_voids_a_receipt() {
    let gate =
        "[[stage]]\nname = 'lint'\nrun = 'if [ -e $OUT/bad ]; then echo line 3 is wrong; exit 1; fi'\n";
    let (project, agent) = Agent::at_work(gate);
    project.gate("run").exits(0);
    agent.tool("PostToolUseFailure", "pytest", json!(null));
    agent.claims().blocks("`pytest` failed");
    project.gate("run").exits(0);
    agent.claims().is_silent();
    project.try_sh("touch $OUT/bad; gate run").exits(1);
    agent
        .claims()
        .blocks("`lint` failed")
        .blocks("> line 3 is wrong")
        .blocks("Fix that, then run `gate run`");
}

#[test]
fn blocked_infrastructure_and_a_quarantine_are_to_be_reported() {
    let gate = "[[stage]]\nname = 'boot'\nuses = 'boot'\n\
        with = { setup = 'false', start = 'true', teardown = 'false', routes = [{ path = '/' }] }\n";
    let (project, agent) = Agent::at_work(gate);
    project.gate("run").exits(1);
    agent.claims().blocks("Do not retry").blocks("report it to the user");
    project.gate("run").exits(1);
    agent.claims().blocks("(quarantined)").blocks("Do not retry");
}

#[test]
fn the_user_is_told_of_a_weakened_broken_or_deleted_gate() {
    let (project, agent) = Agent::at_work(STAGE);
    project.write("gate.toml", "[[stage]]\nname = 'test'\nrun = 'true'\n").commit("Weaken the gate");
    project.gate("run").exits(0);
    agent.claims().only_tells("gate.toml changed");
    agent.send("UserPromptSubmit", json!({ "prompt": "I know" })).is_silent();
    agent.claims().is_silent();
    project.write("gate.toml", "[[stage");
    agent.claims().tells("gate.toml changed").only_tells("checked nothing: gate.toml:1");
    project.sh("rm gate.toml");
    agent.claims().blocks("run the project's tests").tells("gate.toml changed");
}

#[test]
fn unchecked_items_of_the_ledger_block_in_spite_of_a_receipt() {
    let (project, agent) = Agent::at_work(&format!("[agent]\nledger = 'TODO.md'\n{STAGE}"));
    project.write("TODO.md", "\u{feff}- [ ] Log in\r\n- [x] Log out\r\n").gate("run").exits(0);
    agent.claims().blocks("TODO.md has 1 unchecked item:\n- [ ] Log in\n");
    project.write("TODO.md", "- [ ] Log in (out of scope: next release)\n").gate("run").exits(0);
    agent.claims().is_silent();
}

#[test]
fn mode_warn_only_tells_the_user() {
    let (_project, agent) = Agent::at_work(&format!("[agent]\nmode = 'warn'\n{STAGE}"));
    agent.claims().only_tells("src/app.py changed");
}

#[test]
fn the_last_message_is_found_wherever_the_agent_puts_it() {
    let (project, agent) = Agent::at_work(STAGE);
    agent.send("AfterAgent", json!({ "prompt_response": "All tests pass." })).blocks("gate run");
    agent.send("Stop", json!({ "turn_id": "1", "last_assistant_message": null })).is_silent();
    let said =
        json!({ "type": "assistant", "message": { "content": [{ "type": "text", "text": "Done." }] } });
    let transcript = project.sandbox.join("transcript.jsonl");
    project.write(&transcript, format!("{said}\n"));
    agent.send("Stop", json!({ "transcript_path": transcript })).blocks("gate run");
    project.write(&transcript, format!("{said}\n{}\n", json!({ "type": "user" })));
    agent.send("Stop", json!({ "transcript_path": transcript })).only_tells("could not be read");
    agent.send("Stop", json!({})).only_tells("could not be read, and src/app.py changed");
    project.gate("run").exits(0);
    agent.send("Stop", json!({})).is_silent();
}
