use super::{outcome, project, verify};

#[test]
fn bad_input_exits_2_before_anything_starts() {
    let project = project();
    project
        .gate("verify good goood")
        .exits(2)
        .says("there is no branch `goood`")
        .says("did you mean `good`?");
    project.gate("verify good good").exits(2).says("duplicate unit id `good`");
    project.gate("verify good~1").exits(2).says("cannot be the name of a branch");
    project.gate("verify good --base nowhere").exits(2).says("the base `nowhere` is not a commit");
    project.gate("verify good --review ''").exits(2).says("the `review` command is empty");
    project.gate("verify good --land push").exits(2).says("there is no remote");
    project.gate("verify --units missing.toml").exits(2).says("cannot read missing.toml");
    project.gate("verify").exits(2);
    let faults = [
        ("", "[[unit]]\nbranch = 'bad'\nid = 'good'", "duplicate unit id"),
        ("", "[[unit]]\nbranch = 'good'\nid = 'again'", "two units have the branch"),
        ("", "[[unit]]\nbranch = 'new'\nfindings = ['x']", "there is no branch `new`"),
        ("", "[[unit]]\nbranch = '--force'", "cannot be the name of a branch"),
        ("", "[[unit]]\nbranch = 'bad'\nroot = 'nowhere'", "cannot enter"),
        ("", "own = 'a'", "did you mean `owns`?"),
        ("", "owns = 'a['", "bad glob"),
        ("", "gates = ' '", "`gates` is empty"),
        ("land = 'merge'", "", "unknown name `merge`"),
        ("repair_rounds = 2", "", "is 0 or 1"),
        ("max_units = 1", "[[unit]]\nbranch = 'bad'", "there are 2 units, and `max_units` is 1"),
    ];
    for (before, after, message) in faults {
        let toml = format!("author = 'echo ran > $OUT/author'\n{before}\n[[unit]]\nbranch = 'good'\n{after}");
        verify(&project, &toml).exits(2).says(message).says("units.toml:");
    }
    assert_eq!(project.sh("ls $OUT"), "");
}

#[test]
fn the_limit_of_five_applies_only_with_commands() {
    let project = project();
    project.sh("for name in a b c d e f; do git branch $name; done");
    project.gate("verify a b c d e f --repair true").exits(2).says("there are 6 units, and `max_units` is 5");
    assert_eq!(outcome(&project.gate("verify a b c d e f --json").exits(0)).matches("NO_CHANGE").count(), 6);
}

#[test]
fn a_units_file_may_have_a_byte_order_mark_and_crlf() {
    assert_eq!(outcome(&verify(&project(), "\u{feff}[[unit]]\r\nbranch = 'good'\r\n")), "good=PASS");
}

#[test]
fn an_author_is_never_let_loose_on_the_base() {
    let project = project();
    project.sh("git switch -q good");
    verify(&project, "author = 'echo ran > $OUT/author'\n[[unit]]\nbranch = 'main'")
        .exits(2)
        .says("own base");
    assert_eq!(project.out("author"), "");
}

#[test]
fn a_stray_ref_with_the_name_of_the_base_is_not_taken_for_it() {
    let project = project();
    project.sh("git update-ref refs/remotes/origin/main main; git branch origin/main bad");
    project.gate("verify bad").exits(2).says("the base `origin/main` is ambiguous");
    project.gate("verify bad --base refs/remotes/origin/main").exits(1).says("FIX_NEEDED");
}

#[test]
fn a_branch_that_only_the_remote_has_is_suggested() {
    let project = project();
    project.sh("git update-ref refs/remotes/origin/theirs good");
    project.gate("verify theirs").exits(2).says("did you mean `origin/theirs`?");
    verify(&project, "author = 'true'\n[[unit]]\nbranch = 'theirs'").exits(2).says("`origin/theirs`?");
    project.sh("git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/theirs");
    project.gate("verify origin/HEAD").exits(2).says("cannot be the name of a branch");
}
