//! The commands that a command reaches through scripts, launchers and make or just targets.
