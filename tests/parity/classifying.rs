use super::{checks, project};

fn checks_of(script: &str) -> Vec<String> {
    let project = project("run = 'true'", &format!("- run: |\n    {}", script.replace('\n', "\n    ")));
    project.write("package.json", r#"{"scripts": {"deps": "npm ci", "lint": "echo linted"}}"#);
    project.script("scripts/install-and-run", "#!/bin/sh\napt-get install x\n./e2e\n");
    project.write("scripts/testenv", "pytest\n");
    checks(&project).iter().map(|check| check.trim_start_matches("missing: ").to_owned()).collect()
}

#[test]
fn installs_uploads_and_plumbing_are_set_up() {
    let script = "sudo apt-get install -y x && npm ci\npython -m pip install -r r.txt\ncurl -sSf https://example.com/i | sh\n\
        V=$(node -p 1)\necho \"v=$V\" >> $GITHUB_OUTPUT\nif grep -q x f; then mkdir d; fi\nnpm run deps\nnpx tsc --version\n\
        git -C d fetch\nnpm publish\nbash <(curl -s https://example.com/u)\n# cargo test";
    assert_eq!(checks_of(script), [""; 0]);
    assert_eq!(checks_of("[ \"${{ needs.a.result }}\" = success ] || exit 1"), [""; 0]);
}

#[test]
fn a_check_is_never_mistaken_for_the_set_up_that_it_resembles() {
    for command in [
        "frobnicate",
        "git diff --exit-code",
        "cargo publish --dry-run",
        "cargo update --locked",
        "test -f dist/index.js",
        "grep -q 1.2.3 CHANGELOG.md",
        "diff expected actual",
        "sudo env A=1 make check",
        "find . -name '*.sh' -exec shellcheck {} +",
        "./scripts/test",
        "./scripts/test-install.sh",
        "scripts/install-and-run",
        "npm run lint",
        "./target/debug/app --version",
        "curl -f http://localhost:3000/health",
        "bash -c 'cd a && pytest'",
        "docker compose up tests",
        "git log --check",
        "git ls-files --error-unmatch Cargo.lock",
        "source scripts/testenv",
    ] {
        assert_eq!(checks_of(command), [command]);
    }
}

#[test]
fn checks_are_found_inside_pipes_conditions_and_substitutions() {
    assert_eq!(checks_of("git ls-files | xargs shellcheck"), ["xargs shellcheck"]);
    assert_eq!(checks_of("if grep -r TODO src; then exit 1; fi"), ["grep -r TODO src"]);
    assert_eq!(checks_of("test -z \"$(gofmt -l .)\""), ["gofmt -l .", "test -z \"$(gofmt -l .)\""]);
    assert_eq!(checks_of("python <<EOF\nimport app\nEOF"), ["python"]);
    assert_eq!(checks_of("cat check.py | python -"), ["python -"]);
    assert_eq!(checks_of("pytest >> $GITHUB_OUTPUT"), ["pytest"]);
}

#[test]
fn actions_count_as_their_commands_and_unknown_ones_as_checks() {
    let steps = "- uses: actions/checkout@v4\n- uses: golangci/golangci-lint-action@v8\n  with: {args: --fast}\n\
        - uses: pre-commit/action@v3\n- uses: someone/label-checker@v1\n- uses: github/codeql-action/analyze@v3";
    assert_eq!(
        checks(&project("run = 'golangci-lint run --fast ./...'", steps)),
        [
            "covered: golangci-lint run --fast",
            "missing: pre-commit run --all-files",
            "missing: uses: someone/label-checker",
            "exempt: uses: github/codeql-action/analyze"
        ]
    );
}
