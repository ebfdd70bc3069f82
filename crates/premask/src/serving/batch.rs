//! Masks for hosts that show whole rows of ids at each step, and never say what they did to them.
//!
//! Between two steps a row may have grown by a token, gone back and taken another way (assisted decoding), or become a
//! copy of another row (beam search). Each row goes to the matcher that has read most of it, which rolls back and reads
//! the rest. So a step compares the ids as memory, and parses only those that changed.

use super::Sequence;
use crate::{Result, TokenId, apply_bitmask};

/// Follows rows that each begin with a prompt of the same length.
#[derive(Clone, Debug)]
pub struct Batch {
    /// How many rows in turn have one grammar.
    share: usize,
    prompt_length: usize,
    /// The longest rows so far.
    length: usize,
    /// Each row's prompt, one after another.
    prompts: Vec<i64>,
    tracks: Vec<Track>,
}

/// A sequence, and the ids that it has accepted.
#[derive(Clone, Debug)]
struct Track {
    sequence: Sequence,
    ids: Vec<i64>,
}

impl Batch {
    /// A batch whose first step has these rows, which are the prompts.
    ///
    /// The rows are split evenly among `starts`, in order. `None` if they cannot be, or differ in length.
    pub fn new(starts: &[Sequence], prompts: &[&[i64]]) -> Option<Self> {
        let (length, share) = (prompts.first()?.len(), prompts.len().checked_div(starts.len())?);
        let fits = share * starts.len() == prompts.len() && prompts.iter().all(|prompt| prompt.len() == length);
        let track = |row: usize| Track { sequence: starts[row / share].clone(), ids: Vec::new() };
        fits.then(|| Self {
            share,
            prompt_length: length,
            length,
            prompts: prompts.concat(),
            tracks: (0..prompts.len()).map(track).collect(),
        })
    }

    /// Whether `rows` can be a step of this generation: the same prompts, and at most one more token than before.
    pub fn is_continued_by(&self, rows: &[&[i64]]) -> bool {
        let prompt = |index: usize| &self.prompts[index * self.prompt_length..][..self.prompt_length];
        rows.len() == self.tracks.len()
            && rows
                .iter()
                .enumerate()
                .all(|(index, row)| row.len() <= self.length + 1 && row.starts_with(prompt(index)))
    }

    /// Writes each row's mask. A row that has stopped, or that holds a forbidden token, allows only its stop tokens.
    ///
    /// # Panics
    ///
    /// If the batch [is not continued by](Self::is_continued_by) `rows`.
    pub fn fill_bitmasks<'a>(&mut self, rows: &[&[i64]], masks: impl IntoIterator<Item = &'a mut [u32]>) -> Result<()> {
        self.length = rows.iter().map(|row| row.len()).fold(self.length, usize::max);
        let outputs: Vec<_> = rows.iter().map(|row| &row[self.prompt_length..]).collect();
        let groups = self.tracks.chunks_mut(self.share).zip(outputs.chunks(self.share));
        let kept: Vec<_> = groups.flat_map(|(tracks, outputs)| assign(tracks, outputs)).collect();
        for (((track, output), kept), mask) in self.tracks.iter_mut().zip(outputs).zip(kept).zip(masks) {
            match track.follow(output, kept)? {
                true => track.sequence.fill_bitmask(mask)?,
                false => track.sequence.allow_only_stopping(mask),
            }
        }
        Ok(())
    }

    /// The sequence of each row, as of the last step.
    pub fn sequences(&self) -> impl Iterator<Item = &Sequence> {
        self.tracks.iter().map(|track| &track.sequence)
    }
}

impl Track {
    /// Moves to the end of `output`, whose first `kept` ids it has read. Says whether the output can go on.
    fn follow(&mut self, output: &[i64], kept: usize) -> Result<bool> {
        self.sequence.rollback(self.ids.len() - kept)?;
        self.ids.truncate(kept);
        for &id in &output[kept..] {
            let token = TokenId::try_from(id).unwrap_or(TokenId::MAX);
            if self.sequence.matcher().is_terminated() || !self.sequence.accept_tokens(&[token])? {
                return Ok(false);
            }
            self.ids.push(id);
        }
        Ok(true)
    }
}

/// Puts at each index a track that suits that output, and returns how many ids each pair has in common.
fn assign(tracks: &mut [Track], outputs: &[&[i64]]) -> Vec<usize> {
    let common = |(track, output): (&Track, &&[i64])| common_length(&track.ids, output);
    let mut kept: Vec<_> = tracks.iter().zip(outputs).map(common).collect();
    let mut free: Vec<_> = (0..tracks.len()).filter(|&row| kept[row] < tracks[row].ids.len()).collect();
    // An output that continues a free track takes it. The rest, beams that have just split, share what is left.
    for row in free.clone() {
        if let Some(&found) = free.iter().find(|&&other| outputs[row].starts_with(&tracks[other].ids)) {
            tracks.swap(row, found);
            kept[row] = tracks[row].ids.len();
            free.retain(|&other| other != row);
        }
    }
    if tracks.len() > 1 {
        free.into_iter().for_each(|row| kept[row] = common_length(&tracks[row].ids, outputs[row]));
    }
    kept
}

fn common_length(left: &[i64], right: &[i64]) -> usize {
    // Slices are compared by `memcmp`, which is many times faster than a loop that must find the place.
    const BLOCK: usize = 512;
    let length = left.len().min(right.len());
    let (left, right) = (&left[..length], &right[..length]);
    let Some(block) = left.chunks(BLOCK).zip(right.chunks(BLOCK)).position(|(left, right)| left != right) else {
        return length;
    };
    (block * BLOCK..length).find(|&index| left[index] != right[index]).unwrap_or(length)
}

/// Like [`apply_bitmask`], for logits in which something else has banned tokens. If it has banned every token that the
/// mask allows, the mask wins and they all get the logit 0, since a host would otherwise pick a forbidden one.
pub fn apply_bitmask_over_bans(logits: &mut [f32], mask: &[u32]) {
    let has_choice = |(block, &word): (&[f32], &u32)| {
        word != 0 && block.iter().enumerate().any(|(bit, &logit)| word & 1 << bit != 0 && logit != f32::NEG_INFINITY)
    };
    if !logits.chunks(32).zip(mask).any(has_choice) {
        logits.fill(0.0);
    }
    apply_bitmask(logits, mask, f32::NEG_INFINITY);
}
