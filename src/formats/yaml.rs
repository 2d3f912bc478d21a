//! YAML with places and anchors, within limits.
