//! Character classes as small byte automata that share their endings.

use fxhash::FxHashMap;
use gbnf_frontend::{CharSet, ExprId, id_type};
use regex_syntax::utf8::Utf8Sequences;
use smallvec::SmallVec;

use crate::ByteSet;

id_type! {
    /// A node of [`Utf8Nodes`].
    pub(super) Utf8Id
}

/// A range of bytes, and what is left of the character after one of them.
pub(super) type Utf8Edge = (u8, u8, Option<Utf8Id>);

#[derive(Debug, Default)]
pub(super) struct Utf8Nodes {
    nodes: Vec<SmallVec<Utf8Edge, 2>>,
    classes: FxHashMap<ExprId, Utf8Id>,
    endings: FxHashMap<Utf8Edge, Utf8Id>,
}

impl Utf8Nodes {
    pub fn edges(&self, node: Utf8Id) -> &[Utf8Edge] {
        &self.nodes[node.index()]
    }

    /// How many bytes are still to come from a node inside a character.
    pub fn missing_bytes(&self, node: Utf8Id) -> u64 {
        std::iter::successors(Some(node), |&node| self.edges(node)[0].2).count() as u64
    }

    /// The node that reads one character of the class `id`, whose members are `set`.
    pub fn class(&mut self, id: ExprId, set: &CharSet) -> Utf8Id {
        if let Some(&known) = self.classes.get(&id) {
            return known;
        }
        let mut edges = SmallVec::new();
        for sequence in set.ranges().flat_map(|range| Utf8Sequences::new(*range.start(), *range.end())) {
            let (lead, rest) = sequence.as_slice().split_first().expect("a character has a byte");
            let ending =
                rest.iter().rev().fold(None, |after, bytes| Some(self.ending((bytes.start, bytes.end, after))));
            edges.push((lead.start, lead.end, ending));
        }
        let node = Utf8Id::new(self.nodes.len());
        self.nodes.push(edges);
        self.classes.insert(id, node);
        node
    }

    fn ending(&mut self, edge: Utf8Edge) -> Utf8Id {
        *self.endings.entry(edge).or_insert_with(|| {
            self.nodes.push(SmallVec::inline([edge]));
            Utf8Id::new(self.nodes.len() - 1)
        })
    }
}

/// The first bytes of the members of `set`.
pub(super) fn lead_bytes(set: &CharSet) -> ByteSet {
    let lead = |char: char| char.encode_utf8(&mut [0; 4]).as_bytes()[0];
    let mut bytes = ByteSet::default();
    for range in set.ranges() {
        let (first, last) = (lead(*range.start()), lead(*range.end()));
        if first.is_ascii() && !last.is_ascii() {
            bytes.insert_range(first..=0x7F);
            bytes.insert_range(0xC2..=last);
        } else {
            bytes.insert_range(first..=last);
        }
    }
    bytes
}
