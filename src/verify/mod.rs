//! Judging several branches in fresh checkouts.
