//! The compiler, tested through its public interface.

mod arithmetic;
mod back;
mod circles;
mod front;
mod hazards;
mod header;
mod loops;
mod passes;
mod prints;
