//! A grammar compiled for one vocabulary: its automaton, and its mask tables as far as they are filled.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use gbnf_frontend::limits::LimitError;
use gbnf_frontend::{Grammar, RangeSet};
use pda_core::{Automaton, Fuel, StateId, Tuning};
use serde::Serialize;

use crate::budget::Tariffs;
use crate::precompute::{Ending, precompute};
use crate::tables::{Entry, Extent, Key, Outcome, PendingId, Tables};
use crate::walk::Walker;
use crate::{Bound, CompileError, Limits, Progress, TokenId, Vocabulary, bind};

/// Room for the tables of a small grammar.
const USUAL_ENTRIES: usize = 500;
const MASKS_PER_MAX_WORK: u64 = 4;

/// How to compile.
#[derive(Clone, Copy, Debug)]
pub struct CompileOptions {
    /// Whether to compute every mask now. If not, each is computed when a matcher first needs it.
    pub precompute: bool,
    /// The most threads to precompute on. The default is one for each core, up to 8. It never changes the result.
    pub threads: Option<usize>,
    /// The bounds on size and work.
    pub limits: Limits,
    /// The shape of the automaton.
    pub tuning: Tuning,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self { precompute: true, threads: None, limits: Limits::in_force(), tuning: Tuning::default() }
    }
}

/// The sizes of a compiled grammar, as far as it is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Stats {
    /// Whether every mask is computed, so that no step will walk the trie.
    pub complete: bool,
    /// The parts of the grammar that are called rather than inlined.
    pub routines: usize,
    /// The states of the automaton.
    pub states: usize,
    /// The stored walks.
    pub entries: usize,
    /// The distinct sets of tokens that walks allow.
    pub token_sets: usize,
    /// How many of those are stored as whole bitsets.
    pub dense_masks: usize,
    /// The memory that the tables take.
    pub table_bytes: usize,
}

/// What one routine adds to a compiled grammar. A token set that routines share counts for the first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct RoutineCost {
    /// The rule that the routine is, or is a part of.
    pub rule: String,
    /// Its states.
    pub states: usize,
    /// The walks from those states.
    pub entries: usize,
    /// The memory of those walks' results.
    pub bytes: usize,
}

/// A grammar compiled for one vocabulary. It is cheap to clone, and many threads can share it.
#[derive(Clone, Debug)]
pub struct CompiledGrammar(pub(crate) Arc<Compiled>);

#[derive(Debug)]
pub(crate) struct Compiled {
    pub context: Context,
    pub tables: Tables,
    pub options: CompileOptions,
    pub origin: Origin,
    pub tariffs: Tariffs,
    is_complete: AtomicBool,
    idle_walkers: Mutex<Vec<Walker>>,
}

/// What a walk reads.
#[derive(Debug)]
pub(crate) struct Context {
    pub automaton: Automaton,
    pub vocabulary: Vocabulary,
    /// The text tokens that match only token terminals.
    pub reserved: RangeSet<TokenId>,
    /// The special tokens that the grammar can match.
    pub special_ids: Vec<TokenId>,
    /// One more than the highest id that a stored mask can hold.
    pub token_limit: usize,
    pub mask_words: usize,
    /// Whether its walks mean the same to other grammars, and can be trusted by them.
    pub shares_walks: bool,
}

impl Context {
    pub fn new(
        automaton: Automaton,
        vocabulary: &Vocabulary,
        reserved: RangeSet<TokenId>,
        special_ids: Vec<TokenId>,
    ) -> Self {
        let token_limit = token_limit(vocabulary, &special_ids);
        Self {
            automaton,
            shares_walks: reserved.is_empty(),
            vocabulary: vocabulary.clone(),
            reserved,
            special_ids,
            token_limit,
            mask_words: token_limit.div_ceil(32),
        }
    }

    /// The fuel for one walk, or for all that one mask takes.
    #[inline]
    pub fn fuel_for_a_mask(&self) -> Fuel {
        Fuel::new(self.automaton.limits().max_work / MASKS_PER_MAX_WORK)
    }

    /// Fails if a result that was found on `fuel` may be wrong, since that or the automaton has passed its limit.
    #[inline]
    pub fn check(&self, fuel: &Fuel) -> Result<(), LimitError> {
        self.automaton.check()?;
        if fuel.has_run_out() { Err(LimitError::Work(self.automaton.limits().max_work)) } else { Ok(()) }
    }
}

/// Stored masks end at the last token that they can allow, so they are the same whatever the width of the logits.
pub(crate) fn token_limit(vocabulary: &Vocabulary, special_ids: &[TokenId]) -> usize {
    let text_end = vocabulary.text_ids().ranges().last().map_or(0, |ids| ids.end);
    special_ids.iter().map(|id| id + 1).fold(text_end, TokenId::max) as usize
}

pub(crate) fn check_table_bytes(tables: &Tables, limits: &Limits) -> Result<(), LimitError> {
    if tables.bytes() > limits.max_table_bytes { Err(LimitError::TableBytes(limits.max_table_bytes)) } else { Ok(()) }
}

/// How the tables came to be, which says how to get the same blob every time.
#[derive(Debug)]
pub(crate) enum Origin {
    /// Up to this extent they were filled in the canonical order, before any matcher ran.
    Precomputed { extent: Extent, is_complete: bool },
    /// Matchers fill them in any order, so saving compiles again.
    Lazy(Bound),
}

impl CompiledGrammar {
    /// Compiles `grammar` for `vocabulary`. While it precomputes it calls `progress`, which can cancel it.
    pub fn new(
        grammar: &Arc<Grammar>,
        vocabulary: &Vocabulary,
        options: &CompileOptions,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Self, CompileError> {
        Self::from_bound(bind(grammar, vocabulary)?, vocabulary, options, progress)
    }

    pub(crate) fn from_bound(
        bound: Bound,
        vocabulary: &Vocabulary,
        options: &CompileOptions,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Self, CompileError> {
        let automaton = Automaton::new(Arc::clone(&bound.grammar), options.tuning, options.limits)?;
        let context = Context::new(automaton, vocabulary, bound.reserved.clone(), bound.special_ids.clone());
        let tables = Tables::with_capacity(USUAL_ENTRIES);
        let origin = if options.precompute {
            let (empty, ending) = (tables.extent(), precompute(&context, &tables, options, progress)?);
            let extent = if ending == Ending::TooAmbiguous { empty } else { tables.extent() };
            Origin::Precomputed { extent, is_complete: ending == Ending::Complete }
        } else {
            Origin::Lazy(bound)
        };
        Ok(Self::from_parts(context, tables, *options, origin))
    }

    pub(crate) fn from_parts(context: Context, tables: Tables, options: CompileOptions, origin: Origin) -> Self {
        let is_complete = matches!(origin, Origin::Precomputed { is_complete: true, .. }).into();
        Self(Arc::new(Compiled {
            context,
            tables,
            options,
            origin,
            tariffs: Tariffs::default(),
            is_complete,
            idle_walkers: Mutex::default(),
        }))
    }

    /// Computes the masks that are still missing, within the limits. Running matchers gain from it at once.
    pub fn precompute(&self, progress: &mut dyn FnMut(Progress) -> ControlFlow<()>) -> Result<(), CompileError> {
        let Compiled { context, tables, options, is_complete, .. } = &*self.0;
        if !is_complete.load(Ordering::Acquire) && precompute(context, tables, options, progress)? == Ending::Complete {
            is_complete.store(true, Ordering::Release);
            self.0.idle_walkers().clear();
        }
        Ok(())
    }

    /// Frees the scratch space of walks on demand, unless a matcher or another handle exists. Says whether it did.
    ///
    /// If so, the grammar will not grow before it is used again.
    pub fn rest(&self) -> bool {
        let is_idle = Arc::strong_count(&self.0) == 1;
        if is_idle {
            self.0.idle_walkers().clear();
        }
        is_idle
    }

    /// The vocabulary that it was compiled or loaded for.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.0.context.vocabulary
    }

    /// The automaton, as far as it is built.
    pub fn automaton(&self) -> &Automaton {
        &self.0.context.automaton
    }

    /// Its sizes.
    pub fn stats(&self) -> Stats {
        let extent = self.0.tables.extent();
        Stats {
            complete: self.0.is_complete.load(Ordering::Acquire),
            routines: self.automaton().routines().len(),
            states: self.automaton().state_count(),
            entries: extent.entries,
            token_sets: extent.sets,
            dense_masks: extent.bases,
            table_bytes: extent.bytes,
        }
    }

    /// What each routine costs, the largest first.
    pub fn costs(&self) -> Vec<RoutineCost> {
        let automaton = self.automaton();
        let routine_of = |state| automaton.state(state).routine.index();
        let cost =
            |routine: &pda_core::Routine| RoutineCost { rule: routine.name.to_string(), ..RoutineCost::default() };
        let mut costs: Vec<_> = automaton.routines().iter().map(cost).collect();
        automaton.state_ids().for_each(|state| costs[routine_of(state)].states += 1);
        self.0.tables.for_each_cost(|key, bytes| {
            let cost = &mut costs[routine_of(key.state)];
            (cost.entries, cost.bytes) = (cost.entries + 1, cost.bytes + bytes);
        });
        costs.retain(|cost| cost.states > 0);
        costs.sort_by_key(|cost| std::cmp::Reverse(cost.bytes));
        costs
    }
}

impl Compiled {
    /// What walking `pending` from `state` gives. If the tables lack it, this walks on `fuel` and adds it.
    #[inline]
    pub fn entry(&self, pending: PendingId, state: StateId, fuel: &mut Fuel) -> Result<Entry, LimitError> {
        // Read first: if the tables are complete now, the lookup below sees every entry.
        let is_complete = self.is_complete.load(Ordering::Acquire);
        let key = Key { pending, state };
        match self.tables.get(key) {
            Some(entry) => Ok(entry),
            None if is_complete => Ok(Entry::Always(Outcome::NOTHING)),
            None => self.add_entry(key, fuel),
        }
    }

    #[cold]
    fn add_entry(&self, key: Key, fuel: &mut Fuel) -> Result<Entry, LimitError> {
        check_table_bytes(&self.tables, &self.options.limits)?;
        let idle = self.idle_walkers().pop();
        let mut walker = idle.unwrap_or_else(|| Walker::new(&self.context.automaton));
        let walked = walker.walk(&self.context, self.tables.pending(key.pending), key.state, fuel);
        self.idle_walkers().push(walker);
        let walked = walked?;
        fuel.spend(walked.work as usize);
        Ok(self.tables.insert(key, &walked))
    }

    fn idle_walkers(&self) -> std::sync::MutexGuard<'_, Vec<Walker>> {
        self.idle_walkers.lock().expect("no walk runs under this lock")
    }
}
