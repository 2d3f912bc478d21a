//! What a runner's output says of how many tests ran. It can take a pass away, and never gives one.

use std::borrow::Cow;
use std::collections::BTreeMap;

use regex::{Captures, Regex};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Summary {
    none: String,
    some: String,
}

/// A line of `output` that says that no test passed, unless another says that some did.
pub fn says_none_passed(output: &str) -> Option<String> {
    let summaries: BTreeMap<String, Summary> =
        toml::from_str(include_str!("summaries.toml")).expect("the summaries are valid");
    let any = |pattern: fn(&Summary) -> &str| {
        let patterns: Vec<_> = summaries.values().map(pattern).collect();
        // turbo and pnpm put a package and a script before each line.
        Regex::new(&format!("(?mR)^(?:[!-~]+(?: [!-~]+)?: )? *(?:{})", patterns.join("|")))
            .expect("the summaries are valid")
    };
    let output = anstream::adapter::strip_str(output).to_string();
    let output = without_skipped_runs(&output);
    let none = any(|summary| &summary.none);
    let line = output[none.find(&output)?.start()..].lines().next()?;
    (!any(|summary| &summary.some).is_match(&none.replace_all(&output, ""))).then(|| line.trim().to_owned())
}

/// unittest counts a skipped test as run, and no pattern can compare the two counts.
fn without_skipped_runs(output: &str) -> Cow<'_, str> {
    let run = Regex::new(r"Ran ([0-9]+) tests? in (\S+)\s+OK \(skipped=([0-9]+)\)").expect("it is valid");
    run.replace_all(output, |it: &Captures<'_>| match it[1] == it[3] {
        true => format!("{} skipped in {}", &it[1], &it[2]),
        false => it[0].to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::says_none_passed;

    /// From each runner: a run in which no test passed, and one in which some did.
    const RUNS: [(&str, &str); 14] = [
        ("test result: \x1b[32mok\x1b[0m. 0 passed; 0 failed; 2 filtered out", "test result: ok. 10 passed;"),
        ("test a ... ignored\n\ntest result: ok. 0 passed;", "test a ... ok\n[output truncated]"),
        ("testing: warning: no tests to run\nPASS\nok  \ta\t0.013s", "PASS\nok  \ta\t0.013s"),
        ("ok  \ta\t0.003s [no tests to run]\n?   \ta/b\t[no test files]", "ok  \ta/c\t(cached)"),
        (
            r#"{"Action":"output","Package":"a","Output":"ok  \ta\t0.020s [no tests to run]\n"}"#,
            r#"{"Action":"pass","Package":"a","Test":"TestA"}"#,
        ),
        ("No tests found, exiting with code 0", "Tests:       1 passed, 1 total"),
        (
            "web:test: Tests:       1 skipped, 1 total",
            "apps/api test: Tests:       1 skipped, 2 passed, 3 total",
        ),
        ("No test files found, exiting with code 0", "      Tests  1 passed (1)"),
        ("      Tests  1 skipped (1)", "      Tests  1 passed | 1 skipped (2)"),
        ("  0 passing (4ms)", "  10 passing (2ms)"),
        ("ℹ pass 0\r\nℹ fail 0", "# pass 1\n# fail 0"),
        ("=== 1 skipped, 1 deselected in 0.03s ===", "1 passed, 1 skipped in 0.05s"),
        ("Ran 0 tests in 0.000s\n\nOK", "Ran 1 test in 0.000s\n\nOK"),
        ("Ran 1 test in 0.000s\n\nOK (skipped=1)", "Ran 2 tests in 0.000s\n\nOK (skipped=1)"),
    ];

    #[test]
    fn a_run_is_empty_only_if_no_part_of_it_passed_a_test() {
        for (none, some) in RUNS {
            assert!(says_none_passed(none).is_some(), "{none}");
            assert_eq!(says_none_passed(some), None);
            assert_eq!(says_none_passed(&format!("{none}\n{some}\n{none}")), None);
        }
    }

    #[test]
    fn output_that_is_absent_or_only_mentions_a_summary_says_nothing() {
        for output in ["", "all good", "  ✓ prints 0 passing when there is none"] {
            assert_eq!(says_none_passed(output), None);
        }
    }
}
