//! package-lock.json, versions 2 and 3.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Malformed;

pub type Ranges = BTreeMap<String, String>;

/// By path from the project: `""`, `packages/a`, `node_modules/b`.
pub type Packages = BTreeMap<String, Entry>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub struct Entry {
    /// Given where it differs from the directory's.
    pub name: Option<String>,
    pub version: Option<String>,
    /// A URL, or for a link its target.
    #[serde(deserialize_with = "text_or_false")]
    pub resolved: Option<String>,
    pub integrity: Option<String>,
    pub link: bool,
    pub in_bundle: bool,
    pub has_shrinkwrap: bool,
    optional: bool,
    dev_optional: bool,
    extraneous: bool,
    pub dependencies: Ranges,
    pub dev_dependencies: Ranges,
    pub optional_dependencies: Ranges,
    pub peer_dependencies: Ranges,
}

impl Entry {
    pub fn may_be_absent(&self) -> bool {
        self.optional || self.dev_optional || self.extraneous
    }
}

fn text_or_false<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(String::deserialize(serde_json::Value::deserialize(deserializer)?).ok())
}

pub fn parse(text: &str) -> Result<Packages, Malformed> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", expecting = "an object")]
    struct File {
        lockfile_version: u32,
        packages: Option<Packages>,
    }
    match serde_json::from_str(text)? {
        File { lockfile_version: 2 | 3, packages } => {
            packages.ok_or_else(|| Malformed::new(1, "it has no `packages`"))
        }
        File { lockfile_version: 1, .. } => {
            Err(Malformed::new(1, "it has version 1; convert it with `npm install --lockfile-version 3`"))
        }
        File { lockfile_version, .. } => {
            Err(Malformed::new(1, format!("it has version {lockfile_version}, and only 2 and 3 are known")))
        }
    }
}

/// The name that the package at `path` is installed under, if it is in a `node_modules`.
pub fn installed_name(path: &str) -> Option<&str> {
    path.rsplit_once("/node_modules/").map(|(_, name)| name).or_else(|| path.strip_prefix("node_modules/"))
}

/// The entry that Node would find for `name` from the package at `from`.
pub fn resolve<'a>(packages: &'a Packages, from: &str, name: &str) -> Option<(&'a String, &'a Entry)> {
    let above = std::iter::successors(Some(from), |path| path.rsplit_once('/').map(|(above, _)| above));
    let mut places =
        above.map(|path| format!("{path}/node_modules/{name}")).chain([format!("node_modules/{name}")]);
    places.find_map(|place| packages.get_key_value(&place))
}
