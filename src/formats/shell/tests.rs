use super::{Command, Input, Mask, Output, Start, UNKNOWN, commands, fits, shown};

fn read(script: &str) -> Vec<Command> {
    commands(script, &Start { errexit: true, ..Start::default() }).unwrap()
}

/// Each command's words, with `|` between them.
fn words(script: &str) -> Vec<String> {
    read(script).iter().map(|command| shown(&command.words.join("|"))).collect()
}

fn check(script: &str) -> Command {
    read(script).into_iter().find(|command| command.words[0] == "check").unwrap()
}

#[test]
fn words_are_unquoted_and_variables_put_in() {
    assert_eq!(words(r#"a "b c" 'd $e' f\ g "" "x\"y" # z"#), [r#"a|b c|d $e|f g||x"y"#]);
    assert_eq!(words("F='-a -b'; E=; x $F \"$F $F\" $E ${E:-d} v$U"), ["x|-a|-b|-a -b -a -b|d|v*"]);
    assert_eq!(words("a \\\n  b > out c\nd $(e f)"), ["a|b|c", "e|f", "d|*"]);
    assert_eq!(words("[ -f \"a b\" ]"), ["test|-f|a b"]);
}

#[test]
fn here_documents_and_uncalled_functions_hold_no_commands() {
    assert_eq!(words("cat <<EOF\nrm x\nEOF\nf() { g; }"), ["cat"]);
    assert_eq!(words("f() { g \"$@\"; f; }\nf 1 '2 3'"), ["g|1|2 3", "f"]);
    assert_eq!(check("check <<'EOF'\nbody\nEOF").input, Input::Text("body\n".into()));
}

#[test]
fn lines_after_a_long_pipe_are_commands_of_their_own() {
    assert_eq!(words("a | b | c\nd x > f\ne y && g"), ["a", "b", "c", "d|x", "e|y", "g"]);
    assert_eq!(words("a | b | c\nd x 2>&1 | e"), ["a", "b", "c", "d|x", "e"]);
}

#[test]
fn a_loop_over_the_arguments_needs_no_semicolon() {
    assert_eq!(words("for x do t $x; done\nfor y do\n u\ndone"), ["t|*", "u"]);
}

#[test]
fn loops_over_known_words_are_unrolled() {
    assert_eq!(words("for x in a b; do t $x; done; for y in p/*; do u $y; done"), ["t|a", "t|b", "u|p/*"]);
}

#[test]
fn directories_follow_cd_but_not_out_of_a_subshell() {
    let dir = |script| shown(&check(script).dir.to_string_lossy());
    assert_eq!(dir("cd a && cd ../b/c && check"), "b/c");
    assert_eq!(dir("(cd a; x); check"), "");
    assert_eq!(dir("pushd a; popd; check"), "");
    assert_eq!(dir("if x; then cd a; fi; check"), "*");
    assert_eq!(dir("cd \"$(dirname a/b/c.sh)/..\"; check"), "a");
}

#[test]
fn a_redirection_belongs_to_the_last_command_of_a_list() {
    assert_eq!(check("check && echo a >> f").output, Output::Inherited);
    assert_eq!(check("x && check >> f").output, Output::File("f".into()));
}

#[test]
fn each_way_of_losing_a_failure_is_named() {
    for (script, mask) in [
        ("check || true", Mask::Ignored),
        ("check | tee log", Mask::Pipe),
        ("if check; then x; fi", Mask::Condition),
        ("if [ -n '' ]; then check; fi", Mask::Condition),
        ("! check", Mask::Negated),
        ("if check; then exit 1; fi", Mask::Negated),
        ("check &", Mask::Background),
        ("echo $(check)", Mask::Substitution),
        ("set +e; check; x", Mask::Unchecked),
    ] {
        assert_eq!(check(script).mask, Some(mask), "{script}");
    }
}

/// Bash is the judge: a command is enforced only if the script fails when it does.
#[test]
fn what_counts_as_enforced_agrees_with_bash() {
    let forms = [
        "@",
        "@; true",
        "@ && true",
        "@ && true; true",
        "true && @",
        "@ || true",
        "@ || exit 1",
        "@ || { echo no; exit 1; }",
        "@ || { echo no; exit; }",
        "@ || (echo no && exit 1)",
        "( @ )",
        "{ @; true; }",
        "@ | cat",
        "@ 2>&1 | cat > /dev/null || true",
        "true | @",
        "set -o pipefail; @ | cat",
        "set +e; @; true",
        "set -o pipefail; @ | cat | cat || true",
        "set -o pipefail; @ | cat | cat > /dev/null || true",
        "set -o pipefail; @ | cat | cat && true > /dev/null; true",
        "set +e; @",
        "if ! ( @ ); then exit 1; fi",
        "if @; then true; fi",
        "if @; then true; else exit 2; fi",
        "x=$( @ )",
        "export x=$( @ )",
        "f() { @; }; f",
        "for i in 1 2; do @; done",
        "false && @; true",
        "true || @",
        "exit 0; @",
        "if true; then exit 0; fi; @",
        "trap 'exit 0' EXIT; @",
    ];
    let nested =
        forms.iter().flat_map(|outer| forms.map(|inner| outer.replace('@', &format!("{{ {inner}; }}"))));
    let scripts: Vec<_> =
        forms.map(String::from).into_iter().chain(nested).map(|s| s.replace('@', "check")).collect();
    let each =
        r#"check() { return 1; }; export -f check; for s; do bash -ec "$s" &>/dev/null; echo $?; done"#;
    let output =
        std::process::Command::new("bash").args(["-c", each, "bash"]).args(&scripts).output().unwrap();
    let codes = String::from_utf8(output.stdout).unwrap();
    assert_eq!(codes.lines().count(), scripts.len());
    for (index, (script, code)) in scripts.iter().zip(codes.lines()).enumerate() {
        let enforced =
            read(script).iter().any(|command| command.words[0] == "check" && command.is_enforced());
        assert!(!enforced || code != "0", "bash lets this pass: {script}");
        assert!(enforced || code == "0" || index >= forms.len(), "bash fails this: {script}");
    }
}

#[test]
fn broken_and_endless_scripts_are_refused_with_a_line() {
    let line = |script: &str| commands(script, &Start::default()).unwrap_err().line;
    assert_eq!(line("a\nb \"c"), 2);
    assert_eq!(line(&(0..5000).map(|n| format!("export V{n}=1; ")).collect::<String>()), 1);
    assert!(line("a\nif b; then\nc") >= 2);
    assert_eq!(line(&format!("{}a{}", "( ".repeat(5000), " )".repeat(5000))), 1);
    assert_eq!(line(&format!("{}a{}", "for i in 1 2 3 4; do ".repeat(20), "; done".repeat(20))), 1);
}

#[test]
fn wildcards_fit_any_text() {
    assert!(fits("a*b*c", "*", "a-b-c") && fits("*", "*", "") && fits(UNKNOWN, UNKNOWN, "x"));
    assert!(!fits("a*a", "*", "a") && !fits("a*b*c", "*", "a-c") && !fits("a", "*", "ab"));
}

#[test]
fn an_inherited_variable_of_absurd_length_is_unknown() {
    let env = std::sync::Arc::new([("A".to_owned(), "a".repeat(1 << 17))].into());
    let commands = super::commands("echo $A", &super::Start { env, ..Default::default() }).unwrap();
    assert_eq!(commands[0].words, ["echo", super::UNKNOWN]);
}
