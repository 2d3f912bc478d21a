//! The integration tests: one binary, with a module per feature.

mod agent;
mod boot;
mod cache;
mod changes;
mod coverage;
mod dco;
mod guards;
mod init;
mod install_fresh;
mod journal;
mod lease;
mod manual;
mod parity;
mod push;
mod reports;
mod run;
mod smoke;
mod support;
mod verify;
