//! `uses = "parity"`.

pub mod api;

use crate::check::{Check, Task};
use crate::model::{Error, Outcome, Result};
pub struct Parity;

impl Check for Parity {
    fn run(&self, _: &Task<'_>) -> Result<Outcome> {
        Err(Error::new("this build has no `parity` check"))
    }
}
