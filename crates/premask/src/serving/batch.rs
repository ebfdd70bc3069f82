//! Masks for hosts that show whole rows of ids at each step, and never say what they did to them.

use super::Sequence;
use super::tracks::Tracks;
use crate::{Result, apply_bitmask};

/// Follows rows that each begin with a prompt of the same length.
///
/// Between two steps a row may grow, go back and take another way, or become a copy of another row with the same prompt.
/// It must not change an early id and keep the 32 latest, since a step does not read the whole output.
#[derive(Clone, Debug)]
pub struct Batch {
    prompt_length: usize,
    /// The longest rows so far.
    length: usize,
    groups: Vec<Group>,
}

/// Neighboring rows with one grammar and one prompt.
#[derive(Clone, Debug)]
struct Group {
    prompt: Box<[i64]>,
    tracks: Tracks,
}

impl Batch {
    /// A batch whose first step has these rows, which are the prompts.
    ///
    /// The rows are split evenly among `starts`, in order. `None` if they cannot be, or differ in length.
    pub fn new(starts: &[Sequence], prompts: &[&[i64]]) -> Option<Self> {
        let (length, share) = (prompts.first()?.len(), prompts.len().checked_div(starts.len())?);
        if share * starts.len() != prompts.len() || prompts.iter().any(|prompt| prompt.len() != length) {
            return None;
        }
        let groups = starts.iter().zip(prompts.chunks(share)).flat_map(|(start, prompts)| {
            let group = |same: &[&[i64]]| Group { prompt: same[0].into(), tracks: Tracks::new(start, same.len()) };
            prompts.chunk_by(PartialEq::eq).map(group)
        });
        Some(Self { prompt_length: length, length, groups: groups.collect() })
    }

    /// Whether `rows` can be a step of this generation: the same prompts, and at most one more token than before.
    pub fn is_continued_by(&self, rows: &[&[i64]]) -> bool {
        let prompts = || self.groups.iter().flat_map(|group| std::iter::repeat_n(&group.prompt, group.tracks.len()));
        rows.len() == prompts().count()
            && rows.iter().zip(prompts()).all(|(row, prompt)| row.len() <= self.length + 1 && row.starts_with(prompt))
    }

    /// Writes each row's mask. A row that has stopped, or that holds a forbidden token, allows only its stop tokens.
    ///
    /// # Panics
    ///
    /// If the batch [is not continued by](Self::is_continued_by) `rows`.
    pub fn fill_bitmasks<'a>(&mut self, rows: &[&[i64]], masks: impl IntoIterator<Item = &'a mut [u32]>) -> Result<()> {
        self.length = rows.iter().map(|row| row.len()).fold(self.length, usize::max);
        let outputs = Vec::from_iter(rows.iter().map(|row| &row[self.prompt_length..]));
        let (mut outputs, mut masks) = (&outputs[..], masks.into_iter());
        self.groups.iter_mut().try_for_each(|Group { tracks, .. }| {
            let outputs = outputs.split_off(..tracks.len()).expect("the batch has a row for each track");
            tracks.fill_bitmasks(outputs, &mut masks)
        })
    }

    /// The sequence of each row, as of the last step.
    pub fn sequences(&self) -> impl Iterator<Item = &Sequence> {
        self.groups.iter().flat_map(|group| group.tracks.sequences())
    }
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
