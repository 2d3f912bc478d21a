//! Parity for a Rust test suite to assert on.

use std::path::Path;

use super::Comparison;
use crate::project::Site;
use crate::sys::env::Env;

/// Compares the gate that applies in `dir` with the project's workflows, as `gate parity` does.
///
/// ```no_run
/// assert_eq!(gate::parity(env!("CARGO_MANIFEST_DIR")), Ok(()));
/// ```
///
/// # Errors
///
/// Each way in which the two are out of step, or what kept them from being compared. Warnings are left out.
pub fn parity(dir: impl AsRef<Path>) -> Result<(), Vec<String>> {
    let project = Site::new(dir.as_ref(), Env::current(), None).and_then(|site| site.project());
    let comparison =
        project.and_then(|project| Comparison::of(&project)).map_err(|error| vec![error.to_string()])?;
    let errors = comparison.findings.iter().filter(|finding| finding.is_error());
    let described =
        errors.map(|it| it.place().map_or(it.message.clone(), |place| format!("{place}: {}", it.message)));
    if comparison.in_step { Ok(()) } else { Err(described.collect()) }
}
