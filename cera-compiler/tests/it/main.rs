//! The compiler, tested through its public interface.

mod front;
mod header;
