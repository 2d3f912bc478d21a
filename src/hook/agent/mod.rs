//! The hook for coding agents.
