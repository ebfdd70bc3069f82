//! Moves the trial configurations over a token or a text, within the limit on ambiguity.
//!
//! Merging hides readings from a count of the configurations. So `max_configs` also bounds, in proportion, the work of
//! one symbol or mask, the *debt* that costly symbols run up and cheap ones pay off, and what the matcher keeps.

use pda_core::{Config, Fuel, Runner, Symbol};

use super::Matcher;
use crate::compiled::Compiled;
use crate::{MatchError, TokenId};

const STEPS_PER_CONFIG: usize = 8;
const DEBT_PER_CONFIG: usize = 32;
/// The steps that a symbol may take without adding to the debt.
const USUAL_STEPS: u64 = 4000;
const KEPT_PER_CONFIG: usize = 128;
/// A lower `max_configs` counts as this many for work and memory, of which even one reading takes some.
const MIN_CONFIGS: usize = 1000;
/// Each step may keep this many configurations, however long the output is.
const KEPT_PER_STEP: usize = 16;

impl Matcher {
    #[inline]
    pub(super) fn begin_trial(&mut self) {
        self.trial.clear();
        self.trial.extend(self.configs[self.current..].iter().copied());
        self.trial_debt = self.steps.last().map_or(0, |step| step.debt);
    }

    /// Leaves in `trial` the configurations after `token`, as text and as a whole token. Says if there are any.
    #[inline]
    pub(super) fn try_token(&mut self, token: TokenId) -> Result<bool, MatchError> {
        self.begin_trial();
        let (mut reader, trial) = self.reader();
        let context = &reader.compiled.context;
        match context.vocabulary.text(token).filter(|_| !context.reserved.contains(token)) {
            Some(text) => reader.read(trial, text)?,
            None => trial.clear(),
        }
        Runner::pause(&context.automaton, trial, 1);
        if context.automaton.reads_tokens() {
            let mut whole = reader.current.to_vec();
            reader.read_symbol(&mut whole, Symbol::token(token))?;
            trial.append(&mut whole);
            reader.runner.merge(&context.automaton, trial);
        }
        Ok(!trial.is_empty())
    }

    /// Moves `trial` over `bytes`.
    pub(super) fn read(&mut self, bytes: &[u8]) -> Result<(), MatchError> {
        let (mut reader, trial) = self.reader();
        reader.read(trial, bytes)
    }

    #[inline]
    fn reader(&mut self) -> (Reader<'_>, &mut Vec<Config>) {
        let Self { compiled, runner, configs, steps, trial, trial_debt: debt, .. } = self;
        let surplus = configs.len().saturating_sub(KEPT_PER_STEP * steps.len());
        (Reader { compiled, runner, current: &configs[self.current..], surplus, debt }, trial)
    }
}

struct Reader<'a> {
    compiled: &'a Compiled,
    runner: &'a mut Runner,
    current: &'a [Config],
    /// The configurations of earlier steps, beyond those that each may keep.
    surplus: usize,
    debt: &'a mut u64,
}

impl Reader<'_> {
    #[inline]
    fn read(&mut self, configs: &mut Vec<Config>, mut bytes: &[u8]) -> Result<(), MatchError> {
        let automaton = &self.compiled.context.automaton;
        loop {
            if let [config] = &mut configs[..] {
                match self.runner.read_plainly(automaton, config, bytes) {
                    Some(rest) => bytes = rest,
                    None => configs.clear(),
                }
            }
            let Some(&byte) = bytes.split_off_first().filter(|_| !configs.is_empty()) else {
                return Ok(automaton.check()?);
            };
            self.read_symbol(configs, Symbol::byte(byte))?;
        }
    }

    fn read_symbol(&mut self, configs: &mut Vec<Config>, symbol: Symbol) -> Result<(), MatchError> {
        let (automaton, limit) = (&self.compiled.context.automaton, self.compiled.options.limits.max_configs);
        let times = |factor| allowance(self.compiled, factor);
        *self.runner.fuel() = fuel_for_stacks(self.compiled);
        self.runner.read(automaton, configs, symbol);
        let fuel = std::mem::take(self.runner.fuel());
        *self.debt = (*self.debt + fuel.spent()).saturating_sub(USUAL_STEPS);
        let is_too_slow = fuel.has_run_out() || *self.debt > times(DEBT_PER_CONFIG) as u64;
        automaton.check()?;
        let kept = self.surplus + self.runner.merged_stack_count();
        if is_too_slow || configs.len() > limit || kept > times(KEPT_PER_CONFIG) {
            return Err(too_ambiguous(self.compiled));
        }
        Ok(())
    }
}

/// The fuel for following the stacks over one symbol, or for one mask.
#[inline]
pub(super) fn fuel_for_stacks(compiled: &Compiled) -> Fuel {
    Fuel::new(allowance(compiled, STEPS_PER_CONFIG) as u64)
}

pub(super) fn too_ambiguous(compiled: &Compiled) -> MatchError {
    MatchError::TooAmbiguous { limit: compiled.options.limits.max_configs }
}

#[inline]
fn allowance(compiled: &Compiled, per_config: usize) -> usize {
    compiled.options.limits.max_configs.max(MIN_CONFIGS).saturating_mul(per_config)
}
