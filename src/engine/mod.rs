//! The one loop that runs a plan. `gate run`, the hooks and `gate verify` all come through here.

mod cache;
mod conclude;
mod dry_run;
mod finish;
mod fresh;
mod receipt;
mod run;
mod running;
mod session;
mod start;
mod tasks;
mod worker;

pub use dry_run::{Forecast, forecast};
pub use session::Session;
pub use tasks::check;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// None means the whole gate.
    pub stages: Vec<String>,
    pub jobs: Option<usize>,
    pub keep_going: bool,
    /// Passes are still stored, but none is reused.
    pub no_cache: bool,
    pub mode: Mode,
    /// The arguments, other than stage names, that make this less than the project's own gate.
    pub narrowed_by: Vec<String>,
    /// What to put after `gate run` to repeat the run in the same place, without stage names.
    pub rerun_with: Vec<String>,
    /// What was found about the run before it began. Any of it costs the receipt.
    pub findings: Vec<crate::model::Finding>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Worktree,
    /// A fresh checkout, which has none of the ignored files that `inputs` may name.
    Checkout,
    /// A fresh checkout's `setup`, which may write what it likes.
    Setup,
    /// Only the stages that read commits, for content that has a receipt. It never queues.
    History,
}

impl Options {
    fn is_narrowed(&self) -> bool {
        !self.stages.is_empty() || !self.narrowed_by.is_empty()
    }

    /// Whether the content is looked at, so that there can be passes and a receipt.
    fn judges_content(&self) -> bool {
        matches!(self.mode, Mode::Worktree | Mode::Checkout)
    }
}
