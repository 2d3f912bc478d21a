//! Globs as `gate.toml` defines them: `*` stops at `/`, `**` does not, and `!` excludes.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use super::text::normal;
use super::{Error, ErrorContext, Result};

/// Patterns for paths, known to be well formed. Compiling them is slow, so it waits for a use.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Globs(Vec<String>);

impl Globs {
    pub fn new(patterns: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let patterns: Vec<String> = patterns.into_iter().map(Into::into).collect();
        for pattern in &patterns {
            path_glob(pattern.strip_prefix('!').unwrap_or(pattern))?;
        }
        Ok(Self(patterns))
    }

    pub fn patterns(&self) -> &[String] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The patterns that select, each as written and as it reads from where `root` and `dir` start.
    pub fn selecting<'a>(&'a self, root: &'a Path, dir: &'a Path) -> impl Iterator<Item = (&'a str, String)> {
        let selecting = self.0.iter().filter(|pattern| !pattern.starts_with('!'));
        selecting.map(|pattern| (pattern.as_str(), anchor(pattern, root, dir)))
    }

    /// Anchors each pattern at `dir`, or at `root` if it starts with `/`. The paths to match must
    /// start where those two do. A pattern whose last part has no wildcard may name a directory, and
    /// then covers all that it holds. Exclusions alone select everything else in `dir`.
    pub fn matcher(&self, root: &Path, dir: &Path) -> Result<Matcher> {
        let mut selected: Vec<_> = self.selecting(root, dir).map(|(_, anchored)| anchored).collect();
        if selected.is_empty() && !self.is_empty() {
            selected.push(anchor("**", root, dir));
        }
        let excluded = self.0.iter().filter_map(|pattern| pattern.strip_prefix('!'));
        let excluded: Vec<_> = excluded.map(|pattern| anchor(pattern, root, dir)).collect();
        Ok(Matcher { selected: compile(&selected)?, excluded: compile(&excluded)? })
    }

    /// One anchored pattern, without the rule that a directory covers what it holds.
    pub fn exactly(anchored: &str) -> Result<GlobSet> {
        GlobSet::new([path_glob(anchored)?]).context(|| "cannot compile the globs")
    }

    pub fn has_wildcard(pattern: &str) -> bool {
        pattern.contains(['*', '?', '[', '{', '\\'])
    }
}

#[derive(Debug, Clone)]
pub struct Matcher {
    selected: GlobSet,
    excluded: GlobSet,
}

impl Matcher {
    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        self.selected.is_match(&path) && !self.excluded.is_match(&path)
    }
}

fn anchor(pattern: &str, root: &Path, dir: &Path) -> String {
    let (start, pattern) = pattern.strip_prefix('/').map_or((dir, pattern), |rest| (root, rest));
    let start = globset::escape(&start.to_string_lossy().replace('\\', r"\\"));
    normal(&Path::new(&start).join(pattern)).to_string_lossy().into_owned()
}

fn compile(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(path_glob(pattern)?);
        if !pattern.rsplit('/').next().is_some_and(|name| name.contains(['*', '?'])) {
            set.add(path_glob(&Path::new(pattern).join("**").to_string_lossy())?);
        }
    }
    set.build().context(|| "cannot compile the globs")
}

fn path_glob(pattern: &str) -> Result<Glob> {
    build(pattern, GlobBuilder::new(pattern).literal_separator(true))
}

fn build(pattern: &str, builder: &GlobBuilder<'_>) -> Result<Glob> {
    builder.build().map_err(|error| Error::new(format!("bad glob `{pattern}`: {}", error.kind())))
}

/// Patterns for names that are not paths, such as variables and email addresses.
#[derive(Debug, Clone, Default)]
pub struct NameGlobs(GlobSet);

impl NameGlobs {
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            set.add(build(pattern.as_ref(), &GlobBuilder::new(pattern.as_ref()))?);
        }
        set.build().map(Self).context(|| "cannot compile the globs")
    }

    pub fn matches(&self, name: impl AsRef<Path>) -> bool {
        self.0.is_match(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(patterns: &[&str], dir: &str, path: &str) -> bool {
        let globs = Globs::new(patterns.iter().copied()).unwrap();
        globs.matcher(Path::new(""), Path::new(dir)).unwrap().matches(path)
    }

    #[test]
    fn one_star_stops_at_a_slash() {
        assert!(matches(&["src/*"], "", "src/a"));
        assert!(!matches(&["src/*"], "", "src/a/b"));
        assert!(matches(&["src/**"], "", "src/a/b"));
    }

    #[test]
    fn a_plain_name_covers_a_directory() {
        assert!(matches(&["src"], "", "src/a/b"));
        assert!(matches(&["."], "", "src/a/b"));
        assert!(!matches(&["src"], "", "src2/a"));
    }

    #[test]
    fn patterns_start_at_the_directory_or_the_root() {
        assert!(matches(&["*.rs"], "a[1]", "a[1]/x.rs"));
        assert!(!matches(&["*.rs"], "a", "x.rs"));
        assert!(matches(&["/*.rs"], "a", "x.rs"));
        assert!(matches(&["../b/*.rs"], "a", "b/x.rs"));
    }

    #[test]
    fn exclusions_win_and_alone_select_the_rest() {
        assert!(!matches(&["!*.md", "**"], "", "a.md"));
        assert!(matches(&["!*.md"], "", "a.rs"));
        assert!(!matches(&[], "", "a.rs"));
    }
}
