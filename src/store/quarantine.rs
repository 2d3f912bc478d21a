//! Stages that may not run until someone has looked at what they left behind.
