//! Random parsers, against an interpreter of the tests' own and against every short text.

use pda_core::reference::Machine;
use peg_frontend::peg::{Builder, Count, EventKind, Parser, Peg, PegErrorKind, Status};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::{allows, grammar, summary};

const ALPHABET: [char; 3] = ['a', 'b', 'é'];
const WORDS: [&str; 9] = ["", "a", "b", "é", "ab", "aa", "ba", "aba", "aéb"];

#[derive(Debug)]
enum Tree {
    Start,
    End,
    Literal(&'static str),
    Chars(&'static str, Count),
    Until([&'static str; 2]),
    Sequence(Vec<Tree>),
    Choice(Vec<Tree>),
    Repeat(Box<Tree>, Count),
    Look(Box<Tree>, bool),
    Tag(Box<Tree>),
    Atomic(Box<Tree>),
    /// The whole tree again.
    Root,
}

impl Tree {
    fn random(rng: &mut SmallRng, depth: usize, is_recursive: bool) -> Self {
        let min = rng.random_range(0..3) / rng.random_range(1..3);
        let count = Count { min, max: rng.random_bool(0.5).then(|| min + rng.random_range(0..3)) };
        let words = [(); 2].map(|()| *WORDS.choose(rng).unwrap());
        let (kind, flag) = (rng.random_range(if depth == 0 { 0..9 } else { 5..24 }), rng.random());
        let mut child = || Self::random(rng, depth - 1, is_recursive);
        match kind {
            0 if flag => Self::Start,
            0 => Self::End,
            1 | 5 if is_recursive => Self::Sequence(vec![Self::Literal(words[0]), Self::Root]),
            1..=5 => Self::Literal(words[0]),
            6 | 7 => Self::Chars(words[0], count),
            8 => Self::Until(words),
            9..=13 => Self::Sequence((0..2 + usize::from(flag)).map(|_| child()).collect()),
            14..=16 => Self::Choice((0..2 + usize::from(flag)).map(|_| child()).collect()),
            17..=19 => Self::Repeat(child().into(), count),
            20 => Self::Look(child().into(), flag),
            21 => Self::Atomic(child().into()),
            _ => Self::Tag(child().into()),
        }
    }

    fn peg<'b>(&self, p: &'b Builder) -> Peg<'b> {
        match self {
            Self::Start => p.start(),
            Self::End => p.end(),
            Self::Literal(text) => p.literal(text),
            Self::Chars(members, count) => p.chars(&format!("[{members}]"), *count).unwrap(),
            Self::Until(words) => p.until_one_of(*words),
            Self::Sequence(parts) => p.sequence(parts.iter().map(|part| part.peg(p))),
            Self::Choice(parts) => p.choice(parts.iter().map(|part| part.peg(p))),
            Self::Repeat(item, count) => p.repeat(item.peg(p), *count),
            Self::Look(ahead, true) => p.peek(ahead.peg(p)),
            Self::Look(ahead, false) => p.negate(ahead.peg(p)),
            Self::Tag(child) => p.tag("t", child.peg(p)),
            Self::Atomic(child) => p.atomic(child.peg(p)),
            Self::Root => p.reference("root"),
        }
    }

    /// Where it ends if it matches the complete `text` from `at`.
    fn end(&self, root: &Self, text: &str, at: usize) -> Option<usize> {
        let rounds = |count: &Count, round: &dyn Fn(usize) -> Option<usize>| {
            let ends = std::iter::successors(Some(at), |&at| round(at).filter(|&end| end > at)).enumerate();
            let (rounds, end) = ends.take(count.max.map_or(usize::MAX, |max| max as usize + 1)).last()?;
            (rounds as u64 >= count.min).then_some(end)
        };
        match self {
            Self::Start => (at == 0).then_some(at),
            Self::End => (at == text.len()).then_some(at),
            Self::Literal(word) => text[at..].starts_with(word).then_some(at + word.len()),
            Self::Chars(members, count) => rounds(count, &|at| {
                text[at..].chars().next().filter(|&next| members.contains(next)).map(|next| at + next.len_utf8())
            }),
            Self::Until(words) => {
                let found = words.iter().filter(|word| !word.is_empty()).filter_map(|word| text[at..].find(word));
                Some(found.min().map_or(text.len(), |offset| at + offset))
            }
            Self::Sequence(parts) => parts.iter().try_fold(at, |at, part| part.end(root, text, at)),
            Self::Choice(parts) => parts.iter().find_map(|part| part.end(root, text, at)),
            Self::Repeat(item, count) => rounds(count, &|at| item.end(root, text, at)),
            Self::Look(ahead, wanted) => (ahead.end(root, text, at).is_some() == *wanted).then_some(at),
            Self::Tag(child) | Self::Atomic(child) => child.end(root, text, at),
            Self::Root => root.end(root, text, at),
        }
    }
}

/// Random trees with their parsers, which have been saved and loaded. Those of odd seeds may be recursive.
fn parsers(count: u64) -> impl Iterator<Item = (Tree, Parser)> {
    (0..count).filter_map(|seed| {
        let tree = Tree::random(&mut SmallRng::seed_from_u64(seed), 2 + seed as usize / 2 % 3, seed % 2 == 1);
        let p = Builder::new();
        match p.build(p.rule("root", tree.peg(&p))) {
            Ok(parser) => Some((tree, Parser::from_json(&parser.to_json()).unwrap())),
            Err(error) if matches!(error.kind, PegErrorKind::LeftRecursion(_)) => None,
            Err(error) => panic!("{error}"),
        }
    })
}

fn texts(max_chars: usize) -> Vec<String> {
    let longer = |texts: &Vec<String>| {
        Some(texts.iter().flat_map(|text| ALPHABET.map(|next| format!("{text}{next}"))).collect())
    };
    std::iter::successors(Some(vec![String::new()]), longer).take(max_chars + 1).flatten().collect()
}

#[test]
fn a_grammar_allows_exactly_what_parses() {
    let (texts, mut exact, mut inexact) = (texts(5), 0, 0);
    for (tree, parser) in parsers(700) {
        let machine = match grammar(&parser) {
            Ok(grammar) => Some(Machine::new(&grammar)),
            Err(error) if error.kind == PegErrorKind::MatchesNothing => None,
            Err(error) => {
                assert!(matches!(error.kind, PegErrorKind::Inexact(_)), "{error}\n{parser}");
                inexact += 1;
                continue;
            }
        };
        exact += usize::from(machine.is_some());
        for text in &texts {
            let (expected, parse) = (tree.end(&tree, text, 0), parser.parse(text).unwrap());
            assert_eq!((parse.status() == Status::Success).then_some(parse.end()), expected, "{text:?}\n{parser}");
            let is_allowed = machine.as_ref().is_some_and(|machine| allows(machine, text));
            assert_eq!(is_allowed, expected == Some(text.len()), "{text:?}\n{parser}");
        }
    }
    assert!(exact > 350 && inexact < 50, "{exact} exact, {inexact} not");
}

#[test]
fn any_chunking_of_any_prefix_parses_as_a_fresh_parse_does() {
    let rng = &mut SmallRng::seed_from_u64(1);
    let texts = texts(7);
    for (_, parser) in parsers(1000) {
        for text in texts.sample(rng, 20).chain(&texts[..13]) {
            let (mut stream, mut fed, mut events) = (parser.stream(), 0, Vec::new());
            let mut log = |event: peg_frontend::peg::Event| events.push((event.kind, event.start, event.bytes.len()));
            while fed < text.len() {
                let piece = &text.as_bytes()[fed..text.len().min(fed + rng.random_range(0..4))];
                stream.feed(piece).unwrap().for_each(&mut log);
                fed += piece.len();
                let fresh = parser.parse_partial(&text.as_bytes()[..fed]).unwrap();
                assert_eq!(stream.result().unwrap().to_string(), fresh.to_string(), "{text:?}\n{parser}");
            }
            stream.end(false).unwrap().for_each(&mut log);
            let parse = stream.finish().unwrap();
            assert_eq!(summary(&parse), summary(&parser.parse(text).unwrap()), "{text:?}\n{parser}");
            if parse.status() == Status::Success {
                // No event was taken back: together they are the tree.
                let of_kind = |kind| events.iter().filter(move |event| event.0 == kind).map(|event| (event.1, event.2));
                let mut spans: Vec<_> = parse.descendants().map(|node| (node.start(), node.bytes().len())).collect();
                assert!(of_kind(EventKind::Open).eq(spans.iter().map(|span| (span.0, 0))), "{text:?}\n{parser}");
                let mut closed: Vec<_> = of_kind(EventKind::Close).collect();
                [&mut spans, &mut closed].into_iter().for_each(|spans| spans.sort_unstable());
                assert_eq!(closed, spans, "{text:?}\n{parser}");
                assert_eq!(
                    of_kind(EventKind::Text).map(|text| text.1).sum::<usize>(),
                    parse.end(),
                    "{text:?}\n{parser}"
                );
            }
        }
    }
}
