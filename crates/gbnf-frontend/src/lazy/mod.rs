//! Lazy grammars: free text until a trigger fires, and from where that trigger began, a grammar.
//!
//! The result is an ordinary grammar. It leaves the free text where a trigger *begins*, and goes on with the members of
//! the grammar in which that trigger then fires first. So a token that crosses a trigger needs no special case.

mod error;
mod searches;
mod stretch;
mod tokens;

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::product::{Product, Source};
use crate::regular::preferred::{BEGIN, Pattern};
use crate::regular::{Automaton, Budget, Delimiters, Reach};
use crate::{Builder, Count, Expr, ExprId, Grammar, Graph, GraphNode, Place, TokenRef, TokenTerminal, limits};
pub use error::{LazyError, Trigger};
use stretch::Stretch;
use tokens::TriggerTokens;

/// What ends the free text of a lazy grammar. `docs/lazy-grammars.md` says exactly when each kind fires.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Triggers {
    /// Texts. The grammar starts at the first of them that the output completes.
    pub words: Vec<String>,
    /// Regexes to search for. The grammar starts at the first capture group that is not empty, or else at the match.
    pub patterns: Vec<String>,
    /// Whole tokens. The same text in other tokens does not fire.
    pub tokens: Vec<TriggerToken>,
}

/// A token that is a trigger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum TriggerToken {
    /// By id.
    Id(u32),
    /// By spelling.
    Spelling(String),
}

/// What [`lazy_with_tokens`] needs to know of a vocabulary.
pub trait Tokens {
    /// How many ids there are.
    fn size(&self) -> usize;
    /// The token with this spelling.
    fn token_id(&self, spelling: &str) -> Option<u32>;
    /// The bytes of a token, or `None` for an id past the vocabulary.
    fn token_bytes(&self, id: u32) -> Option<&[u8]>;
    /// Whether a token is special, and so never matches as text.
    fn is_special(&self, id: u32) -> bool;
}

/// Free text up to the first of `triggers`, and from there `grammar`. The output may also end before any has fired.
///
/// Trigger tokens are reserved, like those that GBNF names. Where the id of a token would have to be compared with a
/// text, this fails with [`LazyError::NeedsVocabulary`].
///
/// ```
/// use gbnf_frontend::lazy::{Triggers, lazy};
///
/// let grammar = gbnf_frontend::parse(r#"root ::= "<call>" [0-9]+"#, "root")?;
/// let triggers = |word: &str| Triggers { words: vec![word.into()], ..Triggers::default() };
/// assert!(lazy(&grammar, &triggers("<call>")).is_ok());
/// let error = lazy(&grammar, &triggers("<tool>")).unwrap_err();
/// assert_eq!(error.to_string(), "the grammar can never begin with the trigger word `<tool>`");
/// # Ok::<(), gbnf_frontend::GbnfError>(())
/// ```
pub fn lazy(grammar: &Grammar, triggers: &Triggers) -> Result<Grammar, LazyError> {
    build(grammar, triggers, None)
}

/// Like [`lazy`], for one vocabulary. It differs only if the triggers or the grammar name tokens.
pub fn lazy_with_tokens(grammar: &Grammar, triggers: &Triggers, tokens: &dyn Tokens) -> Result<Grammar, LazyError> {
    build(grammar, triggers, Some(tokens))
}

fn build(grammar: &Grammar, triggers: &Triggers, vocabulary: Option<&dyn Tokens>) -> Result<Grammar, LazyError> {
    let Triggers { words, patterns, tokens } = triggers;
    let has_no_text = words.is_empty() && patterns.is_empty();
    if has_no_text && tokens.is_empty() {
        return Err(LazyError::NoTriggers);
    }
    let spellings = tokens.iter().map(|token| if let TriggerToken::Spelling(text) = token { text.len() } else { 0 });
    limits::check_source(words.iter().chain(patterns).map(String::len).chain(spellings).sum())?;
    let mut budget = Budget::default();
    budget.spend(16 * (words.len() + tokens.len()))?;
    let mut builder = Builder::new();
    let patterns = patterns.iter().map(|text| Search::new(text, &mut budget)).collect::<Result<_, _>>()?;
    let tokens = TriggerTokens::new(tokens, vocabulary, has_no_text, &mut builder)?;
    let source = Source::new(grammar, &mut builder, |builder, id, copy| match grammar.expr(id) {
        Expr::Spelled(text) if !tokens.all.is_empty() => tokens.spell(builder, text, 0),
        _ => copy,
    });
    let mut lazy = Lazy { source: &source, tokens: &tokens, builder, budget };
    let root = if has_no_text { lazy.until_tokens()? } else { lazy.until_text(words, patterns)? };
    let root = lazy.builder.rule("free-text", Place::Unknown, root);
    Ok(lazy.builder.finish(root))
}

/// A trigger pattern and its automaton.
struct Search {
    trigger: Trigger,
    pattern: Pattern,
    automaton: Automaton,
}

impl Search {
    fn new(text: &str, budget: &mut Budget) -> Result<Self, LazyError> {
        let trigger = Trigger::Pattern(text.into());
        let searched = Pattern::ecma(text, budget).and_then(|pattern| Ok((pattern.search(budget)?, pattern)));
        match searched {
            Err(error) => Err(LazyError::Pattern { trigger, error }),
            Ok((automaton, _)) if !automaton.accepts("") => Err(LazyError::Empty(trigger)),
            Ok((automaton, pattern)) => Ok(Self { trigger, pattern, automaton }),
        }
    }
}

struct Lazy<'a> {
    source: &'a Source<'a>,
    tokens: &'a TriggerTokens<'a>,
    builder: Builder,
    budget: Budget,
}

impl Lazy<'_> {
    /// The lazy grammar whose triggers are all tokens.
    fn until_tokens(&mut self) -> Result<ExprId, LazyError> {
        let Self { source, tokens, builder, budget } = self;
        let fired = tokens.fired(source, builder, budget)?;
        // Text that spells a trigger token could be that token, so it passes only as other tokens.
        let spellings: Vec<_> = tokens.among_text().filter(|_| !tokens.are_reserved).filter_map(|it| it.text).collect();
        let mut text = Delimiters::new(&[], &spellings, budget)?.lower_text(builder, Count::ANY);
        if !spellings.is_empty() {
            let others = TokenTerminal { named: TokenRef::Ids(tokens.ids()), negated: true, reserved: false };
            let edges = [(text, 1), (builder.token(others, Place::Unknown), 0)];
            let nodes = edges.map(|edge| GraphNode { accepting: true, edges: vec![edge] }).into();
            text = builder.graph(Graph { nodes, count: Count::ANY });
        }
        let parts = [text, builder.optional(fired)];
        Ok(builder.sequence(parts))
    }

    fn until_text(&mut self, words: &[String], patterns: Vec<Search>) -> Result<ExprId, LazyError> {
        if words.iter().any(String::is_empty) {
            return Err(LazyError::Empty(Trigger::Word(String::new())));
        }
        let interruption = self.tokens.fired(self.source, &mut self.builder, &mut self.budget)?;
        let delimiters = Delimiters::new(words, &[], &mut self.budget)?;
        let begun = self.begun_with(words, &delimiters)?;
        let literals = patterns.iter().flat_map(|search| search.pattern.literals());
        let mut names: BTreeSet<_> = words.iter().map(String::as_str).chain(literals).flat_map(bracketed).collect();
        // A name that is a word never stays in the free text.
        words.iter().for_each(|word| _ = names.remove(word.as_str()));
        if patterns.is_empty() {
            let text = delimiters.lower_from(&mut self.builder, Reach::AtMostOnce, interruption, |builder, found| {
                // Of the words that end at one character, the first in the list wins.
                let winner = &words[*found.indices.iter().min().expect("a found word has its own index")];
                let skipped = self.tokens.spell(builder, &found.text[..found.text.len() - winner.len()], usize::MAX);
                builder.sequence([skipped, begun[&**winner]])
            });
            let Expr::Graph(graph) = self.builder.expr(text).clone() else { unreachable!("free text is a graph") };
            return self.with_special_tokens(graph.nodes, delimiters.text(), names);
        }

        let mut searches = Vec::new();
        for word in words {
            searches.push(Pattern::literal(word).search(&mut self.budget)?);
        }
        for search in &patterns {
            self.check(search)?;
            searches.push(search.automaton.clone());
        }
        let search = searches::first_to_fire(searches, &mut self.budget)?;
        let nodes = self.searching(&search, interruption)?;
        self.with_special_tokens(nodes, &search, names)
    }

    /// For each word that can fire, the members of the grammar that begin with it.
    fn begun_with<'w>(
        &mut self,
        words: &[String],
        found: &'w Delimiters,
    ) -> Result<HashMap<&'w str, ExprId>, LazyError> {
        let found: Vec<_> = found.found().iter().map(|found| found.text.as_str()).collect();
        let trie = Automaton::from_words(found.iter().copied());
        let machine = Stretch::new(&trie, |state| trie.is_accepting(Some(state)), self.source, self.tokens);
        let mut product = Product::new(self.source, machine, &mut self.builder, &mut self.budget);
        let ends = if found.is_empty() { BTreeSet::new() } else { product.ends(0)?.into_iter().collect() };
        let mut begun = HashMap::new();
        for word in found {
            let end = word.chars().try_fold(0, |state, char| trie.step(state, char.into()));
            let end = end.filter(|end| ends.contains(end));
            let end = end.ok_or_else(|| LazyError::NeverBegins(Trigger::Word(word.into())))?;
            begun.insert(word, product.between(0, end)?);
        }
        for word in words.iter().filter(|word| !begun.contains_key(word.as_str())) {
            self.builder.warn(format!("{} never fires, since it holds another one", Trigger::Word(word.clone())));
        }
        Ok(begun)
    }

    /// Fails unless the grammar can begin with some text that the pattern replays.
    fn check(&mut self, Search { trigger, automaton, .. }: &Search) -> Result<(), LazyError> {
        let starts = automaton.after_mark(0, BEGIN, &mut self.budget)?;
        if starts.is_empty() {
            return Err(LazyError::NeverFires(trigger.clone()));
        }
        let machine = Stretch::new(automaton, |state| automaton.is_universal(state), self.source, self.tokens);
        let mut product = Product::new(self.source, machine, &mut self.builder, &mut self.budget);
        for start in starts {
            if product.ends(start)?.into_iter().any(|end| automaton.is_universal(end)) {
                return Ok(());
            }
        }
        Err(LazyError::NeverBegins(trigger.clone()))
    }

    /// A node for each state of `search` and one for the end, with the grammar in place of each mark.
    fn searching(&mut self, search: &Automaton, interruption: ExprId) -> Result<Vec<GraphNode>, LazyError> {
        let end = search.state_count() as u32;
        let mut nodes = Vec::new();
        for (accepting, edges) in search.nodes(|set| self.builder.class(set)) {
            let interruption = accepting.then_some((interruption, end));
            let edges = edges.into_iter().chain(interruption).filter(|edge| edge.0 != ExprId::NOTHING);
            nodes.push(GraphNode { accepting, edges: edges.collect() });
        }
        let machine = Stretch::new(search, |state| search.is_universal(state), self.source, self.tokens);
        let mut product = Product::new(self.source, machine, &mut self.builder, &mut self.budget);
        for (state, start) in (0..end).filter_map(|state| Some((state, search.step(state, BEGIN)?))) {
            if let Some(fired) = product.ends(start)?.into_iter().find(|&state| search.is_universal(state)) {
                nodes[state as usize].edges.push((product.between(start, fired)?, end));
            }
        }
        nodes.push(GraphNode { accepting: true, edges: Vec::new() });
        Ok(nodes)
    }

    /// Lets the free text, whose `nodes` begin with the states of `text`, hold the special tokens of these `names`.
    /// Otherwise such a token could be written only where its trigger goes on to fire.
    fn with_special_tokens(
        &mut self,
        mut nodes: Vec<GraphNode>,
        text: &Automaton,
        names: BTreeSet<&str>,
    ) -> Result<ExprId, LazyError> {
        for name in names {
            self.budget.spend(text.state_count() * name.len().div_ceil(4))?;
            let label = self.tokens.spell(&mut self.builder, name, usize::MAX);
            for (state, node) in (0..text.state_count() as u32).zip(&mut nodes) {
                let target = name.chars().try_fold(state, |state, char| text.step(state, char.into()));
                node.edges.extend(target.map(|target| (label, target)));
            }
        }
        Ok(self.builder.graph(Graph { nodes: reachable(nodes), count: Count::ANY }))
    }
}

/// The parts of `text` that are written like special tokens: `<name>` and `[NAME]`.
fn bracketed(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(['<', '[']).filter_map(|(start, opener)| {
        let length = 2 + text[start + 1..].find(['<', '>', '[', ']'])?;
        Some(&text[start..start + length]).filter(|name| name.ends_with(if opener == "<" { '>' } else { ']' }))
    })
}

/// The nodes that the first leads to.
fn reachable(mut nodes: Vec<GraphNode>) -> Vec<GraphNode> {
    let (mut numbers, mut kept) = (indexmap::IndexSet::<u32, fxhash::FxBuildHasher>::from_iter([0]), Vec::new());
    while let Some(&old) = numbers.get_index(kept.len()) {
        let mut node = std::mem::take(&mut nodes[old as usize]);
        node.edges.iter_mut().for_each(|edge| edge.1 = numbers.insert_full(edge.1).0 as u32);
        kept.push(node);
    }
    kept
}
