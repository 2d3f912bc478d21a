//! What a runner's output says of how many tests ran. It can take a pass away, and never gives one.

use std::collections::BTreeMap;

use regex::{Captures, Regex};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Summary {
    none: String,
    some: String,
    tally: Option<String>,
}

/// A line of `output` that says that no test passed, unless another says that some did.
pub fn says_none_passed(output: &str) -> Option<String> {
    let summaries: BTreeMap<String, Summary> =
        toml::from_str(include_str!("summaries.toml")).expect("the summaries are valid");
    let regex = |pattern: &str| Regex::new(pattern).expect("the summaries are valid");
    let any = |pattern: fn(&Summary) -> &str| {
        let patterns: Vec<_> = summaries.values().map(pattern).collect();
        // turbo and pnpm put a package and a script before each line.
        regex(&format!("(?mR)^(?:[!-~]+(?: [!-~]+)?: )? *(?:{})", patterns.join("|")))
    };
    let (mut output, mut all_skipped) = (anstream::adapter::strip_str(output).to_string(), None);
    for tally in summaries.values().filter_map(|summary| summary.tally.as_deref()) {
        let unless_all_skipped = |counts: &Captures<'_>| {
            if counts[1].parse::<u64>().ok() > counts[2].parse().ok() {
                return counts[0].to_owned();
            }
            all_skipped = Some(Vec::from_iter(counts[0].split_whitespace()).join(" "));
            String::new()
        };
        output = regex(tally).replace_all(&output, unless_all_skipped).into_owned();
    }
    let none = any(|summary| &summary.none);
    let line = all_skipped.as_deref().or_else(|| output[none.find(&output)?.start()..].lines().next())?;
    (!any(|summary| &summary.some).is_match(&none.replace_all(&output, ""))).then(|| line.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::says_none_passed;

    /// From each runner: a run in which no test passed, and one in which some did.
    const RUNS: [(&str, &str); 23] = [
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
        (
            "     Summary [   0.000s] 0 tests run: 0 passed, 1 skipped",
            "     Summary [   0.005s] 1 test run: 1 passed",
        ),
        ("No tests executed!", "OK (1 test, 1 assertion)"),
        ("Tests: 1, Assertions: 0, Skipped: 1.", "Tests: 2, Assertions: 1, Skipped: 1."),
        ("0 examples, 0 failures", "1 example, 0 failures"),
        ("1 example, 0 failures, 1 pending", "11 examples, 0 failures, 1 pending"),
        (
            "1/1 Test #2: a ...***Skipped   0.00 sec\n\n100% tests passed, 0 tests failed out of 1",
            "1/1 Test #1: b ...   Passed    0.00 sec\n\n100% tests passed, 0 tests failed out of 1",
        ),
        ("[INFO] No tests to run.", "[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0"),
        (
            "[WARNING] Tests run: 1, Failures: 0, Errors: 0, Skipped: 1",
            "[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 1",
        ),
        (
            "[INFO] --- maven-surefire-plugin:2.22.3:test (default-test) @ a ---\n[INFO] ---------",
            "[INFO] --- maven-surefire-plugin:2.22.3:test (default-test) @ a ---\n[INFO] \n[INFO] Tests run: 1,",
        ),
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
    fn a_class_that_unittest_skipped_hides_no_pass_and_makes_none() {
        let output = |marks: &str, skipped| {
            format!("{marks}\n{}\nRan 1 test in 0.000s\n\nOK (skipped={skipped})", "-".repeat(70))
        };
        assert_eq!(says_none_passed(&output(".s", 1)), None);
        assert_eq!(says_none_passed(&output("ss", 2)).unwrap(), "Ran 1 test in 0.000s OK (skipped=2)");
        for verbose in ["test_a (t.A.test_a) ... ok", "test_a (t.A.test_a)\nIts docstring. ... ok"] {
            assert_eq!(says_none_passed(&output(verbose, 1)), None);
        }
        assert!(says_none_passed(&output("Applying migrations ... ok\ns", 1)).is_some());
    }

    #[test]
    fn output_that_is_absent_or_only_mentions_a_summary_says_nothing() {
        for output in ["", "all good", "  ✓ prints 0 passing when there is none"] {
            assert_eq!(says_none_passed(output), None);
        }
    }
}
