//! `install_fresh`.
