//! A project's workflows and local actions, read from disk.
