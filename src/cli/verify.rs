//! `gate verify`.

use crate::model::{Error, Result};
use crate::project::Site;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: &Site) -> Result<u8> {
        Err(Error::new("this build has no `gate verify`"))
    }
}
