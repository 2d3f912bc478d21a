//! Why the commands that a command runs cannot be read.

use std::fmt;
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Obstacle {
    /// This command is on the way to itself, so its commands are listed further up.
    Cycle(String),
    /// The fault is in the command's own words, or in how much it reaches.
    Command(String),
    /// The fault is in a file, whose path is from the top of the worktree.
    File { file: PathBuf, line: Option<usize>, cause: String },
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cycle(command) => write!(f, "`{command}` runs itself"),
            Self::Command(cause) => f.write_str(cause),
            Self::File { file, line: None, cause } => write!(f, "{}: {cause}", file.display()),
            Self::File { file, line: Some(line), cause } => write!(f, "{}:{line}: {cause}", file.display()),
        }
    }
}
