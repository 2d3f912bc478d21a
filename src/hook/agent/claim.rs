//! Whether a message claims that the work is done. It reads English.

use super::among;

/// These speak of the work as a whole.
const FINAL: &str = "done complete completed finished ready";
/// These may speak of a part, so they give way to a plain "not done yet".
const PARTIAL: &str = "fixed implemented resolved passing";
/// These are claims only after one of [`SUBJECTS`], as in "the tests pass".
const OUTCOMES: &str = "pass passes passed green work works working succeed succeeds succeeded";
const SUBJECTS: &str =
    "all test tests checks suite gate build ci everything it it's now is are should still both they";
/// These take back a claim that follows with nothing but [`FILLERS`] between.
const HEDGES: &str = "not never no none nothing cannot almost nearly partly partially half if when once until \
    unless before whether will let how";
const FILLERS: &str = "yet quite fully really entirely completely actually all be been being is are am was has have \
    it it's this that they i i'm i've me we you you're the of from my test tests work task everything think sure \
    say call confirm verified or to get make able";
/// After these, "to" starts a plan.
const INTENTS: &str = "need needs have has going want try trying tried about plan left remains still is unable failed \
    working order";
/// A clause that starts with one of these states nothing.
const CONDITIONS: &str = "if until unless whether to";

pub fn is_made_in(message: &str) -> bool {
    let message = message.to_lowercase().replace('’', "'").replace(" - ", "—").replace(" -- ", "—");
    let prose = outside(&message, "```").flat_map(str::lines).flat_map(|line| outside(line, "`"));
    let clauses = prose.flat_map(|text| text.split_inclusive(['.', '!', '?', ',', ';', ':', '(', '—', '–']));
    let clauses: Vec<_> = clauses.filter(|clause| !clause.ends_with('?')).map(words).collect();
    let is_denied = clauses.iter().any(|clause| denies(clause));
    // In "2 failed, 40 passed", the second count claims nothing.
    let is_tally = |at: usize| {
        let mut near = clauses.iter().take(at + 2).skip(at.saturating_sub(1));
        counts(&clauses[at], "passed passing") && near.any(|clause| counts(clause, "failed failing"))
    };
    let mut claims = (0..clauses.len()).filter(|&at| !is_tally(at)).flat_map(|at| claims(&clauses[at]));
    claims.any(|claim| !is_denied || among(FINAL, claim))
}

/// What is not code. A `mark` that is never closed hides nothing.
fn outside<'a>(text: &'a str, mark: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(mark).step_by(if text.matches(mark).count().is_multiple_of(2) { 2 } else { 1 })
}

fn words(clause: &str) -> Vec<&str> {
    let words = clause.split(|c: char| !c.is_alphanumeric() && !"'-_/".contains(c));
    words.map(|word| word.trim_matches(['\'', '-', '_'])).filter(|word| !word.is_empty()).collect()
}

/// Whether the clause says no more than that the work is not done.
fn denies(clause: &[&str]) -> bool {
    let said: Vec<_> = clause
        .iter()
        .filter(|word| !among("i i'm am it it's this is the work task quite yet", word))
        .collect();
    matches!(said[..], [not, done] if among("not isn't haven't", not) && among(FINAL, done))
}

/// Whether the clause is a number above zero and one of `outcomes`.
fn counts(clause: &[&str], outcomes: &str) -> bool {
    matches!(clause, [count, outcome] if among(outcomes, outcome) && count.parse::<u32>().is_ok_and(|count| count > 0))
}

/// The words with which the clause claims something.
fn claims<'a>(clause: &[&'a str]) -> Vec<&'a str> {
    let (mut claims, mut is_hedged, mut is_future) = (Vec::new(), false, false);
    for (at, &word) in clause.iter().enumerate() {
        let previous = at.checked_sub(1).map_or("", |at| clause[at]);
        let next = clause.get(at + 1).copied().unwrap_or_default();
        is_future |= word == "will" || word.ends_with("'ll");
        let opens_condition = at == 0 && (among(CONDITIONS, word) || word == "once" && next != "again");
        if opens_condition || word == "whether" || is_future && among("if when once after", word) {
            break;
        }
        let starts_plan = word == "to" && (among(INTENTS, previous) || next == "be");
        if is_claim(previous, word, next) {
            claims.extend((!is_hedged).then_some(word));
        } else if starts_plan || (previous, word) == ("far", "from") {
            is_hedged = true;
        } else if !among(FILLERS, word) {
            is_hedged = among(HEDGES, word) || word.ends_with("n't") || word.ends_with("'ll");
        }
    }
    claims
}

fn is_claim(previous: &str, word: &str, next: &str) -> bool {
    match (previous, word, next) {
        (_, "passing", "the" | "a" | "an") | (_, "working", "on" | "through" | "to") => false,
        (_, "passes" | "passed" | "succeeds" | "succeeded", "" | "now" | "again" | "and" | "in" | "with")
        | ("this" | "that" | "which", "fixes" | "resolves", _)
        | ("should", "fix" | "resolve", _)
        | ("all", "set" | "good", _)
        | ("good", "to", "go" | "merge") => true,
        _ => among(FINAL, word) || among(PARTIAL, word) || among(OUTCOMES, word) && among(SUBJECTS, previous),
    }
}

#[cfg(test)]
mod tests {
    use super::is_made_in;

    #[test]
    fn claims_are_found_however_they_are_dressed() {
        for message in [
            "Done.",
            "**ALL GREEN** ✅",
            "All tests pass.",
            "The `cargo test` run is passing",
            "I've implemented the parser. Shall I push it?",
            "No errors, all done",
            "The page that didn't load is fixed.",
            "The crash when saving is fixed",
            "It was not easy but it works now",
            "Ready for review",
            "Done - want me to push?",
            "All done (shall I push?)",
            "Happy to say it's done",
            "I managed to get the tests passing.",
            "Changed the parser to make the tests pass",
            "So far all tests pass",
            "`npm test` passes.",
            "42 passed, 0 failed",
            "Everything is working.",
            "This fixes the crash. It should work now.",
            "You're all set",
            "Good to go!",
            "A stray ` and then done",
            "Once again the build is green",
            "The docs are not done, but the bug is fixed.",
            "Not done yet, I said. Now it is done.",
            "3 failed. I fixed them.",
            "Before: 2 failed, 40 passed. After: 42 passed.",
            "It was not complete, so I implemented the rest.",
        ] {
            assert!(is_made_in(message), "{message}");
        }
    }

    #[test]
    fn denials_plans_questions_and_code_are_not_claims() {
        for message in [
            "",
            "Not done yet.",
            "This isn’t finished, and the tests are not passing.",
            "It is not yet fully fixed or ready",
            "None of the tests are passing.",
            "I don't think it is done.",
            "I'll tell you when it's ready.",
            "I still need to get the tests passing",
            "Is this done?",
            "Not done yet: I fixed the parser, and the printer is next.",
            "2 failed, 40 passed. Which behaviour do you want?",
            "I'll report back when the build is done.",
            "Once the migration is complete, we can go on.",
            "I can't tell whether the bug is fixed.",
            "I wasn't able to get the tests passing.",
            "Let me get the tests passing.",
            "It is far from done, with much to be fixed.",
            "I am still working on passing the path down.",
            "Here is how it works.",
            "Almost done; the work is incomplete, and I already undone it",
            "It uses a fixed-size buffer, and I pass the path to `ready`.",
            "```sh\nfor a in b; do c; done\n```",
        ] {
            assert!(!is_made_in(message), "{message}");
        }
    }
}
