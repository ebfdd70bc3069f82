//! The texts of [keys](gbnf_frontend::Expr::Key): those that a set has had, and the one that is being read.
//!
//! The finished texts of a set are a persistent trie, so every earlier tally keeps its own and rollback undoes nothing.
//! The text being read follows that trie. Once it leaves it, it can no longer be a repeat.

use fxhash::FxHashMap;
use gbnf_frontend::id_type;
use smallvec::SmallVec;

use crate::{Automaton, ByteSet, Edge, StateId};

id_type! {
    /// A set of texts.
    pub(crate) SeenId
}

id_type! {
    /// The beginning of a key's text, in a set that has seen some texts.
    pub(crate) KeyId
}

impl SeenId {
    pub const EMPTY: Self = Self(u32::MAX);
}

impl KeyId {
    /// A text that is not followed, and is taken to be new.
    pub const NONE: Self = Self(u32::MAX);
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Keys {
    nodes: Vec<Node>,
    prefixes: Vec<Prefix>,
    starts: FxHashMap<SeenId, KeyId>,
    extensions: FxHashMap<(KeyId, u8), KeyId>,
}

#[derive(Clone, Debug)]
struct Node {
    has_empty_text: bool,
    /// Sorted.
    children: SmallVec<(u8, SeenId), 2>,
}

#[derive(Clone, Copy, Debug)]
struct Prefix {
    /// The prefix that is one byte shorter, and that byte.
    before: Option<(KeyId, u8)>,
    /// What the seen texts have after this prefix.
    ahead: SeenId,
}

/// A place in a key's routine, and the endings that would repeat a text from there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spot {
    pub state: StateId,
    pub count: u64,
    pub ahead: SeenId,
}

/// How the beginning of a seen text stands as the text of another key.
#[derive(Clone, Copy, Debug)]
pub enum Standing<'a> {
    /// It can go on to a new text.
    Open,
    /// It can too, but cannot end here, where one of these bytes would follow.
    Repeat(&'a ByteSet),
    /// Every way to finish it is a repeat.
    Stuck,
}

impl Keys {
    fn node(&self, id: SeenId) -> &Node {
        static EMPTY: Node = Node { has_empty_text: false, children: SmallVec::new() };
        self.nodes.get(id.index()).unwrap_or(&EMPTY)
    }

    /// What the texts of `seen` have after `byte`.
    pub fn after(&self, seen: SeenId, byte: u8) -> SeenId {
        let children = &self.node(seen).children;
        children.binary_search_by_key(&byte, |child| child.0).map_or(SeenId::EMPTY, |index| children[index].1)
    }

    pub fn has_empty_text(&self, seen: SeenId) -> bool {
        self.node(seen).has_empty_text
    }

    /// What the seen texts have after `key`.
    pub fn ahead(&self, key: KeyId) -> SeenId {
        self.prefixes.get(key.index()).map_or(SeenId::EMPTY, |prefix| prefix.ahead)
    }

    /// A key with no text yet.
    pub fn start(&mut self, seen: SeenId) -> KeyId {
        *self.starts.entry(seen).or_insert_with(|| add(&mut self.prefixes, Prefix { before: None, ahead: seen }))
    }

    pub fn extend(&mut self, key: KeyId, byte: u8) -> KeyId {
        let prefix = Prefix { before: Some((key, byte)), ahead: self.after(self.ahead(key), byte) };
        *self.extensions.entry((key, byte)).or_insert_with(|| add(&mut self.prefixes, prefix))
    }

    /// The seen texts and that of `key`.
    pub fn finish(&mut self, mut key: KeyId) -> SeenId {
        let mut node = Node { has_empty_text: true, ..self.node(self.ahead(key)).clone() };
        loop {
            let id = SeenId::new(self.nodes.len());
            self.nodes.push(node);
            let Some((before, byte)) = self.prefixes[key.index()].before else { return id };
            (key, node) = (before, self.node(self.ahead(before)).clone());
            match node.children.binary_search_by_key(&byte, |child| child.0) {
                Ok(index) => node.children[index].1 = id,
                Err(index) => node.children.insert(index, (byte, id)),
            }
        }
    }

    /// The bytes of `key`, from the last to the first.
    pub fn bytes_backward(&self, key: KeyId) -> impl Iterator<Item = u8> {
        let before = |key: KeyId| self.prefixes.get(key.index())?.before;
        std::iter::successors(before(key), move |&(key, _)| before(key)).map(|(_, byte)| byte)
    }

    /// Whether the key may end at `spot`.
    pub fn may_end(&self, automaton: &Automaton, spot: Spot) -> bool {
        automaton.state(spot.state).accepts(spot.count) && !self.has_empty_text(spot.ahead)
    }

    /// The edges that can be taken from `spot`, each with the count after it.
    pub fn edges(automaton: &Automaton, spot: Spot) -> impl Iterator<Item = (&Edge, u64)> {
        let edges = automaton.moves(spot.state).terminals().iter();
        edges.filter_map(move |edge| {
            Some((edge, automaton.state(edge.target).count_on_entry(spot.count, edge.begins_item)?))
        })
    }

    /// Whether the widest edges from `spot` show more endings than any output has keys.
    pub fn has_endless_choice(automaton: &Automaton, spot: Spot) -> bool {
        const MAX_STEPS: usize = 40;
        let widest = |&(_, spot): &(usize, Spot)| {
            let ways = Self::edges(automaton, spot)
                .filter_map(|(edge, count)| Some((edge.bytes()?, Spot { state: edge.target, count, ..spot })));
            ways.map(|(bytes, next)| (bytes.len(), next)).max_by_key(|way| way.0)
        };
        let widths = std::iter::successors(Some((1, spot)), widest).take(MAX_STEPS).map(|way| way.0.ilog2());
        widths.scan(0, |bits, more| Some(*bits + more).inspect(|&sum| *bits = sum)).any(|bits| bits >= u32::BITS)
    }

    /// The bytes of `edge` that follow a seen text, each with the spot that it leads to.
    pub fn along(&self, spot: Spot, (edge, count): (&Edge, u64)) -> impl ExactSizeIterator<Item = (u8, Spot)> {
        let (children, state) = (&self.node(spot.ahead).children, edge.target);
        let range = edge.bytes().map_or(0..0, |bytes| {
            children.partition_point(|child| child.0 < *bytes.start())
                ..children.partition_point(|child| child.0 <= *bytes.end())
        });
        children[range].iter().map(move |&(byte, ahead)| (byte, Spot { state, count, ahead }))
    }

    /// Whether some way to finish from `spot` is not a repeat.
    pub fn is_open(&self, automaton: &Automaton, spot: Spot) -> bool {
        let mut todo = SmallVec::<_, 16>::inline([spot]);
        while let Some(spot) = todo.pop() {
            if spot.ahead == SeenId::EMPTY || self.may_end(automaton, spot) {
                return true;
            }
            for edge in Self::edges(automaton, spot) {
                let followers = self.along(spot, edge);
                if edge.0.bytes().is_some_and(|bytes| followers.len() < bytes.len()) {
                    return true;
                }
                todo.extend(followers.map(|(_, spot)| spot));
            }
        }
        false
    }

    /// Calls `step` along every seen text from `spot`, with what it returned for the byte before. `None` prunes.
    pub fn trace<T: Copy>(
        &self,
        automaton: &Automaton,
        spot: Spot,
        start: T,
        mut step: impl FnMut(T, u8, Standing) -> Option<T>,
    ) {
        let follow = &automaton.routine(automaton.state(spot.state).routine).follow;
        let mut todo = SmallVec::<_, 16>::inline([(spot, start)]);
        while let Some((spot, before)) = todo.pop() {
            for (byte, next) in Self::edges(automaton, spot).flat_map(|edge| self.along(spot, edge)) {
                let standing = match (self.is_open(automaton, next), self.has_empty_text(next.ahead)) {
                    (false, _) => Standing::Stuck,
                    (true, true) => Standing::Repeat(follow),
                    (true, false) => Standing::Open,
                };
                todo.extend(step(before, byte, standing).map(|after| (next, after)));
            }
        }
    }
}

fn add(prefixes: &mut Vec<Prefix>, prefix: Prefix) -> KeyId {
    prefixes.push(prefix);
    KeyId::new(prefixes.len() - 1)
}
