//! Narrows an ordinary mask to the tokens that fit a budget that is near.

use super::Matcher;
use super::limit::fits;
use crate::tables::PendingId;
use crate::{MatchError, bits};

/// Trying this many tokens singly takes about as long as walking a state that allows most of the vocabulary.
const MAX_TRIED: usize = 600;

/// Which tokens of a mask fit.
enum Fitting {
    All,
    Only(Vec<u32>),
}

impl Matcher {
    /// Clears the tokens of an ordinary `mask` that do not fit in those `left`. Returns whether there were any.
    pub(super) fn narrow(&mut self, mask: &mut [u32], left: usize) -> Result<bool, MatchError> {
        let surveyed = self.budget.as_ref().and_then(|budget| budget.surveyed.as_ref());
        if surveyed.is_some_and(|(configs, most)| *configs == self.configs[self.current..] && fits(*most, left)) {
            return Ok(false);
        }
        let fitting = match self.fit_by_trying(mask, left)? {
            Some(fitting) => fitting,
            None => self.fit_by_walking(mask, left)?,
        };
        let (Fitting::Only(mut fitting), Some(budget)) = (fitting, &mut self.budget) else { return Ok(false) };
        let plan =
            budget.plan(&self.compiled.context, &mut self.runner, &self.configs[self.current..], self.steps.len());
        let planner = &budget.planner;
        let planned = planner.split_first(plan).filter(|&(_, rest)| fits(planner.length(rest), left));
        self.stop_ids
            .iter()
            .copied()
            .chain(planned.map(|first| first.0))
            .for_each(|token| bits::set(&mut fitting, token));

        let is_narrowed = bits::intersect(mask, &fitting);
        if is_narrowed {
            budget.narrowed_after.get_or_insert(self.steps.len());
        }
        Ok(is_narrowed)
    }

    /// Where most of `mask` stays inside something like a string, with room to spare, only the tokens that leave it
    /// need a look. The result is `None` if that is not so.
    fn fit_by_trying(&mut self, mask: &[u32], left: usize) -> Result<Option<Fitting>, MatchError> {
        let Self { compiled, runner, budget: Some(budget), .. } = self else { return Ok(None) };
        let (automaton, tables, configs) =
            (&compiled.context.automaton, &compiled.tables, &self.configs[self.current..]);
        let (mut staying, mut most) = (Vec::new(), 0);
        let wanted = u32::try_from(left.saturating_sub(1)).unwrap_or(u32::MAX - 1);
        let (mut insides, mut fuel) = (configs.to_vec(), compiled.context.fuel_for_a_mask());
        configs.iter().for_each(|&config| runner.for_each_call(automaton, config, |start| insides.push(start)));
        for config in insides {
            let tokens =
                tables.outcome(compiled.entry(PendingId::VOCABULARY, config.state, &mut fuel)?, config.count).tokens;
            let bound =
                tables.is_dense(tokens).then(|| budget.planner.most_after_staying(automaton, runner, config, wanted));
            if let Some(bound) = bound.flatten().filter(|&bound| fits(bound, left)) {
                staying.push(tokens);
                most = most.max(bound);
            }
        }
        if staying.is_empty() {
            return Ok(None);
        }
        let mut fitting = vec![0; mask.len()];
        tables.write_union(&staying, &mut fitting);
        if bits::distance(mask, &fitting, MAX_TRIED).is_none() {
            return Ok(None);
        }
        let (configs, mut others) = (configs.to_vec(), Vec::new());
        bits::list_surplus(mask, &fitting, &mut others);
        for token in others {
            self.try_token(token)?;
            let Self { compiled, runner, budget: Some(budget), trial, .. } = self else { break };
            let plan = budget.planner.plan_after_closing(&compiled.context.automaton, runner, trial);
            let length = if self.stop_ids.contains(&token) { 0 } else { budget.planner.length(plan) };
            most = most.max(length);
            if fits(length, left) {
                bits::set(&mut fitting, token);
            }
        }
        self.budget.iter_mut().for_each(|budget| budget.surveyed = Some((configs.clone(), most)));
        Ok(Some(Fitting::Only(fitting)))
    }

    /// Walks the vocabulary, which works anywhere.
    fn fit_by_walking(&mut self, mask: &[u32], left: usize) -> Result<Fitting, MatchError> {
        let Self { compiled, runner, budget: Some(budget), lookup, .. } = self else { return Ok(Fitting::All) };
        let (context, configs) = (&compiled.context, &self.configs[self.current..]);
        let priced = budget.price(context, runner, configs)?;

        // The walk took each key to be new, and unlike any that a plan has chosen.
        lookup.doubts.extend_from_slice(priced.doubts.ranges());
        let trie = context.vocabulary.trie();
        for text in configs.iter().flat_map(|&config| runner.key_texts(&context.automaton, config)) {
            for rest in budget.planner.keys.range(text.clone()..).map_while(|key| key.strip_prefix(&text[..])) {
                let path = (1..=rest.len()).map_while(|length| trie.find(&rest[..length]));
                lookup.doubts.extend(path.map(|node| trie.nodes[node].own()));
                lookup
                    .doubts
                    .extend(trie.find(rest).filter(|_| !rest.is_empty()).map(|node| trie.nodes[node].subtree()));
            }
        }
        self.doubt_along_earlier_keys(true);
        if self.lookup.doubts.is_empty() && priced.groups.iter().all(|group| fits(group.0, left)) {
            return Ok(Fitting::All);
        }

        let mut fitting = vec![0; mask.len()];
        priced.groups.iter().filter(|group| fits(group.0, left)).for_each(|group| group.1.add_to(&mut fitting));
        self.for_each_doubt(|matcher, token| {
            let is_fitting =
                bits::has(mask, token) && matcher.try_token(token)? && matcher.plan_after(token, left).is_some();
            if is_fitting {
                bits::set(&mut fitting, token)
            } else {
                bits::clear(&mut fitting, token)
            }
            Ok(())
        })?;
        Ok(Fitting::Only(fitting))
    }
}
