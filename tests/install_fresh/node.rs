//! One life story, told with each manager and layout of the npm family.

use super::{edit, fails, fails_until_repaired, is_fresh, project, with_programs};
use crate::support::{Project, installed};

const ROOT: &str = r#"{
  "name": "root",
  "private": true,
  "workspaces": ["packages/*"],
  "dependencies": {
    "debug": "4.3.4",
    "old-ms": "npm:ms@2.0.0",
    "local": "file:./libs/local"
  },
  "devDependencies": { "is-odd": "^3.0.1", "@sindresorhus/is": "0.7.0", "semver": "5.7.2" },
  "optionalDependencies": { "@esbuild/aix-ppc64": "0.21.5" }
}
"#;

const MEMBER: &str = r#"{
  "name": "a",
  "version": "1.0.0",
  "dependencies": {
    "b": "SIBLING",
    "ms": "2.1.3"
  }
}
"#;

/// A project with `package` from the registry as its manager, whose program is `program` in there.
fn using(package: &str, program: &str) -> Project {
    let name = program.rsplit('/').next().unwrap().split('.').next().unwrap();
    let tool = installed(
        &package.replace('/', "-"),
        &format!(
            "echo {{}} >package.json; npm install --no-audit --ignore-scripts {package}
             mkdir bin; ln -s \"$PWD\"/node_modules/{program} bin/{name}"
        ),
    );
    with_programs(&npm(), &tool.join("bin"))
}

pub fn npm() -> Project {
    let settings = installed("npm-registry", "npm config get registry >registry");
    let registry = std::fs::read_to_string(settings.join("registry")).unwrap();
    let variables = ["npm_config_registry", "pnpm_config_registry", "YARN_NPM_REGISTRY_SERVER"];
    let project = variables.iter().fold(project(), |project, name| project.env(name, registry.trim()));
    project.write("../home/.yarnrc", format!("registry \"{}\"\n", registry.trim()));
    project.write("../home/.npmrc", "audit=false\nupdate-notifier=false\nprefer-offline=true\n");
    project
}

pub fn pnpm(version: &str) -> Project {
    let is_native = version.starts_with("12.");
    let program = if is_native { "@pnpm/exe.*/pnpm" } else { "pnpm/bin/pnpm.cjs" };
    let project = using(&format!("pnpm@{version}"), program);
    project.write("pnpm-workspace.yaml", "packages:\n  - packages/*\n");
    project
}

fn berry(linker: &str) -> Project {
    let project = using("@yarnpkg/cli-dist@4.9.2", "@yarnpkg/cli-dist/bin/yarn.js");
    let settings = format!("nodeLinker: {linker}\nenableGlobalCache: false\nenableTelemetry: false\n");
    project.write(".yarnrc.yml", settings);
    project
}

/// Writes and installs the workspace, and commits it.
pub fn install(project: &Project, command: &str, sibling: &str) {
    project.write("package.json", ROOT).write("packages/a/package.json", MEMBER.replace("SIBLING", sibling));
    project.write("packages/b/package.json", r#"{ "name": "b", "version": "1.0.0" }"#);
    project.write("libs/local/package.json", r#"{ "name": "local", "version": "1.0.0" }"#);
    project.sh(command);
    is_fresh(project.commit("Install"));
}

fn manifests_change(project: &Project, lockfile: &str) {
    edit(project, "packages/a/package.json", "2.1.3", "2.1.1");
    fails_until_repaired(project, "lockfile-stale packages/a/package.json:6").says("2.1.1");

    project.sh("git checkout -q .");
    fails_until_repaired(project, &format!("install-stale {lockfile}")).says("2.1.1");

    project.write(
        "packages/c/package.json",
        r#"{ "name": "c", "version": "1.0.0", "dependencies": { "ms": "0.7.3" } }"#,
    );
    fails(project, "lockfile-stale packages/c/package.json");
    project.sh("rm -r packages/c");

    project.write("package.json", ROOT.replace(r#""is-odd": "^3.0.1", "#, ""));
    super::run(project).exits(1).says("is-odd");
    project.sh("git checkout -q .");

    let clean = project.read(lockfile);
    is_fresh(project.write(lockfile, format!("\u{feff}{}", clean.replace('\n', "\r\n"))));
    let mut lines: Vec<_> = clean.lines().collect();
    lines.insert(4, "<<<<<<< HEAD");
    fails(project.write(lockfile, lines.join("\n")), &format!("lockfile-unreadable {lockfile}:"));
    project.write(lockfile, clean);
}

fn overrides_change(project: &Project, file: &str, from: &str, to: &str) {
    let before = project.read(file);
    edit(project, file, from, to);
    fails_until_repaired(project, "lockfile-stale").says("is-number");
    project.write(file, before);
    fails_until_repaired(project, "lockfile-stale").says("is-number");
}

fn resolutions_change(project: &Project, key: &str) {
    let to = format!(r#""{key}": {{ "is-number": "7.0.0" }}, "private""#);
    overrides_change(project, "package.json", r#""private""#, &to);
}

fn modules_change(project: &Project) {
    project.commit("Settle");
    project
        .write("node_modules/@stray/thing/package.json", r#"{ "name": "@stray/thing", "version": "1.0.0" }"#);
    project.write("node_modules/.cache/tool/package.json", "{}");
    fails_until_repaired(project, "install-extraneous").says("@stray/thing").never_says(".cache");

    let indirect = "$(node -p \"require.resolve('is-number', { paths: [require.resolve('is-odd')] })\")";
    project.sh(&format!("rm -r \"$(dirname {indirect})\""));
    fails_until_repaired(project, "install-missing").says("is-number");

    let other = project.worktree("other");
    fails(&other, "install-missing").says("node_modules does not exist");
    other.sh("ln -s ../project/node_modules .");
    fails(&other, "install-foreign node_modules");

    let link = "$(ls -d packages/a/node_modules/b node_modules/b 2>/dev/null | head -1)";
    project.sh(&format!("ln -sfn '{}/packages/b' {link}", other.dir.display()));
    fails_until_repaired(project, "install-foreign").says("other/packages/b");
}

#[test]
fn an_npm_install_goes_stale_and_is_repaired() {
    let project = npm();
    install(&project, "npm install", "*");
    manifests_change(&project, "package-lock.json");
    resolutions_change(&project, "overrides");
    modules_change(&project);
}

#[test]
fn a_pnpm_10_install_goes_stale_and_is_repaired() {
    let project = pnpm("10.18.3");
    install(&project, "pnpm install", "workspace:*");
    manifests_change(&project, "pnpm-lock.yaml");
    resolutions_change(&project, "resolutions");
    modules_change(&project);
}

#[test]
fn a_pnpm_12_install_goes_stale_and_is_repaired() {
    let project = pnpm("12.31.0");
    install(&project, "pnpm install", "workspace:*");
    manifests_change(&project, "pnpm-lock.yaml");
    overrides_change(
        &project,
        "pnpm-workspace.yaml",
        "packages:",
        "overrides: { is-number: 7.0.0 }\npackages:",
    );
    modules_change(&project);
}

#[test]
fn a_hoisted_pnpm_8_install_goes_stale_and_is_repaired() {
    let project = pnpm("8.15.9");
    install(project.write(".npmrc", "node-linker=hoisted\n"), "pnpm install", "workspace:*");
    manifests_change(&project, "pnpm-lock.yaml");
}

#[test]
fn a_yarn_classic_install_goes_stale_and_is_repaired() {
    let project = using("yarn@1.22.22", "yarn/bin/yarn.js");
    install(&project, "yarn install", "^1.0.0");
    manifests_change(&project, "yarn.lock");
    resolutions_change(&project, "resolutions");
    modules_change(&project);
}

#[test]
fn a_yarn_berry_install_goes_stale_and_is_repaired() {
    let project = berry("node-modules");
    install(&project, "yarn install", "workspace:^");
    manifests_change(&project, "yarn.lock");
    resolutions_change(&project, "resolutions");
    modules_change(&project);
}

#[test]
fn a_plug_n_play_install_goes_stale_and_is_repaired() {
    let project = berry("pnp");
    install(&project, "yarn install", "workspace:^");
    manifests_change(&project, "yarn.lock");
    project.sh("rm .yarn/cache/is-number-*");
    fails_until_repaired(&project, "install-missing yarn.lock:").says("is-number");
    project.sh("rm .pnp.cjs; echo 'pnpEnableInlining: false' >>.yarnrc.yml");
    fails_until_repaired(&project, "install-missing yarn.lock").says(".pnp.cjs does not exist");
}

#[test]
fn yarn_berry_with_linked_modules_is_fresh() {
    install(&berry("pnpm"), "yarn install", "workspace:^");
}
