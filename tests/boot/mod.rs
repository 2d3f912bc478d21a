//! `boot`.
