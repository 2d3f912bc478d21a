//! `gate status`.

use super::exit;
use crate::checkout::Gate;
use crate::content::Content;
use crate::model::{Result, text};
use crate::project::Site;
use crate::report::summary::{self, row};
use crate::report::terminal::{GOOD, Stream, WARN, inert, paint};
use crate::sys::clock;

/// Say whether the worktree's content, or a commit, has a receipt: exit 0 if so, else 1
#[derive(clap::Args)]
pub struct Args {
    /// A commit to look up, instead of the worktree
    rev: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let (content, receipt, config, has_failed_afresh) = if let Some(rev) = &self.rev {
            let (commit, gate) = Gate::for_rev(site, rev)?;
            let receipt = gate.receipt(site.repo()?, &site.env, &commit);
            (commit.tree, receipt, gate.config, false)
        } else {
            let project = site.project()?;
            let content = Content::read(project.repo()?, &project.store)?.snapshot.tree.to_string();
            let receipt = project.receipt(&content);
            let has_failed_afresh = receipt.is_none() && project.has_failed_afresh(&content);
            (content, receipt, project.config, has_failed_afresh)
        };
        let subject = self.rev.as_deref().map_or("This content".to_owned(), inert);
        match &receipt {
            _ if self.json => Stream::Out.json(&serde_json::json!({
                "receipt": receipt.is_some(),
                "content": content,
                "verdict": receipt.as_ref().map(|receipt| receipt.verdict),
                "score": receipt.as_ref().map(|receipt| receipt.score),
                "checked_at": receipt.as_ref().map(|receipt| clock::timestamp(receipt.at_ms)),
                "warnings": receipt.as_ref().map_or(&[][..], |receipt| &receipt.warnings),
            })),
            Some(receipt) => {
                Stream::Out.line(format_args!(
                    "{subject} has a receipt: {}",
                    paint(GOOD, summary::receipt(receipt.verdict, receipt.at_ms))
                ));
                receipt
                    .warnings
                    .iter()
                    .for_each(|warning| Stream::Out.line(row(WARN, "warning", inert(warning))));
                let history: Vec<_> = config.history_stages().map(|stage| &stage.name).collect();
                if !history.is_empty() {
                    let stages = text::some_of(&history);
                    Stream::Out.line(format_args!("A push still runs what reads commits: {stages}."));
                }
            }
            None if has_failed_afresh => Stream::Out.line(format_args!(
                "{subject} has {}: it failed in a fresh checkout. `gate run --rev HEAD` checks it in one again.",
                paint(WARN, "no receipt")
            )),
            None => {
                let rev = self
                    .rev
                    .as_deref()
                    .map(|rev| format!(" --rev {}", inert(&text::quoted(rev))))
                    .unwrap_or_default();
                Stream::Out.line(format_args!(
                    "{subject} has {}. `gate run{rev}` checks it.",
                    paint(WARN, "no receipt")
                ));
            }
        }
        Ok(exit::ok_if(receipt.is_some()))
    }
}
