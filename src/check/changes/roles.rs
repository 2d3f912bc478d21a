//! What a path is by convention: source, a test, or sensitive. Paths are relative to the project.

use std::ffi::OsStr;
use std::path::Path;

/// Those in one list are measured by the same coverage tools.
#[rustfmt::skip]
const SOURCE_EXTENSIONS: &[&[&str]] = &[
    &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro"],
    &["java", "kt", "kts", "scala", "groovy"],
    &["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "m", "mm"],
    &["cs", "fs"], &["ex", "exs"], &["rb", "rake"],
    &["dart"], &["go"], &["php"], &["py"], &["rs"], &["swift"], &["zig"],
];
const TEST_DIRECTORIES: &[&str] = &["test", "tests", "__tests__", "__snapshots__", "testdata", "e2e"];
/// These end a test's name in camel case, as in `CartTest.java`.
const TEST_CLASS_ENDINGS: &[&str] = &["Test", "Tests", "IT"];
const CLASS_EXTENSIONS: &[&str] = &["java", "kt", "scala", "groovy", "swift", "php", "cs"];
const PROSE_EXTENSIONS: &[&str] = &["md", "mdx", "rst", "adoc"];

#[rustfmt::skip]
const SENSITIVE_WORDS: &[&str] = &[
    "auth", "authn", "authz", "oauth", "authenticate", "authenticated", "authentication", "authenticator",
    "authorize", "authorizer", "authorization", "authorisation", "permission", "permissions", "security",
    "payment", "payments", "billing", "migrate", "migration", "migrations", "schema", "schemas", "prisma",
    "dockerfile", "containerfile",
];
#[rustfmt::skip]
const LOCKFILES: &[&str] = &[
    "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb",
    "Cargo.lock", "composer.lock", "Gemfile.lock", "poetry.lock", "uv.lock", "Pipfile.lock", "go.sum",
    "gradle.lockfile",
];

/// Whether it is a program's text, as opposed to docs, data or settings. Tests are code too.
pub fn is_code(path: &Path) -> bool {
    SOURCE_EXTENSIONS.iter().any(|family| has_extension(path, family))
}

/// The same for the files of languages that are used together.
pub fn language(path: &Path) -> Option<&OsStr> {
    let family = SOURCE_EXTENSIONS.iter().find(|family| has_extension(path, family));
    family.map(|family| family[0].as_ref()).or(path.extension())
}

pub fn is_test(path: &Path) -> bool {
    let is_in =
        |names: &[&str]| path.parent().into_iter().flatten().any(|dir| among(names, &dir.to_string_lossy()));
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let lower = stem.to_lowercase();
    let is_named_so = lower.split('.').skip(1).any(|part| among(&["test", "spec"], part))
        || among(&["test", "tests", "conftest"], &lower)
        || lower.starts_with("test_") && has_extension(path, &["py", "rb", "c", "cc", "cpp"])
        || ["_test", "_tests"].iter().any(|ending| lower.ends_with(ending))
        || has_extension(path, &["rb"]) && (lower.ends_with("_spec") || is_in(&["spec"]))
        || has_extension(path, CLASS_EXTENSIONS) && TEST_CLASS_ENDINGS.iter().any(|end| stem.ends_with(end));
    is_code(path) && is_named_so || is_in(TEST_DIRECTORIES) && !has_extension(path, PROSE_EXTENSIONS)
}

/// Goes by whole words, so that `useAuth.ts` is sensitive and `AUTHORS.md` is not.
pub fn is_sensitive(path: &Path) -> bool {
    let text = path.to_string_lossy();
    let in_one_word = |a: &u8, b: &u8| a.is_ascii_alphabetic() && b.is_ascii_alphabetic();
    let is_listed = |word: &[u8]| among(SENSITIVE_WORDS, &String::from_utf8_lossy(word));
    text.as_bytes().chunk_by(in_one_word).any(|word| is_listed(word) || humps(word).any(is_listed))
        || path.file_name().is_some_and(|name| among(LOCKFILES, &name.to_string_lossy()))
}

/// `JWTAuthFilter` as `JWT`, `Auth` and `Filter`.
fn humps(word: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_lower = |at: usize| word.get(at).is_some_and(u8::is_ascii_lowercase);
    let starts_hump = move |at: usize| !is_lower(at) && (is_lower(at - 1) || is_lower(at + 1));
    let ends = (1..=word.len()).filter(move |&at| at == word.len() || starts_hump(at));
    ends.scan(0, |start, end| Some(&word[std::mem::replace(start, end)..end]))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| among(extensions, &extension.to_string_lossy()))
}

fn among(words: &[&str], word: &str) -> bool {
    words.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn sorts(role: fn(&Path) -> bool, yes: &str, no: &str) {
        yes.split_whitespace().for_each(|path| assert!(role(Path::new(path)), "{path} is left out"));
        no.split_whitespace().for_each(|path| assert!(!role(Path::new(path)), "{path} is taken in"));
    }

    #[test]
    fn tests_are_known_by_each_language_s_convention() {
        sorts(
            is_test,
            "a.test.ts src/a.spec.jsx src/__tests__/a.js test_a.py pkg/a_test.py app/tests.py a_test.go \
             tests/cli.rs src/a/tests.rs src/test/java/A.java CartIT.java spec/a_spec.rb Tests/data.json",
            "src/latest.ts contest.py attest/a.go src/Contest.java tests/README.md api.spec.yaml spec/api.ts \
             tsconfig.test.json .github/workflows/test.yml src/test_mode.rs",
        );
    }

    #[test]
    fn sensitive_words_count_only_whole() {
        sorts(
            is_sensitive,
            "src/auth/a.ts useAuth.ts JWTAuthFilter.java OAuth2Client.java user_permissions.py db/migrate/1.rb \
             db/schema.rb api/Dockerfile.dev web/yarn.lock go.sum BILLING/a.go",
            "AUTHORS.md src/author.ts CoAuthor.java schematic.py immigration.go src/lock.rs é/ü.rs",
        );
    }

    #[test]
    fn docs_and_settings_are_not_code() {
        sorts(is_code, "a.ts A.PY a.go a.rs A.java a.rb", "README.md a.json Makefile a.");
    }
}
