//! Parity for a Rust test suite to assert on.
