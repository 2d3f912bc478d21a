//! What git and coding agents call, and putting it where they will.

pub mod agent;
pub mod install;
pub mod pre_push;
