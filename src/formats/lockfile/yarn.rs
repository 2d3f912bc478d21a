//! yarn.lock: yarn 1's own format ("classic"), and the YAML of later versions ("berry").

use std::collections::BTreeSet;

use super::{Malformed, split_descriptor};
use crate::formats::yaml::{self, Node};

#[derive(Debug, Default)]
pub struct Lockfile {
    pub is_berry: bool,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Default)]
pub struct Entry {
    pub line: usize,
    /// Every `name@range` that leads here.
    pub descriptors: Vec<String>,
    pub version: String,
    /// A URL in classic; in berry a locator, such as `a@npm:1.0.0`.
    pub resolution: String,
    /// Each name with its range.
    pub dependencies: Vec<(String, String)>,
    /// The names among `dependencies` that are optional.
    pub optional: BTreeSet<String>,
    pub peers: Vec<(String, String)>,
    /// Whether berry keeps it to some platforms.
    pub is_conditional: bool,
}

impl Entry {
    /// The path of a workspace of berry's.
    pub fn workspace(&self) -> Option<&str> {
        split_descriptor(&self.resolution).1.strip_prefix("workspace:")
    }
}

pub fn parse(text: &str) -> Result<Lockfile, Malformed> {
    let is_berry = text.lines().any(|line| line.starts_with("__metadata:"));
    let entries = if is_berry { berry(text)? } else { classic(text)? };
    match entries.iter().find(|entry| entry.version.is_empty()) {
        Some(entry) => Err(Malformed::new(entry.line, "this entry has no `version`")),
        None => Ok(Lockfile { is_berry, entries }),
    }
}

fn berry(text: &str) -> Result<Vec<Entry>, Malformed> {
    let entry = |(key, value): &(Node, Node)| {
        let field = |name| value.get(name).map(Node::text).unwrap_or_default().to_owned();
        let table = |name| value.get(name).into_iter().flat_map(Node::entries);
        let ranges =
            |name| table(name).map(|(name, range)| (name.text().into(), range.text().into())).collect();
        let optional = table("dependenciesMeta")
            .filter(|(_, meta)| meta.get("optional").is_some_and(|it| it.text() == "true"));
        Entry {
            line: key.line,
            descriptors: key.text().split(", ").map(str::to_owned).collect(),
            version: field("version"),
            resolution: field("resolution"),
            dependencies: ranges("dependencies"),
            optional: optional.map(|(name, _)| name.text().to_owned()).collect(),
            peers: ranges("peerDependencies"),
            is_conditional: value.get("conditions").is_some(),
        }
    };
    Ok(yaml::parse(text)?.entries().iter().filter(|(key, _)| key.text() != "__metadata").map(entry).collect())
}

fn classic(text: &str) -> Result<Vec<Entry>, Malformed> {
    let (mut entries, mut section) = (Vec::<Entry>::new(), "");
    for (line, number) in text.lines().zip(1..) {
        let content = line.trim();
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        let unexpected = || Malformed::new(number, "this line is no part of a yarn lockfile");
        let heading = content.strip_suffix(':');
        let words = words(heading.unwrap_or(content)).ok_or_else(unexpected)?;
        let indent = line.len() - line.trim_start().len();
        match (indent, heading, entries.last_mut(), words.as_slice()) {
            (0, Some(_), ..) => entries.push(Entry { line: number, descriptors: words, ..Entry::default() }),
            (2, Some(heading), Some(_), _) => section = heading,
            (2, None, Some(entry), [key, value]) => match key.as_str() {
                "version" => entry.version.clone_from(value),
                "resolved" => entry.resolution.clone_from(value),
                _ => {}
            },
            (4, None, Some(entry), [name, range]) => {
                if section == "optionalDependencies" {
                    entry.optional.insert(name.clone());
                }
                if matches!(section, "dependencies" | "optionalDependencies") {
                    entry.dependencies.push((name.clone(), range.clone()));
                }
            }
            _ => return Err(unexpected()),
        }
    }
    Ok(entries)
}

/// Plain words and JSON strings, with spaces or commas between.
fn words(mut rest: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    while !rest.is_empty() {
        let end = if rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(rest).into_iter();
            words.push(strings.next()?.ok()?);
            strings.byte_offset()
        } else {
            let end = rest.find([' ', ',']).unwrap_or(rest.len());
            words.push(rest[..end].to_owned());
            end
        };
        rest = rest[end..].trim_start_matches([' ', ',']);
    }
    Some(words)
}

/// A locator without the `virtual:HASH#` that berry adds for each choice of peers.
pub fn devirtualised(locator: &str) -> String {
    let (name, reference) = split_descriptor(locator);
    let real = reference.strip_prefix("virtual:").and_then(|rest| rest.split_once('#'));
    format!("{name}@{}", real.map_or(reference, |(_, real)| real))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classic_entries_keep_descriptors_dependencies_and_lines() {
        let text = "# yarn lockfile v1\n\n\"@s/a@>= 1, <2\", a@^1:\n  version \"1.0.0\"\n  integrity \"sha1-a sha512-b\"\n  \
                    dependencies:\n    b \"^2 || ^3\"\n  optionalDependencies:\n    \"@s/c\" latest\n";
        let [entry] = &parse(text).unwrap().entries[..] else { panic!("not one entry") };
        assert_eq!((entry.line, &*entry.version), (3, "1.0.0"));
        assert_eq!(entry.descriptors, ["@s/a@>= 1, <2", "a@^1"]);
        assert_eq!(entry.dependencies, [("b".into(), "^2 || ^3".into()), ("@s/c".into(), "latest".into())]);
        assert_eq!(entry.optional, BTreeSet::from(["@s/c".to_owned()]));
    }

    #[test]
    fn a_conflict_marker_or_a_cut_entry_is_refused_at_its_line() {
        let line = |text| parse(text).unwrap_err().line;
        assert_eq!(line("a@1:\n  version \"1\"\n<<<<<<< HEAD\n"), Some(3));
        assert_eq!(line("a@1:\n  version \"1\"\nb@1:\n"), Some(3));
        assert_eq!(line("a@1:\n  version \"1"), Some(2));
    }
}
