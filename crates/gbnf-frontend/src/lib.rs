//! The grammar IR that every front end of premask produces, and GBNF in and out of it.
//!
//! A [`Grammar`] comes from [`parse`], from [`from_elements`] or from a [`Builder`]. It knows no vocabulary.
#![forbid(unsafe_code)]

mod builder;
mod ir;
mod ranges;

pub use builder::Builder;
pub use ir::{Count, Expr, ExprId, Grammar, Graph, GraphNode, Place, Rule, RuleId, TokenRef, TokenTerminal};
pub use ranges::{CharSet, RangeSet};
