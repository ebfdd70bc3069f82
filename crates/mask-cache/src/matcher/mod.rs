//! Follows one output through a compiled grammar, and writes the mask before each token.
//!
//! Invariant: the mask, `allows` and `accept_token` agree, and a call that refuses or fails changes nothing.

mod forced;
mod limit;
mod mask;
mod narrow;
mod read;

use std::sync::Arc;

use pda_core::{Config, Runner};

use crate::budget::{Budget, PlanId};
use crate::compiled::Compiled;
use crate::vocabulary::check_ids;
use crate::{CompiledGrammar, MatchError, TokenId, VocabularyError};
use mask::Lookup;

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
    /// How many steps were tokens.
    token_count: usize,
    /// The configurations after the input that is being tried.
    trial: Vec<Config>,
    trial_debt: u64,
    lookup: Lookup,
    budget: Option<Box<Budget>>,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    /// The value of `current` before this step.
    previous: usize,
    taken: Taken,
    /// What ambiguity has cost up to here, as `read` counts it.
    debt: u64,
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
            runner: new_runner(),
            configs,
            current: 0,
            steps: Vec::with_capacity(USUAL_STEPS),
            bytes: Vec::new(),
            token_count: 0,
            trial: Vec::with_capacity(8),
            trial_debt: 0,
            lookup: Lookup::default(),
            budget: None,
        })
    }

    /// Whether `token` may come next. This makes no mask.
    #[inline]
    pub fn allows(&mut self, token: TokenId) -> Result<bool, MatchError> {
        Ok(self.try_step(token)?.is_some())
    }

    /// Leaves in `trial` the configurations after `token`. If it may come next, gives the plan after it if there is one.
    #[inline]
    fn try_step(&mut self, token: TokenId) -> Result<Option<Option<PlanId>>, MatchError> {
        if self.stop_ids.contains(&token) {
            let may_stop = self.is_accepting() || self.ends_with(token)?;
            self.trial.clear();
            return Ok(may_stop.then_some(None));
        }
        Ok(match self.try_token(token)?.then(|| self.few_tokens_left()) {
            Some(Some(left)) => self.plan_after(token, left).map(Some),
            fits => fits.map(|_| None),
        })
    }

    /// Takes `token` if it may come next, and says whether it did.
    #[inline]
    pub fn accept_token(&mut self, token: TokenId) -> Result<bool, MatchError> {
        let Some(plan) = self.try_step(token)? else { return Ok(false) };
        self.commit(Taken::Token(token), plan);
        self.token_count += 1;
        Ok(true)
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
    ///
    /// It uses up no tokens of a budget, but is refused if the output could not be finished within that.
    pub fn accept_bytes(&mut self, bytes: &[u8]) -> Result<bool, MatchError> {
        self.begin_trial();
        self.read(bytes)?;
        if !bytes.is_empty() {
            Runner::pause(&self.compiled.context.automaton, &mut self.trial, 0);
        }
        let fits = !self.trial.is_empty() && self.can_finish_trial();
        if fits {
            self.bytes.extend_from_slice(bytes);
            self.commit(Taken::Bytes { count: bytes.len() }, None);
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

    /// Goes back to the start of the output. A budget stays.
    pub fn reset(&mut self) {
        self.truncate(0);
        self.runner = new_runner();
        self.budget.iter_mut().for_each(|budget| budget.reset());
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

    #[inline]
    fn commit(&mut self, taken: Taken, plan: Option<PlanId>) {
        self.steps.push(Step { previous: self.current, taken, debt: self.trial_debt });
        if let (Some(plan), Some(budget)) = (plan, &mut self.budget) {
            budget.keep(self.steps.len(), plan);
        }
        self.current = self.configs.len();
        self.configs.extend(self.trial.iter().copied());
    }

    fn truncate(&mut self, step_count: usize) {
        for Step { previous, taken, .. } in self.steps.drain(step_count..).rev() {
            self.configs.truncate(std::mem::replace(&mut self.current, previous));
            match taken {
                Taken::Token(_) => self.token_count -= 1,
                Taken::Bytes { count } => self.bytes.truncate(self.bytes.len() - count),
            }
        }
        self.budget.iter_mut().for_each(|budget| budget.truncate(step_count));
    }
}

fn new_runner() -> Runner {
    let mut runner = Runner::default();
    runner.follow_keys(true);
    runner
}
