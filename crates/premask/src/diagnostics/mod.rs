//! For working on a grammar: check a text, draw samples, compare with the reference machine, and measure.

mod bench;
mod check;
mod hint;
mod sample;
mod verify;

pub use bench::{Latency, Measurements, bench};
pub use check::{Mismatch, check_text, check_tokens, read_prefix};
pub use sample::Sampler;
pub use verify::{Difference, Verification, verify};
