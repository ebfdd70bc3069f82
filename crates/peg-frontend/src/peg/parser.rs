//! A finished parser.

use std::collections::BTreeMap;
use std::sync::Arc;

use gbnf_frontend::Place;
use gbnf_frontend::limits::{Limits, spend};

use super::check::{self, Traits};
use super::op::{Op, OpId};
use super::{Parse, PegError, PegErrorKind, Stream};

/// What it costs to keep and to check one operation.
const STEPS_PER_OP: usize = 40;

/// A parser. It is immutable and cheap to clone. `Display` writes its rules, one to a line.
#[derive(Clone, Debug)]
pub struct Parser(pub(super) Arc<Program>);

#[derive(Debug)]
pub struct Program {
    pub ops: Vec<Op>,
    pub rules: BTreeMap<String, OpId>,
    pub root: OpId,
    pub traits: Vec<Traits>,
    /// The operations that the root and the rules reach, each after its children that are not rules.
    pub order: Vec<OpId>,
    /// The `max_work` that it was made under, which also bounds its parses.
    pub max_work: u64,
}

/// Operations and rules that are not checked yet. Every id is in range, and `rules` leads only to rules.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub ops: Vec<Op>,
    pub rules: BTreeMap<String, OpId>,
}

impl Parser {
    /// Parses all of a finished input, or as much of it as the parser takes: only `end` demands the whole.
    ///
    /// A text that does not match is a [`Parse`] that failed. An error means that backtracking took too many steps.
    pub fn parse(&self, input: impl AsRef<[u8]>) -> Result<Parse, PegError> {
        self.stream_at(input, 0)?.finish()
    }

    /// Parses an input that may go on. The result is provisional.
    pub fn parse_partial(&self, input: impl AsRef<[u8]>) -> Result<Parse, PegError> {
        self.stream_at(input, 0)?.finish_partial()
    }

    /// A parse that is fed piece by piece.
    pub fn stream(&self) -> Stream {
        Stream::new(self, Vec::new(), 0)
    }

    /// A stream that holds `input` already, and parses from the byte offset `start`.
    pub fn stream_at(&self, input: impl AsRef<[u8]>, start: usize) -> Result<Stream, PegError> {
        let input = input.as_ref();
        if start > input.len() {
            return Err(PegError::malformed(format!("the start {start} is past the input's {} bytes", input.len())));
        }
        Ok(Stream::new(self, input.into(), start))
    }

    /// The parser of a saved form, whose operations keep their numbers.
    pub(super) fn loaded(mut draft: Draft, root: OpId) -> Result<Self, PegError> {
        let (root, _) = draft.resolve(root)?;
        Self::checked(draft, root)
    }

    /// The parser of a builder. An error has no place, since there is no saved form to point into.
    pub(super) fn built(mut draft: Draft, root: OpId) -> Result<Self, PegError> {
        let parser = draft.resolve(root).and_then(|(root, uses)| {
            let root = draft.compact(root, &uses);
            Self::checked(draft, root)
        });
        parser.map_err(|error| error.at(Place::Unknown))
    }

    fn checked(Draft { ops, rules }: Draft, root: OpId) -> Result<Self, PegError> {
        spend(ops.iter().map(|op| STEPS_PER_OP + 4 * op.children().len()).sum())?;
        let order = check::order(&ops, rules.values().copied().chain([root]))?;
        let traits = check::traits(&ops, &order)?;
        Ok(Self(Arc::new(Program { ops, rules, root, traits, order, max_work: Limits::in_force().max_work })))
    }
}

impl Program {
    #[inline]
    pub fn op(&self, id: OpId) -> &Op {
        &self.ops[id.index()]
    }

    /// A text that every match of `id` begins with.
    pub fn lead(&self, id: OpId) -> Option<&str> {
        self.op(self.traits[id.index()].lead?).text()
    }

    /// What does the matching for `id`, inside its wrappers.
    pub fn core(&self, id: OpId) -> OpId {
        self.traits[id.index()].core.unwrap_or(id)
    }
}

impl Draft {
    /// Replaces each reference that is in use by its rule. Returns the root, and how often each operation is used.
    fn resolve(&mut self, root: OpId) -> Result<(OpId, Vec<u32>), PegError> {
        let root = self.target(root)?;
        let mut uses = vec![0; self.ops.len()];
        let mut todo: Vec<_> = self.rules.values().copied().chain([root]).collect();
        while let Some(id) = todo.pop() {
            uses[id.index()] += 1;
            if uses[id.index()] == 1 {
                for index in 0..self.ops[id.index()].children().len() {
                    let child = self.target(self.ops[id.index()].children()[index])?;
                    self.ops[id.index()].children_mut()[index] = child;
                    todo.push(child);
                }
            }
        }
        Ok((root, uses))
    }

    fn target(&self, id: OpId) -> Result<OpId, PegError> {
        let Op::Ref(name) = &self.ops[id.index()] else { return Ok(id) };
        self.rules.get(&**name).copied().ok_or_else(|| {
            let nearest = gbnf_frontend::nearest(name, self.rules.keys().map(String::as_str)).map(String::from);
            PegErrorKind::UndefinedRule { name: name.to_string(), nearest }.at(id.place())
        })
    }

    /// Drops unused operations, and merges a sequence or a choice into one of its kind that is its only user.
    /// Returns the new id of `root`.
    fn compact(&mut self, root: OpId, uses: &[u32]) -> OpId {
        let mut is_kept: Vec<_> = uses.iter().map(|&uses| uses > 0).collect();
        // A builder makes children first, so going backwards meets each chain at its top.
        for index in (0..self.ops.len()).rev() {
            let op = &self.ops[index];
            if !is_kept[index] || !matches!(op, Op::Sequence(_) | Op::Choice(_)) {
                continue;
            }
            let (mut flat, mut todo) = (Vec::new(), Vec::from_iter(op.children().iter().rev()));
            while let Some(&child) = todo.pop() {
                let inner = &self.ops[child.index()];
                if uses[child.index()] == 1 && std::mem::discriminant(inner) == std::mem::discriminant(op) {
                    is_kept[child.index()] = false;
                    todo.extend(inner.children().iter().rev());
                } else {
                    flat.push(child);
                }
            }
            self.ops[index] = if matches!(op, Op::Sequence(_)) { Op::Sequence(flat) } else { Op::Choice(flat) };
        }
        let number =
            |next: &mut usize, &is_kept: &bool| Some(OpId::new(std::mem::replace(next, *next + usize::from(is_kept))));
        let new_ids: Vec<_> = is_kept.iter().scan(0, number).collect();
        let mut is_kept = is_kept.into_iter();
        self.ops.retain(|_| is_kept.next() == Some(true));
        let ids = self.ops.iter_mut().flat_map(Op::children_mut).chain(self.rules.values_mut());
        ids.for_each(|id| *id = new_ids[id.index()]);
        new_ids[root.index()]
    }
}
