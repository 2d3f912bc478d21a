//! `changes`.
