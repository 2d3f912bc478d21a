//! `gate report`.

use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::exit;
use crate::content::{Content, File, Snapshot, as_path};
use crate::model::{Report, Result};
use crate::project::Site;
use crate::report::formats::{Evidence, Stale, junit, markdown, sarif, text};
use crate::report::terminal::Stream;
use crate::store::Store;

/// Show the last run again, for people or for other programs
#[derive(clap::Args)]
pub struct Args {
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The tasks, a timeline and the deductions
    Text,
    /// As `gate run --json` prints it
    Json,
    /// For a pull request
    #[value(alias = "md")]
    Markdown,
    /// JUnit XML, with a test case for each task
    Junit,
    /// SARIF 2.1.0, with a result for each finding
    Sarif,
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let store = site.store();
        let report = store.last_report()?;
        let evidence = Evidence { report: &report, stale: staleness(&report, site, &store)? };
        match self.format {
            Format::Text => Stream::Out.line(text::render(&evidence)),
            Format::Json => Stream::Out.json(&evidence),
            Format::Markdown => Stream::Out.line(markdown::render(&evidence)),
            Format::Junit => Stream::Out.line(junit::render(&evidence)),
            Format::Sarif => Stream::Out.json(&sarif::render(&evidence)),
        }
        Ok(exit::OK)
    }
}

fn staleness(report: &Report, site: &Site, store: &Store) -> Result<Option<Stale>> {
    let (Some(checked), Some(repo)) = (&report.content, &site.repo) else { return Ok(Some(Stale::Unknown)) };
    let now = Content::read(repo, store)?.snapshot;
    let is_current = now.tree.to_string() == *checked
        || own_output(&now, &repo.top).is_some_and(|own| now.tree_without(&own.path).to_string() == *checked);
    Ok((!is_current).then_some(Stale::ContentDiffers))
}

/// The file that the shell has just made for `gate report >FILE`.
fn own_output<'a>(content: &'a Snapshot, top: &Path) -> Option<&'a File> {
    let stdout = std::fs::File::from(std::io::stdout().as_fd().try_clone_to_owned().ok()?);
    let stdout = stdout.metadata().ok().filter(std::fs::Metadata::is_file)?;
    content.files.iter().find(|file| {
        let found = top.join(as_path(&file.path)).symlink_metadata();
        found.is_ok_and(|found| (found.dev(), found.ino()) == (stdout.dev(), stdout.ino()))
    })
}
