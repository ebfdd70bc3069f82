//! The text tokens as a trie.
//!
//! A token's *rank* is its place in byte order, so the tokens of a subtree are one range of ranks. The children of a
//! node lie side by side, so a state that allows few bytes touches few cache lines.

use std::ops::Range;

use bitvec::prelude::*;
use pda_core::ByteSet;

use crate::TokenId;
use crate::summary::{BROKEN, Kinds, Rest, UNFINISHED, kind_of};

#[derive(Debug)]
pub(crate) struct Trie {
    /// The first is the root.
    pub nodes: Vec<Node>,
    /// The byte that leads to each node.
    pub labels: Vec<u8>,
    /// How many characters are begun at each node, and in the longest token below it.
    pub chars: Vec<(u16, u16)>,
    /// How many are begun in the token of each rank.
    pub token_chars: Vec<u16>,
    /// The token of each rank.
    pub tokens: Vec<TokenId>,
    /// The mask of all those tokens.
    pub all: Vec<u32>,
    /// The most bytes in one of them.
    pub longest: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Node {
    /// The kinds of all characters further down; so 0 for a leaf.
    pub below: Kinds,
    first_rank: u32,
    end_rank: u32,
    first_child: u32,
    /// The number of tokens that end here, above the number of children.
    counts: u32,
}

const CHILD_BITS: u32 = 9;

impl Node {
    /// The ranks of the tokens that end here or further down.
    #[inline]
    pub fn subtree(&self) -> Range<u32> {
        self.first_rank..self.end_rank
    }

    /// The ranks of the tokens that end here. Two ids can have the same bytes.
    #[inline]
    pub fn own(&self) -> Range<u32> {
        self.first_rank..self.first_rank + (self.counts >> CHILD_BITS)
    }

    #[inline]
    pub fn children(&self) -> Range<usize> {
        self.first_child as usize..(self.first_child + self.counts % (1 << CHILD_BITS)) as usize
    }
}

/// A token, with its first bytes as a number so that sorting and splitting seldom read the bytes themselves.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry<'a> {
    head: u64,
    bytes: &'a [u8],
    id: TokenId,
}

impl Entry<'_> {
    #[inline]
    fn byte(&self, depth: usize) -> u8 {
        self.head.to_be_bytes().get(depth).copied().unwrap_or_else(|| self.bytes[depth])
    }
}

impl Trie {
    pub fn new<'a>(tokens: impl Iterator<Item = (TokenId, &'a [u8])>) -> Self {
        let head =
            |bytes: &[u8]| u64::from_be_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)));
        let mut entries: Vec<_> = tokens.map(|(id, bytes)| Entry { head: head(bytes), bytes, id }).collect();
        let mut all = vec![0; entries.last().map_or(0, |last| last.id as usize / 32 + 1)];
        entries.iter().for_each(|entry| all.view_bits_mut::<Lsb0>().set(entry.id as usize, true));
        entries.sort_unstable();

        let mut nodes = Vec::with_capacity(3 * entries.len());
        nodes.push(Node { end_rank: entries.len() as u32, ..Node::default() });
        let mut trie = Self {
            nodes,
            labels: vec![0],
            chars: vec![(0, 0)],
            token_chars: vec![0; entries.len()],
            tokens: entries.iter().map(|entry| entry.id).collect(),
            all,
            longest: entries.iter().map(|entry| entry.bytes.len()).max().unwrap_or(0),
        };
        trie.grow(&entries, 0, 0, Rest::default());
        trie
    }

    #[inline]
    pub fn tokens_of(&self, ranks: &Range<u32>) -> &[TokenId] {
        &self.tokens[ranks.start as usize..ranks.end as usize]
    }

    /// The node of `text`, if some token begins with it.
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        text.iter().try_fold(0, |node, &byte| self.child(node, byte))
    }

    /// The children of `node`, each with the byte that leads to it.
    #[inline]
    pub fn children(&self, node: usize) -> impl Iterator<Item = (usize, u8)> {
        let children = self.nodes[node].children();
        children.clone().zip(self.labels[children].iter().copied())
    }

    /// The children of `node` that one of `bytes` leads to. This is quick where those are few.
    #[inline]
    pub fn children_among(&self, node: usize, bytes: ByteSet) -> impl Iterator<Item = (usize, u8)> {
        bytes.iter().filter_map(move |byte| Some((self.child(node, byte)?, byte)))
    }

    #[inline]
    pub fn child(&self, node: usize, byte: u8) -> Option<usize> {
        let children = self.nodes[node].children();
        let index = if children.len() == 256 {
            byte.into()
        } else {
            self.labels[children.clone()].binary_search(&byte).ok()?
        };
        Some(children.start + index)
    }

    /// Builds the subtree of `node`, whose ranks are set. Returns the kinds below it, less the `rest` of its character.
    fn grow(&mut self, entries: &[Entry], node: usize, depth: usize, rest: Rest) -> Kinds {
        let ranks = self.nodes[node].subtree();
        let entries_here = &entries[ranks.start as usize..ranks.end as usize];
        let own = entries_here.iter().take_while(|entry| entry.bytes.len() == depth).count();
        self.token_chars[ranks.start as usize..][..own].fill(self.chars[node].0);
        let (first_child, mut rank) = (self.nodes.len(), ranks.start + own as u32);
        for group in entries_here[own..].chunk_by(|a, b| a.byte(depth) == b.byte(depth)) {
            let end_rank = rank + group.len() as u32;
            self.nodes.push(Node { first_rank: std::mem::replace(&mut rank, end_rank), end_rank, ..Node::default() });
            let label = group[0].byte(depth);
            self.labels.push(label);
            let chars = self.chars[node].0 + u16::from(label & 0xC0 != 0x80);
            self.chars.push((chars, chars));
        }
        let children = first_child..self.nodes.len();
        let mut kinds = 0;
        for child in children.clone() {
            let label = self.labels[child];
            let (kind, rest) = match rest.next() {
                None => (kind_of(label), Rest::after_lead(label)),
                Some((allowed, rest)) if allowed.contains(&label) => (0, rest),
                Some(_) => (BROKEN, Rest::default()),
            };
            kinds |= kind | self.grow(entries, child, depth + 1, rest);
            self.chars[node].1 = self.chars[node].1.max(self.chars[child].1);
        }
        let is_inside_char = rest.next().is_some() && !children.is_empty();
        let node = &mut self.nodes[node];
        node.below = if is_inside_char { kinds | BROKEN } else { kinds };
        node.first_child = first_child as u32;
        node.counts = (own as u32) << CHILD_BITS | children.len() as u32;
        if own > 0 && rest.next().is_some() { kinds | UNFINISHED } else { kinds }
    }

    /// The longest token that `text` starts with, and its length.
    pub fn longest_prefix(&self, text: &[u8]) -> Option<(TokenId, usize)> {
        let (mut node, mut longest) = (0, None);
        for (length, &byte) in (1..).zip(text) {
            let Some(child) = self.child(node, byte) else { break };
            node = child;
            longest = self.tokens_of(&self.nodes[node].own()).first().map(|&token| (token, length)).or(longest);
        }
        longest
    }
}
