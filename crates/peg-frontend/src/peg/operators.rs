//! A parser under construction, and the operators that join two.

use std::ops::{Add, AddAssign, BitOr, BitOrAssign, Shl};

use super::Builder;
use super::op::OpId;

/// A parser under construction. `a + b` is a sequence, `a | b` an ordered choice, and `a << b` is `a + space() + b`.
/// A string in its place is a literal.
///
/// It is a panic to give it to another builder than its own.
#[derive(Clone, Copy, Debug)]
pub struct Peg<'b> {
    pub(super) builder: &'b Builder,
    pub(super) id: OpId,
}

/// A [`Peg`] that does not borrow its builder, for bindings. It means nothing to any other builder.
#[derive(Clone, Copy, Debug)]
pub struct Handle(OpId);

impl Peg<'_> {
    /// The same parser, without the borrow.
    pub fn handle(self) -> Handle {
        Handle(self.id)
    }
}

/// What can stand for a parser.
pub trait IntoPeg {
    /// The parser, in `builder`.
    fn into_peg(self, builder: &Builder) -> Peg<'_>;
}

impl IntoPeg for Peg<'_> {
    fn into_peg(self, builder: &Builder) -> Peg<'_> {
        assert!(std::ptr::eq(self.builder, builder), "a parser belongs to the builder that made it");
        Peg { builder, id: self.id }
    }
}

impl IntoPeg for Handle {
    fn into_peg(self, builder: &Builder) -> Peg<'_> {
        Peg { builder, id: self.0 }
    }
}

impl IntoPeg for &str {
    fn into_peg(self, builder: &Builder) -> Peg<'_> {
        builder.literal(self)
    }
}

impl<T: IntoPeg> Add<T> for Peg<'_> {
    type Output = Self;

    fn add(self, next: T) -> Self {
        self.builder.sequence([self, next.into_peg(self.builder)])
    }
}

impl<'b> Add<Peg<'b>> for &str {
    type Output = Peg<'b>;

    fn add(self, next: Peg<'b>) -> Peg<'b> {
        next.builder.literal(self) + next
    }
}

impl<T: IntoPeg> BitOr<T> for Peg<'_> {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        self.builder.choice([self, other.into_peg(self.builder)])
    }
}

impl<'b> BitOr<Peg<'b>> for &str {
    type Output = Peg<'b>;

    fn bitor(self, other: Peg<'b>) -> Peg<'b> {
        other.builder.literal(self) | other
    }
}

impl<T: IntoPeg> Shl<T> for Peg<'_> {
    type Output = Self;

    fn shl(self, next: T) -> Self {
        self.builder.sequence([self, self.builder.space(), next.into_peg(self.builder)])
    }
}

impl<T: IntoPeg> AddAssign<T> for Peg<'_> {
    fn add_assign(&mut self, next: T) {
        *self = *self + next;
    }
}

impl<T: IntoPeg> BitOrAssign<T> for Peg<'_> {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}
