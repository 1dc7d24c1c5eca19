//! Checks, builds, explains and runs compute shaders from their headers.
