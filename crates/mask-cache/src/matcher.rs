//! Follows one output through a compiled grammar, and writes the mask before each token.
//!
//! Invariant: the mask, `allows` and `accept_token` agree, and a call that refuses or fails changes nothing.

use std::sync::Arc;

use pda_core::{ByteSet, Config, Runner, Symbol, Worklist};

use crate::compiled::Compiled;
use crate::tables::{PendingId, TokenSetId};
use crate::vocabulary::check_ids;
use crate::{CompiledGrammar, MatchError, TokenId, VocabularyError, bits};

/// The state of one output. Cloning it forks the output.
#[derive(Clone, Debug)]
pub struct Matcher {
    compiled: Arc<Compiled>,
    stop_ids: Box<[TokenId]>,
    runner: Runner,
    /// The configurations after each step, oldest first. A stop token leaves none.
    configs: Vec<Config>,
    /// Where the current ones start.
    current: usize,
    steps: Vec<Step>,
    /// The bytes of the steps that were not tokens.
    bytes: Vec<u8>,
    /// The configurations after the input that is being tried.
    trial: Vec<Config>,
    lookups: Worklist<(PendingId, Config)>,
    sets: Worklist<TokenSetId>,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    /// The value of `current` before this step.
    previous: usize,
    taken: Taken,
}

#[derive(Clone, Copy, Debug)]
enum Taken {
    Token(TokenId),
    Bytes { count: usize },
}

/// What one step of a [`Matcher`] accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input<'a> {
    /// A token.
    Token(TokenId),
    /// Text, from `accept_bytes`.
    Bytes(&'a [u8]),
}

/// Room for the steps of a short output, so that its first steps do not allocate.
const USUAL_STEPS: usize = 128;

impl Matcher {
    /// The most bytes that one call of [`forced_bytes`](Self::forced_bytes) returns.
    pub const MAX_FORCED_BYTES: usize = 1 << 16;

    /// A matcher at the start of the output, which ends on `stop_token_ids`, or on the vocabulary's end tokens.
    pub fn new(compiled: &CompiledGrammar, stop_token_ids: Option<&[TokenId]>) -> Result<Self, VocabularyError> {
        let vocabulary = compiled.vocabulary();
        let stop_ids = stop_token_ids.unwrap_or(vocabulary.eos_token_ids());
        check_ids("stop", stop_ids, vocabulary.size())?;
        let mut configs = Vec::with_capacity(USUAL_STEPS);
        configs.push(Config::START);
        Ok(Self {
            compiled: Arc::clone(&compiled.0),
            stop_ids: stop_ids.into(),
            runner: Runner::default(),
            configs,
            current: 0,
            steps: Vec::with_capacity(USUAL_STEPS),
            bytes: Vec::new(),
            trial: Vec::with_capacity(8),
            lookups: Worklist::default(),
            sets: Worklist::default(),
        })
    }

    /// Overwrites `mask` with the tokens that may come next: token `t` is bit `t % 32` of word `t / 32`.
    ///
    /// Words past the vocabulary are zeroed. It is an error if `mask` is too short, or if no token may come next.
    pub fn fill_bitmask(&mut self, mask: &mut [u32]) -> Result<(), MatchError> {
        let needed = self.compiled.context.vocabulary.mask_words();
        if mask.len() < needed {
            return Err(MatchError::MaskTooNarrow { needed, found: mask.len() });
        }
        let may_stop = self.look_up() || self.is_terminated();
        self.compiled.tables.write_union(self.sets.items(), mask);
        if may_stop && !self.stop_ids.is_empty() {
            self.stop_ids.iter().for_each(|&stop| bits::set(mask, stop));
            return Ok(());
        }
        let mut may_be_empty = self.sets.items().is_empty();
        for index in 0..self.stop_ids.len() {
            let stop = self.stop_ids[index];
            if bits::has(mask, stop) && !self.ends_with(stop)? {
                bits::clear(mask, stop);
                may_be_empty = true;
            }
        }
        if may_be_empty && bits::count(mask) == 0 { Err(MatchError::EmptyMask) } else { Ok(()) }
    }

    /// Reads the stacks downward and collects the token sets of the mask. Returns whether the output may end here.
    #[inline]
    fn look_up(&mut self) -> bool {
        let Self { compiled, runner, lookups, sets, .. } = self;
        let automaton = &compiled.context.automaton;
        lookups.clear();
        sets.clear();
        self.configs[self.current..].iter().for_each(|&config| lookups.add((PendingId::VOCABULARY, config)));
        let mut may_end = false;
        while let Some((pending, config)) = lookups.take() {
            let (outcome, state) = (compiled.outcome(pending, config), automaton.state(config.state));
            if outcome.tokens != TokenSetId::EMPTY {
                sets.add(outcome.tokens);
            }
            let mut pass_down = |pending| {
                runner.for_each_return(automaton, state.routine, config.stack, |back| lookups.add((pending, back)))
            };
            if outcome.pending != PendingId::NONE {
                pass_down(outcome.pending);
            }
            if Runner::can_end(state, config.count) {
                may_end |= pass_down(pending) && pending == PendingId::VOCABULARY;
            }
        }
        may_end
    }

    /// Whether `token` may come next. This makes no mask.
    #[inline]
    pub fn allows(&mut self, token: TokenId) -> Result<bool, MatchError> {
        if self.stop_ids.contains(&token) {
            let may_stop = self.is_accepting() || self.ends_with(token)?;
            self.trial.clear();
            return Ok(may_stop);
        }
        self.try_token(token)
    }

    /// Takes `token` if it may come next, and says whether it did.
    #[inline]
    pub fn accept_token(&mut self, token: TokenId) -> Result<bool, MatchError> {
        let fits = self.allows(token)?;
        if fits {
            self.commit(Taken::Token(token));
        }
        Ok(fits)
    }

    /// Takes all of `tokens`, each as one step, or none of them.
    pub fn accept_tokens(&mut self, tokens: &[TokenId]) -> Result<bool, MatchError> {
        let before = self.steps.len();
        let fits = self.accept_leading(tokens).map(|count| count == tokens.len());
        if fits != Ok(true) {
            self.truncate(before);
        }
        fits
    }

    /// How many leading `tokens` would be accepted. Nothing changes.
    pub fn validate_tokens(&mut self, tokens: &[TokenId]) -> Result<usize, MatchError> {
        let before = self.steps.len();
        let count = self.accept_leading(tokens);
        self.truncate(before);
        count
    }

    fn accept_leading(&mut self, tokens: &[TokenId]) -> Result<usize, MatchError> {
        for (count, &token) in tokens.iter().enumerate() {
            if !self.accept_token(token)? {
                return Ok(count);
            }
        }
        Ok(tokens.len())
    }

    /// Takes `bytes` as text, in one step, if the output may go on with them. Text never matches a token terminal.
    pub fn accept_bytes(&mut self, bytes: &[u8]) -> Result<bool, MatchError> {
        self.begin_trial();
        let fits = read(&self.compiled, &mut self.runner, &mut self.trial, bytes)?;
        if fits {
            self.bytes.extend_from_slice(bytes);
            self.commit(Taken::Bytes { count: bytes.len() });
        }
        Ok(fits)
    }

    /// Undoes the last `steps` steps, a stop token among them.
    pub fn rollback(&mut self, steps: usize) -> Result<(), MatchError> {
        let taken = self.steps.len();
        self.truncate(taken.checked_sub(steps).ok_or(MatchError::RollbackTooFar { wanted: steps, taken })?);
        Ok(())
    }

    /// An independent matcher in the same state, with the same history.
    pub fn fork(&self) -> Self {
        self.clone()
    }

    /// Goes back to the start of the output.
    pub fn reset(&mut self) {
        self.truncate(0);
        self.runner = Runner::default();
    }

    /// Whether the output so far is a member of the language.
    pub fn is_accepting(&mut self) -> bool {
        self.is_terminated()
            || self.runner.is_accepting(&self.compiled.context.automaton, &self.configs[self.current..])
    }

    /// Whether a stop token was accepted.
    #[inline]
    pub fn is_terminated(&self) -> bool {
        self.current == self.configs.len()
    }

    /// The bytes that every valid output has next, up to [`MAX_FORCED_BYTES`](Self::MAX_FORCED_BYTES) of them.
    pub fn forced_bytes(&mut self) -> Vec<u8> {
        self.begin_trial();
        let automaton = &self.compiled.context.automaton;
        let (mut forced, mut closed) = (Vec::new(), Vec::new());
        while forced.len() < Self::MAX_FORCED_BYTES && !self.runner.close(automaton, &self.trial, None, &mut closed) {
            let (mut bytes, mut takes_tokens) = (ByteSet::default(), false);
            Runner::for_each_terminal(automaton, &closed, |edge| match edge.bytes() {
                Some(range) => bytes.insert_range(range),
                None => takes_tokens = true,
            });
            let mut bytes = bytes.iter();
            let (Some(only), None, false) = (bytes.next(), bytes.next(), takes_tokens) else { break };
            forced.push(only);
            self.runner.shift(automaton, &closed, Symbol::byte(only), &mut self.trial);
        }
        forced
    }

    /// The tokens that end the output.
    pub fn stop_token_ids(&self) -> &[TokenId] {
        &self.stop_ids
    }

    /// What each step accepted, oldest first.
    pub fn history(&self) -> impl ExactSizeIterator<Item = Input<'_>> {
        let mut bytes = &self.bytes[..];
        self.steps.iter().map(move |step| match step.taken {
            Taken::Token(token) => Input::Token(token),
            Taken::Bytes { count } => Input::Bytes(bytes.split_off(..count).expect("each such step stored its bytes")),
        })
    }

    /// Whether the grammar itself can end with `token`.
    fn ends_with(&mut self, token: TokenId) -> Result<bool, MatchError> {
        Ok(self.try_token(token)? && self.runner.is_accepting(&self.compiled.context.automaton, &self.trial))
    }

    /// Leaves in `trial` the configurations after `token`, as text and as a whole token. Says if there are any.
    #[inline]
    fn try_token(&mut self, token: TokenId) -> Result<bool, MatchError> {
        self.begin_trial();
        let Self { compiled, runner, trial, .. } = self;
        let context = &compiled.context;
        match context.vocabulary.text(token).filter(|_| !context.reserved.contains(token)) {
            Some(text) => _ = read(compiled, runner, trial, text)?,
            None => trial.clear(),
        }
        if context.automaton.reads_tokens() {
            let mut whole = self.configs[self.current..].to_vec();
            runner.read(&context.automaton, &mut whole, Symbol::token(token));
            trial.append(&mut whole);
            runner.merge(&context.automaton, trial);
        }
        Ok(!trial.is_empty())
    }

    #[inline]
    fn begin_trial(&mut self) {
        self.trial.clear();
        self.trial.extend(self.configs[self.current..].iter().copied());
    }

    #[inline]
    fn commit(&mut self, taken: Taken) {
        self.steps.push(Step { previous: self.current, taken });
        self.current = self.configs.len();
        self.configs.extend(self.trial.iter().copied());
    }

    fn truncate(&mut self, step_count: usize) {
        for Step { previous, taken } in self.steps.drain(step_count..).rev() {
            self.configs.truncate(std::mem::replace(&mut self.current, previous));
            if let Taken::Bytes { count } = taken {
                self.bytes.truncate(self.bytes.len() - count);
            }
        }
    }
}

/// Moves `configs` over `bytes`, and says whether any are left.
#[inline]
fn read(
    compiled: &Compiled,
    runner: &mut Runner,
    configs: &mut Vec<Config>,
    mut bytes: &[u8],
) -> Result<bool, MatchError> {
    let (automaton, limit) = (&compiled.context.automaton, compiled.options.limits.max_configs);
    loop {
        if let [config] = &mut configs[..] {
            match Runner::read_plainly(automaton, config, bytes) {
                Some(rest) => bytes = rest,
                None => configs.clear(),
            }
        }
        let Some(&byte) = bytes.split_off_first().filter(|_| !configs.is_empty()) else {
            return Ok(!configs.is_empty());
        };
        runner.read(automaton, configs, Symbol::byte(byte));
        if configs.len() > limit {
            return Err(MatchError::TooAmbiguous { limit });
        }
    }
}
