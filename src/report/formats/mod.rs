//! The forms of a finished report.
