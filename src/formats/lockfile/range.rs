//! Version ranges as npm, pnpm and yarn write them.

use semver::{Version, VersionReq};

/// Whether `version` is in `range`. `None` for what is no range, such as a tag, a path or a URL.
pub fn satisfies(version: &str, range: &str) -> Option<bool> {
    let range = match range.strip_prefix("npm:") {
        Some(aliased) => super::split_descriptor(aliased).1,
        None => range,
    };
    // To package managers, if not to semver, this takes a prerelease too.
    if matches!(range.trim(), "" | "*") {
        return Some(true);
    }
    let version = Version::parse(bare(version)).ok()?;
    range
        .split("||")
        .try_fold(false, |any, comparators| Some(any | requirement(comparators)?.matches(&version)))
}

/// Whether two versions are one, as registries tidy what a package.json says.
pub fn same_version(a: &str, b: &str) -> bool {
    bare(a) == bare(b)
}

fn bare(version: &str) -> &str {
    let version = version.trim().trim_start_matches(['=', 'v']);
    version.split_once('+').map_or(version, |(release, _build)| release)
}

/// Cargo's form differs in its commas, in having no `a - b`, and in reading `1.2.3` as `^1.2.3`.
fn requirement(comparators: &str) -> Option<VersionReq> {
    let mut words = comparators.split_whitespace();
    let mut parts = Vec::new();
    if let Some((low, high)) = comparators.split_once(" - ") {
        parts.extend([(">=", low), ("<=", high)]);
    } else {
        while let Some(word) = words.next() {
            let (operator, version) =
                word.split_at(word.find(|c| !"<>=~^".contains(c)).unwrap_or(word.len()));
            let version = if version.is_empty() { words.next()? } else { version };
            parts.push((if operator.is_empty() { "=" } else { operator }, version));
        }
    }
    let bounded = parts.into_iter().filter(|(_, version)| !version.starts_with(['*', 'x', 'X']));
    let comparators = bounded.map(|(operator, version)| format!("{operator}{}", bare(version)).parse().ok());
    Some(VersionReq { comparators: comparators.collect::<Option<_>>()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_mean_what_they_do_to_npm() {
        let holding =
            ["1.2.3", "v1.2.3", "1.2", "1.x", "1.2.*", "^1.0.0", "~1.2", ">= 1 < 2", "1 - 1.2", "x"];
        for range in holding.into_iter().chain(["^2 || ^1", "npm:@a/b@^1", "", "^1.x"]) {
            assert_eq!(satisfies("1.2.3", range), Some(true), "{range}");
        }
        for range in ["1.2.2", "1.1", "^0.1", "~1.1.0", ">=1 <1.2", "0 - 1.1", "^2 || ^3", "npm:b@2"] {
            assert_eq!(satisfies("1.2.3", range), Some(false), "{range}");
        }
        for range in ["latest", "file:../a", "github:a/b", "a/b#v1", "workspace:*", ">="] {
            assert_eq!(satisfies("1.2.3", range), None, "{range}");
        }
    }

    #[test]
    fn a_prerelease_needs_a_range_that_names_one() {
        assert_eq!(satisfies("2.0.0-rc.1", "^2.0.0-beta"), Some(true));
        assert_eq!(satisfies("2.0.0-rc.1", ">=1"), Some(false));
        assert_eq!(satisfies("2.0.0-rc.1", "*"), Some(true));
    }
}
