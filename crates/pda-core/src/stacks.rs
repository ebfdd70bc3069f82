//! Graph-structured stacks. Equal stacks are stored once, so a stack is one integer and is never copied.

use gbnf_frontend::id_type;
use hashbrown::HashTable;

use crate::counter::RELATIVE;
use crate::keys::KeyId;
use crate::{Automaton, Fuel, RoutineId, StateId};

/// One way to read the text so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Config {
    /// The place in the innermost open routine.
    pub state: StateId,
    /// That routine's count, or the number of its tally if it is a set; else 0.
    pub count: u64,
    /// The calls that are open.
    pub stack: StackId,
}

impl Config {
    /// The configuration before any text.
    pub const START: Self = Self { state: StateId::START, count: 0, stack: StackId::BOTTOM };

    /// `state` over a stack that is not known, and with a count or a tally that is not known either.
    pub fn floating(automaton: &Automaton, state: StateId) -> Self {
        let has_count = automaton.state(state).counter.is_some() || automaton.state(state).is_in_set();
        Self { state, count: if has_count { RELATIVE } else { 0 }, stack: StackId::BOTTOM }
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
    /// The text so far, while a key is being read.
    pub key: KeyId,
}

impl Frame {
    #[inline]
    pub fn new(callee: RoutineId, back: Config) -> Self {
        Self { callee, back, key: KeyId::NONE }
    }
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
    /// The members of all the unions together.
    merged: usize,
}

impl Default for Stacks {
    fn default() -> Self {
        const USUAL_SIZE: usize = 56;
        let mut nodes = Vec::with_capacity(USUAL_SIZE);
        nodes.push(Node::Bottom);
        Self { nodes, index: HashTable::with_capacity(USUAL_SIZE), members: Vec::new(), merged: 0 }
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

    /// How many stacks the unions hold together.
    pub fn merged(&self) -> usize {
        self.merged
    }

    /// The set of all the stacks that `stacks` stand for.
    pub fn union(&mut self, stacks: impl Iterator<Item = StackId>, fuel: &mut Fuel) -> StackId {
        self.members.clear();
        for stack in stacks {
            match &self.nodes[stack.index()] {
                Node::Union(members) => self.members.extend_from_slice(members),
                _ => self.members.push(stack),
            }
        }
        fuel.spend(self.members.len());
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

    /// How many single stacks `stack` stands for.
    #[inline]
    pub fn width(&self, stack: StackId) -> usize {
        if let Node::Union(members) = &self.nodes[stack.index()] { members.len() } else { 1 }
    }

    /// One of those, and its top frame unless it is empty.
    #[inline]
    pub fn top(&self, stack: StackId, index: usize) -> (StackId, Option<Frame>) {
        let single = if let Node::Union(members) = &self.nodes[stack.index()] { members[index] } else { stack };
        (single, if let Node::Frame(frame) = self.nodes[single.index()] { Some(frame) } else { None })
    }

    /// All of those.
    #[inline]
    pub fn tops(&self, stack: StackId) -> impl Iterator<Item = (StackId, Option<Frame>)> {
        (0..self.width(stack)).map(move |index| self.top(stack, index))
    }

    fn add(&mut self, node_hash: u64, node: Node) -> StackId {
        let id = StackId::new(self.nodes.len());
        self.merged += if let Node::Union(members) = &node { members.len() } else { 0 };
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
