//! Several searches side by side, of which the first to fire wins.
//!
//! Each is an automaton as [`Pattern::search`](crate::regular::preferred::Pattern) describes it, and so is the result.

use crate::regular::preferred::BEGIN;
use crate::regular::{Automaton, Budget, TooLarge};

/// The search that fires when any of `searches` does. If several fire at one character, the first in the list wins.
pub(super) fn first_to_fire(mut searches: Vec<Automaton>, budget: &mut Budget) -> Result<Automaton, TooLarge> {
    while searches.len() > 1 {
        let join = |pair: &[Automaton]| match pair {
            [first, second] => either([first, second], budget),
            _ => Ok(pair[0].clone()),
        };
        searches = searches.chunks(2).map(join).collect::<Result<_, _>>()?;
    }
    Ok(searches.pop().expect("there is at least one search"))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    /// The states after the text without its mark, which tell what has fired, and once there is a mark, those with it.
    Searching {
        plain: [Option<u32>; 2],
        marked: Option<[Option<u32>; 2]>,
    },
    Fired,
}

fn either(searches: [&Automaton; 2], budget: &mut Budget) -> Result<Automaton, TooLarge> {
    let step = |states: [Option<u32>; 2], code| [0, 1].map(|side| searches[side].step(states[side]?, code));
    let winner = |plain: [Option<u32>; 2]| (0..2).find(|&side| !searches[side].is_accepting(plain[side]));
    let state = |plain, marked: Option<[Option<u32>; 2]>| match (winner(plain), marked) {
        (Some(side), Some(marked)) => searches[side].is_accepting(marked[side]).then_some(State::Fired),
        (_, Some([None, None])) => None,
        _ => Some(State::Searching { plain, marked }),
    };
    let start = State::Searching { plain: [Some(0); 2], marked: None };
    let both = Automaton::explore(start, budget, |&here, moves| {
        let State::Searching { plain, marked } = here else {
            moves.on_each([], |_| Some(State::Fired));
            return true;
        };
        let is_waiting = winner(plain).is_none();
        if is_waiting {
            let states = [plain, marked.unwrap_or_default()];
            let cuts = (0..2).flat_map(|side| states.iter().flat_map(move |pair| searches[side].cuts(pair[side])));
            moves.on_each(cuts, |code| state(step(plain, code), marked.map(|marked| step(marked, code))));
        }
        if marked.is_none() {
            moves.on_mark(BEGIN, state(plain, Some(step(plain, BEGIN))));
        }
        is_waiting && marked.is_none()
    })?;
    both.minimized(budget)
}
