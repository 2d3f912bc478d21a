//! `guards`.
