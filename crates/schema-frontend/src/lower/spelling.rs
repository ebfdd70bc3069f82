//! How characters are written inside a JSON string.
//!
//! A free string takes every escape. Elsewhere a printable ASCII character has only its shortest spelling, since no
//! writer escapes it and each spelling costs states. Any other character may be written as itself or with `\u`.
//! Half a surrogate pair is never written.

use std::fmt::Write;
use std::ops::Range;

use fxhash::{FxBuildHasher, FxHashMap};
use gbnf_frontend::regular::Spelling;
use gbnf_frontend::{Builder, CharSet, Count, ExprId, Place, RangeSet, limits};
use indexmap::IndexMap;

/// The characters that have an escape of one letter, with that letter.
const SHORT_ESCAPES: [(char, char); 8] =
    [('"', '"'), ('\\', '\\'), ('/', '/'), ('\u{8}', 'b'), ('\u{C}', 'f'), ('\n', 'n'), ('\r', 'r'), ('\t', 't')];
const ASTRAL: Range<u32> = 0x1_0000..0x11_0000;

/// `text` as a JSON string, in the two ways that writers use: with other characters than ASCII as they are, or escaped.
/// The second needs `takes_escapes`.
pub fn quoted(builder: &mut Builder, text: &str, takes_escapes: bool) -> ExprId {
    let plain = serde_json::to_string(text).expect("a string can be serialized");
    let plain_expr = builder.literal(&plain);
    if !takes_escapes || plain.bytes().all(|byte| byte <= b'~') {
        return plain_expr;
    }
    let mut escaped = String::new();
    for unit in plain.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..=b'~') => escaped.push(byte.into()),
            _ => write!(escaped, "\\u{unit:04x}").expect("a string takes any text"),
        }
    }
    let spellings = [plain_expr, builder.literal(&escaped)];
    builder.choice(spellings)
}

/// Gives each character one spelling: the text that is listed for it, or else itself.
pub struct Replacements<'a, S>(pub &'a [(char, S)]);

impl<S: AsRef<str>> Spelling for Replacements<'_, S> {
    fn class(&mut self, builder: &mut Builder, set: CharSet) -> ExprId {
        let replaced = self.0.iter().filter(|(character, _)| set.contains(*character));
        let texts: Vec<_> = replaced.clone().map(|(_, text)| builder.literal(text.as_ref())).collect();
        let others = set.difference(&replaced.map(|&(character, _)| character..=character).collect());
        let spellings = [builder.class(others), builder.choice(texts)];
        builder.choice(spellings)
    }

    fn literal(&mut self, builder: &mut Builder, text: &str) -> ExprId {
        let mut written = String::with_capacity(text.len());
        for character in text.chars() {
            match self.0.iter().find(|(replaced, _)| *replaced == character) {
                Some((_, replacement)) => written.push_str(replacement.as_ref()),
                None => written.push(character),
            }
        }
        builder.literal(&written)
    }
}

/// Spells sets of characters, and remembers what it has made.
pub struct Escapes {
    /// The characters that may stand for themselves.
    unescaped: CharSet,
    /// The characters that a constrained string writes only as themselves.
    printable: CharSet,
    classes: FxHashMap<CharSet, ExprId>,
    escapes: FxHashMap<CharSet, ExprId>,
    any_character: Option<ExprId>,
    rest: Option<ExprId>,
}

impl Default for Escapes {
    fn default() -> Self {
        Self {
            unescaped: CharSet::from_iter([' '..='!', '#'..='[', ']'..=char::MAX]),
            printable: CharSet::from_iter([' '..='!', '#'..='[', ']'..='~']),
            classes: FxHashMap::default(),
            escapes: FxHashMap::default(),
            any_character: None,
            rest: None,
        }
    }
}

impl Escapes {
    /// Any character, in any spelling.
    pub fn any_character(&mut self, builder: &mut Builder) -> ExprId {
        self.any_character.unwrap_or_else(|| {
            let spellings = [builder.class(self.unescaped.clone()), escape(builder, &CharSet::any(), &CharSet::any())];
            *self.any_character.insert(builder.choice(spellings))
        })
    }

    /// Any characters, and the closing quote.
    pub fn rest(&mut self, builder: &mut Builder) -> ExprId {
        self.rest.unwrap_or_else(|| {
            let character = self.any_character(builder);
            let parts = [builder.repeat(character, Count::ANY), builder.literal("\"")];
            let body = builder.sequence(parts);
            *self.rest.insert(builder.rule("string-rest", Place::Unknown, body))
        })
    }
}

impl Spelling for Escapes {
    fn class(&mut self, builder: &mut Builder, set: CharSet) -> ExprId {
        if limits::spend(4 + set.code_points().ranges().len()).is_err() {
            return ExprId::NOTHING;
        } else if let Some(&known) = self.classes.get(&set) {
            return known;
        }
        let escaped = *self
            .escapes
            .entry(set.difference(&self.printable))
            .or_insert_with_key(|escaped| escape(builder, escaped, &escaped.difference(&CharSet::from(' '..='~'))));
        let spellings = [builder.class(set.intersection(&self.unescaped)), escaped];
        *self.classes.entry(set).or_insert(builder.choice(spellings))
    }

    fn literal(&mut self, builder: &mut Builder, text: &str) -> ExprId {
        let mut parts = Vec::new();
        let mut start = 0;
        for (offset, special) in text.char_indices().filter(|(_, it)| !matches!(it, ' '..='!' | '#'..='[' | ']'..='~'))
        {
            parts.extend([builder.literal(&text[start..offset]), self.class(builder, special.into())]);
            start = offset + special.len_utf8();
        }
        parts.push(builder.literal(&text[start..]));
        builder.sequence(parts)
    }
}

/// A backslash, then the letter of a character in `by_letter` or the code of one in `by_code`.
fn escape(builder: &mut Builder, by_letter: &CharSet, by_code: &CharSet) -> ExprId {
    if by_letter.is_empty() {
        return ExprId::NOTHING;
    }
    let letters = SHORT_ESCAPES.into_iter().filter(|(character, _)| by_letter.contains(*character));
    let letter = builder.class(letters.map(|(_, letter)| letter..=letter).collect());
    let [backslash, u, second_unit] = ["\\", "u", "\\u"].map(|text| builder.literal(text));
    let mut codes = vec![hex(builder, by_code.code_points(), 0..ASTRAL.start)];
    for (lows, highs) in surrogate_pairs(by_code) {
        let pair = [hex(builder, &highs, 0..ASTRAL.start), second_unit, hex(builder, &lows, 0..ASTRAL.start)];
        codes.push(builder.sequence(pair));
    }
    let code = [u, builder.choice(codes)];
    let tails = [letter, builder.sequence(code)];
    let parts = [backslash, builder.choice(tails)];
    builder.sequence(parts)
}

/// The characters of `set` that take two units, as sets of low surrogates with the high ones that go before them.
fn surrogate_pairs(set: &CharSet) -> IndexMap<RangeSet<u32>, RangeSet<u32>, FxBuildHasher> {
    let astral = set.code_points().intersection(&ASTRAL.into());
    let mut pairs = IndexMap::<_, RangeSet<u32>, _>::default();
    let mut next = ASTRAL.start;
    for range in astral.ranges() {
        while next < range.end {
            let first = next.max(range.start & !0x3FF);
            // Blocks that one range covers entirely are alike, and are taken together.
            next = if range.start <= first { (range.end & !0x3FF).max(first + 0x400) } else { first + 0x400 };
            let block = RangeSet::from(first..first + 0x400).intersection(&astral);
            let lows = block.ranges().iter().map(|codes| codes.start - first + 0xDC00..codes.end - first + 0xDC00);
            let high = |code| 0xD800 + (code - ASTRAL.start) / 0x400;
            let highs = pairs.entry(lows.collect()).or_default();
            *highs = highs.union(&(high(first)..high(next)).into());
        }
    }
    pairs
}

/// The hex digits, in either case, that tell apart the members of `units` in `block`, whose size is a power of 16.
fn hex(builder: &mut Builder, units: &RangeSet<u32>, block: Range<u32>) -> ExprId {
    let size = block.len() as u32 / 16;
    if !units.overlaps(block.clone()) {
        return ExprId::NOTHING;
    } else if size == 0 {
        return ExprId::EMPTY;
    }
    let is_full = |part: &Range<u32>| {
        let ranges = units.ranges();
        let first = ranges.get(ranges.partition_point(|range| range.end <= part.start));
        first.is_some_and(|range| range.start <= part.start && part.end <= range.end)
    };
    _ = limits::spend(64);
    let mut full_tail = None;
    let tails: [_; 16] = std::array::from_fn(|digit| {
        let part = block.start + digit as u32 * size..block.start + (digit as u32 + 1) * size;
        if is_full(&part) {
            *full_tail.get_or_insert_with(|| hex(builder, units, part))
        } else {
            hex(builder, units, part)
        }
    });
    let distinct = (0..16).filter(|&digit| tails[digit] != ExprId::NOTHING && !tails[..digit].contains(&tails[digit]));
    let alternatives = distinct.map(|first| {
        let has_tail = |digit: &char| digit.to_digit(16).is_some_and(|value| tails[value as usize] == tails[first]);
        let digit =
            builder.class("0123456789ABCDEFabcdef".chars().filter(has_tail).map(|digit| digit..=digit).collect());
        builder.sequence([digit, tails[first]])
    });
    let alternatives: Vec<_> = alternatives.collect();
    builder.choice(alternatives)
}
