//! Terminals as expressions, and the ignored text before each.
//!
//! An ignored terminal takes all that `re` gives it, so it makes a demand on what follows: a comment that runs to the
//! end of its line is followed by a line end. The first character of the next terminal nearly always settles that, and
//! then no demand is left in the grammar.

use std::collections::HashMap;

use gbnf_frontend::limits::spend;
use gbnf_frontend::regular::preferred::{Alphabet, Pattern};
use gbnf_frontend::regular::{Automaton, Budget, Verbatim};
use gbnf_frontend::{Builder, CharSet, Count, ExprId, Grammar, Place};
use indexmap::IndexMap;

use crate::error::{LarkErrorKind, Result};
use crate::matches::{self, Piece};
use crate::surroundings::Demands;
use crate::terminals::{Kind, Terminal};

/// The steps of a [`Budget`] in which to find out whether a terminal can be used as it is written.
const COMPARISON_STEPS: usize = 10_000_000;

/// A grammar under construction.
pub(crate) struct Lexemes {
    pub builder: Builder,
    budget: Budget,
    demands: Demands,
    /// The runs of ignored text.
    gaps: Vec<Gap>,
    /// The expression for ignored text, by the verdict on each gap.
    lowered_gaps: HashMap<Vec<Verdict>, ExprId>,
}

/// What comes after ignored text.
pub(crate) enum Next {
    /// Text that begins with one of these characters.
    Text(CharSet),
    /// The end of the output, or a token.
    End,
}

struct Gap {
    piece: Piece,
    /// The next characters that may meet its demand, and those that do whatever follows them.
    possible: CharSet,
    sufficient: CharSet,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Verdict {
    Met,
    Open,
    Refuted,
}

impl Gap {
    fn new(piece: Piece) -> Self {
        let (mut possible, mut sufficient) = (CharSet::default(), CharSet::default());
        if let Some(after) = &piece.after {
            for (set, target) in after.nodes(|set| set).take(1).flat_map(|(_, edges)| edges) {
                possible = possible.union(&set);
                sufficient = if after.is_universal(target) { set } else { sufficient };
            }
        }
        Self { piece, possible, sufficient }
    }

    fn verdict(&self, next: &Next) -> Verdict {
        match (&self.piece.after, next) {
            (None, _) => Verdict::Met,
            (Some(after), Next::End) if after.accepts("") => Verdict::Met,
            (_, Next::Text(first)) if first.difference(&self.sufficient).is_empty() => Verdict::Met,
            (_, Next::Text(first)) if !first.intersection(&self.possible).is_empty() => Verdict::Open,
            _ => Verdict::Refuted,
        }
    }
}

impl Lexemes {
    /// `ignored` holds the automaton of each ignored terminal's matches.
    pub fn new(ignored: Vec<Automaton>) -> Result<Self> {
        let mut budget = Budget::default();
        let runs = matches::runs(ignored, &mut budget)?;
        let gaps = matches::pieces(&runs, &Alphabet::default(), &mut budget)?.into_iter().map(Gap::new).collect();
        Ok(Self { builder: Builder::new(), budget, demands: Demands::default(), gaps, lowered_gaps: HashMap::new() })
    }

    /// Any ignored text, and then `item`.
    pub fn after_gap(&mut self, next: &Next, item: ExprId) -> Result<ExprId> {
        let ranges = |set: &CharSet| set.code_points().ranges().len();
        let own_ranges = if let Next::Text(first) = next { ranges(first) } else { 0 };
        spend(self.gaps.iter().map(|gap| 10 + own_ranges + ranges(&gap.possible)).sum())?;
        let verdicts: Vec<_> = self.gaps.iter().map(|gap| gap.verdict(next)).collect();
        if let Some(&gap) = self.lowered_gaps.get(&verdicts) {
            return Ok(self.builder.sequence([gap, item]));
        }
        let mut alike = IndexMap::<_, Automaton>::new();
        for (Gap { piece, .. }, &verdict) in self.gaps.iter().zip(&verdicts).filter(|(_, it)| **it != Verdict::Refuted)
        {
            spend(piece.steps())?;
            let key = (piece.before.as_ref(), piece.after.as_ref().filter(|_| verdict == Verdict::Open));
            let texts = match alike.get(&key) {
                Some(others) => others.union(&piece.matches, &mut self.budget)?,
                None => piece.matches.clone(),
            };
            alike.insert(key, texts);
        }
        let mut ways = Vec::new();
        for ((before, after), texts) in alike {
            let texts = lower(&texts, &mut self.builder);
            ways.push(self.demands.around(&mut self.builder, before, texts, after));
        }
        let gap = self.builder.choice(ways);
        self.lowered_gaps.insert(verdicts, gap);
        Ok(self.builder.sequence([gap, item]))
    }

    /// The matches of `terminal`, and how they begin.
    pub fn terminal(&mut self, terminal: &Terminal) -> Result<(ExprId, Next)> {
        if let Kind::String(text) = &terminal.kind {
            return Ok((self.builder.spelled(text), Next::Text(text.chars().take(1).map(|it| it..=it).collect())));
        }
        let pattern = terminal.pattern()?;
        let may_be_empty = pattern.lengths().min == 0;
        let expr = if pattern.has_assertions() {
            if may_be_empty {
                return Err(LarkErrorKind::EmptyTerminal.at(&Place::Unknown));
            }
            self.with_assertions(terminal, &pattern)?
        } else if may_be_empty || terminal.kind == Kind::Strings || pattern.is_deterministic() {
            // Lark refuses a terminal that can be empty. llguidance takes it, and prefers no match to another.
            pattern.lower(&mut self.builder)
        } else {
            let alphabet = pattern.alphabet();
            let matches = pattern.whole_matches(&alphabet, &mut self.budget)?;
            let members = self.budget.attempt(COMPARISON_STEPS, |budget| pattern.members(&alphabet, budget));
            if members.as_ref() == Some(&matches) {
                pattern.lower(&mut self.builder)
            } else {
                let matches = alphabet.widen(matches, &mut self.budget)?;
                self.only(&matches, terminal, &pattern)?
            }
        };
        Ok((expr, Next::Text(pattern.first_chars())))
    }

    /// The members of `terminal` of which no prefix is a member too.
    pub fn shortest(&mut self, terminal: &Terminal) -> Result<(ExprId, Next)> {
        let pattern = terminal.pattern()?;
        let members = pattern.members(&Alphabet::default(), &mut self.budget)?;
        let shortest = Automaton::explore(0, &mut self.budget, |&state, moves| {
            let is_member = members.is_accepting(Some(state));
            moves.on_each(members.cuts(Some(state)), |code| members.step(state, code).filter(|_| !is_member));
            is_member
        })?;
        Ok((self.only(&shortest, terminal, &pattern)?, Next::Text(pattern.first_chars())))
    }

    fn with_assertions(&mut self, terminal: &Terminal, pattern: &Pattern) -> Result<ExprId> {
        let alphabet = pattern.alphabet();
        let marked = matches::with_prefixes(&pattern.matches(&alphabet, &mut self.budget)?, &mut self.budget)?;
        let mut ways = Vec::new();
        for Piece { before, matches, after } in matches::pieces(&marked, &alphabet, &mut self.budget)? {
            let matches = self.only(&matches, terminal, pattern)?;
            ways.push(self.demands.around(&mut self.builder, before.as_ref(), matches, after.as_ref()));
        }
        Ok(self.builder.choice(ways))
    }

    /// The expression for `some` members of a terminal, in which its strings can still spell special tokens.
    fn only(&mut self, some: &Automaton, terminal: &Terminal, pattern: &Pattern) -> Result<ExprId> {
        if !terminal.may_spell() {
            return Ok(lower(some, &mut self.builder));
        }
        let (mut builder, mut demands) = (Builder::new(), Demands::default());
        let parts = [demands.around(&mut builder, None, ExprId::EMPTY, Some(some)), pattern.lower(&mut builder)];
        let whole = builder.sequence(parts);
        let whole = builder.rule("terminal", Place::Unknown, whole);
        demands.enforce(&builder.finish(whole), &mut self.builder, &mut self.budget)
    }

    /// The grammar of `root`, and any ignored text after it.
    pub fn finish(mut self, root: ExprId) -> Result<Grammar> {
        let parts = [root, self.after_gap(&Next::End, ExprId::EMPTY)?];
        let root = self.builder.sequence(parts);
        let grammar = self.builder.finish(root);
        if self.demands.is_empty() {
            return Ok(grammar);
        }
        let mut builder = Builder::new();
        let root = self.demands.enforce(&grammar, &mut builder, &mut self.budget)?;
        Ok(builder.finish(root))
    }
}

fn lower(automaton: &Automaton, builder: &mut Builder) -> ExprId {
    if *automaton == Automaton::from_words([""]) {
        ExprId::EMPTY
    } else {
        automaton.lower(builder, &mut Verbatim, Count::ANY)
    }
}
