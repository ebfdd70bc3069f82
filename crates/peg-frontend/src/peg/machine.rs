//! Runs a parser, with its stack on the heap.
//!
//! Invariant: a machine that is waiting has decided nothing from where the input ends. So it can go on when more
//! arrives, and a copy of it that is made to finish gives what a fresh parse would.

use super::op::{Op, OpId, Wrapper};
use super::parser::Program;
use super::scan::{Input, Progress, Scan, Verdict};
use super::tree::Entry;
use super::{PegError, PegErrorKind, Status};

/// What one step counts as in the terms of `max_work`. It may keep a frame or an entry.
const WORK_PER_STEP: u64 = 10;
/// The steps that each byte of input adds to what a parse may take, at most.
const STEPS_PER_BYTE: usize = 1024;
/// The frames and entries that each byte adds to what a parse may keep.
const KEPT_PER_BYTE: usize = 64;

/// What the end of the input means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// More will come: wait for it.
    Wait,
    /// More may come, and a result is wanted now.
    Partial,
    Complete,
}

#[derive(Clone, Debug)]
pub struct Machine {
    pub stack: Vec<Frame>,
    /// The tree so far, in pre-order.
    pub entries: Vec<Entry>,
    pub position: usize,
    pub next: Next,
    /// How far the operation that is waiting has read from `position`.
    pub progress: Progress,
    /// The furthest place at which something failed.
    pub furthest: usize,
    /// Whether rules make nodes, as tags do.
    pub records_rules: bool,
    /// The frames below this one have not changed since a reader last set it.
    pub steady_frames: usize,
    /// The entries below this one have not been dropped since a reader last set it.
    pub steady_entries: usize,
    steps: usize,
}

/// An operation that is waiting for one of its children.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub op: OpId,
    /// Where it, or the current round of a repeat, began.
    pub start: usize,
    /// How many entries there were then.
    pub mark: usize,
    /// The number of that child, or of the round.
    pub turn: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Enter(OpId),
    /// The repeat on top of the stack may begin a round.
    Round,
    /// The child of the top frame has matched, or has not.
    Return(bool),
    Done(Status),
}

/// Sees each operation begin, with no status, and end. It gets the depth of the stack and the position too.
pub type Observer<'a> = &'a mut dyn FnMut(OpId, Option<Status>, usize, usize);

impl Machine {
    pub fn new(program: &Program, position: usize) -> Self {
        Self {
            stack: Vec::new(),
            entries: Vec::new(),
            position,
            next: Next::Enter(program.root),
            progress: Progress::default(),
            furthest: position,
            records_rules: true,
            steady_frames: 0,
            steady_entries: 0,
            steps: 0,
        }
    }

    /// Runs until it is done, or must wait.
    pub fn run(
        &mut self,
        program: &Program,
        input: &Input,
        ending: Ending,
        observer: Option<Observer>,
    ) -> Result<(), PegError> {
        let base = usize::try_from(program.max_work / WORK_PER_STEP).unwrap_or(usize::MAX);
        let allowance = |per_byte| input.bytes.len().saturating_mul(per_byte).saturating_add(base);
        let (max_steps, max_kept) =
            (allowance(STEPS_PER_BYTE.min(64 + 2 * program.ops.len())), allowance(KEPT_PER_BYTE));
        let mut run = Run { machine: self, program, input, ending, observer };
        while run.machine.steps <= max_steps && run.machine.stack.len() + run.machine.entries.len() <= max_kept {
            let next = match run.machine.next {
                Next::Enter(op) => run.enter(op),
                Next::Round => run.round(),
                Next::Return(has_matched) => Some(run.resume(has_matched)),
                Next::Done(_) => None,
            };
            let Some(next) = next else { return Ok(()) };
            run.machine.next = next;
            run.machine.steps += 1;
        }
        Err(PegErrorKind::Backtracking(input.bytes.len()).into())
    }

    pub fn status(&self) -> Option<Status> {
        if let Next::Done(status) = self.next { Some(status) } else { None }
    }

    /// Undoes all that came after the start of `frame`.
    fn rewind(&mut self, frame: &Frame) {
        self.position = frame.start;
        self.drop_entries(frame.mark);
    }

    fn drop_entries(&mut self, kept: usize) {
        self.entries.truncate(kept);
        self.steady_entries = self.steady_entries.min(kept);
    }

    fn makes_node(&self, op: &Op) -> bool {
        op.tag().is_some() || (self.records_rules && op.rule_name().is_some())
    }
}

struct Run<'a, 'o> {
    machine: &'a mut Machine,
    program: &'a Program,
    input: &'a Input,
    ending: Ending,
    observer: Option<Observer<'o>>,
}

/// Each step returns the next one, or `None` to wait for input and then take the same step again.
impl Run<'_, '_> {
    fn observe(&mut self, op: OpId, status: Option<Status>) {
        if let Some(observer) = &mut self.observer {
            observer(op, status, self.machine.stack.len(), self.machine.position);
        }
    }

    fn enter(&mut self, id: OpId) -> Option<Next> {
        self.observe(id, None);
        let (op, machine) = (self.program.op(id), &mut *self.machine);
        let next = match (op, op.children().first()) {
            (Op::Repeat(..), _) => Next::Round,
            (_, Some(&child)) => Next::Enter(child),
            (Op::Sequence(_), None) => return Some(self.leave(id, true)),
            (Op::Choice(_), None) => return Some(self.leave(id, false)),
            _ => return self.scan(id),
        };
        machine.stack.push(Frame { op: id, start: machine.position, mark: machine.entries.len(), turn: 0 });
        if machine.makes_node(op) {
            machine.entries.push(Entry::open(id, machine.position));
        }
        Some(next)
    }

    fn scan(&mut self, id: OpId) -> Option<Next> {
        let Machine { position, progress, steps, furthest, .. } = self.machine;
        let (is_complete, bytes_before) = (self.ending == Ending::Complete, progress.bytes);
        let verdict = Scan { input: self.input, start: *position, is_complete, progress }.run(self.program.op(id));
        *steps += progress.bytes - bytes_before;
        if self.ending == Ending::Wait && matches!(verdict, Verdict::Starved { .. }) {
            return None;
        }
        *position += std::mem::take(progress).bytes;
        Some(match verdict {
            Verdict::Match | Verdict::Starved { would_match: true } => self.leave(id, true),
            Verdict::Fail => {
                *furthest = (*furthest).max(*position);
                self.leave(id, false)
            }
            Verdict::Starved { would_match: false } => {
                self.observe(id, Some(Status::NeedMore));
                self.need_more()
            }
        })
    }

    fn round(&mut self) -> Option<Next> {
        let machine = &mut *self.machine;
        let frame = machine.stack.last_mut().expect("a round belongs to a repeat");
        let &Op::Repeat(item, count) = self.program.op(frame.op) else { unreachable!("only a repeat has rounds") };
        (frame.start, frame.mark) = (machine.position, machine.entries.len());
        let (is_enough, is_full) = (frame.turn as u64 >= count.min, Some(frame.turn as u64) == count.max);
        Some(match self.ending {
            _ if is_full => self.pop(is_enough),
            _ if machine.position < self.input.bytes.len() => Next::Enter(item),
            Ending::Wait => return None,
            Ending::Partial if !is_enough => self.need_more(),
            _ => self.pop(is_enough),
        })
    }

    fn resume(&mut self, has_matched: bool) -> Next {
        let machine = &mut *self.machine;
        let Some(top) = machine.stack.len().checked_sub(1) else {
            if !has_matched {
                machine.position = machine.furthest;
                machine.drop_entries(0);
            }
            return Next::Done(if has_matched { Status::Success } else { Status::Fail });
        };
        machine.steady_frames = machine.steady_frames.min(top);
        machine.stack[top].turn += 1;
        let frame = machine.stack[top];
        match self.program.op(frame.op) {
            Op::Sequence(parts) if has_matched && frame.turn < parts.len() => Next::Enter(parts[frame.turn]),
            Op::Choice(alternatives) if !has_matched && frame.turn < alternatives.len() => {
                machine.rewind(&frame);
                Next::Enter(alternatives[frame.turn])
            }
            Op::Repeat(..) if has_matched && machine.position > frame.start => Next::Round,
            Op::Repeat(_, count) => {
                machine.rewind(&frame);
                self.pop(frame.turn as u64 > count.min)
            }
            Op::Wrap(_, wrapper) if wrapper.is_lookahead() => {
                machine.rewind(&frame);
                self.pop(has_matched == matches!(wrapper, Wrapper::Peek))
            }
            op => {
                if has_matched && machine.makes_node(op) {
                    Entry::close(&mut machine.entries, frame.mark, machine.position, false);
                }
                self.pop(has_matched)
            }
        }
    }

    fn pop(&mut self, has_matched: bool) -> Next {
        let frame = self.machine.stack.pop().expect("only a frame's own step pops it");
        self.machine.steady_frames = self.machine.steady_frames.min(self.machine.stack.len());
        if !has_matched {
            self.machine.furthest = self.machine.furthest.max(self.machine.position);
        }
        self.leave(frame.op, has_matched)
    }

    fn leave(&mut self, op: OpId, has_matched: bool) -> Next {
        self.observe(op, Some(if has_matched { Status::Success } else { Status::Fail }));
        Next::Return(has_matched)
    }

    /// Ends every open operation where the input ran out.
    fn need_more(&mut self) -> Next {
        while let Some(frame) = self.machine.stack.pop() {
            let machine = &mut *self.machine;
            match self.program.op(frame.op) {
                Op::Wrap(_, Wrapper::Atomic) => machine.drop_entries(frame.mark),
                Op::Wrap(_, wrapper) if wrapper.is_lookahead() => machine.rewind(&frame),
                op if machine.makes_node(op) => Entry::close(&mut machine.entries, frame.mark, machine.position, true),
                _ => {}
            }
            self.observe(frame.op, Some(Status::NeedMore));
        }
        Next::Done(Status::NeedMore)
    }
}
