use super::{Agent, Env, find, may_be_in};

/// Whether the line is a test run, and then whether it proves a pass.
fn proves(line: &str) -> Option<bool> {
    let dir = tempfile::tempdir().unwrap();
    let run = find(line, dir.path(), &Agent::default(), &Env::default());
    assert!(run.is_none() || may_be_in(line), "the quick look misses {line}");
    run.map(|(run, _)| run.flaw.is_none())
}

#[test]
fn a_runner_whose_failure_fails_the_line_proves_a_pass() {
    let lines = "pytest\npython3 -m pytest -q tests 2>&1\nuv run pytest\nCI=1 npx vitest run\n.venv/bin/pytest\n\
        cd api && go test ./...\ncargo +nightly test -p a\ncargo nextest run\nnpm run test:unit\npnpm -r test\n\
        make -j4 test\n./gradlew :app:test\nbundle exec rspec\nnode --test\nset -o pipefail; pytest | tail\n\
        bash -c 'timeout 60 pytest'\npytest && echo ok\npytest > log\npython -m unittest\n\
        cargo test list\n./gradlew clean build test\nyarn workspace a test\nnpm -w a test\nmake -sk test\n\
        node --import tsx --test\ndeno task test\nturbo run lint test";
    lines.lines().for_each(|line| assert_eq!(proves(line), Some(true), "{line}"));
}

#[test]
fn a_masked_or_idle_runner_proves_nothing() {
    let lines = "pytest || true\npytest | tail\npytest &\npytest; echo $?\n! pytest\ntrue || pytest\n\
        echo $(pytest)\nif pytest; then echo ok; fi\nbash -c 'pytest || true'\npytest --collect-only\n\
        pytest --version\nPYTEST_ADDOPTS=--co pytest\ncargo test --no-run\ncargo test -- --list\nmake -n test\n\
        go test -list=.\nvitest list\nmvn test -DskipTests=true\ncd $SOMEWHERE && pytest\n\
        make -ki test\nMAKEFLAGS=-n make test\ngo test -run '^$' ./...\ntox run -e lint\ncargo nextest list";
    lines.lines().for_each(|line| assert_eq!(proves(line), Some(false), "{line}"));
}

#[test]
fn naming_a_runner_is_no_test_run() {
    let lines = "echo pytest passed\nmake test-fixtures\ngit commit -m 'cargo test'\npip install pytest\n\
        which jest\nnpm install test\ncargo build --profile test\ncargo run test\ncargo check -p test\n\
        cargo clippy --test test\nyarn eslint src test\nnpm run lint test\ndeno lint test\ngo list test\n\
        mix format test\nnode app.js --test\nmake check\nmake -f test lint";
    for line in lines.lines().chain(["cat <<EOF\npytest\nEOF"]) {
        assert_eq!(proves(line), None, "{line}");
    }
}
