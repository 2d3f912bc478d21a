//! Ports and the processes that listen on them.
