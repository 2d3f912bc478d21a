//! What git knows of the files in a worktree, and what it would commit for them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Call, Oid, Repo, split_nul};
use crate::model::{Error, Result};

pub const GITLINK: u32 = 0o160_000;
pub const SYMLINK: u32 = 0o120_000;

/// Makes git notice everything that it can be told to overlook, and leave nothing behind.
const EXACT: [&str; 9] = [
    "core.checkStat=default",
    "core.fileMode=true",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.symlinks=true",
    "core.trustctime=true",
    "core.untrackedCache=false",
];

pub struct IndexEntry {
    pub path: Box<[u8]>,
    pub mode: u32,
    pub id: Oid,
    /// Marked assume-unchanged or skip-worktree, or in conflict: the index says nothing about the file.
    pub unreliable: bool,
}

#[derive(Default)]
pub struct Status {
    pub modified: HashSet<Box<[u8]>>,
    pub deleted: HashSet<Box<[u8]>>,
    /// Other repositories end in a slash.
    pub untracked: Vec<Box<[u8]>>,
    /// Each ends in a slash.
    pub ignored_dirs: HashSet<Box<[u8]>>,
}

/// What, outside the worktree, decides which files git ignores and how it converts them.
pub struct Settings {
    pub files: Vec<PathBuf>,
    pub attribute_files: Vec<PathBuf>,
    /// The settings of line ends and filters.
    pub conversion: Vec<u8>,
    /// Attributes come from a tree as well.
    pub has_unseen_attributes: bool,
    pub is_sha256: bool,
}

impl Repo {
    /// In path order, each path once.
    pub fn index(&self) -> Result<Vec<IndexEntry>> {
        list(self.git(["ls-files"]))
    }

    pub fn status(&self) -> Result<Status> {
        let call =
            self.git(["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all"]).with(EXACT);
        let listing = call.args(["--untracked-files=all", "--ignored=matching"]).bytes()?;
        let mut status = Status::default();
        for (state, path) in split_nul(&listing).filter_map(|record| record.split_at_checked(3)) {
            match state {
                b"?? " => status.untracked.push(path.into()),
                b"!! " if path.ends_with(b"/") => _ = status.ignored_dirs.insert(path.into()),
                b"!! " | [_, b' ', _] => {}
                [b' ' | b'A' | b'M' | b'T', b'D', _] => _ = status.deleted.insert(path.into()),
                _ => _ = status.modified.insert(path.into()),
            }
        }
        Ok(status)
    }

    /// What `git add` would record for `paths`, worked out in a throw-away index at `scratch`. No object
    /// is written. Each comes with its id in the real index, since a file that was committed with CRLF keeps it.
    pub fn would_add(&self, paths: &[(&[u8], Option<Oid>)], scratch: &Path) -> Result<Vec<IndexEntry>> {
        // Changing an index runs the post-index-change hook.
        let quiet = ["core.hooksPath=/dev/null", "core.sparseCheckout=false"];
        let git = |command| self.git([command]).with(EXACT).with(quiet).env("GIT_INDEX_FILE", scratch);
        let seeds: Vec<u8> = paths
            .iter()
            .filter_map(|(path, id)| Some([format!("100644 {}\t", (*id)?).as_bytes(), path, b"\0"].concat()))
            .flatten()
            .collect();
        if !seeds.is_empty() {
            git("update-index").args(["-z", "--index-info"]).input(seeds).bytes()?;
        }
        let paths: Vec<u8> = paths.iter().flat_map(|&(path, _)| [path, b"\0"].concat()).collect();
        git("update-index")
            .args(["--info-only", "--add", "--remove", "--replace", "-z", "--stdin"])
            .input(paths)
            .bytes()?;
        list(git("ls-files"))
    }

    pub fn settings(&self) -> Result<Settings> {
        let home = self.env.path("HOME").unwrap_or_default();
        let user = self.env.path("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("git");
        let path = |bytes: &[u8]| match bytes.strip_prefix(b"~/") {
            Some(rest) => home.join(OsStr::from_bytes(rest)),
            None => self.top.join(OsStr::from_bytes(bytes)),
        };
        let mut files =
            vec![home.join(".gitconfig"), user.join("config"), user.join("ignore"), "/etc/gitconfig".into()];
        files.extend([self.common_dir.join("info/exclude"), self.git_dir.join("config.worktree")]);
        files.extend(self.env.path("GIT_CONFIG_GLOBAL"));
        let attribute_files = vec![
            "/etc/gitattributes".into(),
            user.join("attributes"),
            self.common_dir.join("info/attributes"),
        ];
        let mut settings = Settings {
            files,
            attribute_files,
            conversion: Vec::new(),
            has_unseen_attributes: self.env.get("GIT_ATTR_SOURCE").is_some(),
            is_sha256: false,
        };
        let listing = self.git(["config", "--list", "--show-origin", "-z"]).bytes()?;
        let mut records = split_nul(&listing);
        while let (Some(origin), Some(setting)) = (records.next(), records.next()) {
            settings.files.extend(origin.strip_prefix(b"file:").map(path));
            let mut parts = setting.splitn(2, |&byte| byte == b'\n');
            match (parts.next().unwrap_or_default(), parts.next().unwrap_or_default()) {
                (b"core.excludesfile", file) => settings.files.push(path(file)),
                (b"core.attributesfile", file) => settings.attribute_files.push(path(file)),
                (b"attr.tree", _) => settings.has_unseen_attributes = true,
                (b"extensions.objectformat", format) => settings.is_sha256 = format == b"sha256",
                (key, _) if key.starts_with(b"core.") || key.starts_with(b"filter.") => {
                    settings.conversion.extend(setting)
                }
                _ => {}
            }
        }
        settings.files.sort();
        settings.files.dedup();
        Ok(settings)
    }

    /// The variables that decide where git looks for its settings.
    pub fn settings_variables(&self) -> impl std::hash::Hash {
        ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"]
            .map(|name| self.env.get(name))
    }

    /// The repository checked out at `path`, such as a submodule.
    pub fn nested(&self, path: &Path) -> Option<Self> {
        Self::at(&self.top.join(path), &self.env)
    }
}

fn list(ls_files: Call) -> Result<Vec<IndexEntry>> {
    let listing = ls_files.args(["--stage", "-v", "-z"]).bytes()?;
    let entries: Option<Vec<_>> = split_nul(&listing).map(parse).collect();
    let mut entries = entries.ok_or_else(|| Error::new("`git ls-files` printed something unexpected"))?;
    entries.dedup_by(|a, b| a.path == b.path);
    Ok(entries)
}

/// Reads "TAG MODE ID STAGE\tPATH".
fn parse(record: &[u8]) -> Option<IndexEntry> {
    let (fields, path) = record.split_at(memchr::memchr(b'\t', record)?);
    let mut fields = str::from_utf8(fields).ok()?.split(' ');
    let unreliable = fields.next()? != "H";
    let mode = u32::from_str_radix(fields.next()?, 8).ok()?;
    Some(IndexEntry { path: path[1..].into(), mode, id: Oid::parse(fields.next()?)?, unreliable })
}
