//! `uses = "install-fresh"`.

use crate::check::{Check, Task};
use crate::model::{Error, Outcome, Result};
pub struct InstallFresh;

impl Check for InstallFresh {
    fn run(&self, _: &Task<'_>) -> Result<Outcome> {
        Err(Error::new("this build has no `install-fresh` check"))
    }
}
