use super::{CI, finds_the_marked_lines, run};

const RULE: &str = "action-pins";
const SHA: &str = "0123456789abcdef0123456789abcdef01234567";

#[test]
fn write_permissions_and_secrets_make_a_job_credentialed() {
    let workflow = "on: push
permissions: { packages: write }
env: { TOKEN: '${{ secrets.github_token }}' }
jobs:
  inherits: { steps: [uses: a/BAD@v1] }
  replaces: { permissions: { issues: write }, steps: [uses: a/b@v1] }
  oidc: { permissions: { id-token: write }, steps: [uses: a/BAD@v1] }
  pushes: { permissions: { contents: write }, steps: [parallel: [uses: a/BAD@v1]] }
  all: { permissions: write-all, steps: [uses: a/BAD@v1] }
  named: { permissions: {}, steps: [{ uses: a/BAD@v1, with: { key: '${{ secrets.NPM }}' } }] }
  indexed: { permissions: {}, steps: [{ uses: a/BAD@v1, if: 'secrets[matrix.name]' }] }
  whole: { permissions: {}, steps: [uses: a/BAD@v1, run: 'echo ${{ toJSON(secrets) }}'] }
  prose: { permissions: {}, steps: [uses: a/b@v1, run: cat secrets.txt] }
  passes: { permissions: {}, secrets: inherit, uses: a/BAD/.github/workflows/x.yml@v1 }
";
    let shared = "on: push\nenv: { A: '${{ secrets.A }}' }\njobs: { a: { steps: [uses: a/BAD@v1] } }";
    let project = finds_the_marked_lines(RULE, "", &[(CI, workflow), (".github/workflows/env.yaml", shared)]);
    run(&project).says("the job `named` uses the secret `NPM`").says("gh api repos/a/BAD/commits/v1");
}

#[test]
fn trust_flows_back_through_artifacts_and_outputs() {
    let workflow = "on: push
jobs:
  detect: { outputs: { a: b }, steps: [uses: a/BAD@v1] }
  unread: { outputs: { a: b }, steps: [uses: a/b@v1] }
  build:
    needs: [detect, unread]
    if: needs.Detect.outputs.a && needs.unread.result == 'success'
    steps: [uses: Actions/Upload-Artifact@BAD]
  test: { needs: build, steps: [uses: a/b@v1] }
  aside: { steps: [uses: actions/upload-artifact@v4] }
  publish: { needs: test, permissions: write-all, steps: [uses: actions/download-artifact@BAD] }
  tag: { needs: aside, permissions: write-all, steps: [run: a] }
  any: { outputs: { a: b }, steps: [uses: a/BAD@v1] }
  dump: { needs: any, permissions: write-all, steps: [run: 'echo ${{ toJSON(needs) }}'] }
";
    let project = finds_the_marked_lines(RULE, "", &[(CI, workflow)]);
    run(&project).says("uploads an artifact that the credentialed job `publish` can download");
}

#[test]
fn a_pin_is_a_whole_commit_with_its_release() {
    let (upper, digest) = (SHA.to_uppercase(), "a".repeat(64));
    let workflow = format!(
        "on: push
jobs:
  other: {{ steps: [&loose {{ uses: a/BAD@v1 }}] }}
  a:
    permissions: write-all
    steps:
      - uses: a/b@{SHA} # v1.2.3
      - uses: 'a/b/c@{SHA}'  #v10.0.0
      - uses: a/BAD@{SHA}
      - uses: a/BAD@{SHA} # v1
      - uses: a/BAD@{upper} # v1.2.3
      - uses: a/BAD@0123456 # v1.2.3
      - uses: docker://BAD:3
      - uses: docker://alpine@sha256:{digest}
      - uses: ./BAD
      - uses: Ours/tool@main
      - *loose
"
    );
    let project = finds_the_marked_lines(RULE, "with.action-pins.allow = 'ours/*'", &[(CI, &workflow)]);
    run(&project).says("by the alias on line 17");
}

#[test]
fn local_actions_and_called_workflows_are_followed() {
    let caller = "on: push
jobs:
  build: { steps: [uses: ./upload] }
  call: { needs: build, permissions: write-all, uses: ./.github/workflows/called.yml }
";
    let called = "on: workflow_call
jobs:
  inherits: { steps: [uses: a/BAD@v1] }
  shrinks: { permissions: {}, steps: [uses: a/b@v1] }
";
    let action =
        "runs:\n  using: composite\n  steps:\n    - uses: ./upload\n    - uses: actions/upload-artifact@BAD";
    let files = [(CI, caller), (".github/workflows/called.yml", called), ("upload/action.yml", action)];
    finds_the_marked_lines(RULE, "", &files);
}

#[test]
fn a_called_workflows_own_permissions_count_for_its_caller() {
    let caller = "on: push
jobs:
  build: { steps: [uses: actions/upload-artifact@BAD] }
  call: { needs: build, uses: ./.github/workflows/called.yml }
";
    let called = "on: workflow_call\njobs: { a: { permissions: { contents: write }, steps: [run: a] } }";
    finds_the_marked_lines(RULE, "", &[(CI, caller), (".github/workflows/called.yml", called)]);
}
