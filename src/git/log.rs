//! Commits, with their people and trailers.
