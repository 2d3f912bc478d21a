//! `parity`.
