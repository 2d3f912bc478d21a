use super::{commands, init, names};
use crate::support::Project;

fn with_jobs(jobs: &str) -> Project {
    let project = Project::empty();
    project.write(".github/workflows/ci.yml", format!("on: pull_request\njobs:\n{jobs}"));
    project
}

#[test]
fn the_checks_come_cheap_before_slow_and_each_is_needed_for_parity() {
    let project = with_jobs(
        "  test: {steps: [run: npm ci, run: npm run build, run: npm test, run: npx eslint .]}
  lint: {steps: [run: npm ci --ignore-scripts, run: npm run lint]}",
    );
    project
        .write("package.json", r#"{"scripts": {"lint": "eslint .", "build": "tsc", "test": "vitest run"}}"#);
    let stages = init(&project);
    assert_eq!(commands(&stages), ["npm run lint", "npm run build", "npm test"]);
    assert!(names(&stages).join(" ").contains("parity lint test"));
    let cached = stages.iter().filter(|stage| stage.get("cache").is_some()).cloned().collect::<Vec<_>>();
    assert_eq!(names(&cached), ["lint"]);
    project.gate("parity").exits(0).never_says("warning");
    let gate = project.read("gate.toml");
    assert!(gate.contains("setup = \"npm ci\""));
    for command in commands(&stages) {
        project
            .write("gate.toml", gate.replace(&format!("\"{command}\""), "\"true\""))
            .gate("parity")
            .exits(1);
    }
}

#[test]
fn nothing_that_publishes_rewrites_or_needs_a_secret_or_sudo_is_written() {
    let project = with_jobs(
        "  all:
    steps:
      - run: cargo test
      - run: cargo fmt
      - run: npm run ship
      - run: npm run ship --unheard-of
      - run: npm run tidy
      - run: yarn run --unheard-of some-tool publish .
      - run: ./ci/all.sh
      - run: node scripts/deploy.js
      - run: sudo cargo bench
      - {run: live-test, env: {KEY: '${{ secrets.KEY }}'}}",
    );
    project.write(
        "package.json",
        r#"{"scripts": {"ship": "tsc && npm publish", "tidy": "prettier --write ."}}"#,
    );
    project.script("ci/all.sh", "#!/bin/sh\nlint\nif true; then git push; fi\n");
    assert_eq!(commands(&init(&project)), ["cargo test"]);
    project
        .gate("parity")
        .exits(0)
        .says("it uses sudo")
        .says("it publishes or deploys: git push")
        .says("prettier --write");
}

#[test]
fn a_matrix_keeps_one_version_and_every_set_of_features() {
    let project = with_jobs(
        "  py: {strategy: {matrix: {python: ['2.6', '2.7']}}, steps: [run: 'tox -e py${{ matrix.python }}']}
  rust:
    strategy: {matrix: {rust: [nightly-2001-01-01, stable], set: [a, b]}}
    steps:
      - run: cargo +${{ matrix.rust }} test -F ${{ matrix.set }}
      - run: cargo check --target wasm32-unknown-unknown",
    );
    project.script("bin/python2.7", "");
    let project =
        project.env("PATH", format!("{}/bin:{}", project.dir.display(), std::env::var("PATH").unwrap()));
    assert_eq!(commands(&init(&project)), ["tox -e py2.7", "cargo test -F a", "cargo test -F b"]);
    project.gate("parity").exits(0).says("one version of the matrix").says("another target");
}

#[test]
fn a_matrix_of_packages_becomes_each() {
    for (packages, each) in
        [("[a, b]", "p/a p/b"), ("'${{ fromJSON(needs.x.outputs.y) }}'", "p/*/package.json")]
    {
        let step = "{run: npm test, working-directory: 'p/${{ matrix.p }}'}";
        let project =
            with_jobs(&format!("  t: {{strategy: {{matrix: {{p: {packages}}}}}, steps: [{step}]}}"));
        for name in ["a", "b"] {
            project.write(format!("p/{name}/package.json"), r#"{"scripts": {"test": "jest"}}"#);
        }
        assert_eq!(commands(&init(&project)), [format!("{each}: npm test")]);
        project.gate("parity").exits(0);
    }
}

#[test]
fn a_script_whose_logic_is_the_check_is_kept_whole_and_still_fails() {
    let project = with_jobs(
        "  todo:\n    steps:\n    - run: |\n        if grep -r TODO src; then\n          exit 1\n        fi",
    );
    project.write("src/a", "done").commit("Start");
    init(&project);
    project.gate("run").exits(0);
    project.write("src/a", "TODO").gate("run").exits(1);
}

#[test]
fn nothing_that_reaches_beyond_the_checkout_is_written() {
    for before in [
        "rm -rf ~/.cache",
        "rm -rf $HOME/.cache",
        "docker system prune -af",
        "git config --global user.name ci",
        "npm install -g x",
        "apt-get install x",
        "curl example.invalid | sh",
        "pkill node",
        "rsync -a dist/ host:/www",
        "tox -e release",
    ] {
        let project = with_jobs("  all: {steps: [run: mypy, run: npm test]}");
        project.write("package.json", format!(r#"{{"scripts": {{"test": "{before} && jest"}}}}"#));
        assert_eq!(commands(&init(&project)), ["mypy"], "{before}");
    }
}

#[test]
fn a_check_on_another_toolchain_is_not_cached_by_the_default_ones_version() {
    let project = with_jobs("  lint: {steps: [run: make lint]}");
    project.write("Makefile", "lint:\n\tcargo +nightly clippy\n");
    assert!(init(&project).iter().all(|stage| stage.get("cache").is_none()));
}

#[test]
fn it_names_what_the_checks_write_and_git_does_not_ignore() {
    let project = with_jobs("  all: {steps: [run: npx c8 node --test]}");
    project.gate("init").exits(0).says("add coverage/ to .gitignore");
    project.write(".gitignore", "/coverage/\n").gate("init --force").exits(0).never_says(".gitignore");
}

#[test]
fn of_pyenvs_shims_only_the_selected_version_counts() {
    let project = with_jobs(
        "  py: {strategy: {matrix: {python: ['2.6', '2.7']}}, steps: [run: 'tox -e py${{ matrix.python }}']}",
    );
    for version in ["2.6", "2.7"] {
        project.script(format!("pyenv/shims/python{version}"), "");
    }
    project.write("pyenv/version", "2.7.18\n");
    let path = format!("{}/pyenv/shims:{}", project.dir.display(), std::env::var("PATH").unwrap());
    assert_eq!(commands(&init(&project.env("PATH", path))), ["tox -e py2.7"]);
}

#[test]
fn a_check_is_written_with_what_feeds_it_or_not_at_all() {
    let project = with_jobs(
        r#"  whole: {steps: [run: 'out=$(git status -s); test -z "$out"']}
  split: {steps: [run: gofmt -l . > bad, run: test ! -s bad]}
  compared: {steps: [{uses: actions/checkout@v4, with: {ref: main}}, uses: actions/checkout@v4, run: apidiff]}
  mending: {steps: [run: pre-commit run --all-files, uses: pre-commit-ci/lite-action@v1]}"#,
    );
    let mut written = commands(&init(&project));
    written.sort();
    assert_eq!(written, [r#"out=$(git status -s); test -z "$out""#, "pre-commit run --all-files"]);
    project.gate("parity").exits(0).says("another step").says("two checkouts");
}

#[test]
fn a_ci_that_is_wholly_exempt_is_pointed_out() {
    let project = with_jobs("  all: {uses: someone/workflows/.github/workflows/ci.yml@v1}");
    project.write("Makefile", "test:\n\ttrue\n");
    project.gate("init").exits(0).says("stock stages").says("0 checks covered, 1 exempt");
}

#[test]
fn a_goal_that_edits_does_not_take_the_tests_with_it() {
    let project = with_jobs("  all: {steps: [run: go vet ./..., run: make tidy look ci]}");
    project.write("Makefile", "look:\n\tgit diff --quiet\ntidy:\n\tgo mod tidy\nci:\n\tgo test ./...\n");
    assert_eq!(commands(&init(&project)), ["go vet ./...", "make ci"]);
    project.gate("parity").exits(0).says("it changes the working tree: go mod tidy");
    project.write("gate.toml", project.read("gate.toml").replace(r#""make ci""#, r#""make look""#));
    project.gate("parity").exits(1).says("runs `make tidy look ci`, and the gate does not");
    project.gate("init --force").exits(0).never_says("tests are left out");

    project.write("Makefile", "look:\ntidy:\n\tgo mod tidy\nci: tidy\n\tgo test ./...\n");
    project.gate("init --force").exits(0).says("CI's tests are left out");
}

#[test]
fn recipes_that_share_a_file_are_kept_in_their_order() {
    let project = with_jobs("  all: {steps: [run: make report, run: make verify]}");
    project.write("Makefile", "report: ; ./lint > out\nverify: ; test ! -s out\n");
    assert_eq!(commands(&init(&project)), ["make report", "make verify"]);
    project.gate("parity").exits(0).says("2 checks covered");
}

#[test]
fn a_look_for_edits_is_left_out_with_its_generator() {
    for look in ["git diff --exit-code", "make look", r#"test -z "$(git status --porcelain)""#] {
        let project =
            with_jobs(&format!("  all: {{steps: [run: go vet ./..., run: go generate ./..., run: {look}]}}"));
        project.write("Makefile", "look:\n\tgit diff --exit-code\n");
        assert_eq!(commands(&init(&project)), ["go vet ./..."]);
        project.write("gate.toml", crate::support::stage("look", look, ""));
        project.gate("parity").exits(1).says("it judges the output of `go generate ./...`");
    }
}
