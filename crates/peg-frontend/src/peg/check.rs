//! Refuses parsers that could run for ever, and finds what each operation can do before it has read anything.

use std::collections::BTreeSet;

use gbnf_frontend::Count;

use super::op::{BLANKS, FirstBytes, Op, OpId, Wrapper, char_set};
use super::parser::Program;
use super::{PegError, PegErrorKind};

/// How deep combinators may nest inside one rule.
pub const MAX_NESTING: usize = 256;

/// What is known of an operation without an input.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// It may match the empty text.
    pub is_nullable: bool,
    /// It may do so before the end of the input.
    pub passes: bool,
    /// It matches on every input.
    pub never_fails: bool,
    pub first: FirstBytes,
    /// A literal that every match begins with.
    pub lead: Option<OpId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    New,
    Open,
    Done,
}

/// The operations that `starts` reach, each after its children that are not rules.
pub fn order(ops: &[Op], starts: impl Iterator<Item = OpId>) -> Result<Vec<OpId>, PegError> {
    let is_rule = |id: &OpId| ops[id.index()].rule_name().is_some();
    let (mut marks, mut depths) = (vec![Mark::New; ops.len()], vec![0; ops.len()]);
    let (mut order, mut starts, mut path) = (Vec::new(), Vec::from_iter(starts), Vec::new());
    while let Some(start) = starts.pop() {
        path.extend((marks[start.index()] == Mark::New).then_some((start, 0)));
        while let Some((id, next)) = path.pop() {
            marks[id.index()] = Mark::Open;
            let children = ops[id.index()].children();
            let Some(&child) = children.get(next) else {
                let inner = children.iter().filter(|child| !is_rule(child)).map(|child| depths[child.index()]);
                depths[id.index()] = 1 + inner.max().unwrap_or(0);
                if depths[id.index()] > MAX_NESTING {
                    return Err(PegError::limit(MAX_NESTING, "levels of nesting in a rule").kind.at(id.place()));
                }
                marks[id.index()] = Mark::Done;
                order.push(id);
                continue;
            };
            path.push((id, next + 1));
            match marks[child.index()] {
                _ if is_rule(&child) => starts.push(child),
                Mark::New => path.push((child, 0)),
                Mark::Open => return Err(PegErrorKind::Cycle.at(child.place())),
                Mark::Done => {}
            }
        }
    }
    Ok(order)
}

/// The traits of the operations in `order`. They depend only on the children that can begin where their parent does,
/// so a cycle among those is left recursion.
pub fn traits(ops: &[Op], order: &[OpId]) -> Result<Vec<Traits>, PegError> {
    let (mut marks, mut traits) = (vec![Mark::New; ops.len()], vec![Traits::default(); ops.len()]);
    let mut path = Vec::new();
    for &start in order {
        path.extend((marks[start.index()] == Mark::New).then_some((start, 0)));
        while let Some((id, next)) = path.pop() {
            marks[id.index()] = Mark::Open;
            let op = &ops[id.index()];
            let (seen, unseen) = op.children().split_at(next);
            let has_read =
                matches!(op, Op::Sequence(_)) && seen.last().is_some_and(|id| !traits[id.index()].is_nullable);
            let Some(&child) = unseen.first().filter(|_| !has_read) else {
                traits[id.index()] = traits_of(id, op, seen.iter().map(|child| traits[child.index()]));
                marks[id.index()] = Mark::Done;
                continue;
            };
            path.push((id, next + 1));
            match marks[child.index()] {
                Mark::New => path.push((child, 0)),
                Mark::Done => {}
                Mark::Open => {
                    let cycle = path.iter().skip_while(|step| step.0 != child);
                    let mut names: Vec<_> = cycle.filter_map(|step| ops[step.0.index()].rule_name()).collect();
                    names.extend(names.first().copied());
                    let names = names.into_iter().map(String::from).collect();
                    return Err(PegErrorKind::LeftRecursion(names).at(child.place()));
                }
            }
        }
    }
    Ok(traits)
}

/// The traits of `op`, from those of the children that can begin where it does.
fn traits_of(id: OpId, op: &Op, mut children: impl Iterator<Item = Traits> + Clone) -> Traits {
    let reading = |first| Traits { first, ..Traits::default() };
    let optional = |first| Traits { is_nullable: true, passes: true, never_fails: true, first, lead: None };
    let counted = |first, count: &Count| if count.contains(0) { optional(first) } else { reading(first) };
    let test = Traits { never_fails: false, ..optional(FirstBytes::NONE) };
    let first = children.clone().fold(FirstBytes::NONE, |first, child| first.union(child.first));
    match op {
        Op::Start | Op::Wrap(_, Wrapper::Peek | Wrapper::Negate) => test,
        Op::End => Traits { passes: false, ..test },
        Op::Space => optional(FirstBytes::of_class(&char_set(BLANKS))),
        Op::Literal(text) if text.is_empty() => optional(FirstBytes::NONE),
        Op::Literal(text) | Op::Token(text) => Traits { lead: Some(id), ..reading(FirstBytes::of(text)) },
        Op::TokenIds { .. } => reading(FirstBytes::ALL),
        Op::Chars(set, count) => counted(FirstBytes::of_class(set), count),
        Op::StringContent(_) => Traits { first: FirstBytes::ALL, ..test },
        Op::Until(_) => optional(FirstBytes::ALL),
        Op::Repeat(_, count) => counted(first, count),
        Op::Sequence(_) => Traits {
            is_nullable: children.clone().all(|child| child.is_nullable),
            passes: children.clone().all(|child| child.passes),
            never_fails: children.clone().all(|child| child.never_fails),
            first,
            lead: children.next().and_then(|child| child.lead),
        },
        Op::Choice(_) => Traits {
            is_nullable: children.clone().any(|child| child.is_nullable),
            passes: children.clone().any(|child| child.passes),
            never_fails: children.any(|child| child.never_fails),
            first,
            lead: None,
        },
        Op::Wrap(..) | Op::Ref(_) => children.next().unwrap_or_default(),
    }
}

/// For each alternative of `choice`, whether an earlier one may match where it does. Leading literals can rule that out.
pub fn has_rivals(program: &Program, choice: OpId) -> Vec<bool> {
    let (mut leads, mut all_have_leads) = (BTreeSet::<&str>::new(), true);
    let has_rival = |&alternative: &OpId| {
        let Some(lead) = program.lead(alternative) else {
            all_have_leads = false;
            return true;
        };
        // No lead in the set begins with another, so only the neighbours of this one can begin it or begin with it.
        let longer: Vec<_> = leads.range(lead..).copied().take_while(|other| other.starts_with(lead)).collect();
        let has_shorter = leads.range(..lead).next_back().is_some_and(|other| lead.starts_with(other));
        for other in &longer {
            leads.remove(other);
        }
        leads.extend((!has_shorter).then_some(lead));
        !all_have_leads || has_shorter || !longer.is_empty()
    };
    program.op(choice).children().iter().map(has_rival).collect()
}
