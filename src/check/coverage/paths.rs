//! Which of the repository's files a report's paths mean.
//!
//! A wrong match would lend one file another's coverage, so a guess never takes a file that the
//! report names outright, and a tie is no match.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::check::Task;
use crate::formats::coverage::{Name, Report};
use crate::model::{Result, text};
use crate::project::Project;
use crate::sys::fs::read_text;

const MAX_GO_MOD_BYTES: u64 = 4 << 20;
/// Longer paths are no real ones, and trying each of their tails would be slow.
const MAX_COMPONENTS: usize = 64;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// Relative to the root.
    Repository(PathBuf),
    Unknown(Name),
}

/// A path of the report, and the absolute path of its file once that is known.
struct Entry<'a> {
    name: &'a Name,
    path: PathBuf,
    found: Option<PathBuf>,
}

/// The place of each file of `report`, in order. `file` is the report's own absolute path.
pub fn place(report: &Report, file: &Path, task: &Task<'_>) -> Result<Vec<Place>> {
    let project = task.project;
    let mut entries: Vec<_> =
        report.files.keys().map(|name| Entry { name, path: portable(&name.path), found: None }).collect();
    let starts = starts(report, file, task, &entries);
    for entry in &mut entries {
        entry.found = starts.iter().find_map(|start| existing(project, &start.join(&entry.path)));
    }
    if unplaced(&mut entries).any(|entry| entry.path.extension() == Some("go".as_ref())) {
        by_go_module(&mut entries, project)?;
    }
    let named: HashSet<_> = entries.iter().filter_map(|entry| entry.found.clone()).collect();
    if report.has_partial_paths && unplaced(&mut entries).next().is_some() {
        by_tail(&mut entries, file, project, &named)?;
    }
    if !entries.iter().any(|entry| is_rooted(&entry.path) && entry.found.is_some()) {
        by_other_root(&mut entries, &starts, project, &named);
    }
    let place = |entry: Entry<'_>| match entry.found {
        Some(path) => Place::Repository(project.relative(&path)),
        None => Place::Unknown(entry.name.clone()),
    };
    Ok(entries.into_iter().map(place).collect())
}

/// The directories that relative paths may start from, the likeliest first: the one that explains
/// the most paths, then one that the report names, then the nearest to the report.
fn starts(report: &Report, file: &Path, task: &Task<'_>, entries: &[Entry<'_>]) -> Vec<PathBuf> {
    let (top, dir) = (task.project.top(), task.shell.dir.as_path());
    let below_dir = file.ancestors().skip(1).take_while(|above| above.starts_with(dir));
    let near: Vec<_> = below_dir
        .chain(dir.ancestors())
        .chain(file.ancestors().skip(1))
        .filter(|it| it.starts_with(top))
        .collect();
    let named = report.source_dirs.iter().filter_map(|source| {
        let source = portable(source);
        tails(&source).find_map(|tail| near.iter().map(|near| near.join(tail)).find(|path| path.is_dir()))
    });
    let mut seen = HashSet::new();
    let all = named.chain(near.iter().map(PathBuf::from));
    let mut starts: Vec<_> = all.filter(|start| seen.insert(start.clone())).collect();
    let relative = || entries.iter().filter(|entry| entry.path.is_relative());
    starts.sort_by_cached_key(|start| {
        Reverse(relative().filter(|entry| start.join(&entry.path).is_file()).count())
    });
    starts
}

/// Go names a file by its module's path and its place in the module.
fn by_go_module(entries: &mut [Entry<'_>], project: &Project) -> Result<()> {
    let module = |manifest: &PathBuf| {
        let manifest = project.root.join(manifest);
        let text = read_text(&manifest, MAX_GO_MOD_BYTES).ok()?;
        let name =
            text.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
        Some((PathBuf::from(name.trim_matches('"')), manifest.parent()?.to_owned()))
    };
    let mut modules: Vec<_> =
        project.files()?.iter().filter(|file| file.ends_with("go.mod")).filter_map(module).collect();
    modules.sort_by_key(|(name, _)| Reverse(name.as_os_str().len()));
    for entry in unplaced(entries) {
        let in_module = |(name, dir): &(PathBuf, PathBuf)| {
            existing(project, &dir.join(entry.path.strip_prefix(name).ok()?))
        };
        entry.found = modules.iter().find_map(in_module);
    }
    Ok(())
}

/// `com/shop/Cart.java` is the file whose path ends so: in its module, or else nearest to the report.
fn by_tail(
    entries: &mut [Entry<'_>],
    report: &Path,
    project: &Project,
    named: &HashSet<PathBuf>,
) -> Result<()> {
    let mut by_name: HashMap<Option<&OsStr>, Vec<&PathBuf>> = HashMap::new();
    project.files()?.iter().for_each(|file| by_name.entry(file.file_name()).or_default().push(file));
    for entry in unplaced(entries) {
        let fit = |file: &PathBuf| {
            let in_module = entry
                .name
                .module
                .as_ref()
                .is_some_and(|module| file.iter().any(|part| part == module.as_str()));
            (in_module, file.iter().zip(report).take_while(|(a, b)| a == b).count())
        };
        let alike = by_name
            .get(&entry.path.file_name())
            .into_iter()
            .flatten()
            .filter(|file| file.ends_with(&entry.path));
        let mut candidates: Vec<_> =
            alike.map(|file| project.root.join(file)).filter(|file| !named.contains(file)).collect();
        candidates.sort_by_key(fit);
        entry.found =
            candidates.pop().filter(|best| candidates.last().is_none_or(|next| fit(next) < fit(best)));
    }
    Ok(())
}

/// A report from a container knows the repository by another path: the one that explains the most files.
fn by_other_root(entries: &mut [Entry<'_>], starts: &[PathBuf], project: &Project, named: &HashSet<PathBuf>) {
    let mut roots: HashMap<(usize, PathBuf), Vec<(usize, PathBuf)>> = HashMap::new();
    let is_foreign = |path: &Path| is_rooted(path) && !path.starts_with(project.top()) && !path.exists();
    for (index, entry) in
        entries.iter().enumerate().filter(|(_, it)| it.found.is_none() && is_foreign(&it.path))
    {
        for (rank, start) in starts.iter().enumerate() {
            for tail in tails(&entry.path).skip(1) {
                if let Some(file) = existing(project, &start.join(tail)).filter(|file| !named.contains(file))
                    && let Some(root) = entry.path.ancestors().nth(tail.iter().count())
                {
                    roots.entry((rank, root.to_owned())).or_default().push((index, file));
                }
            }
        }
    }
    let best = roots
        .into_iter()
        .min_by_key(|((rank, root), files)| (Reverse(files.len()), root.iter().count(), *rank, root.clone()));
    for (index, file) in best.into_iter().flat_map(|(_, files)| files) {
        entries[index].found = Some(file);
    }
}

fn unplaced<'e, 'a>(entries: &'e mut [Entry<'a>]) -> impl Iterator<Item = &'e mut Entry<'a>> {
    entries.iter_mut().filter(|entry| entry.found.is_none())
}

/// `path`, if it is a file of the worktree. It may reach the worktree through a symbolic link.
fn existing(project: &Project, path: &Path) -> Option<PathBuf> {
    let path = text::normal(path);
    let path = if path.starts_with(project.top()) { path } else { path.canonicalize().ok()? };
    (path.starts_with(project.top()) && path.is_file()).then_some(path)
}

fn portable(path: &str) -> PathBuf {
    text::normal(Path::new(&path.strip_prefix("file://").unwrap_or(path).replace('\\', "/")))
}

/// Whether it starts at `/`, at a drive, or at a host as Go's import paths do.
fn is_rooted(path: &Path) -> bool {
    let first = path.parent().and_then(|dir| dir.iter().next()).unwrap_or_default().to_string_lossy();
    first.contains(['/', ':', '.']) && !first.starts_with('.')
}

/// `a/b/c`, `b/c` and `c`.
fn tails(path: &Path) -> impl Iterator<Item = &Path> {
    let mut parts = path.components();
    let next = move || {
        let tail = parts.as_path();
        parts.next().map(|_| tail)
    };
    std::iter::from_fn(next).take(MAX_COMPONENTS)
}
