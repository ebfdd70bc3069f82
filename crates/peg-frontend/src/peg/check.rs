//! Refuses parsers that could run for ever, and finds what each operation can do before it has read anything.

use std::collections::BTreeSet;

use gbnf_frontend::Count;
use gbnf_frontend::limits::{LimitError, check_nesting, spend};

use super::op::{BLANKS, FirstBytes, Op, OpId, Wrapper, char_set};
use super::parser::Program;
use super::{PegError, PegErrorKind};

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
    /// What does the matching inside its wrappers, if it is one.
    pub core: Option<OpId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    New,
    Open,
    Done,
}

/// The operations that `starts` reach, each after its children that are not rules. Nesting counts within one rule.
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
                depths[id.index()] = inner.max().map_or(0, |inner| inner + 1);
                check_nesting(depths[id.index()]).map_err(|limit| PegError::from(limit).at(id.place()))?;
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
    let optional = |first| Traits { is_nullable: true, passes: true, never_fails: true, first, ..Traits::default() };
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
            core: None,
        },
        Op::Choice(_) => Traits {
            is_nullable: children.clone().any(|child| child.is_nullable),
            passes: children.clone().any(|child| child.passes),
            never_fails: children.any(|child| child.never_fails),
            first,
            ..Traits::default()
        },
        Op::Wrap(child, _) => {
            let inner = children.next().expect("a wrapper begins with its child");
            Traits { core: inner.core.or(Some(*child)), ..inner }
        }
        Op::Ref(_) => unreachable!("a finished parser leads to no reference"),
    }
}

/// For each alternative of `choice`, whether an earlier one may match where it does. Leading literals can rule that out.
pub fn has_rivals(program: &Program, choice: OpId) -> Result<Vec<bool>, LimitError> {
    let alternatives = program.op(choice).children();
    spend(alternatives.iter().map(|&id| 30 + program.lead(id).map_or(0, str::len) / 4).sum())?;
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
    Ok(alternatives.iter().map(has_rival).collect())
}

/// For each operation, whether it leads into a recursion.
pub fn recursive(program: &Program) -> Vec<bool> {
    let mut parents = vec![Vec::new(); program.ops.len()];
    let mut open_children = vec![0; program.ops.len()];
    for &id in &program.order {
        program.op(id).children().iter().for_each(|child| parents[child.index()].push(id));
        open_children[id.index()] = program.op(id).children().len();
    }
    let mut finite: Vec<_> = program.order.iter().copied().filter(|id| open_children[id.index()] == 0).collect();
    while let Some(id) = finite.pop() {
        for &parent in &parents[id.index()] {
            open_children[parent.index()] -= 1;
            finite.extend((open_children[parent.index()] == 0).then_some(parent));
        }
    }
    open_children.into_iter().map(|count| count > 0).collect()
}
