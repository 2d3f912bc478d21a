//! pnpm-lock.yaml, versions 6 (pnpm 8) and 9 (pnpm 9 and later).

use std::collections::HashMap;

use super::{Malformed, split_descriptor};
use crate::formats::yaml::{self, Node};

pub const SECTIONS: [&str; 3] = ["optionalDependencies", "dependencies", "devDependencies"];

pub struct Lockfile {
    pub document: Node,
    /// Each project of the workspace, by its path.
    pub importers: Vec<(String, Node)>,
    pub packages: Vec<Package>,
    by_id: HashMap<String, usize>,
}

/// One package with one choice of peers and patch.
pub struct Package {
    /// Such as `a@1.0.0(react@18.3.1)`.
    pub id: String,
    pub line: usize,
    /// Holds `resolution` and `peerDependencies`.
    pub facts: Node,
    /// Holds `dependencies` and `optionalDependencies`.
    pub snapshot: Node,
}

impl Package {
    pub fn name(&self) -> &str {
        self.facts.get("name").map_or_else(|| self.descriptor().0, Node::text)
    }

    /// Not known for a directory.
    pub fn version(&self) -> Option<&str> {
        let in_id =
            Some(self.descriptor().1).filter(|version| version.starts_with(|c: char| c.is_ascii_digit()));
        self.facts.get("version").map(Node::text).or(in_id)
    }

    pub fn integrity(&self) -> Option<&str> {
        self.facts.at(&["resolution", "integrity"]).map(Node::text)
    }

    fn descriptor(&self) -> (&str, &str) {
        split_descriptor(without_peers(&self.id).trim_start_matches('/'))
    }
}

impl Lockfile {
    pub fn parse(text: &str) -> Result<Self, Malformed> {
        // An earlier document locks pnpm itself.
        let document = yaml::documents(text)?.into_iter().rfind(|document| !document.is_null());
        let Some((document, version)) =
            document.and_then(|it| Some((it.clone(), it.get("lockfileVersion")?.clone())))
        else {
            return Err(Malformed::new(1, "it has no `lockfileVersion`"));
        };
        let entries = |key| match document.get(key) {
            Some(node) if !node.is_mapping() => Err(node.error(format!("`{key}` must be a mapping"))),
            node => Ok(node.map(Node::entries).unwrap_or_default()),
        };
        let snapshots = match version.text().split('.').next() {
            Some("6") => entries("packages")?,
            Some("9") => entries("snapshots")?,
            _ => {
                return Err(version
                    .error(format!("it has version {}, and only 6 and 9 are known", version.text()))
                    .into());
            }
        };
        let facts: HashMap<_, _> =
            entries("packages")?.iter().map(|(id, facts)| (id.text(), facts)).collect();
        let package = |(id, snapshot): &(Node, Node)| {
            let facts = facts.get(id.text()).or_else(|| facts.get(without_peers(id.text())));
            let facts = *facts.ok_or_else(|| id.error(format!("`{}` is not under `packages`", id.text())))?;
            Ok(Package {
                id: id.text().to_owned(),
                line: id.line,
                facts: facts.clone(),
                snapshot: snapshot.clone(),
            })
        };
        let packages: Vec<_> = snapshots.iter().map(package).collect::<Result<_, Malformed>>()?;
        let importers = match entries("importers")? {
            [] => vec![(".".to_owned(), document.clone())],
            importers => {
                importers.iter().map(|(path, node)| (path.text().to_owned(), node.clone())).collect()
            }
        };
        let by_id = packages.iter().enumerate().map(|(index, package)| (package.id.clone(), index)).collect();
        Ok(Self { document, importers, packages, by_id })
    }

    /// Where in `packages` the dependency `name: reference` leads.
    pub fn find(&self, name: &str, reference: &str) -> Option<usize> {
        let ids = [format!("{name}@{reference}"), format!("/{name}@{reference}"), reference.to_owned()];
        ids.iter().find_map(|id| self.by_id.get(id)).copied()
    }

    pub fn package(&self, id: &str) -> Option<&Package> {
        self.by_id.get(id).map(|index| &self.packages[*index])
    }
}

/// The dependencies of an importer or a snapshot: section, name and value.
pub fn dependencies(node: &Node) -> impl Iterator<Item = (&'static str, &Node, &Node)> {
    SECTIONS.into_iter().flat_map(|section| {
        node.get(section).into_iter().flat_map(Node::entries).map(move |(name, value)| (section, name, value))
    })
}

fn without_peers(id: &str) -> &str {
    id.split_once('(').filter(|_| id.ends_with(')')).map_or(id, |(id, _)| id)
}
