//! `gate list`.

use serde::Serialize;

use super::exit;
use crate::config::Stage;
use crate::config::checks::Name;
use crate::model::{Result, text};
use crate::project::{Project, Site};
use crate::report::summary::{label_width, padded};
use crate::report::terminal::{BOLD, DIM, Stream, inert, paint};

/// List the stages
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    description: Option<&'a str>,
    run: &'a [String],
    uses: Option<Name>,
    dirs: Vec<String>,
    needs: Option<&'a [String]>,
    cache: bool,
    history: bool,
    optional: bool,
    manual: bool,
    local: bool,
    skip: Option<&'a str>,
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let project = site.project()?;
        let stages: Vec<_> =
            project.config.stages.iter().map(|stage| Listed::new(&project, stage)).collect::<Result<_>>()?;
        if self.json {
            Stream::Out.json(&serde_json::json!({ "stages": stages }));
        } else {
            let width = label_width(stages.iter().map(|stage| stage.name));
            Stream::Out.line(stages.iter().map(|stage| stage.line(width)).collect::<Vec<_>>().join("\n"));
        }
        Ok(exit::OK)
    }
}

impl<'a> Listed<'a> {
    fn new(project: &Project, stage: &'a Stage) -> Result<Self> {
        let is_in_the_gate = stage.runs_by_default();
        let dirs = project
            .task_dirs(stage)
            .or_else(|error| if is_in_the_gate { Err(error) } else { Ok(Vec::new()) })?;
        Ok(Self {
            name: &stage.name,
            description: stage.description.as_deref(),
            run: &stage.run,
            uses: stage.uses,
            dirs: dirs.iter().map(|dir| text::dir_name(dir)).collect(),
            needs: stage.needs.as_deref(),
            cache: stage.is_cached(),
            history: stage.history,
            optional: stage.optional,
            manual: stage.manual,
            local: stage.local,
            skip: stage.skip.as_deref(),
        })
    }

    fn line(&self, width: usize) -> String {
        let commands = self
            .run
            .iter()
            .map(|command| text::title(command))
            .chain(self.uses.map(|name| format!("built-in {name}")));
        let what =
            self.description.map_or_else(|| commands.collect::<Vec<_>>().join(", then "), str::to_owned);
        let flags = [
            (self.cache, "cached"),
            (self.optional, "optional"),
            (self.manual, "manual"),
            (self.local, "local"),
            (self.skip.is_some(), "skipped"),
        ];
        let place = (self.dirs != ["."] && !self.dirs.is_empty())
            .then(|| format!("in {}", text::some_of(&self.dirs)));
        let remarks: Vec<_> = place
            .into_iter()
            .chain(flags.into_iter().filter(|(set, _)| *set).map(|(_, flag)| flag.to_owned()))
            .collect();
        let remarks = if remarks.is_empty() {
            String::new()
        } else {
            paint(DIM, inert(&format!("  ({})", remarks.join("; "))))
        };
        format!("{}  {}{remarks}", paint(BOLD, padded(self.name, width)), inert(&what))
    }
}
