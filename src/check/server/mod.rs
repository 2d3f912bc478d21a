//! Starting, awaiting, probing and stopping a server.
