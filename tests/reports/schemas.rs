use serde_json::{Value, json};

use super::{hostile, violations};
use crate::support::Project;

#[test]
fn real_reports_fit_the_schema_and_altered_ones_do_not() {
    let project = hostile();
    let schema = project.gate("schema report").exits(0).json();
    let failed = project.gate("run --json --keep-going").exits(1).json();
    let stale = project.write("new", "").gate("report --format json").json();
    let no_verdict =
        Project::new("stage = [{ name = 'a', run = 'echo >>gate.toml' }]").gate("run --json").exits(75);
    for report in [&failed, &stale, &no_verdict.json()] {
        assert_eq!(violations(&schema, report), None);
    }
    for (place, value) in
        [("/verdict", json!("OK")), ("/tasks/0/status", json!("fine")), ("/score", json!("9"))]
    {
        let mut altered = failed.clone();
        *altered.pointer_mut(place).unwrap() = value;
        assert!(violations(&schema, &altered).is_some(), "{place}");
    }
    assert!(violations(&schema, &json!({})).is_some());
}

#[test]
fn the_config_schema_and_gate_agree_on_each_stage() {
    let project = Project::empty();
    let schema = project.gate("schema config").exits(0).json();
    let stages = [
        (true, "run = ['a', 'b'], timeout = '90s', env = { A = 'b' }, inputs = 'src/**', outputs = []"),
        (true, "uses = 'install-fresh'"),
        (true, "uses = 'parity'"),
        (true, "uses = 'dco', with = { exempt = '*@example.com' }"),
        (true, "uses = 'changes', with = { sources = ['lib/**'] }"),
        (true, "uses = 'guards', with = { off = { skills = 'the skills are vendored here' } }"),
        (true, "uses = 'guards', with = { only = 'action-pins' }"),
        (
            true,
            "uses = 'coverage', with = { report = 'l', lines = 90.5, floors = { 'a/**' = { lines = 5 } } }",
        ),
        (true, "uses = 'smoke', with.servers = [{ start = 's', mcp = 'stdio', tool = 't', timeout = '5s' }]"),
        (
            true,
            "uses = 'boot', with = { start = 's', allow_hosts = 'h', routes = [{ path = '/', status = 204 }] }",
        ),
        (false, "description = 'does nothing'"),
        (false, "run = 'a', cahce = true"),
        (false, "run = 1"),
        (false, "run = 'a', with = { exempt = 'x' }"),
        (false, "uses = 'nothing'"),
        (false, "uses = 'parity', with = { exempt = 'x' }"),
        (false, "uses = 'dco', with = { lines = 90 }"),
        (false, "uses = 'guards', with = { of = {} }"),
        (false, "uses = 'coverage'"),
        (false, "uses = 'coverage', with = { report = 'l', lines = 'most' }"),
        (false, "uses = 'smoke', with.servers = [{ start = 's', mcp = 'pigeon', tool = 't' }]"),
        (false, "uses = 'boot', with = { start = 's', routes = [{ paht = '/' }] }"),
    ];
    for (is_valid, keys) in stages {
        let text = format!("stage = [{{ name = 'a', {keys} }}]");
        project.write("gate.toml", &text).gate("list").exits(if is_valid { 0 } else { 2 });
        let wrong = violations(&schema, &toml::from_str::<Value>(&text).unwrap());
        assert_eq!(wrong.is_none(), is_valid, "{keys}: {wrong:?}");
    }
}
