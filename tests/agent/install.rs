//! `gate hook install --agent`, and `uninstall`.

use serde_json::{Value, json};

use super::{Agent, Answer, STAGE, repository};

const CLAUDE: &str = ".claude/settings.json";

#[test]
fn each_agent_gets_a_stop_hook_that_works_and_outlasts_the_timeout() {
    let (project, _agent) = Agent::at_work(&format!("[agent]\ntimeout = '20m'\n{STAGE}"));
    for (name, file, stop, timeout) in [
        ("claude", CLAUDE, "Stop", 1260),
        ("codex", ".codex/hooks.json", "Stop", 1260),
        ("gemini", ".gemini/settings.json", "AfterAgent", 1_260_000),
    ] {
        project.at("src").gate(&format!("hook install --agent {name}")).exits(0).says(file);
        let settings: Value = serde_json::from_str(&project.read(file)).unwrap();
        let handler = &settings["hooks"][stop][0]["hooks"][0];
        assert_eq!(handler["timeout"], timeout);
        let event = json!({ "hook_event_name": stop, "session_id": name, "last_assistant_message": "Done" });
        let shell = project.env("EVENT", event.to_string()).env("HOOK", handler["command"].as_str().unwrap());
        Answer::of(shell.try_sh(r#"sh -c "$HOOK" <<< "$EVENT""#)).blocks("gate run");
        shell.try_sh(r#"PATH=/nowhere /bin/sh -c "$HOOK""#).exits(1);
    }
}

#[test]
fn installing_twice_and_uninstalling_leaves_the_file_as_it_was() {
    let project = repository(STAGE);
    let tabs = "\u{feff}{\r\n\t\"z\": 1.50,\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t{\"hooks\": [{\"command\": \
        \"lint && gate hook agent\"}]} // ours\r\n\t\t]\r\n\t},\r\n\t\"a\": \"\\u00e9\"\r\n}";
    for original in
        [tabs, "{}\n", r#"{"a":[1]}"#, "{\n    // none yet\n}\n", "/* a */ {\n  \"a\": 1 // b\n}\n"]
    {
        project.write(CLAUDE, original).gate("hook install --agent claude").exits(0).says("Added");
        let installed = project.read(CLAUDE);
        assert_eq!(installed.matches("gate hook agent || exit 1").count(), 8, "{installed}");
        assert!(
            original != tabs || installed.contains("\r\n\t\t\"PreToolUse\": [\r\n\t\t\t{\r\n"),
            "{installed}"
        );
        project.gate("hook install --agent claude").exits(0).says("already");
        assert_eq!(project.read(CLAUDE), installed);
        project.gate("hook uninstall --agent claude").exits(0).says("Removed");
        assert_eq!(project.read(CLAUDE), original);
    }
}

#[test]
fn a_hook_that_shares_a_group_with_gate_s_stays() {
    let project = repository(STAGE);
    let with = |handlers: Value| json!({ "hooks": { "Stop": [{ "hooks": handlers }] } });
    let (own, other) =
        (json!({ "command": "/opt/gate hook agent", "timeout": 5 }), json!({ "command": "say" }));
    project.write(CLAUDE, with(json!([own, other])).to_string()).gate("hook install --agent claude").exits(0);
    assert!(project.read(CLAUDE).contains(r#""/opt/gate hook agent","timeout":600"#));
    project.gate("hook uninstall --agent claude").exits(0);
    assert_eq!(project.read(CLAUDE), with(json!([other])).to_string());
}

#[test]
fn a_linked_file_stays_a_link() {
    let project = repository(STAGE);
    project.sh("mkdir .claude && ln -s ../shared.json .claude/settings.json");
    project.gate("hook install --agent claude").exits(0);
    assert!(project.read("shared.json").contains("gate hook agent"));
    project.gate("hook uninstall --agent claude").exits(0);
    assert!(project.dir.join(CLAUDE).is_symlink());
    assert_eq!(project.read("shared.json"), "{}\n");
}

#[test]
fn invalid_settings_are_left_alone() {
    let project = repository(STAGE);
    project.gate("hook uninstall --agent claude").exits(0).says("does not call gate");
    assert!(!project.dir.join(".claude").exists());
    for broken in ["{\"a\": ", "[]", r#"{"hooks": []}"#, r#"{"hooks": {"Stop": "x"}}"#] {
        project.write(CLAUDE, broken).gate("hook install --agent claude").exits(2).says("left as it is");
        assert_eq!(project.read(CLAUDE), broken);
    }
}
