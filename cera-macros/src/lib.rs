//! The kernel attribute of cera-runtime.
