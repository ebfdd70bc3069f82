//! Solves a term into a union of shapes, one kind of value at a time.
//!
//! A shape is pushed through the term, and each atom cuts it down or splits it. Negation only flips a flag on the way
//! down, so only atoms are ever subtracted, and empty pieces are dropped before they can multiply.

use std::rc::Rc;

use gbnf_frontend::limits;

use super::{Algebra, ArrayShape, Kinds, NumberShape, ObjectShape, StringShape, Term, TermId};
use crate::error::{Cap, Result};

/// From this many shapes on, a term that multiplies them is flattened instead.
const MANY_SHAPES: usize = 16;
/// The levels of terms that one level of a schema can make: `if` is an `All` of an `Any` of an `All` of a `Not`.
const TERMS_PER_LEVEL: usize = 4;
/// How many levels into a value an emptiness check looks.
pub(super) const PROBE_DEPTH: u8 = 4;

/// A conjunction of constraints on one kind of value. The default has no constraint.
pub trait Shape: Default + PartialEq {
    const KIND: Kinds;
    /// The most shapes of this kind in the solution of one term.
    const MAX_PIECES: usize = 4096;

    fn into_term(shape: Rc<Self>) -> Term;

    /// The shape of an atom of this kind.
    fn of_term(term: &Term) -> Option<&Rc<Self>>;

    /// The values in both, or `None` if there are plainly none.
    fn intersect(&self, atom: &Self, algebra: &mut Algebra) -> Result<Option<Self>>;

    /// Shapes that together hold the values that `atom` lacks. They may overlap.
    fn subtract(&self, atom: &Self, algebra: &mut Algebra) -> Result<Vec<Self>>;

    /// One shape for all the values of this kind in `term`, if there is one. It is only ever intersected with.
    fn flatten(_: TermId, _: &mut Algebra) -> Option<Self> {
        None
    }

    /// Whether a check that is too costly to make at every step finds no value.
    fn is_void(&self, _: &mut Algebra) -> bool {
        false
    }

    /// Whether they surely share no value.
    fn is_disjoint(&self, atom: &Self, algebra: &mut Algebra) -> Result<bool> {
        Ok(self.intersect(atom, algebra)?.is_none_or(|both| both.is_void(algebra)))
    }
}

type Pieces<S> = Vec<Rc<S>>;

impl Algebra {
    /// The values of one kind in `term`.
    pub fn solve<S: Shape>(&mut self, term: TermId) -> Result<Pieces<S>> {
        if !self.terms.possible_kinds(term).overlaps(S::KIND) {
            return Ok(Vec::new());
        }
        self.restrict(&Rc::new(S::default()), term, true)
    }

    /// Whether `term` surely has no value. A term that the schema's author wrote is taken to have one.
    pub fn is_empty(&mut self, term: TermId) -> bool {
        let term = self.terms.resolve(term);
        term == TermId::NOTHING || !self.terms.is_written(term) && self.probe(term)
    }

    /// Whether every value of `term` is surely in `other`.
    pub fn implies(&mut self, term: TermId, other: TermId) -> bool {
        let rest = self.terms.and_not(term, other);
        self.is_empty(rest)
    }

    /// Whether solving `term` leaves nothing.
    pub fn probe(&mut self, term: TermId) -> bool {
        let kinds = self.terms.possible_kinds(term);
        if kinds.overlaps(Kinds::LITERALS | self.terms.certain_kinds(term)) || self.probes_left == 0 {
            return false;
        }
        let probes_left = self.probes_left;
        match self.probed.get(&term) {
            Some(&(is_empty, depth)) if is_empty || depth >= probes_left => return is_empty,
            // This is also the answer if a recursive schema leads back here.
            _ => self.probed.insert(term, (false, probes_left)),
        };
        self.probes_left -= 1;
        let is_empty = self.lacks::<NumberShape>(term)
            && self.lacks::<StringShape>(term)
            && self.lacks::<ArrayShape>(term)
            && self.lacks::<ObjectShape>(term);
        self.probes_left = probes_left;
        self.probed.insert(term, (is_empty, probes_left));
        is_empty
    }

    fn lacks<S: Shape>(&mut self, term: TermId) -> bool {
        self.solve::<S>(term).is_ok_and(|pieces| pieces.iter().all(|piece| piece.is_void(self)))
    }

    /// The values of `piece` for which membership in `term` is as `holds` says.
    pub(super) fn restrict<S: Shape>(&mut self, piece: &Rc<S>, term: TermId, holds: bool) -> Result<Pieces<S>> {
        if let Some(is_member) = self.terms.verdict(term, S::KIND) {
            return Ok(if is_member == holds { vec![piece.clone()] } else { Vec::new() });
        }
        limits::check_nesting(self.depth / TERMS_PER_LEVEL)?;
        self.budget.spend(2)?;
        self.depth += 1;
        let pieces = limits::recurse(|| self.restrict_by_parts(piece, term, holds));
        self.depth -= 1;
        let is_combinator = matches!(self.terms.term(term), Term::Any(_) | Term::One(_) | Term::Not(_));
        pieces.map_err(|fault| fault.or_at(self.terms.origin(self.terms.resolve(term)).filter(|_| is_combinator)))
    }

    fn restrict_by_parts<S: Shape>(&mut self, piece: &Rc<S>, term: TermId, holds: bool) -> Result<Pieces<S>> {
        match (self.terms.term(term).clone(), holds) {
            (Term::Dropped, _) => Ok(vec![piece.clone()]),
            (Term::Not(inner), _) => self.restrict(piece, inner, !holds),
            (Term::All(parts), true) | (Term::Any(parts), false) => {
                self.restrict_by_each(vec![piece.clone()], parts.iter().map(|&part| (part, holds)))
            }
            (Term::All(parts), false) => self.restrict_outside_all(piece, &parts),
            (Term::Any(parts), true) => self.restrict_by_some(piece, &parts, true),
            (Term::One(parts), _) => self.restrict_by_one(piece, &parts, holds),
            (atom, _) => {
                let atom = S::of_term(&atom).expect("only an atom of this kind is undecided");
                Ok(match holds {
                    true if **piece == S::default() => vec![atom.clone()],
                    true => piece.intersect(atom, self)?.map(Rc::new).into_iter().collect(),
                    false if piece.is_disjoint(atom, self)? => vec![piece.clone()],
                    false => piece.subtract(atom, self)?.into_iter().map(Rc::new).collect(),
                })
            }
        }
    }

    /// Restricts by every test in turn.
    fn restrict_by_each<S: Shape>(
        &mut self,
        mut pieces: Pieces<S>,
        tests: impl IntoIterator<Item = (TermId, bool)>,
    ) -> Result<Pieces<S>> {
        for (term, holds) in tests {
            if pieces.is_empty() {
                break;
            }
            self.budget.spend(pieces.len())?;
            let before = std::mem::take(&mut pieces);
            for piece in &before {
                let restricted = self.restrict(piece, term, holds)?;
                self.append(&mut pieces, restricted, term)?;
            }
            let has_multiplied =
                pieces.len() >= MANY_SHAPES && before.len() > 1 && 2 * pieces.len() >= 3 * before.len();
            if let Some(flat) = (holds && has_multiplied).then(|| S::flatten(term, self)).flatten() {
                let both = before.iter().filter_map(|piece| piece.intersect(&flat, self).transpose());
                pieces = both.map(|piece| piece.map(Rc::new)).collect::<Result<_>>()?;
            }
        }
        Ok(pieces)
    }

    /// The union of the restrictions by each part.
    fn restrict_by_some<S: Shape>(&mut self, piece: &Rc<S>, parts: &[TermId], holds: bool) -> Result<Pieces<S>> {
        let mut pieces = Vec::new();
        for &part in parts {
            limits::spend(1)?;
            let restricted = self.restrict(piece, part, holds)?;
            if restricted.iter().any(|result| Rc::ptr_eq(result, piece)) {
                return Ok(vec![piece.clone()]);
            }
            self.append(&mut pieces, restricted, part)?;
        }
        Ok(pieces)
    }

    /// The values that fail some part. Often that is all of them, and then splitting by part would only make copies.
    fn restrict_outside_all<S: Shape>(&mut self, piece: &Rc<S>, parts: &[TermId]) -> Result<Pieces<S>> {
        for &part in parts {
            limits::spend(1)?;
            if let Some(atom) = S::of_term(self.terms.term(part)).filter(|_| parts.len() > 1).cloned()
                && piece.is_disjoint(&atom, self)?
            {
                return Ok(vec![piece.clone()]);
            }
        }
        let pieces = self.restrict_by_some(piece, parts, false)?;
        if pieces.len() > 1 {
            let inside = self.restrict_by_each(vec![piece.clone()], parts.iter().map(|&part| (part, true)))?;
            if inside.iter().all(|inside| inside.is_void(self)) {
                return Ok(vec![piece.clone()]);
            }
        }
        Ok(pieces)
    }

    /// A value is in one part and no other; or it fails that, by being in none or in two.
    fn restrict_by_one<S: Shape>(&mut self, piece: &Rc<S>, parts: &[TermId], holds: bool) -> Result<Pieces<S>> {
        let outside = |&part: &TermId| (part, false);
        let mut pieces = Vec::new();
        if !holds {
            pieces = self.restrict_by_each(vec![piece.clone()], parts.iter().map(outside))?;
        }
        for (index, &part) in parts.iter().enumerate() {
            limits::spend(1)?;
            let (before, after) = (&parts[..index], &parts[index + 1..]);
            for inside in self.restrict(piece, part, true)? {
                let restricted = if holds {
                    self.restrict_by_each(vec![inside], before.iter().chain(after).map(outside))?
                } else {
                    self.restrict_by_some(&inside, after, true)?
                };
                self.append(&mut pieces, restricted, part)?;
            }
        }
        Ok(pieces)
    }

    /// Adds `more`, which came from `cause`, to a union.
    fn append<S: Shape>(&mut self, pieces: &mut Pieces<S>, mut more: Pieces<S>, cause: TermId) -> Result<()> {
        if pieces.is_empty() {
            *pieces = more;
            return Ok(());
        }
        // Repeats come from neighbouring branches, and comparing with every piece would be quadratic.
        more.retain(|piece| !pieces.iter().rev().take(16).any(|known| known == piece));
        self.budget.spend(4 * more.len())?;
        pieces.append(&mut more);
        let cap = Cap { usual: S::MAX_PIECES, unit: "alternatives" };
        cap.check(pieces.len()).map_err(|fault| fault.or_at(self.terms.combinators_in(cause).next()))?;
        Ok(())
    }
}
