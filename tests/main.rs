//! The integration tests: one binary, with a module per feature.

mod agent;
mod boot;
mod changes;
mod coverage;
mod dco;
mod guards;
mod init;
mod install_fresh;
mod journal;
mod parity;
mod reports;
mod smoke;
mod support;
mod verify;
