//! The compiler, tested through its public interface.

mod header;
