use super::{CI, finds_the_marked_lines, guarded, places, run, stage};

const RULE: &str = "no-test-retries";

#[test]
fn javascript_runners_may_not_retry_but_ordinary_source_may() {
    let manifest = r#"{
  "scripts": {
    "BAD": "vitest run --retry=2",
    "fetch": "curl --retry 3 example.com",
    "once": "playwright test --retries 0"
  },
  "mocha": { "retries": 2, "BAD": 1 }
}"#;
    let files = [
        ("package.json", manifest),
        ("src/client.ts", "export const get = (url) => ky(url, { retry: 3 })"),
        ("src/client.test.ts", "it('a', () => get({ retry: 1 }))\nit('BAD', { retry: 2 }, f)"),
        ("vite.config.ts", "export default {\n proxy: { retry: 1 },\n test: { retry: 1 }, // BAD\n}"),
        ("playwright.config.ts", "export default { retries: process.env.CI ? 2 : 0 } // BAD"),
        ("jest.setup.js", "jest.retryTimes(3) // BAD"),
        (".mocharc.yml", "timeout: 1\nretries: 2 # BAD"),
        ("vendor/a.test.js", "jest.retryTimes(3)"),
    ];
    finds_the_marked_lines(RULE, "", &files);
}

#[test]
fn pytest_plugins_and_nextest_may_not_retry() {
    let pyproject = r#"[dependency-groups]
dev = ["pytest", "pytest_RerunFailures>=14"] # BAD
[tool.pytest.ini_options]
markers = ["flaky: known to be so"]
addopts = "-q --reruns 3" # BAD
[project]
keywords = ["flaky"]
retries = 3
"#;
    let files = [
        ("pyproject.toml", pyproject),
        ("tox.ini", "[testenv]\ninstall_command = pip install --retries 5\n[pytest]\nretries = 2 # BAD"),
        ("requirements/dev.txt", "flaky==3.8 # BAD\nflakyish"),
        (
            "tests/test_a.py",
            "# no @flaky here\n@pytest.mark.flaky(reruns=2) # BAD\ndef test(): get(retries=3)\nparam('BAD', marks=pytest.mark.flaky)\nprint('a', 'no mark.flaky')",
        ),
        (
            ".config/nextest.toml",
            "[profile.default]\nretries = 0\n[profile.ci]\nretries = { count = 2 } # BAD",
        ),
    ];
    finds_the_marked_lines(RULE, "", &files);
}

#[test]
fn workflows_may_retry_downloads_but_not_tests() {
    let workflow = "on: schedule
jobs:
  a:
    env: { CARGO_NET_RETRY: 10 }
    steps:
      - run: |
          pip install --retries 5 pytest
          uv run pytest -k BAD \\
            --reruns 2
          cargo +stable nextest run --retries 2 # BAD
          gotestsum --rerun-fails -- ./... # BAD
          npm test -- --retry 2 # BAD
          make test
      - run: python -m pytest
        env: { PYTEST_ADDOPTS: --reruns=1 } # BAD
      - uses: nick-fields/retry@v3
        with: { command: npm ci }
      - uses: nick-fields/retry@v3
        with: { command: go test ./... } # BAD
      - shell: pwsh
        run: |
          if ($env:A -eq 1) { exit }
          mocha --retries 2 # BAD
";
    let manifest = r#"{ "scripts": { "test": "vitest run" } }"#;
    let makefile = "test:\n\tpytest --force-flaky -k BAD\n";
    finds_the_marked_lines(RULE, "", &[(CI, workflow), ("package.json", manifest), ("Makefile", makefile)]);
}

#[test]
fn one_leg_of_a_matrix_is_enough() {
    let workflow = "on: push
jobs:
  a:
    strategy: { matrix: { flags: [-q, --reruns=2] } }
    steps:
      - run: echo ${{ matrix.flags }}
      - run: pytest ${{ matrix.flags }} # BAD
      - run: echo 'PYTEST_ADDOPTS=${{ matrix.flags }}' >> $GITHUB_ENV # BAD
      - { run: pytest $FLAGS, env: { FLAGS: '${{ matrix.flags }}' } } # BAD
      - { run: pytest, env: { PYTEST_ADDOPTS: '${{ matrix.flags }}' } } # BAD
";
    finds_the_marked_lines(RULE, "", &[(CI, workflow)]);
}

#[test]
fn the_gates_own_stages_may_not_retry() {
    assert_eq!(places(&guarded(RULE, &stage("test", "npx vitest --retry 1"), &[]), RULE), ["gate.toml:8"]);
}

#[test]
fn a_step_that_cannot_be_read_is_not_passed_over() {
    let project = guarded(RULE, "", &[(CI, "on: push\njobs:\n  a:\n    steps:\n      - run: pytest 'a")]);
    assert_eq!(run(&project).exits(1).findings(), [format!("unreadable {CI}:5")]);
}

#[test]
fn an_exclusion_holds_only_while_it_excuses_something() {
    let project =
        guarded(RULE, "with.no-test-retries.exclude = 'e2e'", &[("e2e/a.js", "jest.retryTimes(1)")]);
    run(&project).exits(0).says("1 excluded");
    assert_eq!(places(project.write("e2e/a.js", ""), RULE), ["gate.toml:5"]);
}

#[test]
fn a_retry_is_found_whatever_starts_the_runner() {
    let workflow = "on: push
env: { FLAGS: --reruns 3 }
jobs:
  a:
    steps:
      - run: |
          docker run image pytest --reruns 3 # BAD
          docker run -e NEXTEST_RETRIES=2 image # BAD
          tox -e py -- --reruns 3 # BAD
          pytest ${{ env.FLAGS }} # BAD
          hatch test --retries 2 # BAD
          npx turbo run test -- --retry=2 # BAD
          node node_modules/vitest/vitest.mjs --retry 2 # BAD
          echo 'PYTEST_ADDOPTS=--reruns 3' >> $GITHUB_ENV # BAD
          echo pytest --reruns 3
          pip install pytest --retries 5
      - { run: ./anything, env: { MOCHA_OPTIONS: --retries 3 } } # BAD
      - { uses: a/retry@v1, with: { command: scripts/test.sh } } # BAD
      - { uses: a/retry@v1, with: { command: npx nx test web } } # BAD
      - { uses: a/retry@v1, with: { command: docker compose run app pytest } } # BAD
      - { uses: a/retry@v1, with: { command: npx playwright install } }
      - { uses: a/retry@v1, with: { command: npm install test-utils jest } }
";
    finds_the_marked_lines(RULE, "", &[(CI, workflow)]);
}

#[test]
fn a_reached_script_that_cannot_be_read_is_reported_at_its_place() {
    let workflow = r#"on: push
jobs:
  a:
    steps:
      - run: ./broken.sh
      - run: make test
      - run: sh -c "pytest 'a"
      - run: bash huge.sh
      - run: bash again.sh
"#;
    let files = [
        (CI, workflow),
        ("broken.sh", "#!/bin/sh\ntrue\npytest --reruns 2 'a\n"),
        ("Makefile", "test:\n\tpytest 'a\n"),
        ("huge.sh", &"#".repeat(2 << 20)),
        ("again.sh", "test -f done || bash again.sh\n"),
        ("local.sh", "pytest 'a\n"),
        ("package.json", "{ \"scripts\": {\n\"a\": \"vitest --retry 2 'a\" } }"),
    ];
    let project = guarded(RULE, &stage("test", "sh local.sh"), &files);
    let expected =
        [&format!("{CI}:7"), "Makefile:2", "broken.sh:3", "huge.sh", "local.sh:1", "package.json:2"];
    assert_eq!(places(&project, "unreadable"), expected);
}

#[test]
fn a_script_needs_neither_utf_8_nor_a_shebang_to_be_read() {
    let project = guarded(RULE, &stage("test", "./test.sh"), &[]);
    assert_eq!(places(project.write("test.sh", b"# caf\xe9\npytest --reruns 2\n"), RULE), ["test.sh:2"]);
}

#[test]
fn a_local_action_is_read_with_its_inputs_and_without_the_jobs_defaults() {
    let workflow = "on: push
defaults: { run: { working-directory: web } }
jobs:
  a:
    steps:
      - { uses: ./action, with: { Flags: --reruns 2 } }
      - run: bash $GITHUB_WORKSPACE/top.sh
      - run: pytest ${{ matrix.absent || '--reruns 2' }} # BAD
";
    let action = "runs:
  using: composite
  steps:
    - { shell: bash, run: 'pytest ${{ inputs.flags }}' } # BAD
    - { shell: bash, run: make test }
    - { shell: bash, run: 'bash ${{ github.action_path }}/own.sh' }
    - uses: ./action
";
    let retries = "pytest --reruns 2 -k BAD\n";
    let files = [
        (CI, workflow),
        ("action/action.yml", action),
        ("action/own.sh", retries),
        ("top.sh", retries),
        ("Makefile", &format!("test:\n\t{retries}")),
    ];
    finds_the_marked_lines(RULE, "", &files);
}

#[test]
fn a_later_call_of_an_action_or_a_later_leg_is_read_too() {
    let workflow = "on: push
jobs:
  a:
    strategy: { matrix: { setting: [A=1, NEXTEST_RETRIES=3] } }
    steps:
      - uses: ./outer
      - run: export ${{ matrix.setting }}; cargo nextest run # BAD
      - run: echo ${{ matrix.setting }} >> $GITHUB_ENV # BAD
";
    let action = |steps: &str| format!("runs:\n  using: composite\n  steps:\n{steps}\n");
    let outer = action(
        "    - { uses: ./mid, with: { flags: -q } }\n    - { uses: ./mid, with: { flags: --reruns 3 } }",
    );
    let mid = action("    - { uses: ./inner, with: { flags: '${{ inputs.flags }}' } }");
    let inner = action("    - { shell: bash, run: 'pytest ${{ inputs.flags }}' } # BAD");
    let files = [
        (CI, workflow),
        ("outer/action.yml", &outer),
        ("mid/action.yml", &mid),
        ("inner/action.yml", &inner),
    ];
    finds_the_marked_lines(RULE, "", &files);
}
