use super::{gate, hooked, with_remote};
use crate::support::GATE;

#[test]
fn an_earlier_hook_keeps_working_exactly_as_before_and_comes_back() {
    let project = with_remote(&gate());
    let hook = "#!/bin/sh\n. \"$(dirname \"$0\")/helper\"\necho $(basename \"$0\") $FROM_HELPER $1 $(cat | wc -l) >> $OUT/earlier\ntest ! -e $OUT/veto\n";
    project.script(".git/hooks/pre-push", hook).write(".git/hooks/helper", "FROM_HELPER=helped\n");
    let before = project.sh("ls -lR .git/hooks*");
    project.sh("gate hook install; gate hook install");
    project.branch("one", "good too").sh("git push origin one");
    assert_eq!((project.out("earlier").as_str(), project.runs()), ("pre-push helped origin 1\n", 1));
    project.release("veto");
    project.branch("two", "good again").try_sh("git push origin two").exits(1);
    project.gate("hook uninstall").exits(0);
    assert_eq!(project.sh("ls -lR .git/hooks*"), before);
    assert_eq!(project.read(".git/hooks/pre-push"), hook);
}

#[test]
fn uninstall_removes_the_hook_and_leaves_anyone_elses() {
    let project = hooked(&gate());
    project.gate("hook uninstall").exits(0);
    project.branch("bad", "bad").sh("git push origin bad");
    project
        .script(".git/hooks/pre-push", "#!/bin/sh\n")
        .gate("hook uninstall")
        .exits(0)
        .says("not installed");
    assert_eq!(project.read(".git/hooks/pre-push"), "#!/bin/sh\n");
}

#[test]
fn a_hook_whose_binary_is_gone_refuses_the_push_and_doctor_finds_it() {
    let project = with_remote(&gate());
    project.sh(&format!("cp '{GATE}' $OUT/gate; $OUT/gate hook install; gate doctor; rm $OUT/gate"));
    project.branch("topic", "good too").try_sh("git push origin topic").exits(1).says("is gone");
    project.gate("doctor").exits(1).says("is gone");
}

#[test]
fn doctor_finds_a_worktree_that_a_relative_hooks_path_leaves_bare() {
    let project = with_remote(&gate());
    project
        .script(".hooks/pre-push", "#!/bin/sh\ngate hook pre-push \"$@\"\n")
        .sh("git config core.hooksPath .hooks");
    project.gate("doctor").exits(0);
    project.branch("bad", "bad").try_sh("git push origin bad").exits(1);
    project.sh("git worktree add -q ../new main");
    project.gate("doctor").exits(1).says("/new");
}

#[test]
fn a_global_hooks_path_is_never_written_to() {
    let project = with_remote(&gate());
    project.sh("mkdir ~/hooks; git config --global core.hooksPath ~/hooks");
    project.gate("hook install").exits(1).says("Nothing was installed");
    assert_eq!(project.sh("ls ~/hooks"), "");
}

#[test]
fn hooks_that_are_the_projects_own_files_are_never_moved() {
    for setup in ["ln -s ../scripts .git/hooks", "git config core.hooksPath $PWD/scripts"] {
        let project = with_remote(&gate());
        project.script("scripts/pre-push", "#!/bin/sh\ntrue\n").commit("Add a hook").sh(setup);
        project.gate("hook install").exits(0).says("Nothing was installed");
        assert_eq!(project.sh("git status --short --ignored"), "");
    }
}

#[test]
fn a_second_gate_joins_the_first_in_the_hook() {
    let project = hooked(&gate());
    let inner = project.at("the api");
    inner.write("gate.toml", gate()).write("state", "good").gate("doctor").exits(1).says("the api/gate.toml");
    inner.sh("gate hook install; gate doctor; gate -C .. doctor");
    project.commit("Add a gate").sh("git push origin main");
    project.branch("outer", "bad").try_sh("git push origin outer").exits(1);
    project.sh("git switch -q main");
    inner.write("state", "bad").commit("Break it").try_sh("git push origin main").exits(1);
}
