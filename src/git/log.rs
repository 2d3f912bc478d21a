//! Commits, with their people and trailers.

use std::collections::HashSet;
use std::fmt;

use super::{Call, Repo, split_nul};
use crate::model::{ErrorContext, Result};

#[derive(Debug, Clone)]
pub struct Commit {
    pub id: String,
    /// Empty for a root, and where a shallow clone ends.
    pub parents: Vec<String>,
    pub author: Person,
    pub committer: Person,
    pub message: String,
}

#[derive(Debug, Clone)]
pub struct Person {
    pub name: String,
    pub email: String,
}

impl fmt::Display for Person {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} <{}>", self.name, self.email)
    }
}

impl Repo {
    /// The commits of `tip`, newest first, less those that the `git rev-list` arguments in `known` reach.
    pub fn log(&self, tip: &str, known: &[String]) -> Result<Vec<Commit>> {
        const FORMAT: &str = "--format=%x00%P%x00%an%x00%ae%x00%cn%x00%ce%x00%B%x00";
        let call = self.plumbing(["rev-list", "--encoding=UTF-8", FORMAT, tip, "--not"]);
        let listing = call.args(known).args(["--"]).bytes()?;
        let mut fields = split_nul(&listing).map(String::from_utf8_lossy);
        let next_commit = || {
            let id = fields.next()?.trim().strip_prefix("commit ")?.to_owned();
            let parents = fields.next()?.split_whitespace().map(str::to_owned).collect();
            let mut person = || Some(Person { name: fields.next()?.into(), email: fields.next()?.into() });
            let (author, committer) = (person()?, person()?);
            Some(Commit { id, parents, author, committer, message: fields.next()?.into() })
        };
        Ok(std::iter::from_fn(next_commit).collect())
    }

    /// Whether the current branch is still waiting for its first commit.
    pub fn is_unborn(&self) -> Result<bool> {
        Ok(self.git(["rev-parse", "--verify", "--quiet", "HEAD"]).answer()?.is_none())
    }

    /// The commits whose parents a shallow clone hides.
    pub fn shallow_ends(&self) -> Result<HashSet<String>> {
        if !self.is_shallow() {
            return Ok(HashSet::new());
        }
        let listed = std::fs::read_to_string(self.common_dir.join("shallow"));
        Ok(listed.context(|| "cannot read git's `shallow` file")?.lines().map(str::to_owned).collect())
    }

    /// A call that sees commits as a remote would receive them, without local replacements or grafts.
    pub fn plumbing<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Call {
        // Left to itself, git flushes a pipe after every commit.
        self.git(arguments).env("GIT_NO_REPLACE_OBJECTS", "1").env("GIT_GRAFT_FILE", "").env("GIT_FLUSH", "0")
    }
}

impl Commit {
    pub fn short_id(&self) -> &str {
        self.id.get(..12).unwrap_or(&self.id)
    }

    pub fn subject(&self) -> &str {
        self.message.trim_start().lines().next().unwrap_or_default()
    }

    pub fn is_merge(&self) -> bool {
        self.parents.len() > 1
    }

    /// The values of the trailers called `key`, in any letter case.
    pub fn trailers(&self, key: &str) -> Vec<String> {
        trailers(&self.message, key)
    }
}

/// Follows git-interpret-trailers(1) at its defaults, since git's own answer depends on the user's settings:
/// trailers are the last paragraph after the title, if it holds nothing else, or if a quarter of it
/// is trailers and git wrote one of them.
fn trailers(message: &str, key: &str) -> Vec<String> {
    let is_blank = |line: &&str| line.trim_ascii().is_empty();
    let lines: Vec<_> = message.lines().skip_while(is_blank).filter(|line| !line.starts_with('#')).collect();
    let end = lines.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1);
    let Some(gap) = lines[..end].iter().rposition(is_blank) else { return Vec::new() };

    let (mut values, mut found, mut prose, mut by_git) = (Vec::new(), 0, 0, false);
    for folded in lines[gap + 1..end].chunk_by(|_, next| next.starts_with([' ', '\t'])) {
        let generated = ["Signed-off-by: ", "(cherry picked from commit "];
        let is_generated = generated.iter().any(|start| folded[0].starts_with(start));
        let trailer = split_trailer(folded[0]);
        by_git |= is_generated;
        if is_generated || trailer.is_some() {
            found += 1;
        } else {
            prose += folded.len();
        }
        if let Some((_, value)) = trailer.filter(|(name, _)| name.eq_ignore_ascii_case(key)) {
            let parts: Vec<_> = [value].iter().chain(&folded[1..]).map(|part| part.trim()).collect();
            values.push(parts.join(" ").trim().to_owned());
        }
    }
    if prose == 0 || by_git && found * 3 >= prose { values } else { Vec::new() }
}

fn split_trailer(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once(':')?;
    let name = name.trim_ascii_end();
    let is_token = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    is_token.then_some((name, value))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::env::Env;

    #[test]
    fn trailers_are_those_that_git_finds_in_random_messages() {
        const LINES: [&str; 12] = [
            "",
            "",
            " ",
            "Some prose.",
            "More prose: with a colon",
            "Signed-off-by: A <a@example.com>",
            "signed-off-by:B <b@example.com>",
            "Signed-off-by : C <c@example.com>",
            "  Signed-off-by: D <d@example.com>",
            "> Signed-off-by: E <e@example.com>",
            "Fixes: 12",
            "(cherry picked from commit 0123abc)",
        ];
        let mut random = fastrand::Rng::with_seed(4);
        let mut stream = String::new();
        for _ in 0..2000 {
            let lines: Vec<_> = (0..random.usize(1..9)).map(|_| LINES[random.usize(..LINES.len())]).collect();
            let message = lines.join("\n");
            stream += "commit refs/heads/main\ncommitter A <a@example.com> 1 +0000\n";
            stream += &format!("data {}\n{message}\n\n", message.len() + 1);
        }
        let dir = tempfile::tempdir().unwrap();
        let mut env = Env::default();
        env.set("PATH", Env::current().get("PATH").unwrap());
        env.set("GIT_CONFIG_NOSYSTEM", "1");
        Call::new(dir.path(), &env).args(["init", "-q"]).bytes().unwrap();
        let repo = Repo::at(dir.path(), &env).unwrap();
        repo.git(["fast-import", "--quiet"]).input(stream).bytes().unwrap();

        let format = "--format=%(trailers:key=Signed-off-by,valueonly,unfold,separator=|)";
        let by_git = String::from_utf8(repo.git(["log", format, "main"]).bytes().unwrap()).unwrap();
        let commits = repo.log("main", &[]).unwrap();
        assert_eq!(commits.len(), 2000);
        for (commit, expected) in commits.iter().zip(by_git.lines()) {
            assert_eq!(commit.trailers("Signed-off-by").join("|"), expected, "in {:?}", commit.message);
        }
    }
}
