//! The words that every other module speaks.

mod error;
mod event;
mod finding;
mod globs;
mod report;
mod score;
mod secrets;
pub mod text;

pub use error::{Context as ErrorContext, Error, Excerpt, Result};
pub use event::{Contender, Event, LeaseEvent, Line, Observer, Planned};
pub use finding::{Finding, Severity};
pub use globs::{Globs, Matcher, NameGlobs};
pub use report::{Class, LeaseUse, NoVerdict, Outcome, Report, Status, TaskReport, Verdict};
pub use score::{Deduction, SENSITIVE_FILES, SOURCE_WITHOUT_TEST};
pub use secrets::Secrets;
