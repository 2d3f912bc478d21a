//! The contract in package.json and its deployment manifest.

use serde_json::{Value, json};

use super::{assert_nothing_left, booting, fails, passes};
use crate::support::Project;

const MANIFEST: &str = ".claude/deployment-manifests/acme-shop.json";

fn package(fields: Value) -> Project {
    let mut package = json!({
        "name": "@acme/shop",
        "scripts": {
            "pre-merge-fixture-setup": "echo setup >> $OUT/requests",
            "prepre-merge-boot": "exit 1",
            "pre-merge-boot": "node daemon.js",
            "pre-merge-teardown": "echo teardown >> $OUT/requests",
        },
    });
    package.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let project = booting("");
    project.write("package.json", format!("\u{feff}{package:#}").replace('\n', "\r\n"));
    project.env("npm_config_update_notifier", "false")
}

fn manifest(routes: Value) -> String {
    json!({ "schema_version": "1.0", "service": "shop", "routes": routes }).to_string()
}

#[test]
fn scripts_fields_and_pre_merge_routes_are_the_contract() {
    let project =
        package(json!({ "pre_merge_readiness_path": "/up", "pre_merge_verify_timeout_ms": 300_000 }));
    let routes = json!([
        { "method": "GET", "path": "/status/401", "phases": ["pre-merge"] },
        { "method": "POST", "path": "/status/422", "phases": ["post-deploy", "pre-merge"] },
        { "method": "GET", "path": "/status/418", "phases": ["pre-merge"], "expected_status": [418] },
        { "method": "GET", "path": "/status/500", "phases": ["post-deploy"] },
        { "method": "GET", "path": "/status/501" },
    ]);
    assert_eq!(passes(project.write(MANIFEST, manifest(routes)))["reason"], Value::Null);
    assert_eq!(
        project.out("requests"),
        "setup\nGET /up\nGET /status/401\nPOST /status/422\nGET /status/418\nteardown\n"
    );
    assert_nothing_left(&project);
}

#[test]
fn a_route_of_the_manifest_can_fail() {
    let project = package(json!({}));
    let routes = json!([{ "method": "GET", "path": "/status/404", "phases": ["pre-merge"] }]);
    fails(project.write(MANIFEST, manifest(routes)), "health_check_failed");
}

#[test]
fn with_no_route_for_the_phase_only_readiness_is_checked() {
    let project = package(json!({}));
    project.write(MANIFEST, manifest(json!([{ "method": "GET", "path": "/", "phases": ["post-deploy"] }])));
    assert_eq!(passes(&project)["reason"], "no_routes_for_phase");
    assert_eq!(project.out("requests"), "setup\nGET /healthz\nteardown\n");
}

#[test]
fn with_no_contract_the_task_is_skipped() {
    for project in [booting(""), package(json!({ "scripts": { "test": "true" } }))] {
        let ran = project.gate("run --json");
        assert_eq!(ran.statuses(), "boot=skipped");
        assert_eq!(ran.task("boot")["reason"], "no_contract_declared");
    }
}

#[test]
fn a_bad_contract_is_refused_before_anything_starts() {
    let route = |path| manifest(json!([{ "method": "GET", "path": path, "phases": ["pre-merge"] }]));
    for (fields, manifest, complaint) in [
        (json!({ "pre_merge_verify_timeout_ms": 300_001 }), route("/"), "at most 5 minutes"),
        (json!({ "pre_merge_readiness_path": "up" }), route("/"), "bad `pre_merge_readiness_path`"),
        (json!({ "pre_merge_verify_port_allowlist": [70000] }), route("/"), "port_allowlist"),
        (json!({ "scripts": { "pre-merge-teardown": "true" } }), route("/"), "no `pre-merge-boot`"),
        (json!({}), route("api"), "must start with `/`"),
        (json!({}), route("/").replace("1.0", "2.0"), "schema_version"),
        (json!({}), "{".to_owned(), "acme-shop.json"),
    ] {
        let project = package(fields);
        project.write(MANIFEST, manifest).gate("run").exits(2).says(complaint);
        assert_eq!(project.out("requests"), "");
    }
}
