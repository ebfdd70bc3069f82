//! What Lark's scanner matches, as automata over `before BEGIN match END after`.

use std::collections::{BTreeSet, VecDeque};

use gbnf_frontend::limits::{LimitError, spend};
use gbnf_frontend::regular::preferred::{Alphabet, BEGIN, END};
use gbnf_frontend::regular::{Automaton, Budget, TooLarge};

/// Some matches, and the texts that may come before and after each. `None` is any text.
pub(crate) struct Piece {
    pub before: Option<Automaton>,
    pub matches: Automaton,
    pub after: Option<Automaton>,
}

impl Piece {
    /// What it costs to copy it or to hash it.
    pub fn steps(&self) -> usize {
        self.before.iter().chain([&self.matches]).chain(&self.after).map(|automaton| 4 * automaton.weight()).sum()
    }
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
            let piece = Piece { before: before.clone(), matches, after };
            spend(piece.steps())?;
            pieces.push(piece);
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
            spend(10 + 6 * ended.len()).ok()?;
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
pub(crate) fn runs(ignored: Vec<Automaton>, budget: &mut Budget) -> Result<Automaton, TooLarge> {
    let ignored = &union(ignored, budget)?;
    let start = Run { marks: 0, context: Some(0), readings: BTreeSet::new() };
    let runs = Automaton::explore(start, budget, |run, moves| {
        let Ok(readings) = run.closure(ignored) else { return false };
        let watched = readings.iter().flat_map(|reading| reading.inside.iter().chain(&reading.debts));
        let watched: BTreeSet<_> = run.context.iter().chain(watched).collect();
        let steps_per_move = 10 + readings.iter().map(Reading::steps).sum::<usize>();
        moves.on_each(watched.into_iter().flat_map(|&state| ignored.cuts(Some(state))), |code| {
            spend(steps_per_move).ok()?;
            let readings: BTreeSet<_> = (readings.iter())
                .filter(|reading| reading.inside.is_some() || run.marks == 2)
                .filter_map(|reading| reading.after(ignored, code))
                .collect();
            let context = run.context.and_then(|state| ignored.step(state, code));
            (run.marks == 0 || !readings.is_empty()).then_some(Run { marks: run.marks, context, readings })
        });
        let between = readings.iter().filter(|reading| reading.inside.is_none());
        match run.marks {
            0 => moves.on_mark(BEGIN, Some(Run { marks: 1, readings: [Reading::default()].into(), ..run.clone() })),
            1 => moves.on_mark(END, Some(Run { marks: 2, context: None, readings: between.cloned().collect() })),
            _ => {}
        }
        let is_paid = |&state: &u32| ignored.is_accepting(Some(state));
        run.marks == 2 && readings.iter().any(|reading| reading.debts.iter().all(is_paid))
    })?;
    runs.minimized(budget)
}

/// Joins automata of like size first, so that none is copied more than logarithmically often.
fn union(automata: Vec<Automaton>, budget: &mut Budget) -> Result<Automaton, TooLarge> {
    let mut queue = VecDeque::from(automata);
    while let Some(first) = queue.pop_front() {
        let Some(second) = queue.pop_front() else { return Ok(first) };
        queue.push_back(first.union(&second, budget)?);
    }
    Ok(Automaton::from_words([]))
}

/// A state of [`runs`], in terms of the states of the one automaton of all ignored matches.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Run {
    marks: u8,
    /// With no mark read, for as long as a match may begin.
    context: Option<u32>,
    readings: BTreeSet<Reading>,
}

/// One way to cut the text into matches.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Reading {
    /// The match that is under way.
    inside: Option<u32>,
    /// The matches that have ended, and may yet be refuted by what follows.
    debts: BTreeSet<u32>,
}

impl Run {
    /// The readings that ending and beginning matches leads to.
    fn closure(&self, ignored: &Automaton) -> Result<BTreeSet<Reading>, LimitError> {
        let (mut readings, mut todo) = (BTreeSet::new(), Vec::from_iter(self.readings.iter().cloned()));
        while let Some(reading) = todo.pop() {
            spend(2 * reading.steps())?;
            if readings.insert(reading.clone()) {
                todo.extend(match reading.inside {
                    Some(state) => {
                        ignored.step(state, END).map(|debt| Reading { inside: None, ..reading }.owing(ignored, debt))
                    }
                    None => (self.context.and_then(|state| ignored.step(state, BEGIN)))
                        .map(|state| Reading { inside: Some(state), ..reading }),
                });
            }
        }
        Ok(readings)
    }
}

impl Reading {
    /// What it costs to make a copy.
    fn steps(&self) -> usize {
        20 + 6 * self.debts.len()
    }

    fn owing(mut self, ignored: &Automaton, debt: u32) -> Self {
        self.debts.extend((!ignored.is_universal(debt)).then_some(debt));
        self
    }

    fn after(&self, ignored: &Automaton, code: u32) -> Option<Self> {
        let inside = match self.inside {
            Some(state) => Some(ignored.step(state, code)?),
            None => None,
        };
        let start = Self { inside, debts: BTreeSet::new() };
        self.debts.iter().try_fold(start, |next, &debt| Some(next.owing(ignored, ignored.step(debt, code)?)))
    }
}
