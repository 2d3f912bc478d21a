//! Refusing an `inputs` glob that matches nothing, since a misspelt one would keep a pass for ever.

use std::path::Path;

use crate::config::Stage;
use crate::model::{Error, Globs, Result};
use crate::packages::Layout;
use crate::sys::walk::{self, Want};

/// Each glob must match in at least one of the stage's tasks, or name what an earlier stage will make.
pub fn check_inputs(layout: &Layout<'_>, stage: &Stage) -> Result<()> {
    let Some(inputs) = &stage.inputs else { return Ok(()) };
    let project = layout.project;
    let packages = layout.of(stage)?;
    let declared: Vec<_> =
        project.config.before(stage).flat_map(|earlier| &earlier.outputs).flat_map(Globs::patterns).collect();
    for (pattern, _) in inputs.selecting(Path::new(""), Path::new("")) {
        if declared.iter().any(|output| names(output).any(|name| names(pattern).any(|other| name == other))) {
            continue;
        }
        let alone = Globs::new([pattern])?;
        let mut matches =
            packages.dirs.iter().map(|dir| walk::matching(&alone, &project.root, dir, Want::Inputs));
        if matches.find(|found| !found.as_ref().is_ok_and(Vec::is_empty)).transpose()?.is_none() {
            let error = Error::new(format!("the input `{pattern}` matches no file"))
                .help("globs are relative to the task's directory; list what an earlier stage makes in its `outputs`");
            return Err(project.config.at(stage, "inputs", error));
        }
    }
    Ok(())
}

/// The parts of a glob that name a file or directory outright.
fn names(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split('/').filter(|part| !Globs::has_wildcard(part) && !["", ".", ".."].contains(part))
}
