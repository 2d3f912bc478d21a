//! Writing a first `gate.toml` from what a project already has.
