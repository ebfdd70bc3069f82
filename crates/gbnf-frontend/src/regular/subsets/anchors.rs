//! Anchors and word boundaries as assertions.

use regex_syntax::hir::Look;

use super::Alphabet;
use super::nfa::MARK;
use crate::CharSet;
use crate::regular::dialect::{LINE_ENDS, unicode_word};
use crate::regular::{Automaton, Budget, TooLarge};

/// All that an anchor can tell about the character on one side of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Neighbour {
    None,
    Word,
    LineEnd,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AnchorState {
    Before(Neighbour),
    Marked(Neighbour),
    Held,
}

/// The marked automaton of `^`, `$`, `\b` or `\B`.
pub(super) fn marked_anchor(look: Look, alphabet: &Alphabet, budget: &mut Budget) -> Result<Automaton, TooLarge> {
    let holds = |before, after| match look {
        Look::Start => before == Neighbour::None,
        Look::End => after == Neighbour::None,
        Look::StartLF => matches!(before, Neighbour::None | Neighbour::LineEnd),
        Look::EndLF => matches!(after, Neighbour::None | Neighbour::LineEnd),
        Look::WordAscii | Look::WordUnicode => (before == Neighbour::Word) != (after == Neighbour::Word),
        Look::WordAsciiNegate | Look::WordUnicodeNegate => (before == Neighbour::Word) == (after == Neighbour::Word),
        _ => unreachable!("the dialect writes no other anchor"),
    };
    let word = match look {
        Look::WordUnicode | Look::WordUnicodeNegate => alphabet.narrow(unicode_word().clone()),
        _ => CharSet::from_iter(['0'..='9', 'A'..='Z', '_'..='_', 'a'..='z']),
    };
    let line_end = CharSet::from_iter(LINE_ENDS.map(|end| end..=end));
    let other = word.union(&line_end).complement();
    let mut spans = Vec::new();
    for (set, neighbour) in [(word, Neighbour::Word), (line_end, Neighbour::LineEnd), (other, Neighbour::Other)] {
        spans.extend(set.code_points().ranges().iter().map(|codes| (codes.clone(), neighbour)));
    }
    spans.sort_by_key(|(codes, _)| codes.start);

    let marked = Automaton::explore(AnchorState::Before(Neighbour::None), budget, |&state, moves| {
        for (codes, neighbour) in spans.iter().cloned() {
            match state {
                AnchorState::Before(_) => moves.on_codes(codes, AnchorState::Before(neighbour)),
                AnchorState::Marked(before) if !holds(before, neighbour) => {}
                AnchorState::Marked(_) | AnchorState::Held => moves.on_codes(codes, AnchorState::Held),
            }
        }
        match state {
            AnchorState::Before(before) => {
                moves.on_codes(MARK..MARK + 1, AnchorState::Marked(before));
                false
            }
            AnchorState::Marked(before) => holds(before, Neighbour::None),
            AnchorState::Held => true,
        }
    })?;
    marked.minimized(budget)
}
