//! Whatever happens to a repository, a cached verdict is the one that running would give.

use crate::support::{Project, stage};

/// A package fails if it or a shared file holds "bad" or is executable. `app` also reads `lib`.
const CHECK: &str = r#"[ $(basename $PWD) = app ] && also=../lib
test -z "$(find . ../../shared $also -type f ! -name .gitignore \( -perm -100 -o -exec grep -q bad {} \; \) -print)""#;

fn step(random: &mut fastrand::Rng) -> String {
    let mut file = || {
        let dir = random.choice(["shared", "p/app", "p/lib", "p/solo", "p/lib/deep"]).unwrap();
        format!("{dir}/{}", random.choice(["a", "b"]).unwrap())
    };
    let (one, other) = (file(), file());
    let change = match random.u8(..14) {
        0..=2 => format!("echo ok{} > {one}", random.u8(..2)),
        3 => format!("echo bad > {one}"),
        4 => format!("cp -p {one} $OUT/times && echo bad > {one} && touch -r $OUT/times {one}"),
        5 => format!("mv {one} {other}"),
        6 => format!("chmod +x {one}"),
        7 => format!("rm {one}"),
        8 => format!("git update-index --assume-unchanged {one}"),
        9 => "git add -A; git commit -qm step".to_owned(),
        10 => "git reset -q --hard; git clean -qfd".to_owned(),
        _ => "chmod -R a-x,a+X p shared; grep -rl bad p shared | xargs rm".to_owned(),
    };
    format!("mkdir -p p/lib/deep; {change}")
}

#[test]
fn a_cached_verdict_never_differs_from_an_uncached_one() {
    let (mut cached, mut failed) = (0, 0);
    for seed in 0..3 {
        let project =
            Project::new(&stage("s", CHECK, "each = 'p/*'\nkeep_going = true\ncache = true\noutputs = []"));
        project
            .write("p/app/package.json", r#"{"name":"app","dependencies":{"lib":"*"}}"#)
            .write("p/lib/package.json", r#"{"name":"lib"}"#);
        project.write("p/solo/package.json", "{}").write("shared/config", "").commit("Add packages");
        let worktrees = [project.worktree("second"), project];
        let (mut random, mut steps) = (fastrand::Rng::with_seed(seed), Vec::new());
        for _ in 0..40 {
            let here = &worktrees[random.usize(..2)];
            steps.push(step(&mut random));
            here.try_sh(&steps[steps.len() - 1]);
            let statuses = here.gate("run --json").statuses();
            let truth = |package| {
                let passes = here.at(format!("p/{package}")).try_sh(CHECK).code == 0;
                format!("s p/{package}={}", if passes { "passed" } else { "failed" })
            };
            assert_eq!(
                statuses.replace("cached", "passed"),
                ["app", "lib", "solo"].map(truth).join(", "),
                "seed {seed}: {steps:#?}"
            );
            cached += statuses.matches("cached").count();
            failed += statuses.matches("failed").count();
        }
    }
    assert!(cached > 50 && failed > 20, "the steps are too tame: {cached} cached, {failed} failed");
}
