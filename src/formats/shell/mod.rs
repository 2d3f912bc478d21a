//! Shell scripts, split into the commands that they run.
