use super::{WORKFLOW, checks, project, with_workflow};

const NOTHING: &str = "run = 'true'";

#[test]
fn only_what_a_branch_push_pull_request_or_merge_queue_triggers_counts() {
    for (on, counts) in [
        ("[pull_request]", true),
        ("merge_group", true),
        ("{push: {branches: [main], tags: [v*]}}", true),
        ("{push: {tags: [v*]}}", false),
        ("{pull_request: {types: [closed]}}", false),
        ("[schedule, workflow_dispatch, workflow_call]", false),
    ] {
        let project = with_workflow(NOTHING, &format!("on: {on}\njobs: {{a: {{steps: [run: mypy]}}}}"));
        assert_eq!(checks(&project).len(), usize::from(counts), "{on}");
    }
}

#[test]
fn conditions_leave_out_only_what_cannot_run() {
    let workflow = "on: [push, schedule]
jobs:
  nightly: {if: github.event_name == 'schedule', steps: [run: a]}
  after: {needs: nightly, steps: [run: b]}
  tagged: {if: \"startsWith(github.ref, 'refs/tags/')\", steps: [run: c]}
  main:
    if: github.ref == 'refs/heads/main'
    steps: [run: d, {run: e, if: failure()}, {run: f, if: steps.x.outputs.y}]";
    assert_eq!(checks(&with_workflow(NOTHING, workflow)), ["missing: d", "missing: f"]);
}

#[test]
fn matrices_anchors_and_variables_are_put_in() {
    let workflow = "on: push
env: {TOOL: cargo}
jobs:
  a:
    runs-on: ${{ matrix.os }}
    strategy: {matrix: {os: [ubuntu-latest, windows-latest], set: [x, y], exclude: [{os: ubuntu-latest, set: y}]}}
    steps:
      - run: echo FLAGS=--locked >> $GITHUB_ENV
        shell: bash
      - &test
        run: ${{ env.TOOL }} test $FLAGS -F ${{ matrix.set }}
        shell: bash
  b: {env: {FLAGS: --lib}, steps: [*test]}";
    assert_eq!(
        checks(&with_workflow("run = 'cargo test -F x --locked'", workflow)),
        [
            "covered: cargo test --locked -F x",
            "exempt: cargo test --locked -F y",
            "missing: cargo test --lib -F"
        ]
    );
}

#[test]
fn reusable_workflows_and_composite_actions_are_followed_with_their_inputs() {
    let project = with_workflow(
        NOTHING,
        "on: push\njobs: {call: {uses: ./.github/workflows/shared.yml, with: {part: api}}}",
    );
    project.write(
        ".github/workflows/shared.yml",
        "on: {workflow_call: {inputs: {part: {}}}}\njobs:\n  inner:\n    steps:\n    - uses: ./act\n      with: {dir: '${{ inputs.part }}'}",
    );
    project.write(
        "act/action.yml",
        "inputs: {dir: {}, level: {default: 3}}\nruns:\n  using: composite\n  steps:\n  - {shell: bash, run: 'lint ${{ inputs.dir }} ${{ inputs.level }}'}",
    );
    let row = &project.gate("parity --json").exits(1).json()["commands"][0];
    let fields = ["workflow", "job", "file", "line", "command"].map(|key| row[key].to_string()).join(" ");
    assert_eq!(fields, r#""shared.yml" "inner" "act/action.yml" 5 "lint api 3""#);
}

#[test]
fn a_secret_exempts_the_steps_that_get_it_and_no_others() {
    let steps = "- run: unit\n  env: {T: '${{ secrets.GITHUB_TOKEN }}', C: '${{ secrets.CODECOV_TOKEN }}'}\n\
        - run: live\n  env: {KEY: '${{ secrets.API_KEY }}'}\n- run: |\n    remote --key ${{ secrets.API_KEY }}\n    lint";
    let project = project(NOTHING, steps);
    assert_eq!(
        checks(&project),
        ["missing: unit", "exempt: live", "exempt: remote --key *", "missing: lint"]
    );
    project.gate("parity").says("it needs a secret");
}

#[test]
fn what_cannot_be_read_fails_at_its_place() {
    let fine = || project("run = 'mypy'", "- run: mypy");
    fine().write(".github/workflows/b.yml", "on: push\njobs: [\n").gate("parity").exits(1).says("b.yml:");
    project("run = 'mypy'", "- run: |\n    mypy\n    echo \"open")
        .gate("parity")
        .exits(1)
        .says("ci.yml:8")
        .says("not valid shell");
    project(NOTHING, "- {run: import x, shell: python}")
        .gate("parity")
        .exits(1)
        .says("does not read `python` scripts");
    project(NOTHING, "- uses: ./absent").gate("parity").exits(1).says("no such action");
    with_workflow(NOTHING, "on: push\njobs: {a: {uses: o/r/.github/workflows/x.yml@v1}}")
        .gate("parity")
        .exits(1)
        .says("another repository");
    project("run = 'if'", "- run: mypy").gate("parity").exits(2).says("gate.toml");
}

#[test]
fn cycles_end_with_a_message() {
    with_workflow(NOTHING, &format!("on: push\njobs: {{a: {{uses: ./{WORKFLOW}}}}}"))
        .gate("parity")
        .exits(1)
        .says("cycle");
    let project = project(NOTHING, "- uses: ./a\n- run: npm test");
    project.write("a/action.yml", "runs: {using: composite, steps: [uses: ./a]}");
    project.write("package.json", r#"{"scripts": {"test": "npm test"}}"#);
    project.gate("parity").exits(1).says("a/action.yml → a/action.yml").says("`npm test` runs itself");
}

#[test]
fn a_gate_below_the_top_of_the_worktree_sees_its_workflows() {
    let project = project(NOTHING, "- run: mypy\n  working-directory: app");
    project.write("app/gate.toml", "[[stage]]\nname = 'types'\nrun = 'mypy'");
    project.at("app").gate("parity").exits(0);
}

#[test]
fn scripts_that_multiply_are_refused() {
    let project = project("run = 'true'", "- run: npm run s0");
    let scripts: Vec<_> =
        (0..30).map(|n| format!(r#""s{n}": "npm run s{0} && npm run s{0}""#, n + 1)).collect();
    project.write("package.json", format!(r#"{{"scripts": {{{}, "s30": "jest"}}}}"#, scripts.join(",")));
    project.gate("parity").exits(1).says("cannot read `npm run s0`").says("too many commands");
}

#[test]
fn a_sourced_script_that_cannot_be_read_is_not_taken_for_set_up() {
    let project = project("run = 'a'", "- run: a\n- run: source ci/env");
    project.write("ci/env", "pytest 'a\n");
    assert_eq!(checks(&project), ["covered: a", "unreadable: source ci/env"]);
}
