//! Parses GBNF: all that llama.cpp reads, and the harmless things that people write and it refuses.
//!
//! Line ends are ordinary blanks, except that a rule runs until a line that starts with `name ::=`.

use indexmap::IndexMap;

use crate::limits::{self, LimitError};
use crate::{
    Builder, CharSet, Cursor, ExprId, GbnfError, GbnfErrorKind, Grammar, Place, RuleId, TokenRef, TokenTerminal,
    nearest,
};

/// Parses GBNF `text`, with the rule named `root` as its start.
///
/// ```
/// let grammar = gbnf_frontend::parse(r#"root ::= "[" root? "]""#, "root")?;
/// assert_eq!(gbnf_frontend::to_gbnf(&grammar)?, "root ::= \"[\" root? \"]\"\n");
/// # Ok::<(), gbnf_frontend::GbnfError>(())
/// ```
pub fn parse(text: &str, root: &str) -> Result<Grammar, GbnfError> {
    limits::spend(text.len())?;
    let mut parser = Parser { cursor: Cursor::new(text), builder: Builder::new(), names: IndexMap::new(), depth: 0 };
    parser.cursor.skip_blanks();
    while parser.cursor.peek().is_some() {
        parser.rule()?;
    }
    parser.finish(root)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    builder: Builder,
    names: IndexMap<&'a str, Name>,
    depth: usize,
}

struct Name {
    rule: RuleId,
    first_use: Place,
    defined_on_line: Option<u32>,
}

type Parsed<T = ExprId> = Result<T, GbnfError>;

impl<'a> Parser<'a> {
    fn rule(&mut self) -> Parsed<()> {
        let start = self.cursor;
        let name = self.cursor.name();
        if name.is_empty() {
            return Err(self.cursor.unexpected("a rule name"));
        }
        self.cursor.skip_blanks();
        self.cursor.expect("::=", "`::=`")?;
        let entry = self.name(name, start.place());
        let (rule, line) = (entry.rule, start.line());
        if let Some(earlier) = entry.defined_on_line.replace(line) {
            self.builder.warn(format!(
                "line {line}: rule `{name}` is defined again; its definition on line {earlier} is ignored"
            ));
        }
        let body = self.alternatives()?;
        self.builder.define(rule, body);
        self.builder.relocate(rule, start.place());
        Ok(())
    }

    fn name(&mut self, name: &'a str, place: Place) -> &mut Name {
        let declare =
            || Name { rule: self.builder.declare(name, place.clone()), first_use: place, defined_on_line: None };
        self.names.entry(name).or_insert_with(declare)
    }

    /// Reads up to the next rule, the end of the text, or inside a group its `)`.
    fn alternatives(&mut self) -> Parsed {
        let (mut choices, mut items) = (Vec::new(), Vec::new());
        loop {
            let line_ended = self.cursor.skip_blanks();
            self.check(limits::spend(2))?;
            let at_end = match self.cursor.peek() {
                None => true,
                Some(')') => self.depth > 0,
                Some(_) => line_ended && self.is_at_rule(),
            };
            if at_end || self.cursor.eat("|") {
                choices.push(self.builder.sequence(items.drain(..)));
                if at_end {
                    return Ok(self.builder.choice(choices));
                }
            } else if let Some(item) = items.last_mut()
                && let Some(count) = self.cursor.count()?
            {
                *item = self.builder.repeat(*item, count);
            } else {
                items.push(self.item()?);
            }
        }
    }

    /// Gives a limit that was passed the cursor's place.
    fn check(&self, within_limit: Result<(), LimitError>) -> Parsed<()> {
        within_limit.map_err(|limit| GbnfErrorKind::Limit(limit).at(self.cursor.place()))
    }

    fn is_at_rule(&self) -> bool {
        let mut ahead = self.cursor;
        let is_named = !ahead.name().is_empty();
        ahead.skip_blanks();
        is_named && ahead.is_at("::=")
    }

    fn item(&mut self) -> Parsed {
        match self.cursor.peek() {
            Some(quote @ ('"' | '\'')) => self.literal(quote),
            Some('[') => self.class(),
            Some('(') => self.group(),
            Some('<' | '!') => self.token(),
            Some('.') => {
                self.cursor.bump();
                Ok(self.builder.class(CharSet::any()))
            }
            _ => {
                let place = self.cursor.place();
                let name = self.cursor.name();
                if name.is_empty() {
                    return Err(self.cursor.unexpected("a literal, a class, a group or a rule name"));
                }
                let rule = self.name(name, place).rule;
                Ok(self.builder.reference(rule))
            }
        }
    }

    fn group(&mut self) -> Parsed {
        let start = self.cursor.place();
        self.depth += 1;
        self.check(limits::check_nesting(self.depth))?;
        self.cursor.bump();
        let body = limits::recurse(|| self.alternatives())?;
        self.depth -= 1;
        if self.cursor.eat(")") { Ok(body) } else { Err(unclosed("group", ')', &start)) }
    }

    fn literal(&mut self, quote: char) -> Parsed {
        let start = self.cursor.place();
        self.cursor.bump();
        let mut text = String::new();
        while self.cursor.peek() != Some(quote) {
            let place = self.cursor.place();
            let code = self.cursor.code_point()?.ok_or_else(|| unclosed("literal", quote, &start))?;
            text.push(char::from_u32(code).ok_or(GbnfErrorKind::NotACharacter(code).at(place))?);
        }
        self.cursor.bump();
        Ok(self.builder.spelled(&text))
    }

    fn class(&mut self) -> Parsed {
        let start = self.cursor.place();
        self.cursor.bump();
        let negated = self.cursor.eat("^");
        let code_point = |cursor: &mut Cursor| cursor.code_point()?.ok_or_else(|| unclosed("class", ']', &start));
        let mut ranges = Vec::new();
        while !self.cursor.eat("]") {
            let first = code_point(&mut self.cursor)?;
            let is_range = !self.cursor.is_at("-]") && self.cursor.eat("-");
            ranges.push(first..=if is_range { code_point(&mut self.cursor)? } else { first });
        }
        if ranges.is_empty() {
            // llama.cpp writes no element for `[]` or `[^]`.
            return Ok(ExprId::EMPTY);
        }
        self.check(limits::spend(4 * ranges.len()))?;
        if ranges.iter().any(|range| range.is_empty()) {
            self.builder.warn(format!("{start}: a reversed range in this class matches nothing"));
        }
        let set = CharSet::from_code_points(ranges);
        Ok(self.builder.class(if negated { set.complement() } else { set }))
    }

    fn token(&mut self) -> Parsed {
        let start = self.cursor.place();
        let negated = self.cursor.eat("!");
        self.cursor.expect("<", "a token such as `<think>` or `<[42]>`")?;
        let named = if self.cursor.eat("[") {
            TokenRef::Ids(self.cursor.token_ids()?)
        } else {
            TokenRef::Spelling(format!("<{}>", self.cursor.take_while(|char| !matches!(char, '>' | '\n'))).into())
        };
        if !self.cursor.eat(">") {
            return Err(unclosed("token", '>', &start));
        }
        Ok(self.builder.token(TokenTerminal { named, negated, reserved: true }, start))
    }

    fn finish(mut self, root: &str) -> Parsed<Grammar> {
        let defined = || self.names.iter().filter(|(_, name)| name.defined_on_line.is_some()).map(|(&name, _)| name);
        let Some(start) = self.names.get(root).filter(|name| name.defined_on_line.is_some()) else {
            let first = nearest(root, defined()).or(defined().next()).map(String::from);
            return Err(GbnfErrorKind::MissingRoot { name: root.into(), first }.at(Place::Unknown));
        };
        if let Some((&name, entry)) = self.names.iter().find(|(_, name)| name.defined_on_line.is_none()) {
            let nearest = nearest(name, defined()).map(String::from);
            return Err(GbnfErrorKind::UndefinedRule { name: name.into(), nearest }.at(entry.first_use.clone()));
        }
        let root = self.builder.reference(start.rule);
        Ok(self.builder.finish(root))
    }
}

fn unclosed(what: &'static str, closer: char, start: &Place) -> GbnfError {
    GbnfErrorKind::Unclosed { what, closer }.at(start.clone())
}
