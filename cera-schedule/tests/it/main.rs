//! A schedule gives the bits of the kernel as written, and the interpreter finds no fault in it.

mod case;
mod harness;
mod kinds;
mod nests;
mod random;
