//! The package managers: their files and their commands.

use std::path::{Path, PathBuf};

use crate::check::Task;
use crate::model::text;
use crate::workspace::{cargo, go, npm, python};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    Npm,
    Pnpm,
    Yarn,
    Uv,
    Cargo,
    Go,
}

/// Of two for one manager, the first counts. go.mod is a manifest and a lockfile in one.
pub const LOCKFILES: [(&str, Manager); 7] = [
    ("npm-shrinkwrap.json", Manager::Npm),
    ("package-lock.json", Manager::Npm),
    ("pnpm-lock.yaml", Manager::Pnpm),
    ("yarn.lock", Manager::Yarn),
    ("uv.lock", Manager::Uv),
    ("Cargo.lock", Manager::Cargo),
    (go::MANIFEST, Manager::Go),
];

impl Manager {
    pub fn name(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::Yarn => "yarn",
            Self::Uv => "uv",
            Self::Cargo => "cargo",
            Self::Go => "go",
        }
    }

    pub fn manifest(self) -> &'static str {
        match self {
            Self::Npm | Self::Pnpm | Self::Yarn => npm::MANIFEST,
            Self::Uv => python::MANIFEST,
            Self::Cargo => cargo::MANIFEST,
            Self::Go => go::MANIFEST,
        }
    }

    /// Installs what the lockfile says.
    pub fn install(self) -> &'static str {
        match self {
            Self::Npm => "npm ci",
            Self::Pnpm => "pnpm install --frozen-lockfile",
            Self::Yarn => "yarn install",
            Self::Uv => "uv sync",
            Self::Cargo => "cargo fetch",
            Self::Go => "go mod download",
        }
    }

    /// Brings the lockfile into step with the manifests, and installs.
    pub fn relock(self) -> &'static str {
        match self {
            Self::Npm => "npm install",
            Self::Pnpm => "pnpm install --no-frozen-lockfile",
            Self::Go => "go mod tidy",
            Self::Yarn | Self::Uv | Self::Cargo => self.install(),
        }
    }

    /// What an install by this manager, and by no other, leaves in the project.
    fn marks(self) -> &'static [&'static str] {
        match self {
            Self::Npm => &["node_modules/.package-lock.json"],
            Self::Pnpm => &["node_modules/.modules.yaml"],
            Self::Yarn => &[
                "node_modules/.yarn-integrity",
                "node_modules/.yarn-state.yml",
                "node_modules/.store",
                ".pnp.cjs",
            ],
            Self::Uv => &[".venv/pyvenv.cfg"],
            Self::Cargo | Self::Go => &[],
        }
    }
}

/// A project, known by its lockfile.
#[derive(Debug)]
pub struct Lock {
    /// Absolute.
    pub file: PathBuf,
    pub manager: Manager,
}

impl Lock {
    pub fn dir(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// The file that shows that it was installed.
    pub fn mark(&self) -> Option<PathBuf> {
        self.manager.marks().iter().map(|mark| self.dir().join(mark)).find(|mark| mark.exists())
    }

    /// `command` as it must be typed at the root to run in the project.
    pub fn command(&self, task: &Task<'_>, command: &str) -> String {
        match task.project.relative(self.dir()).to_string_lossy().as_ref() {
            "" => command.to_owned(),
            dir if dir.starts_with('-') => format!("(cd ./{} && {command})", text::quoted(dir)),
            dir => format!("(cd {} && {command})", text::quoted(dir)),
        }
    }
}
