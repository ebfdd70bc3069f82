//! Free text up to one of some delimiters.
//!
//! The text runs through an Aho-Corasick automaton, whose state is the longest end of the text that begins a word. The
//! IR never completes a delimiter character by character. It leaves the text where the delimiter *begins*, so that the
//! delimiter is one [`Expr::Spelled`](crate::Expr::Spelled) and special tokens can stand for its parts. That is exact,
//! because a state has no exit for a delimiter that a word begun earlier would overtake.

use std::collections::{BTreeMap, HashMap};

use super::automaton::SCALARS;
use super::{Automaton, Budget, Moves, TooLarge, Verbatim};
use crate::{Builder, Count, ExprId, Graph, GraphNode};

/// Delimiters that end a free text, and excluded strings that it must not contain. Together they are its *words*.
///
/// The first word to end decides. If an excluded string ends there, the text is rejected. Empty words never match.
/// Equal stretches lower to one expression, whose masks all of its uses share.
///
/// ```
/// use gbnf_frontend::regular::{Budget, Delimiters};
///
/// let budget = &mut Budget::default();
/// let delimiters = Delimiters::new(&["]]"], &["!"], budget)?;
/// assert!(delimiters.text().accepts("a]b]") && !delimiters.text().accepts("a!"));
/// assert!(delimiters.through(budget)?.accepts("a]]") && !delimiters.through(budget)?.accepts("a]]]"));
/// # Ok::<(), gbnf_frontend::regular::TooLarge>(())
/// ```
#[derive(Clone, Debug)]
pub struct Delimiters {
    nodes: Vec<Node>,
    text: Automaton,
    /// The delimiters that can be the first word to end.
    found: Vec<Found>,
    /// Sets of indices into `found`, and for each state of `text` the set of those that may begin there.
    exit_sets: Vec<Vec<usize>>,
    exits: Vec<usize>,
}

/// A delimiter at which a free text can end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// The delimiter.
    pub text: String,
    /// The index of each delimiter that ends with it: its own first, then those that begin later.
    pub indices: Vec<usize>,
}

/// How often the free text of [`Delimiters::lower_from`] reaches a delimiter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Exactly once.
    Once,
    /// Once, unless the text ends before.
    AtMostOnce,
    /// Any number of times: new text follows each continuation, and may end.
    Repeatedly,
}

/// A beginning of a word.
#[derive(Clone, Debug, Default)]
struct Node {
    /// The number of characters.
    depth: usize,
    /// The node of its longest proper suffix.
    suffix: usize,
    /// Where each character leads, unless that is the root.
    moves: Vec<(u32, usize)>,
    /// The indices of the delimiters that it ends with, the longest first.
    delimiters: Vec<usize>,
    is_excluded: bool,
}

impl Node {
    fn ends_a_word(&self) -> bool {
        self.is_excluded || !self.delimiters.is_empty()
    }

    /// Reports the move on every character, but for those whose target is not kept.
    fn report(&self, moves: &mut Moves<usize>, is_kept: impl Fn(usize) -> bool) {
        for scalars in SCALARS {
            let mut next = scalars.start;
            for &(code, target) in self.moves.iter().filter(|(code, _)| scalars.contains(code)) {
                if next < code {
                    moves.on_codes(next..code, 0);
                }
                if is_kept(target) {
                    moves.on_codes(code..code + 1, target);
                }
                next = code + 1;
            }
            if next < scalars.end {
                moves.on_codes(next..scalars.end, 0);
            }
        }
    }
}

impl Delimiters {
    /// Builds the automaton, which has one state for each character of the words.
    pub fn new<S: AsRef<str>>(delimiters: &[S], excluded: &[S], budget: &mut Budget) -> Result<Self, TooLarge> {
        let words: Vec<_> = delimiters.iter().chain(excluded).map(AsRef::as_ref).collect();
        budget.spend(words.iter().map(|word| 1 + 8 * word.len()).sum())?;
        let trie = Automaton::from_words(words.iter().copied());
        let paths: Vec<_> = words.iter().map(|word| path(&trie, word)).collect();
        let mut nodes = vec![Node::default(); trie.state_count()];
        for (index, &last) in paths.iter().enumerate().filter_map(|(index, path)| Some((index, path.last()?))) {
            if index < delimiters.len() { nodes[last].delimiters.push(index) } else { nodes[last].is_excluded = true }
        }
        let order = link(&trie, &mut nodes, budget)?;

        let is_found = |&(index, path): &(usize, &Vec<usize>)| {
            let first_end = path.iter().map(|&node| &nodes[node]).find(|node| node.ends_a_word());
            first_end.is_some_and(|end| end.depth == path.len() && !end.is_excluded && end.delimiters[0] == index)
        };
        let (found, found_paths): (Vec<_>, Vec<_>) = (paths.iter().enumerate().filter(is_found))
            .map(|(index, path)| {
                (Found { text: words[index].into(), indices: nodes[path[path.len() - 1]].delimiters.clone() }, path)
            })
            .unzip();
        let (exit_sets, exits_of_node) = exits(&nodes, &order, &paths, &found_paths, budget)?;

        let mut exits = Vec::new();
        let text = Automaton::explore(0, budget, |&node, moves| {
            exits.push(exits_of_node[node]);
            nodes[node].report(moves, |target| !nodes[target].ends_a_word());
            true
        })?;
        Ok(Self { nodes, text, found, exit_sets, exits })
    }

    /// The texts that contain no word.
    pub fn text(&self) -> &Automaton {
        &self.text
    }

    /// The texts that end with their first word, where that is a delimiter.
    pub fn through(&self, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        Automaton::explore(0, budget, |&node: &usize, moves| {
            let is_over = self.nodes[node].ends_a_word();
            if !is_over {
                self.nodes[node].report(moves, |target| !self.nodes[target].is_excluded);
            }
            is_over
        })
    }

    /// The delimiters that can be the first word to end, without repeats.
    pub fn found(&self) -> &[Found] {
        &self.found
    }

    /// The expression for [`text`](Self::text), with a number of characters within `length`.
    pub fn lower_text(&self, builder: &mut Builder, length: Count) -> ExprId {
        self.text.lower(builder, &mut Verbatim, length)
    }

    /// The text, its first delimiter, and then what `continuation` gives for that. Special tokens may spell the delimiter.
    pub fn lower_through(
        &self,
        builder: &mut Builder,
        reach: Reach,
        mut continuation: impl FnMut(&mut Builder, &Found) -> ExprId,
    ) -> ExprId {
        self.lower_from(builder, reach, ExprId::NOTHING, |builder, found| {
            let parts = [builder.spelled(&found.text), continuation(builder, found)];
            builder.sequence(parts)
        })
    }

    /// The text before its first delimiter, and then what `rest` gives, whose every match must begin with that delimiter.
    ///
    /// `interruption` is a further way to leave the text, at any place in it: a trigger token and what follows it, say.
    pub fn lower_from(
        &self,
        builder: &mut Builder,
        reach: Reach,
        interruption: ExprId,
        rest: impl FnMut(&mut Builder, &Found) -> ExprId,
    ) -> ExprId {
        let end = self.exits.len() as u32;
        let mut nodes = self.nodes(builder, interruption, rest, 0, if reach == Reach::Repeatedly { 0 } else { end });
        nodes.iter_mut().for_each(|node| node.accepting = reach != Reach::Once);
        nodes.extend((reach != Reach::Repeatedly).then_some(GraphNode { accepting: true, edges: Vec::new() }));
        builder.graph(Graph { nodes, count: Count::ANY })
    }

    /// `first`, and then what [`lower_from`](Self::lower_from) gives for [`Reach::Repeatedly`]. Unlike with a sequence
    /// of the two, what `first` and `rest` have in common has one set of masks.
    pub fn lower_after(
        &self,
        builder: &mut Builder,
        first: ExprId,
        rest: impl FnMut(&mut Builder, &Found) -> ExprId,
    ) -> ExprId {
        let mut nodes = vec![GraphNode { accepting: false, edges: vec![(first, 1)] }];
        nodes.extend(self.nodes(builder, ExprId::NOTHING, rest, 1, 1));
        builder.graph(Graph { nodes, count: Count::ANY })
    }

    /// An accepting node for each state of the text, numbered from `start`. Their exits lead to the node `end`.
    fn nodes(
        &self,
        builder: &mut Builder,
        interruption: ExprId,
        mut rest: impl FnMut(&mut Builder, &Found) -> ExprId,
        start: u32,
        end: u32,
    ) -> Vec<GraphNode> {
        let rests: Vec<_> = self.found.iter().map(|found| rest(builder, found)).collect();
        let mut exit_sets = Vec::new();
        for set in &self.exit_sets {
            exit_sets.push(builder.choice(set.iter().map(|&found| rests[found]).chain([interruption])));
        }
        type Edges = Vec<(ExprId, u32)>;
        let node = |((accepting, mut edges), &set): ((bool, Edges), &usize)| {
            edges.iter_mut().for_each(|edge| edge.1 += start);
            edges.extend((exit_sets[set] != ExprId::NOTHING).then_some((exit_sets[set], end)));
            GraphNode { accepting, edges }
        };
        self.text.nodes(|set| builder.class(set)).zip(&self.exits).map(node).collect()
    }
}

/// The state of `trie` after each character of `word`.
fn path(trie: &Automaton, word: &str) -> Vec<usize> {
    let step = |state: &mut u32, character: char| {
        *state = trie.step(*state, character.into())?;
        Some(*state as usize)
    };
    word.chars().scan(0, step).collect()
}

/// Fills in each node from that of its suffix. Returns the nodes in order of depth.
fn link(trie: &Automaton, nodes: &mut [Node], budget: &mut Budget) -> Result<Vec<usize>, TooLarge> {
    let (mut order, mut done) = (vec![0], 0);
    while let Some(&node) = order.get(done) {
        let Node { moves, delimiters, is_excluded, .. } = nodes[nodes[node].suffix].clone();
        let mut moves = BTreeMap::from_iter(moves);
        for (codes, child) in &trie.states[node].spans {
            let child = *child as usize;
            nodes[child].suffix = moves.insert(codes.start, child).unwrap_or(0);
            nodes[child].depth = nodes[node].depth + 1;
            order.push(child);
        }
        budget.spend(4 * moves.len() + delimiters.len())?;
        nodes[node].moves = moves.into_iter().collect();
        nodes[node].delimiters.extend(delimiters);
        nodes[node].is_excluded |= is_excluded;
        done += 1;
    }
    Ok(order)
}

/// Sets of indices into `found`, and for each node the set of the delimiters that may begin after it.
fn exits(
    nodes: &[Node],
    order: &[usize],
    words: &[Vec<usize>],
    found: &[&Vec<usize>],
    budget: &mut Budget,
) -> Result<(Vec<Vec<usize>>, Vec<usize>), TooLarge> {
    // Where a word is `head tail`, no delimiter that begins with `tail` may begin after `head`.
    let mut tails: HashMap<usize, Vec<usize>> = HashMap::new();
    for word in words {
        let mut tail = word.last().map_or(0, |&last| nodes[last].suffix);
        while tail != 0 {
            tails.entry(word[word.len() - nodes[tail].depth - 1]).or_default().push(tail);
            tail = nodes[tail].suffix;
        }
    }
    let (mut sets, mut set_of) = (vec![Vec::from_iter(0..found.len())], vec![0; nodes.len()]);
    for &node in order {
        let inherited = set_of[nodes[node].suffix];
        set_of[node] = inherited;
        if let Some(tails) = tails.get(&node) {
            budget.spend(sets[inherited].len() * tails.len())?;
            let is_overtaken = |path: &[usize]| tails.iter().any(|tail| path.get(nodes[*tail].depth - 1) == Some(tail));
            let kept: Vec<_> = sets[inherited].iter().copied().filter(|&index| !is_overtaken(found[index])).collect();
            if kept != sets[inherited] {
                set_of[node] = sets.len();
                sets.push(kept);
            }
        }
    }
    Ok((sets, set_of))
}
