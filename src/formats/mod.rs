//! Other tools' formats: text in, data out.

pub mod coverage;
pub mod lockfile;
pub mod shell;
pub mod workflow;
pub mod yaml;
