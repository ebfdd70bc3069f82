//! What Lark's scanner matches, as automata over `before BEGIN match END after`.

use std::collections::BTreeSet;

use gbnf_frontend::regular::preferred::{Alphabet, BEGIN, END};
use gbnf_frontend::regular::{Automaton, Budget, TooLarge};

/// Some matches, and the texts that may come before and after each. `None` is any text.
pub(crate) struct Piece {
    pub before: Option<Automaton>,
    pub matches: Automaton,
    pub after: Option<Automaton>,
}

/// Cuts an automaton over `alphabet` at its marks.
pub(crate) fn pieces(marked: &Automaton, alphabet: &Alphabet, budget: &mut Budget) -> Result<Vec<Piece>, TooLarge> {
    let stretch = |start, budget: &mut Budget, wanted: &dyn Fn(u32) -> bool| {
        alphabet.widen(marked.stretch(start, budget, wanted)?, budget)
    };
    let demanding = |automaton: Automaton| (!automaton.is_universal(0)).then_some(automaton);
    let mut pieces = Vec::new();
    for start in marked.after_mark(0, BEGIN, budget)? {
        let before = demanding(stretch(0, budget, &|state| marked.step(state, BEGIN) == Some(start))?);
        for end in marked.after_mark(start, END, budget)? {
            let matches = stretch(start, budget, &|state| marked.step(state, END) == Some(end))?;
            let after = demanding(stretch(end, budget, &|state| marked.is_accepting(Some(state)))?);
            pieces.push(Piece { before: before.clone(), matches, after });
        }
    }
    Ok(pieces)
}

/// The `preferred` matches, and also those in each proper prefix of one, where that is taken as a text by itself.
///
/// Without assertions, these are just the matches that are preferred in their own text.
pub(crate) fn with_prefixes(preferred: &Automaton, budget: &mut Budget) -> Result<Automaton, TooLarge> {
    #[derive(Clone, Default, PartialEq, Eq, Hash)]
    struct State {
        marks: u8,
        /// In the real text, where the match has not ended.
        real: Option<u32>,
        /// In the prefix.
        alone: Option<u32>,
        /// Whether the prefix may have ended before the last character.
        is_past_prefix: bool,
        /// In the real text, after each place where its match may have ended.
        ended: BTreeSet<u32>,
    }

    let step = |state: Option<u32>, code| preferred.step(state?, code);
    let start = State { real: Some(0), ..State::default() };
    let states = Automaton::explore(start, budget, |state, moves| {
        let State { marks, real, alone, is_past_prefix, ref ended } = *state;
        if ended.iter().any(|&state| preferred.is_universal(state)) {
            let only = ended.iter().copied().filter(|&state| preferred.is_universal(state)).collect();
            let settled = State { marks, ended: only, ..State::default() };
            moves.on_each([], |_| Some(settled.clone()));
            return true;
        }
        let watched = [real, alone].into_iter().chain(ended.iter().copied().map(Some));
        moves.on_each(watched.flat_map(|state| preferred.cuts(state)), |code| {
            let real = step(real, code);
            let is_past_prefix = real.is_some() && (is_past_prefix || preferred.is_accepting(alone));
            let alone = step(alone, code).filter(|_| real.is_some() && !is_past_prefix);
            let ended = ended.iter().filter_map(|&state| preferred.step(state, code));
            let ended: BTreeSet<_> = ended.chain(step(real, END).filter(|_| is_past_prefix)).collect();
            (real.is_some() || !ended.is_empty()).then_some(State { marks, real, alone, is_past_prefix, ended })
        });
        match marks {
            0 => {
                let (real, alone) = (step(real, BEGIN), preferred.step(0, BEGIN));
                moves.on_mark(BEGIN, Some(State { marks: 1, real, alone, ..State::default() }));
            }
            1 => {
                let ended = step(real, END).into_iter().collect();
                moves.on_mark(END, Some(State { marks: 2, real, alone: step(alone, END), is_past_prefix, ended }));
            }
            _ => {}
        }
        ended.iter().any(|&state| preferred.is_accepting(Some(state)))
    })?;
    states.minimized(budget)
}

/// Any number of matches in a row, each of one of the `ignored` automata.
pub(crate) fn runs(ignored: &[Automaton], budget: &mut Budget) -> Result<Automaton, TooLarge> {
    let start = Run { marks: 0, contexts: vec![Some(0); ignored.len()], readings: BTreeSet::new() };
    let runs = Automaton::explore(start, budget, |run, moves| {
        let Some(readings) = run.closure(ignored) else {
            moves.give_up();
            return false;
        };
        let contexts = run.contexts.iter().enumerate().filter_map(|(which, &state)| Some((which, state?)));
        let watched = readings.iter().flat_map(|reading| reading.inside.iter().chain(&reading.debts).copied());
        let watched: BTreeSet<_> = contexts.chain(watched).collect();
        let cuts: Vec<_> = watched.iter().flat_map(|&(which, state)| ignored[which].cuts(Some(state))).collect();
        moves.charge(cuts.len() * (1 + readings.len() / 8));
        moves.on_each(cuts, |code| {
            let readings: BTreeSet<_> = (readings.iter())
                .filter(|reading| reading.inside.is_some() || run.marks == 2)
                .filter_map(|reading| reading.after(ignored, code))
                .collect();
            let contexts = ignored.iter().zip(&run.contexts).map(|(each, &state)| each.step(state?, code)).collect();
            (run.marks == 0 || !readings.is_empty()).then_some(Run { marks: run.marks, contexts, readings })
        });
        let between = readings.iter().filter(|reading| reading.inside.is_none());
        match run.marks {
            0 => moves.on_mark(BEGIN, Some(Run { marks: 1, readings: [Reading::default()].into(), ..run.clone() })),
            1 => moves.on_mark(END, Some(Run { marks: 2, contexts: Vec::new(), readings: between.cloned().collect() })),
            _ => {}
        }
        let is_paid = |&(which, state): &(usize, u32)| ignored[which].is_accepting(Some(state));
        run.marks == 2 && readings.iter().any(|reading| reading.debts.iter().all(is_paid))
    })?;
    runs.minimized(budget)
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Run {
    marks: u8,
    /// The state of each automaton with no mark read, for as long as a match may begin.
    contexts: Vec<Option<u32>>,
    readings: BTreeSet<Reading>,
}

/// One way to cut the text into matches. Each pair is an automaton and its state.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Reading {
    /// The match that is under way.
    inside: Option<(usize, u32)>,
    /// The matches that have ended, and may yet be refuted by what follows.
    debts: BTreeSet<(usize, u32)>,
}

impl Run {
    /// The readings that ending and beginning matches leads to. `None` if there are too many.
    fn closure(&self, ignored: &[Automaton]) -> Option<BTreeSet<Reading>> {
        let (mut readings, mut todo) = (BTreeSet::new(), Vec::from_iter(self.readings.iter().cloned()));
        while let Some(reading) = todo.pop() {
            if !readings.insert(reading.clone()) {
                continue;
            } else if readings.len() > Automaton::MAX_STATES {
                return None;
            }
            let Some((which, state)) = reading.inside else {
                let begun = self.contexts.iter().enumerate();
                let begun = begun.filter_map(|(which, &state)| Some((which, ignored[which].step(state?, BEGIN)?)));
                todo.extend(begun.map(|inside| Reading { inside: Some(inside), ..reading.clone() }));
                continue;
            };
            let ended = ignored[which].step(state, END);
            todo.extend(ended.map(|state| Reading { inside: None, ..reading }.owing(ignored, which, state)));
        }
        Some(readings)
    }
}

impl Reading {
    fn owing(mut self, ignored: &[Automaton], which: usize, state: u32) -> Self {
        self.debts.extend((!ignored[which].is_universal(state)).then_some((which, state)));
        self
    }

    fn after(&self, ignored: &[Automaton], code: u32) -> Option<Self> {
        let inside = match self.inside {
            Some((which, state)) => Some((which, ignored[which].step(state, code)?)),
            None => None,
        };
        self.debts.iter().try_fold(Self { inside, debts: BTreeSet::new() }, |next, &(which, state)| {
            Some(next.owing(ignored, which, ignored[which].step(state, code)?))
        })
    }
}
