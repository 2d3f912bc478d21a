//! The units file: its shape, and the one that is written for the next round.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::{Table, Value};

use super::outcome::{Outcome, Status};
use super::reply::Remark;
use super::unit::Unit;
use crate::config::{self, Key, List, Source, Span};
use crate::model::{Error, ErrorContext, Globs, Result, text};
use crate::sys::fs::read_text;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Land {
    /// Leave the branches where they are
    #[default]
    Local,
    /// Push those that passed
    Push,
    /// Push them, and open pull requests
    Pr,
}

/// What the command line says. It overrides the file.
pub struct Request {
    pub branches: Vec<String>,
    pub units: Option<PathBuf>,
    pub base: Option<String>,
    pub review: Option<String>,
    pub repair: Option<String>,
    pub land: Option<Land>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub base: Option<String>,
    pub setup: List,
    pub gates: List,
    pub trailers: List,
    pub author: Option<String>,
    pub review: Option<String>,
    pub repair: Option<String>,
    pub repair_rounds: Option<usize>,
    pub land: Land,
    pub max_units: Option<NonZeroUsize>,
    pub timeout: Option<Span>,
    pub pr: PullRequest,
    // The keys of `[pr]`, which may stand among the others too. Reading moves them into `pr`.
    labels: List,
    assignee: List,
    footer: Option<String>,
    #[serde(rename = "unit")]
    pub entries: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PullRequest {
    pub labels: List,
    pub assignee: List,
    pub footer: Option<String>,
}

/// One `[[unit]]`, or a branch on the command line.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub id: Option<String>,
    pub branch: String,
    pub brief: Option<String>,
    pub owns: Option<Globs>,
    #[serde(default)]
    pub findings: Vec<Remark>,
    #[serde(default)]
    pub gates: List,
    pub base: Option<String>,
    pub setup: Option<List>,
    pub root: Option<PathBuf>,
    /// The author has had its turn.
    #[serde(default)]
    pub authored: bool,
    /// The ref in which an earlier round left commits that it could not put on the branch.
    pub kept: Option<String>,
}

/// The file and the command line together.
pub struct UnitsFile {
    pub settings: Settings,
    /// Where a `root` starts from.
    pub dir: PathBuf,
    source: Source,
    /// The same as `settings`, less the units, in the form in which it is written again.
    run_wide: Table,
    tables: Vec<Value>,
}

impl UnitsFile {
    pub fn read(here: &Path, request: Request) -> Result<Self> {
        let (mut source, mut dir) = (Source::default(), here.to_owned());
        if let Some(name) = &request.units {
            let text = read_text(&here.join(name), config::MAX_BYTES)
                .context(|| format!("cannot read {}", name.display()))?;
            source = Source { name: name.display().to_string(), text };
            dir.extend(name.parent());
        }
        let (mut settings, mut run_wide): (Settings, Table) = (source.read()?, source.read()?);
        let tables = run_wide.remove("unit").and_then(|units| units.as_array().cloned()).unwrap_or_default();
        let Settings { pr, labels, assignee, footer, .. } = &mut settings;
        pr.labels.0.append(&mut labels.0);
        pr.assignee.0.append(&mut assignee.0);
        pr.footer =
            footer.take().into_iter().chain(pr.footer.take()).reduce(|one, other| one + "\n\n" + &other);
        let flags = [
            ("base", request.base, &mut settings.base),
            ("review", request.review, &mut settings.review),
            ("repair", request.repair, &mut settings.repair),
        ];
        for (key, flag, setting) in flags {
            run_wide.extend(flag.clone().map(|flag| (key.to_owned(), flag.into())));
            *setting = flag.or(setting.take());
        }
        if let Some(land) = request.land {
            settings.land = land;
            run_wide.insert("land".to_owned(), format!("{land:?}").to_lowercase().into());
        }
        settings
            .entries
            .extend(request.branches.into_iter().map(|branch| Entry { branch, ..Entry::default() }));
        let file = Self { settings, dir, source, run_wide, tables };
        file.validate().map(|()| file)
    }

    fn validate(&self) -> Result<()> {
        const USUAL_MAX: usize = 5;
        let settings = &self.settings;
        let fault = |key, message: String, help: &str| {
            let error = Error::new(message).help(help);
            Err(if self.source.text.is_empty() { error } else { self.source.at(&[Key::Name(key)], error) })
        };
        let commands =
            [("author", &settings.author), ("review", &settings.review), ("repair", &settings.repair)];
        if let Some((key, _)) = commands.iter().find(|(_, command)| command.as_deref().is_some_and(is_blank))
        {
            return fault(key, format!("the `{key}` command is empty"), "write the command, or leave it out");
        }
        let lists =
            [("setup", &settings.setup), ("gates", &settings.gates), ("trailers", &settings.trailers)];
        if let Some((key, _)) = lists.iter().find(|(_, list)| list.iter().any(|item| is_blank(item))) {
            return fault(key, format!("an item of `{key}` is empty"), "write it, or remove it");
        }
        if settings.repair_rounds.is_some_and(|rounds| rounds > 1) {
            let help = "for another round, run `gate verify` on the units file that this one saves";
            return fault("repair_rounds", "`repair_rounds` is 0 or 1".to_owned(), help);
        }
        let most = settings.max_units.map(usize::from).or(settings.has_commands().then_some(USUAL_MAX));
        match (settings.entries.len(), most) {
            (0, _) => fault(
                "unit",
                "there is nothing to verify".to_owned(),
                "name branches, or give `--units` a file with a [[unit]]",
            ),
            (count, Some(most)) if count > most => fault(
                "max_units",
                format!("there are {}, and `max_units` is {most}", text::count(count, "unit")),
                "split the run, or raise `max_units` in a units file",
            ),
            _ => Ok(()),
        }
    }

    /// Points `error` at one key of one unit, if that is in the file and the error has no place yet.
    pub fn at(&self, unit: usize, key: &str, error: Error) -> Error {
        if unit >= self.tables.len() || error.excerpt.is_some() {
            return error;
        }
        self.source.at(&[Key::Name("unit"), Key::Index(unit), Key::Name(key)], error)
    }

    /// A units file that takes the unfinished units up where they are. `None` if there are none.
    pub fn next_round(&self, units: &[Unit<'_>], outcomes: &[Outcome]) -> Result<Option<String>> {
        let unfinished =
            units.iter().zip(outcomes).enumerate().filter(|(_, (_, outcome))| !outcome.is_finished());
        let entry = |(index, (unit, outcome)): (usize, (&Unit<'_>, &Outcome))| {
            let mut table = self.tables.get(index).and_then(Value::as_table).cloned().unwrap_or_default();
            table.insert("branch".to_owned(), unit.entry.branch.clone().into());
            table.extend(
                unit.entry
                    .root
                    .iter()
                    .map(|_| ("root".to_owned(), unit.site.dir.display().to_string().into())),
            );
            if outcome.is_authored && self.settings.author.is_some() {
                table.insert("authored".to_owned(), true.into());
            }
            table.extend(outcome.held.clone().map(|held| ("kept".to_owned(), held.into())));
            // A unit with findings starts at the repair, which a rejected one must never get.
            let open = outcome.open.iter().filter(|_| outcome.status != Status::Rejected);
            let open: Vec<_> = open.map(Remark::table).collect::<Result<_, _>>()?;
            table.remove("findings");
            if !open.is_empty() {
                table.insert("findings".to_owned(), open.into());
            }
            Ok(Value::Table(table))
        };
        let entries: Result<Vec<_>, toml::ser::Error> = unfinished.map(entry).collect();
        let entries = entries.context(|| "cannot write the next round's units")?;
        let mut file = self.run_wide.clone();
        Ok((!entries.is_empty()).then(|| {
            file.insert("unit".to_owned(), entries.into());
            file.to_string()
        }))
    }
}

impl Entry {
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or(&self.branch)
    }

    pub fn branch_name(&self) -> &str {
        self.branch.strip_prefix("refs/heads/").unwrap_or(&self.branch)
    }
}

impl Settings {
    pub fn has_commands(&self) -> bool {
        self.author.is_some() || self.review.is_some() || self.repair.is_some()
    }

    pub fn repairer(&self) -> Option<&str> {
        self.repair.as_deref().filter(|_| self.repair_rounds != Some(0))
    }
}

pub fn is_blank(text: &str) -> bool {
    text.trim().is_empty() || text.contains('\0')
}
