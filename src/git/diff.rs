//! What differs between a commit and the files on disk.
