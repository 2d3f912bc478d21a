//! The content is what git would commit, and a little stricter where git has been told to look away.

use super::{SHARED, passed};
use crate::support::{Project, stage};

impl Project {
    fn content(&self) -> String {
        self.gate("status --json").json()["content"].as_str().unwrap().to_owned()
    }

    /// The tree that `git add -A` would make.
    pub(super) fn committable(&self) -> String {
        self.sh("export GIT_INDEX_FILE=$OUT/index; cp -p $(env -u GIT_INDEX_FILE git rev-parse --git-path index) $OUT/index; git add -A; git write-tree")
    }

    #[track_caller]
    fn agrees_with_git_after(&self, steps: &[&str]) {
        for step in steps {
            self.sh(step);
            assert_eq!(self.content(), self.committable(), "after `{step}`");
        }
    }
}

#[test]
fn every_kind_of_entry_and_name_has_gits_id() {
    for format in ["sha1", "sha256"] {
        let project = Project::without_git();
        project
            .write("gate.toml", stage("s", "true", ""))
            .sh(&format!("git init -q --object-format={format} && git add -A"));
        project.agrees_with_git_after(&[
            r#"mkdir -p a a.b a-b 'sp ace' empty/deep; touch a/x a.b/x a-b/x a0 'sp ace/"q"' $'new\nline' ':colon' 'ü*' ./-dash"#,
            "ln -s a/x link; ln -s nowhere dangling; ln -s a dirlink; mkfifo pipe",
            "git add -A; git commit -qm one",
            "chmod +x a0",
            "ln -sfn a0 link",
            "touch empty/deep/first",
            "rm a0; mkdir a0; touch a0/in",
            "rm -r a; touch a",
            "mv a.b real; ln -s real a.b",
            "git add -N a0/in",
            "git rm -q --cached a-b/x",
            "git update-index --split-index; echo more > a",
        ]);
    }
}

#[test]
fn ignore_rules_count_wherever_they_are() {
    passed("true", SHARED).agrees_with_git_after(&[
        "mkdir -p dist/in logs; touch dist/in/x logs/a.log b.tmp c.bak d.old",
        "echo '*.log' > logs/.gitignore",
        "touch logs/kept",
        "mkdir -p .git/info; echo '*.tmp' > .git/info/exclude",
        "mkdir -p ~/.config/git; echo '*.bak' > ~/.config/git/ignore",
        "echo '*.old' > ~/ignored; git config --global core.excludesFile '~/ignored'",
        "echo > ~/ignored",
        "git add -f dist/in/x",
        "rm dist/in/x",
        "echo back > dist/in/x",
        "mkdir cache; echo '*' > cache/.gitignore; touch cache/x",
        "echo > cache/.gitignore",
    ]);
}

#[test]
fn attributes_and_filters_apply() {
    passed("true", SHARED).agrees_with_git_after(&[
        r"printf 'old\r\n' > old.txt; git add -A; git commit -qm crlf",
        r"echo '* text=auto' > .gitattributes; printf 'new\r\n' > new.txt",
        r"printf 'older\r\n' > old.txt",
        "git config filter.up.clean 'tr a-z A-Z'; echo quiet > f.up",
        "echo '*.up filter=up' >> .gitattributes",
        "echo '*.id ident' > .gitattributes; echo '$Id: old $' > f.id",
    ]);
}

#[test]
fn a_conflict_counts_as_what_is_on_disk() {
    passed("true", SHARED).agrees_with_git_after(&[
        "git switch -qc other; echo other > src/a.txt; git commit -qam other; git switch -q main",
        "echo main > src/a.txt; git commit -qam main; ! git merge other",
        "echo resolved > src/a.txt",
    ]);
}

#[test]
fn touching_committing_rewording_and_moving_keep_the_key() {
    let project = passed("true", SHARED);
    project.write("new", "x").reruns();
    for step in
        ["touch src/a.txt new", "git add -A", "git commit -qm more", "git commit -q --amend -m reworded"]
    {
        project.sh(step);
        project.is_cached();
    }
    project.worktree("other").is_cached();
}

#[test]
fn a_change_that_git_was_told_to_overlook_changes_the_key() {
    for (overlook, change) in [
        ("git update-index --assume-unchanged src/a.txt", "echo b > src/a.txt"),
        ("git update-index --skip-worktree src/a.txt", "echo b > src/a.txt"),
        ("git update-index --skip-worktree src/a.txt", "rm src/a.txt"),
        ("git config core.fileMode false", "chmod +x src/a.txt"),
        (
            "git config core.trustctime false",
            "cp -p src/a.txt $OUT; echo b > src/a.txt; touch -r $OUT/a.txt src/a.txt",
        ),
        ("mkdir keep", "git sparse-checkout set keep"),
    ] {
        let project = passed("true", SHARED);
        project.sh(overlook);
        project.is_cached();
        project.sh(change);
        project.reruns_because("src/a.txt changed");
    }
}

#[test]
fn a_submodule_counts_with_its_uncommitted_changes() {
    let project = passed("true", SHARED);
    project.sh("git init -q $OUT/lib; cd $OUT/lib; echo 1 > f; git add f; git commit -qm one");
    project.agrees_with_git_after(&[
        "git -c protocol.file.allow=always submodule -q add $OUT/lib lib; git commit -qm lib",
    ]);
    project.reruns();
    for step in
        ["echo 2 > lib/f", "echo 3 > lib/f", "git -C lib commit -qam three", "git submodule -q deinit -f lib"]
    {
        project.sh(step);
        project.reruns_because("lib changed");
    }
}

#[test]
fn another_worktree_inside_this_one_is_not_content() {
    let project = passed("true", SHARED);
    project.sh("git worktree add -q agents/one; echo edited > agents/one/src/a.txt");
    project.is_cached();
}

#[test]
fn gate_leaves_the_index_the_objects_and_the_status_alone() {
    let project = passed("true", SHARED);
    project.write("src/a.txt", "edited").write("new", "x");
    let state = || {
        project.sh("cksum .git/index; git count-objects; git --no-optional-locks status --short --ignored")
    };
    let before = state();
    project.reruns();
    assert_eq!(state(), before);
}
