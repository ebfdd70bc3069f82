//! Follows the outputs of one prompt, at a cost for each step that does not grow with their length.
//!
//! Between two steps an output may have grown by a token, gone back and taken another way (assisted decoding), or
//! become a copy of another (beam search). Each goes to the track that has read most of it, which rolls back and reads
//! the rest.
//!
//! In all those cases an output is a prefix of some track, and at most one token more. So its older ids need only be
//! read where the tracks differ from each other. If its recent ids show that it is anything else, all are compared.

use super::Sequence;
use crate::{Result, TokenId};

/// At least this many of the latest ids are compared, and fewer than twice as many.
const RECENT_IDS: usize = 32;

/// One track for each output.
#[derive(Clone, Debug)]
pub(super) struct Tracks {
    tracks: Vec<Track>,
    landmarks: Landmarks,
}

/// A sequence, and the output that it was last shown.
#[derive(Clone, Debug)]
struct Track {
    sequence: Sequence,
    ids: Vec<i64>,
    /// How many of `ids` the sequence has taken. That is fewer than all after a stop token or a forbidden one.
    accepted: usize,
}

/// The places at which ids are compared.
#[derive(Clone, Debug, Default)]
struct Landmarks {
    /// Ascending. If two tracks differ before `recent`, the first place where they do is among these.
    forks: Vec<usize>,
    /// Every place from here on. No track or output is shorter than this.
    recent: usize,
}

impl Tracks {
    pub fn new(start: &Sequence, count: usize) -> Self {
        let track = Track { sequence: start.clone(), ids: Vec::new(), accepted: 0 };
        Self { tracks: vec![track; count], landmarks: Landmarks::default() }
    }

    pub fn len(&self) -> usize {
        self.tracks.len()
    }

    pub fn sequences(&self) -> impl Iterator<Item = &Sequence> {
        self.tracks.iter().map(|track| &track.sequence)
    }

    /// Writes the mask after each output.
    pub fn fill_bitmasks<'a>(&mut self, outputs: &[&[i64]], masks: impl Iterator<Item = &'a mut [u32]>) -> Result<()> {
        self.move_landmarks(outputs);
        let kept = self.assign(outputs);
        for (((track, output), kept), mask) in self.tracks.iter_mut().zip(outputs).zip(kept).zip(masks) {
            match track.follow(output, kept)? {
                true => track.sequence.fill_bitmask(mask)?,
                false => track.sequence.allow_only_stopping(mask),
            }
        }
        Ok(())
    }

    fn move_landmarks(&mut self, outputs: &[&[i64]]) {
        let known = || self.tracks.iter().map(|track| &track.ids[..]);
        let shortest = known().chain(outputs.iter().copied()).map(<[_]>::len).min().unwrap_or(0);
        let recent = (shortest / RECENT_IDS).saturating_sub(1) * RECENT_IDS;
        if recent != self.landmarks.recent {
            self.landmarks = self.landmarks.moved_to(recent, known().collect());
        }
        // Most outputs come from their own track, so the search begins there.
        let comes_from_a_track = |(row, output): (usize, &&[i64])| {
            known().skip(row).chain(known()).any(|ids| self.landmarks.common_length(ids, output) + 1 >= output.len())
        };
        if !outputs.iter().enumerate().all(comes_from_a_track) {
            self.landmarks = Landmarks::default();
        }
    }

    /// Puts at each index a track that suits that output, and returns how many ids each pair has in common.
    fn assign(&mut self, outputs: &[&[i64]]) -> Vec<usize> {
        let Self { tracks, landmarks } = self;
        let common = |track: &Track, row: usize| landmarks.common_length(&track.ids, outputs[row]);
        let mut kept = Vec::from_iter(tracks.iter().enumerate().map(|(row, track)| common(track, row)));
        let mut free = Vec::from_iter((0..tracks.len()).filter(|&row| kept[row] < tracks[row].ids.len()));
        // An output that continues a free track takes it. The rest, beams that have just split, share what is left.
        for row in free.clone() {
            if let Some(&found) = free.iter().find(|&&other| common(&tracks[other], row) == tracks[other].ids.len()) {
                tracks.swap(row, found);
                kept[row] = tracks[row].ids.len();
                free.retain(|&other| other != row);
            }
        }
        free.into_iter().for_each(|row| kept[row] = common(&tracks[row], row));
        kept
    }
}

impl Track {
    /// Moves to the end of `output`, whose first `kept` ids are its own. Says whether the output can go on.
    fn follow(&mut self, output: &[i64], kept: usize) -> Result<bool> {
        self.sequence.rollback(self.accepted.saturating_sub(kept))?;
        self.accepted = self.accepted.min(kept);
        self.ids.truncate(kept);
        self.ids.extend_from_slice(&output[kept..]);
        while let Some(&id) = self.ids.get(self.accepted) {
            let token = TokenId::try_from(id).unwrap_or(TokenId::MAX);
            if self.sequence.matcher().is_terminated() || !self.sequence.accept_tokens(&[token])? {
                return Ok(false);
            }
            self.accepted += 1;
        }
        Ok(true)
    }
}

impl Landmarks {
    /// How many leading ids the two share, given that each begins as some track does up to `recent`.
    fn common_length(&self, left: &[i64], right: &[i64]) -> usize {
        let fork = self.forks.iter().copied().find(|&place| left[place] != right[place]);
        fork.unwrap_or_else(|| {
            let pairs = left[self.recent..].iter().zip(&right[self.recent..]);
            self.recent + pairs.take_while(|(left, right)| left == right).count()
        })
    }

    /// The landmarks of the same tracks for another `recent`.
    fn moved_to(&self, recent: usize, mut tracks: Vec<&[i64]>) -> Self {
        // In sorted order, two tracks first differ where some pair of neighbors between them does.
        tracks.sort_by(|left, right| {
            let place = self.common_length(left, right);
            left.get(place).cmp(&right.get(place))
        });
        let places = tracks.windows(2).map(|pair| self.common_length(pair[0], pair[1]));
        let mut forks = Vec::from_iter(places.filter(|&place| place < recent));
        forks.sort_unstable();
        forks.dedup();
        Self { forks, recent }
    }
}
