//! A command that starts gate itself, as a workflow may.

use crate::formats::shell::{Arguments, Command};

const VALUED: &str = "-C --config --color --base --rev -j --jobs --lease-wait";

/// The arguments of `command`, if it is gate and no dry run.
pub fn arguments(command: &Command) -> Option<Arguments<'_>> {
    let mut arguments = (command.program() == "gate").then(|| Arguments::new(command.arguments(), VALUED))?;
    // The action takes commas between names.
    arguments.operands = arguments.operands.iter().flat_map(|word| word.split_terminator(',')).collect();
    (!arguments.has("-n --dry-run")).then_some(arguments)
}
