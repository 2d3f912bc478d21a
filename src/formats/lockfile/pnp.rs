//! What yarn's Plug'n'Play installed: the state in .pnp.cjs, or in .pnp.data.json beside it.

use serde::Deserialize;

use super::Malformed;
use super::yarn::devirtualised;

pub struct Package {
    /// Such as `a@npm:1.0.0`.
    pub locator: String,
    /// A path from the project, which may lead into a zip archive.
    pub location: String,
    /// Each name with its locator, apart from peers.
    pub dependencies: Vec<(String, String)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    package_registry_data: Vec<(Option<String>, References)>,
}

type References = Vec<(Option<String>, Information)>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Information {
    package_location: String,
    package_dependencies: Vec<(String, Option<Target>)>,
    #[serde(default)]
    package_peers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Target {
    Reference(String),
    Alias(String, String),
}

/// `None` if the script holds no state, but reads it from .pnp.data.json.
pub fn parse_script(script: &str) -> Result<Option<Vec<Package>>, Malformed> {
    if let Some((_, literal)) = script.split_once("const RAW_RUNTIME_STATE =\n'") {
        return parse_data(&unescaped(literal)).map(Some);
    }
    // Before yarn 4 it is an object in the code.
    let state = script.split_once("return hydrateRuntimeState(").map(|(_, state)| state);
    state.filter(|state| state.starts_with('{')).map(parse_data).transpose()
}

/// Reads the JSON that `text` starts with.
pub fn parse_data(text: &str) -> Result<Vec<Package>, Malformed> {
    let state = State::deserialize(&mut serde_json::Deserializer::from_str(text))?;
    let mut packages = Vec::new();
    for (name, references) in state.package_registry_data {
        for (reference, information) in references {
            let (Some(name), Some(reference)) = (&name, reference) else { continue };
            let Information { package_location, package_dependencies, package_peers } = information;
            let own = package_dependencies.into_iter().filter(|(name, _)| !package_peers.contains(name));
            let dependencies = own.filter_map(|(name, target)| {
                let locator = match target? {
                    Target::Reference(reference) => format!("{name}@{reference}"),
                    Target::Alias(real, reference) => format!("{real}@{reference}"),
                };
                Some((name, devirtualised(&locator)))
            });
            let locator = devirtualised(&format!("{name}@{reference}"));
            packages.push(Package {
                locator,
                location: package_location,
                dependencies: dependencies.collect(),
            });
        }
    }
    Ok(packages)
}

/// The value of a JavaScript string, from after its opening quote. Its lines are kept.
fn unescaped(literal: &str) -> String {
    let mut characters = literal.chars();
    let next = || match characters.next()? {
        '\'' => None,
        '\\' => characters.next(),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}
