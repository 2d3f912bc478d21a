//! The numbered, hash-chained record of what happened.
