//! The grammar IR that every front end of premask produces, and GBNF in and out of it.
//!
//! A [`Grammar`] comes from [`parse`], from [`from_elements`] or from a [`Builder`]. It knows no vocabulary.
#![forbid(unsafe_code)]

mod builder;
mod cursor;
mod elements;
mod error;
mod ir;
pub mod lazy;
pub mod limits;
mod nearest;
mod parser;
mod plain;
mod printer;
pub mod product;
mod ranges;
pub mod regular;

pub use builder::Builder;
pub use cursor::Cursor;
pub use elements::{Element, from_elements, to_elements};
pub use error::{GbnfError, GbnfErrorKind};
pub use ir::{
    Count, Expr, ExprId, Grammar, Graph, GraphNode, Member, Place, Rule, RuleId, Set, TokenRef, TokenTerminal,
};
pub use nearest::nearest;
pub use parser::parse;
pub use printer::to_gbnf;
pub use ranges::{CharSet, RangeSet};
