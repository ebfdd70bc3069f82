//! PEG parsers.

pub use peg_frontend::peg::PegError;
