use super::{CI, finds_the_marked_lines, guarded, places, stage};

const RULE: &str = "local-only";

#[test]
fn no_workflow_may_name_or_reach_a_local_script() {
    let manifest =
        r#"{ "scripts": { "local:gate": "a", "ci": "b", "preci": "npm run local:gate", "test": "c" } }"#;
    let workflow = "on: workflow_dispatch
jobs:
  a:
    env: { TASK: 'local:gate' } # BAD
    steps:
      - name: Unlike local:gate
        run: |
          # local:gate is for laptops
          npm test
          docker build -t local:latest .
          npm run local:gate # BAD
          npm run local:$WHICH # BAD
      - run: npm run ci # BAD
      - uses: a/b@v1
        with: { script: 'yarn local:${{ inputs.which }}' } # BAD
";
    finds_the_marked_lines(RULE, "", &[("package.json", manifest), (CI, workflow)]);
}

#[test]
fn no_workflow_may_run_a_local_stage() {
    let stages = stage("live", "make live") + "local = true" + &stage("after", "b") + "needs = 'live'";
    let workflow = "on: push
jobs:
  a:
    strategy: { matrix: { stage: [unit, live] } }
    steps:
      - run: gate run unit
      - run: gate run --dry-run
      - run: gate run -n
      - run: gate run # BAD
      - run: gate --color never run live # BAD
      - run: gate run after # BAD
      - run: gate run ${{ matrix.stage }} # BAD
      - run: make live # BAD
      - { run: 'gate run ${{ env.STAGE }}', env: { STAGE: live } } # BAD
      - uses: some/gate@v1 # BAD
      - { uses: some/gate@v1, with: { stages: unit } }
      - { uses: some/gate@v1, with: { stages: 'unit, live' } } # BAD
";
    finds_the_marked_lines(RULE, &(stages + &stage("unit", "c")), &[(CI, workflow)]);
}

#[test]
fn a_script_that_cannot_be_read_may_hide_a_local_stage() {
    let files =
        [(CI, "on: push\njobs:\n  a:\n    steps: [run: sh ci.sh]"), ("ci.sh", "gate run live\necho 'a\n")];
    let project = guarded(RULE, &(stage("live", "a") + "local = true"), &files);
    assert_eq!(places(&project, "unreadable"), ["ci.sh:2"]);
}
