//! What makes work that repeats faster: pipelines for the params that repeat, sequences that are
//! validated once, and a measured choice among implementations.

pub(crate) mod sequence;
pub(crate) mod specialise;
pub(crate) mod tune;
