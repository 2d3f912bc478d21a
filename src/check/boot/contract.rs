//! What to run and probe: from `with`, or from package.json and its deployment manifest.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::config::checks::boot::{Headers, Method, Options, Route, Statuses, StepTimeout, UrlPath};
use crate::config::{List, Span};
use crate::model::{Error, ErrorContext, Result, text};
use crate::project::Project;
use crate::sys::fs::read_text;

const MAX_BYTES: u64 = 4 << 20;
const PHASE: &str = "pre-merge";
const SCRIPTS: [&str; 3] = ["pre-merge-fixture-setup", "pre-merge-boot", "pre-merge-teardown"];

pub struct Contract {
    pub setup: Vec<String>,
    pub start: String,
    pub teardown: Vec<String>,
    pub ready: String,
    pub routes: Vec<Route>,
    /// The routes were to come from a manifest, and there are none.
    pub lacks_routes: bool,
    pub step_timeout: Duration,
    pub allow_ports: Vec<u16>,
    pub allow_hosts: Vec<url::Host>,
    pub port_env: Option<String>,
}

impl Contract {
    /// `None` if nothing says how to start a server in `dir`. Keys of `with` win over package.json.
    pub fn of(with: &Options, project: &Project, dir: &Path) -> Result<Option<Self>> {
        let dir = text::normal(&project.root.join(dir));
        let package = if with.start.is_some() { None } else { from_package(project, &dir, with)? };
        let lacks_routes = package.as_ref().is_some_and(|it| it.routes.as_ref().is_some_and(Vec::is_empty));
        let (with, package) = (with.clone(), package.unwrap_or_default());
        Ok(with.start.or(package.start).map(|start| Self {
            setup: with.setup.or(package.setup).unwrap_or_default().0,
            start: start.to_string(),
            teardown: with.teardown.or(package.teardown).unwrap_or_default().0,
            ready: with.ready.or(package.ready).as_deref().unwrap_or("/healthz").to_owned(),
            routes: with.routes.or(package.routes).unwrap_or_default(),
            lacks_routes,
            step_timeout: with
                .step_timeout
                .or(package.step_timeout)
                .map_or(Duration::from_secs(30), |it| it.0),
            allow_ports: with.allow_ports.or(package.allow_ports).unwrap_or_default(),
            allow_hosts: with.allow_hosts.0,
            port_env: with.port_env.as_deref().map(str::to_owned),
        }))
    }
}

fn from_package(project: &Project, dir: &Path, with: &Options) -> Result<Option<Options>> {
    let file = dir.join("package.json");
    if file.symlink_metadata().is_err() {
        return Ok(None);
    }
    let (package, name): (Map<String, Value>, _) = (read(project, &file)?, project.relative(&file));
    let (package, name) = (Value::Object(package), name.display());
    let [setup, start, teardown] = SCRIPTS.map(|script| {
        // Without the flag, npm would also run the scripts of the same name with `pre` or `post` before it.
        package["scripts"].get(script).map(|_| format!("npm run --silent --ignore-scripts {script}"))
    });
    let start = match start {
        Some(start) => start.try_into().ok(),
        None if setup.is_none() && teardown.is_none() => return Ok(None),
        None => {
            return Err(Error::new(format!("{name} has `pre-merge-*` scripts, but no `{}`", SCRIPTS[1]))
                .help("add the script that starts the server"));
        }
    };
    let step_timeout = field::<u64>(&package, &name, "pre_merge_verify_timeout_ms")?
        .map(|millis| StepTimeout::try_from(Span(Duration::from_millis(millis))))
        .transpose()
        .context(|| format!("bad `pre_merge_verify_timeout_ms` in {name}"))?;
    Ok(Some(Options {
        setup: setup.map(|command| List(vec![command])),
        start,
        teardown: teardown.map(|command| List(vec![command])),
        ready: field(&package, &name, "pre_merge_readiness_path")?,
        routes: with.routes.is_none().then(|| routes(project, dir, package["name"].as_str())).transpose()?,
        step_timeout,
        allow_ports: field(&package, &name, "pre_merge_verify_port_allowlist")?,
        ..Options::default()
    }))
}

fn field<T: DeserializeOwned>(
    package: &Value,
    name: &impl std::fmt::Display,
    key: &str,
) -> Result<Option<T>> {
    Option::deserialize(&package[key]).context(|| format!("bad `{key}` in {name}"))
}

#[derive(Deserialize)]
struct Manifest {
    schema_version: String,
    routes: Vec<ManifestRoute>,
}

#[derive(Deserialize)]
struct ManifestRoute {
    method: Method,
    path: UrlPath,
    #[serde(default)]
    phases: Vec<String>,
    expected_status: Option<Statuses>,
    #[serde(default)]
    headers: Headers,
    body_skeleton: Option<Value>,
}

/// The `pre-merge` routes in the nearest manifest of the package `name`.
fn routes(project: &Project, dir: &Path, name: Option<&str>) -> Result<Vec<Route>> {
    let Some(name) = name else { return Ok(Vec::new()) };
    let file =
        format!(".claude/deployment-manifests/{}.json", name.trim_start_matches('@').replace('/', "-"));
    let places = dir.ancestors().take_while(|place| *place == dir || place.starts_with(project.top()));
    let Some(file) = places.map(|place| place.join(&file)).find(|file| file.symlink_metadata().is_ok())
    else {
        return Ok(Vec::new());
    };
    let Manifest { schema_version, routes } = read(project, &file)?;
    if schema_version.split('.').next() != Some("1") {
        let name = project.relative(&file);
        return Err(Error::new(format!("{} has the `schema_version` {schema_version:?}", name.display()))
            .help(r#"gate reads version "1.0""#));
    }
    Ok(routes
        .into_iter()
        .filter(|route| route.phases.iter().any(|phase| phase == PHASE))
        .map(Route::from)
        .collect())
}

impl From<ManifestRoute> for Route {
    fn from(route: ManifestRoute) -> Self {
        // A manifest asks whether a route is wired up, so a refusal of the caller or of its body passes.
        let (usual, takes_body): (&[u16], _) = match route.method.to_ascii_uppercase().as_str() {
            "POST" | "PUT" => (&[200, 201, 400, 401, 403, 422], true),
            "PATCH" => (&[200, 204, 400, 401, 403, 422], true),
            "DELETE" => (&[200, 204, 401, 403, 404], false),
            _ => (&[200, 401, 403], false),
        };
        Self {
            path: route.path,
            method: Some(route.method),
            status: route.expected_status.or_else(|| Some(Statuses(usual.to_vec()))),
            headers: route.headers,
            body: takes_body.then(|| route.body_skeleton.unwrap_or_else(|| json!({}))),
            expect: None,
        }
    }
}

fn read<T: DeserializeOwned>(project: &Project, file: &Path) -> Result<T> {
    let attempt = || format!("cannot read {}", project.relative(file).display());
    serde_json::from_str(&read_text(file, MAX_BYTES).context(attempt)?).context(attempt)
}
