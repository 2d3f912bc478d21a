//! `gate audit`.

use serde_json::{Map, Value, json};

use super::exit;
use crate::model::{ErrorContext, Result, text};
use crate::project::Site;
use crate::report::terminal::{BAD, BOLD, DIM, GOOD, Stream, inert, paint};
use crate::store::journal::Journal;

/// Show the journal and check its hash chain
#[derive(clap::Args)]
pub struct Args {
    /// Set a broken journal aside, and begin a new one that records the repair
    #[arg(long)]
    repair: bool,
    /// Show only the last N entries. The whole chain is still checked
    #[arg(short = 'n', long, value_name = "N")]
    last: Option<usize>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let journal = Journal::of(&site.store());
        let place = journal.dir.display();
        if self.repair {
            let kept = journal.repair().context(|| format!("cannot repair the journal in {place}"))?;
            let news = kept.map_or("There is nothing to repair.".to_owned(), |kept| {
                format!("The damaged journal is kept in {}.", kept.display())
            });
            if self.json { Stream::Err } else { Stream::Out }.line(inert(&news));
        }
        let audit = journal.audit().context(|| format!("cannot read the journal in {place}"))?;
        let shown = &audit.lines[self.last.map_or(0, |last| audit.lines.len().saturating_sub(last))..];
        if self.json {
            let entries: Vec<Value> =
                shown.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
            Stream::Out
                .json(&json!({ "intact": audit.fault.is_none(), "fault": audit.fault, "entries": entries }));
        } else {
            let verdict = match &audit.fault {
                None if audit.lines.is_empty() => "The journal is empty.".to_owned(),
                None => format!(
                    "The chain is {} ({}).",
                    paint(GOOD, "intact"),
                    text::count(audit.lines.len(), "line")
                ),
                Some(fault) => format!(
                    "The chain is {} at {}.\nLook into it, and then run `gate audit --repair`.",
                    paint(BAD, "broken"),
                    inert(&fault.to_string())
                ),
            };
            Stream::Out.line(shown.iter().map(|line| row(line) + "\n").collect::<String>() + &verdict);
        }
        Ok(exit::ok_if(audit.fault.is_none()))
    }
}

/// Works from the JSON alone, so that it also shows the events of later releases.
fn row(line: &str) -> String {
    let Ok(mut entry) = serde_json::from_str::<Map<String, Value>>(line) else {
        return paint(BAD, format_args!("{:>5}  (not an entry)", "?"));
    };
    let plain = |value: &Value| inert(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    let mut take = |key| entry.shift_remove(key).as_ref().map(plain).unwrap_or_default();
    let [seq, at, event, ..] = ["seq", "at", "event", "v", "prev", "hash"].map(&mut take);
    let worktree = entry.shift_remove_entry("worktree");
    let details =
        entry.into_iter().chain(worktree).filter(|(_, value)| !value.is_null()).map(|(key, value)| {
            format!(" {}{}", paint(DIM, inert(&key) + "="), text::quoted(&plain(&value)))
        });
    let (at, event) = (paint(DIM, at), paint(BOLD, format_args!("{event:14}")));
    format!("{seq:>5}  {at}  {event}{}", details.collect::<String>())
}
