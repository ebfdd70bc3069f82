//! The reference machine: llama.cpp's stack machine, one character at a time. It is the oracle and the baseline.
//!
//! It keeps a set of stacks, each a position in a flat array of elements. Stacks share their tails: all calls of one
//! rule at one place in the text return through one `Tail`, which makes left recursion and ambiguity harmless.
//!
//! Invariant: it reads the IR and uses nothing else of this crate, so that it can judge the rest.

mod expected;
mod program;
mod sets;
mod utf8;

use std::ops::Range;
use std::sync::Arc;

use fxhash::{FxHashMap, FxHashSet};
use gbnf_frontend::{ExprId, Grammar};

pub use expected::Expected;
use indexmap::{IndexMap, IndexSet};
use program::{Element, List, Program, Within};
use sets::Notes;
use utf8::Next;

/// A recogniser for one grammar, part-way through a text.
#[derive(Clone, Debug)]
pub struct Machine {
    program: Arc<Program>,
    tails: Vec<Tail>,
    /// The first is empty.
    notes: IndexSet<Notes>,
    /// For the position of a key and the notes there, where that key starts without the texts that are taken.
    key_starts: FxHashMap<(usize, usize), usize>,
    /// More than one only when a token that ends inside a character also matched a token terminal.
    readings: Vec<Reading>,
}

/// The stacks after some whole characters, and the bytes so far of the next one.
#[derive(Clone, Debug, Default)]
struct Reading {
    /// Each has a terminal on top.
    stacks: Vec<Stack>,
    accepting: bool,
    partial: Vec<u8>,
    /// The tails from this one on have read nothing.
    first_new_tail: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Stack {
    position: usize,
    /// The items so far, where the position is inside a repeat.
    count: u64,
    /// Its entry in `Machine::notes`.
    notes: usize,
    tail: usize,
}

impl Stack {
    fn new(position: usize, tail: usize) -> Self {
        Self { position, count: 0, notes: 0, tail }
    }

    fn moved_on(self) -> Self {
        Self { position: self.position + 1, ..self }
    }
}

/// One expression begun at one place in the text, and the stacks that go on when it ends.
#[derive(Clone, Debug)]
struct Tail {
    expr: ExprId,
    returns: Vec<Stack>,
}

/// The tail of the outermost stack, which nothing called.
const BOTTOM: usize = 0;

impl Machine {
    /// A machine at the start of the text. Token terminals match only if they list ids, as they do once bound.
    pub fn new(grammar: &Grammar) -> Self {
        let program = Arc::new(Program::new(grammar));
        let bottom = Tail { expr: ExprId::EMPTY, returns: Vec::new() };
        let (notes, key_starts) = ([Notes::default()].into(), FxHashMap::default());
        let mut machine = Self { program, tails: vec![bottom], notes, key_starts, readings: Vec::new() };
        let start = machine.expand(vec![Stack::new(Program::START, BOTTOM)]);
        machine.readings.push(start);
        machine
    }

    /// Whether the text so far is a member of the language.
    pub fn is_accepting(&self) -> bool {
        self.readings.iter().any(|reading| reading.accepting)
    }

    /// Reads `bytes` if some member of the language goes on with them. Otherwise nothing changes.
    pub fn accept_bytes(&mut self, bytes: &[u8]) -> bool {
        let next = self.after_bytes(bytes);
        self.move_to(next)
    }

    /// Reads one token: as a token terminal, and also as `text` if it has any. If neither fits, nothing changes.
    pub fn accept_token(&mut self, id: u32, text: Option<&[u8]>) -> bool {
        let mut next = text.map_or_else(Vec::new, |text| self.after_bytes(text));
        next.iter_mut().for_each(|reading| self.end_token(reading));
        let moved: Vec<_> =
            self.whole_stacks().filter(|stack| self.takes_token(stack, id)).map(Stack::moved_on).collect();
        if !moved.is_empty() {
            next.push(self.expand(moved));
        }
        self.move_to(next)
    }

    /// Calls `allow`, perhaps more than once, with each token that `accept_token` would read.
    pub fn for_each_allowed(&mut self, text_tokens: &[(u32, &[u8])], allow: &mut impl FnMut(u32)) {
        for stack in self.whole_stacks() {
            if let Element::Tokens(ids) = &self.program.elements[stack.position] {
                ids.ranges().iter().cloned().flatten().for_each(&mut *allow);
            }
        }
        for reading in self.readings.clone() {
            if reading.partial.is_empty() {
                self.try_candidates(&reading.stacks, text_tokens, allow);
                continue;
            }
            for &(id, text) in text_tokens.iter().filter(|(_, text)| utf8::is_continuation(text[0])) {
                self.try_candidates(&reading.stacks, &[(id, &[&reading.partial, text].concat())], allow);
            }
        }
    }

    /// Tries the next character of every candidate. As in llama.cpp, those that move the same stacks go on together.
    fn try_candidates(&mut self, stacks: &[Stack], candidates: &[(u32, &[u8])], allow: &mut impl FnMut(u32)) {
        let mut groups = IndexMap::<_, Vec<_>>::from([(Vec::new(), Vec::new())]);
        let mut group_of_char = FxHashMap::default();
        for &(id, text) in candidates {
            match utf8::next(text) {
                Next::Char(char, rest) => {
                    let group = *group_of_char.entry(char).or_insert_with(|| {
                        let entry = groups.entry(self.moved_by(stacks, char));
                        (entry.index(), entry.or_default()).0
                    });
                    match (group, rest) {
                        (0, _) => {}
                        (_, []) => allow(id),
                        _ => groups[group].push((id, rest)),
                    }
                }
                Next::Partial(code_points) if stacks.iter().any(|stack| self.takes_part(stack, &code_points, text)) => {
                    allow(id)
                }
                Next::Partial(_) | Next::Invalid => {}
            }
        }
        for (moved, survivors) in groups.into_iter().filter(|(_, survivors)| !survivors.is_empty()) {
            let tail_count = self.tails.len();
            let next = self.expand(moved);
            self.try_candidates(&next.stacks, &survivors, allow);
            self.tails.truncate(tail_count);
        }
    }

    fn move_to(&mut self, readings: Vec<Reading>) -> bool {
        if readings.is_empty() {
            return false;
        }
        self.readings.clear();
        for reading in readings {
            let Some(twin) = self.readings.iter_mut().find(|twin| twin.partial == reading.partial) else {
                self.readings.push(reading);
                continue;
            };
            twin.accepting |= reading.accepting;
            let fresh: Vec<_> = reading.stacks.into_iter().filter(|stack| !twin.stacks.contains(stack)).collect();
            twin.stacks.extend(fresh);
        }
        true
    }

    fn after_bytes(&mut self, bytes: &[u8]) -> Vec<Reading> {
        self.readings.clone().into_iter().filter_map(|reading| self.read(reading, bytes)).collect()
    }

    fn read(&mut self, mut reading: Reading, bytes: &[u8]) -> Option<Reading> {
        let text = [&reading.partial, bytes].concat();
        let mut rest = &text[..];
        while !rest.is_empty() {
            match utf8::next(rest) {
                Next::Char(char, after) => {
                    let moved = Some(self.moved_by(&reading.stacks, char)).filter(|moved| !moved.is_empty())?;
                    (reading, rest) = (self.expand(moved), after);
                }
                Next::Partial(code_points) => {
                    reading.stacks.retain(|stack| self.takes_part(stack, &code_points, rest));
                    let reading = Reading { accepting: false, partial: rest.to_vec(), ..reading };
                    return Some(reading).filter(|reading| !reading.stacks.is_empty());
                }
                Next::Invalid => return None,
            }
        }
        Some(reading)
    }

    /// The stacks that stand between two characters.
    fn whole_stacks(&self) -> impl Iterator<Item = Stack> + '_ {
        self.readings.iter().filter(|reading| reading.partial.is_empty()).flat_map(|reading| &reading.stacks).copied()
    }

    fn moved_by(&mut self, stacks: &[Stack], char: char) -> Vec<Stack> {
        let mut moved = Vec::new();
        for &stack in stacks {
            match self.within(&stack, &(char.into()..u32::from(char) + 1), 0) {
                Some(Within::Key) => moved.push(self.noted(stack.moved_on(), |notes| notes.text.push(char))),
                Some(_) => moved.push(stack.moved_on()),
                None => {}
            }
        }
        moved
    }

    /// Whether `stack` takes a character among `code_points`, of which a token ends with the first `bytes`.
    fn takes_part(&self, stack: &Stack, code_points: &Range<u32>, bytes: &[u8]) -> bool {
        self.within(stack, code_points, u64::from(bytes[0].leading_ones()) - bytes.len() as u64).is_some()
    }

    /// What `stack` would be reading, if it takes one of `code_points` and has a token for each of its `missing` bytes.
    fn within(&self, stack: &Stack, code_points: &Range<u32>, missing: u64) -> Option<Within> {
        match self.program.elements[stack.position] {
            Element::Chars(_, Within::Limited(max_tokens)) if stack.count + missing >= max_tokens => None,
            Element::Chars(ref set, within) => set.code_points().overlaps(code_points.clone()).then_some(within),
            _ => None,
        }
    }

    /// Counts the token that has just ended in each limited text that it reached into.
    fn end_token(&self, reading: &mut Reading) {
        for stack in &mut reading.stacks {
            let is_limited = matches!(self.program.elements[stack.position], Element::Chars(_, Within::Limited(_)));
            let is_untouched = stack.tail >= reading.first_new_tail && reading.partial.is_empty();
            stack.count += u64::from(is_limited && !is_untouched);
        }
    }

    /// `stack` with its notes changed.
    fn noted(&mut self, stack: Stack, change: impl FnOnce(&mut Notes)) -> Stack {
        let mut notes = self.notes[stack.notes].clone();
        change(&mut notes);
        Stack { notes: self.notes.insert_full(notes).0, ..stack }
    }

    /// The stacks that go on from an element of a set or a key.
    fn expand_in_set(&mut self, stack: Stack, todo: &mut Vec<Stack>) {
        let (at, members) = (|position| Stack { position, ..stack }, self.notes[stack.notes].members.clone());
        let next_members = |list: &List| {
            let fits = |member: &usize| list.listing.can_complete(&[&members[..], &[*member]].concat());
            Vec::from_iter((0..list.members.len()).filter(fits).map(|member| (member, list.members[member])))
        };
        match self.program.elements[stack.position] {
            Element::List(list) => {
                let list = &self.program.lists[list];
                todo.extend(list.listing.is_complete(&members).then_some(at(Program::END)));
                todo.extend((!next_members(list).is_empty()).then_some(at(list.separator)));
            }
            Element::Member(list) => {
                for (member, position) in next_members(&self.program.lists[list]) {
                    todo.push(self.noted(at(position), |notes| notes.members.push(member)));
                }
            }
            Element::Key(key) => {
                todo.push(at(*self.key_starts.entry((stack.position, stack.notes)).or_insert_with(|| {
                    let mut key = self.program.keys[key].clone();
                    self.notes[stack.notes].keys.iter().for_each(|text| key.remove(text));
                    Arc::make_mut(&mut self.program).write_key(&key, stack.position + 1)
                })))
            }
            Element::KeyEnd(back) => {
                todo.push(self.noted(at(back), |notes| _ = notes.keys.insert(std::mem::take(&mut notes.text))))
            }
            _ => unreachable!("no other element is a set's own"),
        }
    }

    fn takes_token(&self, stack: &Stack, id: u32) -> bool {
        matches!(&self.program.elements[stack.position], Element::Tokens(ids) if ids.contains(id))
    }

    /// Follows calls, repeats and returns until every stack has a terminal on top.
    fn expand(&mut self, mut todo: Vec<Stack>) -> Reading {
        let first_new_tail = self.tails.len();
        let mut reading = Reading { first_new_tail, ..Reading::default() };
        let (mut seen, mut begun) = (FxHashSet::default(), FxHashMap::default());
        while let Some(stack) = todo.pop() {
            if !seen.insert(stack) {
                continue;
            }
            match self.program.elements[stack.position] {
                Element::List(_) | Element::Member(_) | Element::Key(_) | Element::KeyEnd(_) => {
                    self.expand_in_set(stack, &mut todo)
                }
                Element::Chars(..) | Element::Tokens(_) => reading.stacks.push(stack),
                Element::Call { expr, or_skip } => {
                    let tail = *begun.entry(expr).or_insert_with(|| {
                        let tail = self.tails.len();
                        self.tails.push(Tail { expr, returns: Vec::new() });
                        todo.extend(self.program.alternatives(expr).iter().map(|&position| Stack::new(position, tail)));
                        tail
                    });
                    let back = self.skip_idle_frame(stack.moved_on(), first_new_tail);
                    self.tails[tail].returns.push(back);
                    if or_skip {
                        todo.push(stack.moved_on());
                    }
                }
                Element::Node { counted, node } => {
                    let counted = &self.program.counted[counted];
                    todo.extend(counted.choices(node, stack.count).map(|(position, count)| Stack {
                        position,
                        count,
                        ..stack
                    }));
                }
                Element::End if stack.tail == BOTTOM => reading.accepting = true,
                // `or_skip` stands for every empty match, so only what began earlier can end here.
                Element::End if stack.tail >= first_new_tail => {}
                Element::End => todo.extend(&self.tails[stack.tail].returns),
            }
        }
        reading
    }

    /// Keeps right recursion from growing the stack: of two frames that would only return, one is enough.
    fn skip_idle_frame(&self, back: Stack, first_new_tail: usize) -> Stack {
        let is_idle = |stack: Stack| matches!(self.program.elements[stack.position], Element::End);
        match self.tails[back.tail].returns[..] {
            [below] if back.tail < first_new_tail && below.tail != BOTTOM && is_idle(back) && is_idle(below) => below,
            _ => back,
        }
    }
}
