//! Graph-structured stacks. Equal stacks are stored once, so a stack is one integer and is never copied.

use gbnf_frontend::id_type;
use hashbrown::HashTable;

use crate::counter::RELATIVE;
use crate::{RoutineId, StateId};

/// One way to read the text so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Config {
    /// The place in the innermost open routine.
    pub state: StateId,
    /// That routine's count, or 0 if it has no counter.
    pub count: u64,
    /// The calls that are open.
    pub stack: StackId,
}

impl Config {
    /// The configuration before any text.
    pub const START: Self = Self { state: StateId::START, count: 0, stack: StackId::BOTTOM };

    /// `state` over a stack that is not known, and in a counted routine with a count that is not known either.
    pub fn floating(state: StateId, is_counted: bool) -> Self {
        Self { state, count: if is_counted { RELATIVE } else { 0 }, stack: StackId::BOTTOM }
    }
}

id_type! {
    /// A stack, or a set of stacks, of one [`Runner`](crate::Runner).
    pub StackId
}

impl StackId {
    /// The empty stack.
    pub const BOTTOM: Self = Self(0);
}

/// An open call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub callee: RoutineId,
    /// Where to go on when the callee ends.
    pub back: Config,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Node {
    Bottom,
    Frame(Frame),
    /// Two or more of the other kinds, sorted.
    Union(Box<[StackId]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Stacks {
    nodes: Vec<Node>,
    index: HashTable<StackId>,
    members: Vec<StackId>,
}

impl Default for Stacks {
    fn default() -> Self {
        const USUAL_SIZE: usize = 56;
        let mut nodes = Vec::with_capacity(USUAL_SIZE);
        nodes.push(Node::Bottom);
        Self { nodes, index: HashTable::with_capacity(USUAL_SIZE), members: Vec::new() }
    }
}

impl Stacks {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn push(&mut self, frame: Frame) -> StackId {
        let node = Node::Frame(frame);
        let hash = hash(&node);
        self.index.find(hash, |id| self.nodes[id.index()] == node).copied().unwrap_or_else(|| self.add(hash, node))
    }

    /// The set of all the stacks that `stacks` stand for.
    pub fn union(&mut self, stacks: impl Iterator<Item = StackId>) -> StackId {
        self.members.clear();
        for stack in stacks {
            match &self.nodes[stack.index()] {
                Node::Union(members) => self.members.extend_from_slice(members),
                _ => self.members.push(stack),
            }
        }
        self.members.sort_unstable();
        self.members.dedup();
        if let [only] = self.members[..] {
            return only;
        }
        let hash = hash_members(&self.members);
        let is_same =
            |id: &StackId| matches!(&self.nodes[id.index()], Node::Union(members) if **members == *self.members);
        self.index.find(hash, is_same).copied().unwrap_or_else(|| self.add(hash, Node::Union(self.members[..].into())))
    }

    /// Calls `visit` with each single stack in `stack`, and its top frame unless it is empty.
    #[inline]
    pub fn for_each_top(&self, stack: StackId, mut visit: impl FnMut(StackId, Option<&Frame>)) {
        let members = match &self.nodes[stack.index()] {
            Node::Union(members) => members,
            _ => &[stack][..],
        };
        for &member in members {
            visit(member, if let Node::Frame(frame) = &self.nodes[member.index()] { Some(frame) } else { None });
        }
    }

    fn add(&mut self, node_hash: u64, node: Node) -> StackId {
        let id = StackId::new(self.nodes.len());
        self.nodes.push(node);
        self.index.insert_unique(node_hash, id, |id| hash(&self.nodes[id.index()]));
        id
    }
}

#[inline]
fn hash(node: &Node) -> u64 {
    match node {
        Node::Union(members) => hash_members(members),
        _ => crate::fx_hash(node),
    }
}

fn hash_members(members: &[StackId]) -> u64 {
    crate::fx_hash(members)
}
