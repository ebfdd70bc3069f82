//! One module for each command: its arguments, and a `run` that calls `premask` and prints the result.

pub mod bench;
pub mod check;
pub mod compile;
pub mod convert;
pub mod inspect;
pub mod mask;
pub mod sample;
pub mod verify;

/// How a command ended, when its input was good.
pub enum Verdict {
    Success,
    Mismatch,
}
