use crate::support::{Project, stage};

/// A gate that starts with a good stage, which must not run, on lines 1 to 4.
#[track_caller]
fn refuses(rest: &str, line: usize, message: &str) {
    let project = Project::new(&[&stage("first", "touch $OUT/ran", ""), rest].concat());
    let ran = project.gate("run --json").exits(2).says(&format!("gate.toml:{line}:")).says(message);
    assert_eq!(ran.stdout, "");
    assert!(!project.sandbox.join("out/ran").exists());
}

#[test]
fn a_mistake_is_shown_at_its_line_before_anything_runs() {
    refuses(&stage("a", "true", "timeot = '1s'"), 8, "did you mean `timeout`?");
    refuses("[[stage]]\nname = 'a'\nuses = 'coverge'", 7, "did you mean `coverage`?");
    refuses("[[stage]]\nname = 'a'\nuses = 'dco'\nwith = { exemt = 'x' }", 8, "did you mean `exempt`?");
    refuses(&stage("a", "true", "needs = ['frist']"), 8, "did you mean `first`?");
    refuses(
        &[stage("a", "true", "needs = ['b']"), stage("b", "true", "")].concat(),
        8,
        "not an earlier stage",
    );
    refuses(&stage("a", "true", "needs = ['a']"), 8, "which is this stage");
    refuses("[[stage]]\nname = 'a'\nuses = 'coverage'", 5, "options of `coverage` in `with");
    refuses(&stage("first", "true", ""), 6, "duplicate stage name `first`");
    refuses(&stage("a b", "true", ""), 6, "bad stage name");
    refuses(&stage("a", "true", "each = 'p/['"), 8, "bad glob");
    refuses(&stage("a", "true", "each = 'p/*'"), 8, "`each` matches no directory");
    refuses(&stage("a", "true", "inputs = ['gate.toml', 'scr/**']"), 8, "`scr/**` matches no file");
    refuses(&stage("a", "true", "timeout = 'soon'"), 8, "bad duration `soon`");
    refuses(&stage("a", "true", "skip = 'later'"), 8, "15 characters");
    refuses("[[stage]]\nname = 'a'", 6, "the stage does nothing");
    refuses("[[stage]\n", 5, "error");
    refuses(&stage("a", "true", "timeout = 30"), 8, "a duration needs its unit");
    refuses(&stage("a", "true", "cache = 'yes'"), 8, "expected true or false");
}

#[test]
fn habits_from_other_tools_are_explained() {
    Project::new("[stage]\nname = 'a'").gate("run").exits(2).says("[[stage]]");
    for (line, help) in [("shell = 'bash'", "-ec"), ("shell = 'sh -c'", "-ec"), ("jobs = 0", "above zero")] {
        Project::new(&[line, "\n", &stage("a", "true", "")].concat()).gate("run").exits(2).says(help);
    }
}

#[test]
fn a_gate_must_exist_and_have_stages() {
    Project::empty().gate("run").exits(2).says("gate init");
    Project::new("jobs = 2").gate("run").exits(2).says("no stages");
    Project::new(&stage("lint", "true", "")).gate("run lnit").exits(2).says("did you mean `lint`?");
}

#[test]
fn a_config_above_the_worktree_is_not_used() {
    let project = Project::empty();
    project.write("../gate.toml", stage("a", "true", "")).gate("run").exits(2);
    project.gate("run --config ../gate.toml").exits(0);
}

#[test]
fn the_limits_are_stated() {
    let stages = |count, keys| (0..count).map(|n| stage(&format!("s{n}"), "true", keys)).collect::<String>();
    Project::new(&stages(1001, "")).gate("run").exits(2).says("1,000 stages");
    Project::new(&[stages(1, ""), "#".repeat(1 << 20)].concat()).gate("run").exits(2).says("1 MiB");
    let project = Project::new(&stages(101, "each = 'p/*'"));
    project.sh("mkdir p; cd p; mkdir $(seq 100)");
    project.gate("run").exits(2).says("10,000 tasks");
}
