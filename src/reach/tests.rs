use super::{Reach, Reached, Via};
use crate::formats::shell::{Start, shown};

/// The commands at the end of `script`'s reach, as `dir$ words`, with `?` after one that is not enforced.
fn ends(files: &[(&str, &str)], script: &str) -> String {
    let top = tempfile::tempdir().unwrap();
    for (name, text) in files {
        crate::sys::fs::write_atomic(&top.path().join(name), text.as_bytes()).unwrap();
    }
    let start = Start { dir: top.path().to_owned(), errexit: true, ..Start::default() };
    let reached = Reach::new(top.path()).script(script, &start).unwrap();
    let describe = |end: &Reached| {
        if let Via::Unreadable(cause) = &end.via {
            return cause.to_string();
        }
        let dir = end.command.dir.strip_prefix(top.path()).unwrap().display();
        let doubt = if end.command.is_enforced() { "" } else { "?" };
        shown(&format!("{dir}$ {}{doubt}", end.command.words.join(" ")))
    };
    reached
        .iter()
        .flat_map(Reached::all)
        .filter(|it| it.inner.is_empty())
        .map(describe)
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn launchers_give_way_to_what_they_start() {
    for script in [
        "npx -y t@2 -x",
        "uv run --frozen --group dev t -x",
        "env A=1 timeout 5m python3 -m t -x",
        "bash -ec 't -x'",
        "uvx --from p t==1 -x",
        "pnpm exec t -x",
    ] {
        assert_eq!(ends(&[], script), "$ t -x", "{script}");
    }
    assert_eq!(ends(&[], "cargo +nightly fmt; uv run --directory a t"), "$ cargo fmt, a$ t");
    assert_eq!(ends(&[], r"find . -exec t {} \;; command -v t"), "$ t *?, $ command -v t");
}

#[test]
fn package_scripts_run_with_their_hooks_and_arguments() {
    let files = [(
        "package.json",
        r#"{"scripts": {"pretest": "a", "test": "b; c", "posttest": "d", "all": "run-s t*"}}"#,
    )];
    assert_eq!(ends(&files, "npm t -- -x"), "$ a, $ b?, $ c -x, $ d");
    assert_eq!(ends(&files, "yarn test -x || true"), "$ a?, $ b?, $ c -x?, $ d?, $ true?");
    assert_eq!(ends(&files, "npm test --ignore-scripts"), "$ b?, $ c");
    assert_eq!(ends(&files, "pnpm all"), "$ a, $ b?, $ c, $ d");
    assert_eq!(
        ends(&files, "pnpm tsc -b; bun test; npm run absent"),
        "$ tsc -b, $ bun test, $ npm run absent"
    );
}

#[test]
fn workspaces_are_selected_by_name_directory_or_all() {
    let files = [
        ("package.json", r#"{"workspaces": ["p/*"], "scripts": {"x": "root"}}"#),
        ("p/a/package.json", r#"{"name": "@s/a", "scripts": {"x": "one"}}"#),
        ("p/b/package.json", r#"{"name": "b", "scripts": {"x": "two"}}"#),
        ("p/c/package.json", r#"{"name": "c"}"#),
    ];
    for script in ["npm run x --workspaces --if-present", "pnpm -r x", "yarn workspaces run x", "turbo run x"]
    {
        assert_eq!(ends(&files, script), "p/a$ one, p/b$ two", "{script}");
    }
    for script in
        ["npm run x -w p/a", "pnpm run --filter '@s/*' x", "yarn workspace @s/a x", "npm --prefix p/a run x"]
    {
        assert_eq!(ends(&files, script), "p/a$ one", "{script}");
    }
}

#[test]
fn a_flag_whose_effect_is_not_known_leaves_the_script_in_doubt() {
    assert_eq!(ends(&[("package.json", r#"{"scripts": {"x": "a"}}"#)], "npm run x --dry-run"), "$ a?");
}

#[test]
fn a_script_that_runs_itself_ends_with_a_message() {
    let files = [("package.json", r#"{"scripts": {"a": "npm run b", "b": "npm run a"}}"#)];
    assert_eq!(ends(&files, "npm run a"), "`npm run a` runs itself");
}

#[test]
fn make_runs_prerequisites_with_variables_and_patterns() {
    let makefile = "T ?= t\nF_a = --a\ninclude more.mk\nall: lint test-a\nlint:\n\t@$(T) $@ \\\n\t  $(ARGS)\n\t-u\n\
        test-%:\n\tcd d && $(T) $(F_$*) $(shell x)\nsub:\n\t$(MAKE) -C d\n";
    let files = [
        ("Makefile", makefile),
        ("more.mk", "include Makefile\nT = tt"),
        ("d/Makefile", "d:\n\tv"),
        ("lint", ""),
    ];
    assert_eq!(ends(&files, "make -j4 ARGS=-y"), "$ tt lint -y?, $ u?, $ cd d, d$ tt --a *");
    assert_eq!(ends(&files, "make sub; make -n all"), "d$ v, $ make -n all");
}

#[test]
fn one_shell_carries_a_directory_and_a_failure_from_line_to_line() {
    let makefile = ".ONESHELL:\nall:\n\t@cd d\n\tfor x in 1; do\n\t  t $$x\n\tdone\n\t@u\n";
    assert_eq!(ends(&[("Makefile", makefile)], "make"), "$ cd d?, d$ t 1?, d$ u");
    assert_eq!(
        ends(&[("Makefile", &format!(".SHELLFLAGS = -ec\n{makefile}"))], "make"),
        "$ cd d, d$ t 1, d$ u"
    );
}

#[test]
fn just_runs_dependencies_with_parameters() {
    let justfile = "v := '-v'\nalias t := test\nlint:\n  -a\n\ntest level='1' *rest: lint\n  @b {{v}} {{ level }} {{rest}}\n";
    assert_eq!(ends(&[("justfile", justfile)], "just t"), "$ a?, $ b -v 1");
    assert_eq!(ends(&[("justfile", justfile)], "just lint test 2 x y"), "$ a?, $ a?, $ b -v 2 x y");
}

#[test]
fn shell_scripts_are_entered_with_their_arguments() {
    let files = [("ci/run", "#!/bin/sh -e\ncd \"$(dirname \"$0\")\"\nt \"$@\"\nu\n")];
    assert_eq!(ends(&files, "ci/run -x"), "$ dirname ci/run?, $ cd ci, ci$ t -x, ci$ u");
    assert_eq!(ends(&files, "sh ci/run"), "$ dirname ci/run?, $ cd ci?, ci$ t?, ci$ u");
}
