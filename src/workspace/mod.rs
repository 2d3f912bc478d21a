//! Packages: their manifests, their workspaces, and the siblings that each depends on.
