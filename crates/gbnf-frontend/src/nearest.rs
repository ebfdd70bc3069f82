//! The "did you mean" of errors about names.

/// Comparing takes quadratic time, and a slip in a longer name is not worth that.
const COMPARED_CHARS: usize = 80;
/// A hint is worth a few hundredths of a second: this many pairs of characters.
const COMPARED_PAIRS: usize = 20_000_000;

/// The candidate that `name` is most likely a slip for. Of very many candidates, only the first are tried.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |name: &str| name.chars().take(COMPARED_CHARS).collect::<String>().to_lowercase();
    let (name, mut pairs_left) = (fold(name), COMPARED_PAIRS);
    let scored = candidates.into_iter().map_while(|candidate| {
        let folded = fold(candidate);
        pairs_left = pairs_left.checked_sub((4 + name.len()) * (4 + folded.len()))?;
        Some((strsim::osa_distance(&name, &folded), candidate))
    });
    let close = scored.filter(|(distance, _)| *distance <= name.len().div_ceil(3));
    close.min_by_key(|(distance, _)| *distance).map(|(_, candidate)| candidate)
}
