//! An exemption, with its reason, for each check of CI's that the gate does not run.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::from_ci::Refusals;
use crate::check::parity::snippet::Snippet;
use crate::check::parity::{Comparison, Row, Status};
use crate::formats::shell::fits;

pub fn render(comparison: &Comparison, refusals: &Refusals) -> String {
    fn identity(row: &Row) -> [&str; 3] {
        [&row.workflow, &row.job, &row.command]
    }
    let rows = || comparison.commands.iter().filter(|row| !row.job.is_empty());
    let is_run = |row: &&Row| row.status == Status::Covered || !row.lacking_parts.is_empty();
    let covered: HashSet<_> = rows().filter(is_run).map(identity).collect();
    let mut groups: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for row in rows().filter(|row| row.status >= Status::Missing && !row.is_whole_gate) {
        let reason = refusals
            .get(&row.source)
            .or(row.reason.as_ref())
            .map_or("it cannot run outside CI as it is", String::as_str);
        // An exemption must not also excuse what the gate runs today, should that be removed.
        let is_also_run = |command: &String| covered.contains(&[&*row.workflow, &row.job, command]);
        let dir = row.to_exempt().iter().any(is_also_run).then_some(&row.dir);
        groups.entry((&row.workflow, &row.job, dir, reason)).or_default().extend(row.to_exempt());
    }
    let mut text = String::new();
    if rows().any(|row| row.is_whole_gate) {
        text += "\n[parity]\nwhole_gate_in_ci = true\n";
    }
    if !groups.is_empty() {
        text += "\n# What CI checks and this gate does not.";
    }
    for ((workflow, job, dir, reason), commands) in groups {
        let is_safe = |pattern: &String| {
            !covered.iter().any(|it| it[..2] == [workflow, job] && fits(pattern, "*", it[2]))
        };
        let commands = shared_pattern(&commands)
            .filter(is_safe)
            .map_or_else(|| commands.into_iter().cloned().collect(), |it| vec![it]);
        let table = Snippet::exemption(workflow, job).key("dir", dir.as_slice()).key("command", &commands);
        text.extend(["\n", &table.key("reason", &[reason]).0]);
    }
    text
}

/// For the many commands of a matrix, the words that all begin and end with, and `*` between.
fn shared_pattern(commands: &BTreeSet<&String>) -> Option<String> {
    const FEW: usize = 4;
    let all: Vec<Vec<_>> = commands.iter().map(|command| command.split(' ').collect()).collect();
    let first = all.iter().min_by_key(|words| words.len()).filter(|_| all.len() > FEW)?;
    let head = (0..first.len()).rfind(|count| all.iter().all(|words| words.starts_with(&first[..*count])))?;
    let tail =
        (head + 1..=first.len()).find(|from| all.iter().all(|words| words.ends_with(&first[*from..])))?;
    (head > 0 || tail < first.len()).then(|| [&first[..head], &["*"], &first[tail..]].concat().join(" "))
}
