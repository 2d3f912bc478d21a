//! Package managers' lockfiles.
