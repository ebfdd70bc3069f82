//! The combinators.

use std::cell::RefCell;

use gbnf_frontend::limits::{metered, spend};
use gbnf_frontend::{CharSet, Count};
use schema_frontend::Json;

use super::op::{Op, OpId, Schema, Stops, Wrapper};
use super::parser::Draft;
use super::{IntoPeg, Parser, Peg, PegError, class};

/// Makes parsers out of smaller ones.
#[derive(Debug, Default)]
pub struct Builder(RefCell<Draft>);

/// A delimiter of [`Builder::through`], and the parser for what follows it.
pub type Branch<'b> = (Peg<'b>, Option<Peg<'b>>);

impl Builder {
    /// A builder with no rules.
    pub fn new() -> Self {
        Self::default()
    }

    /// The parser that starts at `root`. It is an error if a rule is missing or is left-recursive.
    pub fn build(&self, root: impl IntoPeg) -> Result<Parser, PegError> {
        let root = self.id(root);
        metered(|| Parser::built(self.0.borrow().clone(), root))?
    }

    fn add(&self, op: Op) -> Peg<'_> {
        let ops = &mut self.0.borrow_mut().ops;
        ops.push(op);
        Peg { builder: self, id: OpId::new(ops.len() - 1) }
    }

    fn id(&self, parser: impl IntoPeg) -> OpId {
        parser.into_peg(self).id
    }

    fn wrap(&self, child: impl IntoPeg, wrapper: Wrapper) -> Peg<'_> {
        self.add(Op::Wrap(self.id(child), wrapper))
    }

    /// The empty text.
    pub fn eps(&self) -> Peg<'_> {
        self.literal("")
    }

    /// The empty text, at the start of the input only.
    pub fn start(&self) -> Peg<'_> {
        self.add(Op::Start)
    }

    /// The empty text, at the end of the input only.
    pub fn end(&self) -> Peg<'_> {
        self.add(Op::End)
    }

    /// This text. In a grammar, a special token may stand for its spelling.
    pub fn literal(&self, text: &str) -> Peg<'_> {
        self.add(Op::Literal(text.into()))
    }

    /// In a grammar, the one token of this spelling, or a literal if the vocabulary has none. It parses as a literal.
    pub fn token(&self, spelling: &str) -> Peg<'_> {
        if spelling.is_empty() { self.eps() } else { self.add(Op::Token(spelling.into())) }
    }

    /// One whole token whose id is, or with `negated` is not, among `ids`. Only input that was given through
    /// [`Stream::feed_token`](super::Stream::feed_token) can match.
    pub fn token_ids(&self, ids: impl IntoIterator<Item = u32>, negated: bool) -> Peg<'_> {
        self.add(Op::TokenIds { ids: ids.into_iter().map(|id| id..id.saturating_add(1)).collect(), negated })
    }

    /// One character.
    pub fn any(&self) -> Peg<'_> {
        self.class(CharSet::any(), Count::between(1, 1))
    }

    /// As many characters of a class such as `[a-z_]` as there are, within `count`.
    pub fn chars(&self, class: &str, count: Count) -> Result<Peg<'_>, PegError> {
        Ok(self.class(class::parse(class)?, count))
    }

    pub(crate) fn class(&self, set: CharSet, count: Count) -> Peg<'_> {
        self.add(Op::Chars(set, count))
    }

    /// Any ASCII whitespace. A grammar writes nothing, a space, or one or two line ends and up to 20 spaces or tabs.
    pub fn space(&self) -> Peg<'_> {
        self.add(Op::Space)
    }

    /// Each of `parts` in turn.
    pub fn sequence(&self, parts: impl IntoIterator<Item = impl IntoPeg>) -> Peg<'_> {
        self.add(Op::Sequence(parts.into_iter().map(|part| self.id(part)).collect()))
    }

    /// The first of `alternatives` that matches. The choice is never revised.
    pub fn choice(&self, alternatives: impl IntoIterator<Item = impl IntoPeg>) -> Peg<'_> {
        self.add(Op::Choice(alternatives.into_iter().map(|alternative| self.id(alternative)).collect()))
    }

    /// `item` as often as it matches, within `count`. It never gives a round back, and an empty round ends it.
    pub fn repeat(&self, item: impl IntoPeg, count: Count) -> Peg<'_> {
        self.add(Op::Repeat(self.id(item), count))
    }

    /// `item` if it matches.
    pub fn optional(&self, item: impl IntoPeg) -> Peg<'_> {
        self.repeat(item, Count::OPTIONAL)
    }

    /// `item` as often as it matches.
    pub fn zero_or_more(&self, item: impl IntoPeg) -> Peg<'_> {
        self.repeat(item, Count::ANY)
    }

    /// `item` as often as it matches, and at least once.
    pub fn one_or_more(&self, item: impl IntoPeg) -> Peg<'_> {
        self.repeat(item, Count::at_least(1))
    }

    /// The empty text, where `ahead` matches.
    pub fn peek(&self, ahead: impl IntoPeg) -> Peg<'_> {
        self.wrap(ahead, Wrapper::Peek)
    }

    /// The empty text, where `ahead` does not match.
    pub fn negate(&self, ahead: impl IntoPeg) -> Peg<'_> {
        self.wrap(ahead, Wrapper::Negate)
    }

    /// The text before `delimiter`, or all the rest if it never comes.
    pub fn until(&self, delimiter: &str) -> Peg<'_> {
        self.until_one_of([delimiter])
    }

    /// The text before the earliest place where one of `delimiters` begins, or else all the rest.
    pub fn until_one_of(&self, delimiters: impl IntoIterator<Item = impl Into<String>>) -> Peg<'_> {
        self.add(Op::Until(Stops::new(delimiters.into_iter().map(Into::into))))
    }

    /// All the rest.
    pub fn rest(&self) -> Peg<'_> {
        self.until("")
    }

    /// Free text, the first delimiter, and what follows that delimiter. With `is_optional`, the input may end before any.
    ///
    /// `content` reads the text. It is usually `rest()` in a tag, which then stops at the delimiters. Each delimiter is
    /// made of literals and tokens, by sequence and choice.
    pub fn through(&self, content: impl IntoPeg, branches: &[Branch], is_optional: bool) -> Result<Peg<'_>, PegError> {
        let delimiters = self.spellings(branches.iter().map(|branch| branch.0))?;
        let exit = |&(delimiter, rest): &Branch| self.sequence([delimiter].into_iter().chain(rest));
        let mut exits: Vec<_> = branches.iter().map(exit).collect();
        exits.extend(is_optional.then(|| self.end()));
        Ok(self.stopping_at(self.id(content), delimiters) + self.choice(exits))
    }

    /// A copy of `content` in which the `until` inside its wrappers also stops at `delimiters`.
    fn stopping_at(&self, content: OpId, delimiters: Vec<String>) -> Peg<'_> {
        let (mut wrappers, mut inner) = (Vec::new(), content);
        let stops = loop {
            match self.0.borrow().ops[inner.index()].clone() {
                Op::Wrap(child, wrapper) => {
                    wrappers.push(wrapper);
                    inner = child;
                }
                Op::Until(stops) => break stops,
                _ => return Peg { builder: self, id: content },
            }
        };
        let text = self.until_one_of(stops.words.into_iter().chain(delimiters));
        wrappers.into_iter().rev().fold(text, |child, wrapper| self.wrap(child, wrapper))
    }

    /// The texts that `delimiters` match.
    fn spellings(&self, delimiters: impl IntoIterator<Item = impl IntoPeg>) -> Result<Vec<String>, PegError> {
        let delimiters = delimiters.into_iter().map(|delimiter| self.id(delimiter)).collect();
        metered(|| spellings(&self.0.borrow().ops, delimiters))?
    }

    /// The body of a string with JSON's escapes, up to the ASCII character `quote`, which must be there and is left.
    pub fn string_content(&self, quote: char) -> Result<Peg<'_>, PegError> {
        match u8::try_from(quote) {
            Ok(quote @ ..0x80) => Ok(self.string_body(quote)),
            _ => Err(PegError::malformed(format!("the quote {quote:?} is not ASCII"))),
        }
    }

    pub(super) fn string_body(&self, quote: u8) -> Peg<'_> {
        self.add(Op::StringContent(quote))
    }

    /// Any text in `<` and `>`, or in `[` and `]`.
    pub fn marker(&self) -> Peg<'_> {
        ("<" + self.until(">") + ">") | ("[" + self.until("]") + "]")
    }

    /// Defines a rule, in place of any earlier one of that name, and refers to it. A rule makes a node in the tree.
    ///
    /// Each run of characters other than ASCII letters, digits and `-` in `name` becomes one `-`.
    pub fn rule(&self, name: &str, body: impl IntoPeg) -> Peg<'_> {
        self.define(name, body, false, Vec::new())
    }

    /// Like [`rule`](Self::rule), but an earlier rule of that name stays. `body` may mention the rule itself.
    pub fn rule_with<'b>(&'b self, name: &str, body: impl FnOnce() -> Peg<'b>) -> Peg<'b> {
        self.reserve(name).unwrap_or_else(|| self.rule(name, body()))
    }

    /// Refers to the rule that `rule(name, ..)` would replace. If there is none, defines one that matches nothing, so
    /// that the caller can build its body.
    pub fn reserve(&self, name: &str) -> Option<Peg<'_>> {
        let name = clean_name(name);
        if self.0.borrow().rules.contains_key(&*name) {
            return Some(self.reference(&name));
        }
        self.rule(&name, self.add(Op::Choice(Vec::new())));
        None
    }

    /// A [`rule`](Self::rule) at which a lazy grammar may start.
    pub fn trigger_rule(&self, name: &str, body: impl IntoPeg) -> Peg<'_> {
        self.define(name, body, true, Vec::new())
    }

    /// The trigger rule `start + rest`. A lazy grammar then has free text before `start`, which is a delimiter as in
    /// [`through`](Self::through).
    pub fn scanned_rule(&self, name: &str, start: impl IntoPeg, rest: impl IntoPeg) -> Result<Peg<'_>, PegError> {
        let start = start.into_peg(self);
        Ok(self.define(name, start + rest, true, self.spellings([start])?))
    }

    fn define(&self, name: &str, body: impl IntoPeg, is_trigger: bool, starts: Vec<String>) -> Peg<'_> {
        let name = clean_name(name);
        let rule = self.wrap(body, Wrapper::Rule { name: name.clone(), is_trigger, starts });
        self.0.borrow_mut().rules.insert(name.to_string(), rule.id);
        self.add(Op::Ref(name))
    }

    /// The rule of exactly this name, which may be defined later.
    pub fn reference(&self, name: &str) -> Peg<'_> {
        self.add(Op::Ref(name.into()))
    }

    /// `child`, which makes a node with this tag in the tree.
    pub fn tag(&self, tag: &str, child: impl IntoPeg) -> Peg<'_> {
        self.wrap(child, Wrapper::Tag(tag.into()))
    }

    /// `child`, whose nodes stay hidden until all of it has arrived.
    pub fn atomic(&self, child: impl IntoPeg) -> Peg<'_> {
        self.wrap(child, Wrapper::Atomic)
    }

    /// Parses as `child`, while the grammar is that of the JSON Schema in `schema`.
    ///
    /// With `is_raw`, a schema that allows strings is left out, and the value is the unquoted text that `child` reads.
    pub fn schema(&self, child: impl IntoPeg, name: &str, schema: &str, is_raw: bool) -> Result<Peg<'_>, PegError> {
        let text = Some(Schema::text_of(&Json::parse(schema)?)?);
        Ok(self.wrap(child, Wrapper::Schema(Box::new(Schema { name: name.into(), text, is_raw }))))
    }

    /// Parses as `child`, while the grammar is what [`Supplied`](super::Supplied) has under `name`.
    pub(crate) fn supplied(&self, child: impl IntoPeg, name: &str) -> Peg<'_> {
        self.wrap(child, Wrapper::Schema(Box::new(Schema { name: name.into(), text: None, is_raw: false })))
    }

    /// Parses as `child`, while the grammar is the GBNF expression `text`, which may name the parser's rules.
    pub fn gbnf(&self, child: impl IntoPeg, text: &str) -> Peg<'_> {
        self.wrap(child, Wrapper::Gbnf(text.into()))
    }

    /// Parses as `child`, while the grammar is any text up to and including the first of `delimiters` to end.
    pub fn ac(
        &self,
        child: impl IntoPeg,
        delimiters: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Peg<'_>, PegError> {
        let delimiters: Vec<_> = delimiters.into_iter().map(Into::into).collect();
        if delimiters.iter().all(String::is_empty) {
            return Err(PegError::malformed("`ac` needs a delimiter that is not empty"));
        }
        Ok(self.wrap(child, Wrapper::Ac(delimiters)))
    }
}

fn spellings(ops: &[Op], delimiters: Vec<OpId>) -> Result<Vec<String>, PegError> {
    // Each entry is a text so far, and the parts that are to follow it, the next one last.
    let mut todo: Vec<_> = delimiters.into_iter().map(|delimiter| (String::new(), vec![delimiter])).collect();
    let mut spellings = Vec::new();
    while let Some((mut text, mut rest)) = todo.pop() {
        match rest.pop().map(|next| &ops[next.index()]) {
            None if text.is_empty() => return Err(PegError::malformed("a delimiter must not be empty")),
            None => spellings.push(text),
            Some(Op::Literal(part) | Op::Token(part)) => {
                spend(2 + part.len())?;
                text.push_str(part);
                todo.push((text, rest));
            }
            Some(Op::Sequence(parts)) => {
                spend(2 + 2 * parts.len())?;
                rest.extend(parts.iter().rev());
                todo.push((text, rest));
            }
            Some(Op::Choice(parts)) => {
                spend(parts.len().saturating_mul(50 + text.len() + rest.len()))?;
                todo.extend(parts.iter().map(|&part| (text.clone(), [&rest[..], &[part]].concat())));
            }
            Some(_) => return Err(PegError::malformed("a delimiter must be made of literals and tokens")),
        }
    }
    Ok(spellings)
}

fn clean_name(name: &str) -> Box<str> {
    let is_kept = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'-';
    let runs = name.as_bytes().chunk_by(|a, b| !is_kept(a) && !is_kept(b));
    runs.map(|run| if is_kept(&run[0]) { char::from(run[0]) } else { '-' }).collect()
}
