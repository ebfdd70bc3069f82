//! The masks along drafted tokens, for speculative decoding.

use super::Sequence;
use crate::{Result, TokenId};

/// A node in a tree of drafted tokens. Node 0 is the output so far, and its token is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draft {
    /// The token that leads here from the parent.
    pub token: TokenId,
    /// The index of a node that follows this one.
    pub first_child: Option<usize>,
    /// The index of another node with the same parent.
    pub next_sibling: Option<usize>,
}

impl Draft {
    /// The tree in which each of `tokens` follows the one before.
    pub fn chain(tokens: impl ExactSizeIterator<Item = TokenId>) -> impl Iterator<Item = Self> {
        let count = tokens.len();
        let node =
            move |(index, token)| Self { token, first_child: (index < count).then_some(index + 1), next_sibling: None };
        std::iter::once(TokenId::MAX).chain(tokens).enumerate().map(node)
    }
}

impl Sequence {
    /// Writes the mask after each node of `tree`, and leaves the output as it was.
    ///
    /// No token can follow a stop token or a refused one, and hosts expect those masks to allow everything. After an
    /// error the other masks are still written.
    ///
    /// # Panics
    ///
    /// If there are fewer masks than nodes.
    pub fn fill_bitmasks(&mut self, tree: &[Draft], masks: &mut [&mut [u32]]) -> Result<()> {
        let mut is_filled = vec![false; tree.len()];
        let (mut depth, mut outcome) = (0, Ok(()));
        // Each is a node and its depth. Children come before siblings, so the sequence is never above the parent.
        let mut to_visit = vec![(0, 0_usize)];
        // The count ends the walk even if the links form a cycle.
        for _ in tree {
            let Some((index, node_depth)) = to_visit.pop() else { break };
            let Some(node) = tree.get(index) else { continue };
            if let Some(parent_depth) = node_depth.checked_sub(1) {
                to_visit.extend(node.next_sibling.map(|sibling| (sibling, node_depth)));
                self.rollback(std::mem::replace(&mut depth, parent_depth) - parent_depth)?;
                // An error refuses the draft. If the token is really chosen, accepting it gives the error again.
                if !self.accept_tokens(&[node.token]).unwrap_or(false) {
                    continue;
                }
                depth = node_depth;
            }
            if !self.matcher().is_terminated() {
                outcome = outcome.and(self.fill_bitmask(masks[index]));
                is_filled[index] = true;
                to_visit.extend(node.first_child.map(|child| (child, node_depth + 1)));
            }
        }
        (0..tree.len()).filter(|&index| !is_filled[index]).for_each(|index| masks[index].fill(u32::MAX));
        self.rollback(depth).and(outcome)
    }
}
