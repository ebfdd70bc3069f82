//! Pending sets: tokens that a routine could not take whole, but that reach its end part-way.

use pda_core::{ByteSet, fx_hash};

use crate::Vocabulary;

/// The tokens of one trie subtree, of which the first `offset` bytes are already read.
///
/// From the high bits down: the next byte, the subtree's root, that node's depth, and the offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Item(pub u64);

const LENGTH_BITS: u32 = 12;
const _: () = assert!(Vocabulary::MAX_TOKEN_BYTES < 1 << LENGTH_BITS);

impl Item {
    #[inline]
    pub fn new(byte: u8, node: usize, depth: usize, offset: usize) -> Self {
        Self(u64::from(byte) << 56 | (node as u64) << (2 * LENGTH_BITS) | (depth << LENGTH_BITS | offset) as u64)
    }

    #[inline]
    pub fn byte(self) -> u8 {
        (self.0 >> 56) as u8
    }

    #[inline]
    pub fn node(self) -> usize {
        (self.0 >> (2 * LENGTH_BITS)) as u32 as usize
    }

    #[inline]
    pub fn depth(self) -> usize {
        (self.0 >> LENGTH_BITS) as usize % (1 << LENGTH_BITS)
    }

    #[inline]
    pub fn offset(self) -> usize {
        self.0 as usize % (1 << LENGTH_BITS)
    }

    /// The bytes from the offset down to the subtree's root. `None` if the item is not one of this vocabulary.
    #[inline]
    pub fn path(self, vocabulary: &Vocabulary) -> Option<&[u8]> {
        let trie = vocabulary.trie();
        let token = trie.tokens[trie.nodes.get(self.node())?.subtree().start as usize];
        vocabulary.token_bytes(token)?.get(self.offset()..self.depth()).filter(|path| !path.is_empty())
    }
}

/// A set of items, sorted, and so grouped by their next byte.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pending {
    pub hash: u64,
    /// The items' next bytes.
    pub first: ByteSet,
    pub items: Box<[Item]>,
}

impl Pending {
    pub fn new(mut items: Vec<Item>) -> Self {
        items.sort_unstable();
        items.dedup();
        Self { hash: fx_hash(&items), first: items.iter().map(|item| item.byte()).collect(), items: items.into() }
    }

    /// The items whose next byte is `byte`.
    pub fn starting_with(&self, byte: u8) -> impl Iterator<Item = Item> {
        let start = self.items.partition_point(|item| item.byte() < byte);
        self.items[start..].iter().copied().take_while(move |item| item.byte() == byte)
    }
}
