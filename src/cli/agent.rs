//! `gate hook agent`, and installing it.

use crate::model::{Error, Result};
use crate::project::Site;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Name {
    Claude,
    Codex,
    Gemini,
}

pub fn install(_: &Site, _: Name) -> Result<u8> {
    Err(Error::new("this build has no agent hook"))
}

pub fn uninstall(_: &Site, _: Name) -> Result<u8> {
    Err(Error::new("this build has no agent hook"))
}

pub fn answer(_: Result<&Site>) -> u8 {
    super::exit::OK
}
