//! Finishing within a number of tokens.
//!
//! A *plan* is a list of tokens that completes the output from some configuration. A token fits the budget if a plan
//! fits after it. While an upper bound on the length of every such plan fits, nothing else needs to be looked at, and
//! masks are the ordinary ones.
//!
//! Invariant: once the budget is near, the matcher holds a plan that fits, and that plan's first token is allowed.

mod planner;
mod tariffs;

use std::sync::Arc;

use gbnf_frontend::limits::LimitError;
use pda_core::{Config, Runner};
pub(crate) use planner::{PlanId, Planner};
pub(crate) use tariffs::Tariffs;

use crate::compiled::{Compiled, Context};
use crate::walk::{Priced, Pricer};
use crate::{MatchError, TokenId};

/// The budget of one matcher.
#[derive(Debug)]
pub(crate) struct Budget {
    pub max_tokens: usize,
    pub planner: Planner,
    pricer: Option<Box<Pricer>>,
    /// The plan after each number of steps at which the budget was near, in rising order.
    plans: Vec<(usize, PlanId)>,
    /// The fewest steps after which a mask was narrowed.
    pub narrowed_after: Option<usize>,
    /// Some configurations, and the length of the longest plan after any token from them.
    pub surveyed: Option<(Vec<Config>, u32)>,
}

impl Clone for Budget {
    fn clone(&self) -> Self {
        Self { planner: self.planner.clone(), pricer: None, plans: self.plans.clone(), surveyed: None, ..*self }
    }
}

impl Budget {
    pub fn new(compiled: &Compiled, stop_ids: &[TokenId]) -> Result<Self, MatchError> {
        let planner = Planner::new(compiled, stop_ids)?;
        Ok(Self {
            max_tokens: usize::MAX,
            planner,
            pricer: None,
            plans: Vec::new(),
            narrowed_after: None,
            surveyed: None,
        })
    }

    /// The shortest known plan from `configs`, which are those after this many `steps`.
    pub fn plan(&mut self, context: &Context, runner: &mut Runner, configs: &[Config], steps: usize) -> PlanId {
        if self.plans.last().is_none_or(|last| last.0 != steps) {
            let plan = self.planner.plan_after_closing(&context.automaton, runner, configs);
            self.plans.push((steps, plan));
        }
        self.plans[self.plans.len() - 1].1
    }

    /// Sets the plan after a step that has just been taken.
    pub fn keep(&mut self, steps: usize, plan: PlanId) {
        self.plans.push((steps, plan));
    }

    /// Forgets what came after this many steps.
    pub fn truncate(&mut self, steps: usize) {
        self.plans.truncate(self.plans.partition_point(|plan| plan.0 <= steps));
        self.narrowed_after.take_if(|narrowed_after| *narrowed_after > steps);
    }

    /// Forgets all that refers to a runner.
    pub fn reset(&mut self) {
        self.planner = self.planner.blank();
        (self.pricer, self.plans, self.narrowed_after, self.surveyed) = Default::default();
    }

    /// The tokens that may follow `configs`, by the length of the plan after each.
    pub fn price(
        &mut self,
        context: &Context,
        runner: &mut Runner,
        configs: &[Config],
    ) -> Result<Arc<Priced>, LimitError> {
        let pricer = self.pricer.get_or_insert_with(|| Box::new(Pricer::new(context, self.planner.blank())));
        let earlier = std::mem::replace(runner.fuel(), context.fuel_for_a_mask());
        let priced = pricer.price(context, runner, &mut self.planner, configs);
        *runner.fuel() = earlier;
        priced.inspect_err(|_| self.pricer = None)
    }
}
