//! `uses = "coverage"`.

use crate::check::{Check, Task};
use crate::config::checks::coverage::Options;
use crate::model::{Error, Outcome, Result};

impl Check for Options {
    fn run(&self, _: &Task<'_>) -> Result<Outcome> {
        Err(Error::new("this build has no `coverage` check"))
    }
}
