//! A finished command, and assertions about it.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use serde_json::Value;

pub struct Ran {
    /// Negative if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
        Self::new(output.status, &output.stdout, &output.stderr)
    }

    pub fn new(status: ExitStatus, stdout: &[u8], stderr: &[u8]) -> Self {
        let code = status.code().unwrap_or_else(|| -status.signal().unwrap());
        Self {
            code,
            stdout: String::from_utf8_lossy(stdout).into(),
            stderr: String::from_utf8_lossy(stderr).into(),
        }
    }

    /// Both streams.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "wrong exit code, after:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text().contains(text), "no {text:?} in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.text().contains(text), "{text:?} is in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.text()))
    }

    /// From a JSON report: the first task of `stage`.
    #[track_caller]
    pub fn task(&self, stage: &str) -> Value {
        self.tasks()
            .into_iter()
            .find(|task| task["stage"] == stage)
            .unwrap_or_else(|| panic!("no task of {stage}"))
    }

    /// From a JSON report: each task as "label=status", with ", " between.
    #[track_caller]
    pub fn statuses(&self) -> String {
        let status = |task: &Value| {
            format!("{}={}", task["label"].as_str().unwrap(), task["status"].as_str().unwrap())
        };
        self.tasks().iter().map(status).collect::<Vec<_>>().join(", ")
    }

    /// From a JSON report: each finding of each task as "rule file:line", as far as those are known.
    #[track_caller]
    pub fn findings(&self) -> Vec<String> {
        let describe = |finding: &Value| {
            let file = finding["file"].as_str().map(|file| format!(" {file}")).unwrap_or_default();
            let line = finding["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
            format!("{}{file}{line}", finding["rule"].as_str().unwrap())
        };
        self.tasks().iter().flat_map(|task| task["findings"].as_array().unwrap()).map(describe).collect()
    }

    #[track_caller]
    fn tasks(&self) -> Vec<Value> {
        self.json()["tasks"].as_array().unwrap().clone()
    }
}
