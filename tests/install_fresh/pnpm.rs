//! What is particular to pnpm.

use super::node::{install, pnpm};
use super::{edit, fails, fails_until_repaired, is_fresh};

#[test]
fn a_changed_catalog_or_patch_is_stale() {
    let project = pnpm("10.18.3");
    let patch =
        "diff --git a/note b/note\nnew file mode 100644\n--- /dev/null\n+++ b/note\n@@ -0,0 +1 @@\n+one\n";
    project.write("ms.patch", patch).write("package.json", r#"{ "dependencies": { "ms": "catalog:" } }"#);
    project.write("pnpm-workspace.yaml", "catalog:\n  ms: ~2.1.3\npatchedDependencies:\n  ms: ms.patch\n");
    project.sh("pnpm install");
    is_fresh(project.commit("Install"));

    edit(&project, "ms.patch", "one", "two");
    fails_until_repaired(&project, "lockfile-stale ms.patch");
    project.sh("git checkout -q .");
    fails_until_repaired(&project, "install-stale pnpm-lock.yaml").says("patch_hash");

    edit(&project, "pnpm-workspace.yaml", "~2.1.3", "^2.1.3");
    fails(&project, "lockfile-stale pnpm-lock.yaml:").says("in the catalog");
}

#[test]
fn a_package_that_git_holds_is_not_extraneous() {
    let project = pnpm("10.18.3");
    project.write("package.json", "{}").write(".gitignore", "").sh("pnpm install");
    project.write("node_modules/fixture/package.json", r#"{ "name": "fixture", "version": "1.0.0" }"#);
    fails(&project, "install-extraneous pnpm-lock.yaml");
    is_fresh(project.commit("Add a fixture"));
}

#[test]
fn a_copy_whose_scripts_load_the_original_is_foreign() {
    let project = pnpm("10.18.3");
    install(&project, "pnpm install", "workspace:*");
    project.sh("cp -a . ../copy");
    fails_until_repaired(&project.at("../copy"), "install-foreign node_modules");
}

#[test]
fn a_changed_switch_is_stale_where_pnpm_says_so() {
    for version in ["10.18.3", "12.31.0"] {
        let project = pnpm(version);
        project.write("package.json", r#"{ "dependencies": { "ms": "2.1.3" } }"#).sh("pnpm install");
        for (file, text) in [
            (".npmrc", "auto-install-peers = false ; not true\r\n"),
            ("pnpm-workspace.yaml", "autoInstallPeers: false\n"),
        ] {
            project.write(file, text);
            match &*project.sh("pnpm install --frozen-lockfile >/dev/null 2>&1 || echo refused") {
                "refused" => {
                    _ = fails(&project, "lockfile-stale pnpm-lock.yaml:").says("autoInstallPeers is false")
                }
                _ => _ = is_fresh(&project),
            }
        }
        fails_until_repaired(&project, "lockfile-stale pnpm-lock.yaml:");
    }
}
