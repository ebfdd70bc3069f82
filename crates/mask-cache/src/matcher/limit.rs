//! The matcher's token budget: setting it, and which single tokens fit it. [`budget`](crate::budget) has the idea.

use super::Matcher;
use crate::budget::{Budget, PlanId};
use crate::{MatchError, TokenId};

impl Matcher {
    /// Makes the output complete and stopped within `max_tokens` tokens, whichever allowed tokens are chosen.
    ///
    /// They are counted from the start of the output, and include the stop token. `None` lifts the limit. It is an
    /// error, which changes nothing, if that is fewer than [`min_tokens`](Self::min_tokens).
    pub fn set_max_tokens(&mut self, max_tokens: Option<usize>) -> Result<(), MatchError> {
        let Some(max_tokens) = max_tokens else {
            self.budget = None;
            return Ok(());
        };
        let earlier = self.max_tokens();
        let mut budget = self.budget.take().map_or_else(|| self.new_budget(), Ok)?;
        budget.max_tokens = max_tokens;
        self.budget = Some(budget);
        let check =
            |needed| if needed > max_tokens { Err(MatchError::BudgetTooSmall { max_tokens, needed }) } else { Ok(()) };
        let is_short = self.token_count > max_tokens || self.few_tokens_left().is_some();
        let fits = if is_short { self.min_tokens().and_then(check) } else { Ok(()) };
        fits.inspect_err(|_| match (&mut self.budget, earlier) {
            (Some(budget), Some(earlier)) => budget.max_tokens = earlier,
            _ => self.budget = None,
        })
    }

    /// The limit that [`set_max_tokens`](Self::set_max_tokens) gave.
    pub fn max_tokens(&self) -> Option<usize> {
        self.budget.as_ref().map(|budget| budget.max_tokens)
    }

    /// The smallest limit that can be set now: the tokens so far, and those of a short way to finish.
    pub fn min_tokens(&mut self) -> Result<usize, MatchError> {
        if self.is_terminated() {
            return Ok(self.token_count);
        }
        let mut spare = self.budget.is_none().then(|| self.new_budget()).transpose()?;
        let budget = self.budget.as_mut().or(spare.as_mut()).expect("there is a budget or a spare one");
        let plan =
            budget.plan(&self.compiled.context, &mut self.runner, &self.configs[self.current..], self.steps.len());
        Ok(self.token_count + budget.planner.checked_length(plan)?)
    }

    /// Whether the budget has narrowed any mask of this output, so that its ending may not be the model's own choice.
    pub fn was_cut_short(&self) -> bool {
        self.budget.as_ref().is_some_and(|budget| budget.narrowed_after.is_some())
    }

    fn new_budget(&self) -> Result<Box<Budget>, MatchError> {
        Budget::new(&self.compiled, &self.stop_ids).map(Box::new)
    }

    /// How many tokens are left, if that is few enough to matter.
    #[inline]
    pub(super) fn few_tokens_left(&mut self) -> Option<usize> {
        let (budget, configs) = (self.budget.as_mut()?, &self.configs[self.current..]);
        let left = budget.max_tokens.saturating_sub(self.token_count);
        let has_plenty = budget.planner.has_plenty(&self.compiled.context.automaton, &self.runner, configs, left);
        (!has_plenty && !configs.is_empty()).then_some(left)
    }

    /// The plan after `token`, whose configurations are in `trial`, if both fit in the tokens that are `left`.
    pub(super) fn plan_after(&mut self, token: TokenId, left: usize) -> Option<PlanId> {
        let Self { compiled, runner, budget, trial, .. } = self;
        let budget = budget.as_mut()?;
        let current = budget.plan(&compiled.context, runner, &self.configs[self.current..], self.steps.len());
        let planner = &mut budget.planner;
        let fresh = planner.plan_after_closing(&compiled.context.automaton, runner, trial);
        let carried = planner.split_first(current).filter(|first| first.0 == token);
        let plan = carried.map_or(fresh, |(_, rest)| planner.shorter(fresh, rest));
        fits(planner.length(plan), left).then_some(plan)
    }

    /// Whether the output can be finished from `trial` without passing the budget.
    pub(super) fn can_finish_trial(&mut self) -> bool {
        let Self { compiled, runner, budget: Some(budget), trial, .. } = self else { return true };
        let (automaton, left) = (&compiled.context.automaton, budget.max_tokens.saturating_sub(self.token_count));
        let planner = &mut budget.planner;
        planner.has_plenty(automaton, runner, trial, left) || {
            let plan = planner.plan_after_closing(automaton, runner, trial);
            fits(planner.length(plan), left.saturating_add(1))
        }
    }
}

/// Whether one token, and a plan of this length after it, fit in those `left`.
pub(super) fn fits(length: u32, left: usize) -> bool {
    (length as usize) < left.min(u32::MAX as usize)
}
