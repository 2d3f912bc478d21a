//! Whether a message claims that the work is done. It reads English.

use super::among;

const CLAIMS: &str = "done complete completed finished ready fixed implemented resolved passing";
/// These are claims only after one of [`SUBJECTS`], as in "the tests pass".
const OUTCOMES: &str = "pass passes passed green work works succeed succeeds succeeded";
const SUBJECTS: &str = "all test tests checks suite gate build ci everything it now is are";
/// These take back a claim that follows with nothing but [`FILLERS`] between.
const HEDGES: &str = "not never no none nothing cannot almost nearly partly partially half far if when once until \
    unless before whether will to get make";
const FILLERS: &str = "yet quite fully really entirely completely actually all be been being is are am was has have \
    it it's this that they i i'm i've we you you're the of from my test tests work task everything think sure say \
    call confirm verified";

pub fn is_made_in(message: &str) -> bool {
    let message = message.to_lowercase().replace('’', "'");
    // Every second piece between backticks is code.
    let prose =
        message.split("```").step_by(2).flat_map(str::lines).flat_map(|line| line.split('`').step_by(2));
    let mut clauses = prose.flat_map(|text| text.split_inclusive(['.', '!', '?', ',', ';', ':', '—']));
    clauses.any(|clause| !clause.ends_with('?') && claims(clause))
}

fn claims(clause: &str) -> bool {
    let words = clause.split(|c: char| !c.is_alphanumeric() && !"'-_/".contains(c));
    let words = words.map(|word| word.trim_matches(['\'', '-', '_'])).filter(|word| !word.is_empty());
    let (mut previous, mut is_hedged) = ("", false);
    for word in words {
        let is_outcome = among(OUTCOMES, word) && among(SUBJECTS, previous);
        if is_outcome || among(CLAIMS, word) {
            if !is_hedged {
                return true;
            }
        } else if word != "or" && !among(FILLERS, word) {
            is_hedged = among(HEDGES, word) || word.ends_with("n't") || word.ends_with("'ll");
        }
        previous = word;
    }
    false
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
            "Almost done; the work is incomplete, and I already undone it",
            "It uses a fixed-size buffer, and I pass the path to `ready`.",
            "```sh\nfor a in b; do c; done\n```",
        ] {
            assert!(!is_made_in(message), "{message}");
        }
    }
}
