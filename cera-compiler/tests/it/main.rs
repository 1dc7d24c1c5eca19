//! The compiler, tested through its public interface.

mod arithmetic;
mod back;
mod front;
mod header;
mod loops;
mod passes;
