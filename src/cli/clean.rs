//! `gate clean`.

use super::exit;
use crate::checkout::Checkout;
use crate::model::{ErrorContext, Result, text};
use crate::project::Site;
use crate::report::terminal::Stream;

/// Remove passes, receipts and logs; the journal and any quarantine stay
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let store = site.store();
        Checkout::sweep(&store);
        let freed = store.clean().context(|| format!("cannot empty {}", store.dir.display()))?;
        Stream::Out.line(format_args!("Removed {} of passes, receipts and logs.", text::size(freed)));
        Ok(exit::OK)
    }
}
