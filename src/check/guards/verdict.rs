//! What one guard made of the project.

use std::path::Path;

use super::Scope;
use super::ci::Ci;
use crate::model::{Finding, Globs, Result};

pub enum Verdict {
    /// With the user's reason.
    Off(String),
    /// Its subject does not exist, as the words say.
    Absent(&'static str),
    /// `subject` says what it looked at, such as "12 jobs".
    Checked { subject: String, findings: Vec<Finding> },
}

impl Verdict {
    pub const NO_WORKFLOWS: Self = Self::Absent("there are no workflows");

    pub fn checked(subject: String, findings: Vec<Finding>) -> Self {
        Self::Checked { subject, findings }
    }

    /// A guard that reads the workflows cannot pass while one is unreadable.
    #[must_use]
    pub fn reading(mut self, ci: &Ci) -> Self {
        if let Self::Checked { findings, .. } = &mut self {
            findings.splice(..0, ci.unreadable.iter().cloned());
        }
        self
    }

    /// Makes one of the findings that `remedy` puts right all at once, if they are many.
    #[must_use]
    pub fn gathering(mut self, remedy: &str) -> Self {
        const FEW: usize = 5;
        if let Self::Checked { findings, .. } = &mut self {
            let is_alike = |finding: &Finding| finding.remedy.as_deref() == Some(remedy);
            if findings.iter().filter(|it| is_alike(it)).count() > FEW {
                let mut alike: Vec<_> = findings.extract_if(.., |it| is_alike(it)).collect();
                let mut first = alike.swap_remove(0);
                first.message += &format!(", or {} others", alike.len());
                findings.push(first);
            }
        }
        self
    }

    /// Drops the findings about files that `exclude` names, and reports each pattern that excuses none.
    pub fn excusing(self, scope: &Scope<'_>, rule: &str, exclude: &Globs) -> Result<Self> {
        let Self::Checked { mut subject, findings } = self else { return Ok(self) };
        let about = |globs: &Globs| -> Result<_> {
            let matcher = globs.matcher(Path::new(""), scope.task.dir)?;
            Ok(move |finding: &Finding| finding.file.as_ref().is_some_and(|file| matcher.matches(file)))
        };
        let (excused, mut findings): (Vec<_>, Vec<_>) = findings.into_iter().partition(about(exclude)?);
        // Under `each`, a pattern may be meant for another directory.
        let patterns =
            exclude.patterns().iter().filter(|it| !it.starts_with('!') && scope.task.stage.each.is_none());
        for pattern in patterns {
            if !excused.iter().any(about(&Globs::new([pattern])?)?) {
                let stale = Finding::error(rule, format!("`{pattern}` in `{rule}.exclude` excuses nothing"));
                findings.push(
                    scope.in_config(stale, scope.task.stage, &["with", rule, "exclude"]).remedy("remove it"),
                );
            }
        }
        if !excused.is_empty() {
            subject += &format!(", {} excluded", excused.len());
        }
        Ok(Self::Checked { subject, findings })
    }
}
