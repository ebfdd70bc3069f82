//! Parses Lark, with the additions of llguidance.
//!
//! A definition ends with its line, unless the next line begins with `|` or a bracket is still open.

use gbnf_frontend::limits::{check_nesting, recurse, spend};
use gbnf_frontend::{Count, Cursor, GbnfErrorKind, Place, RangeSet, TokenRef, TokenTerminal};

use crate::error::{LarkError, LarkErrorKind, Result};
use crate::literals::{self, is_blank, unclosed};
use crate::syntax::{Definition, Name, Node, Statement};

/// What it costs to keep a name or an item.
const STEPS_PER_ITEM: usize = 30;
/// What it costs to keep an alternative, which has a list of its own.
const STEPS_PER_ALTERNATIVE: usize = 100;

/// The statements of `text`, whose names belong to `module`.
pub(crate) fn parse<'a>(text: &'a str, module: &'static str, warnings: &mut Vec<String>) -> Result<Vec<Statement<'a>>> {
    let mut parser = Parser { cursor: Cursor::new(text), module, warnings, depth: 0 };
    let mut statements = Vec::new();
    loop {
        skip_lines(&mut parser.cursor);
        match parser.cursor.peek() {
            None => return Ok(statements),
            Some('%') => parser.directive(&mut statements)?,
            Some(_) => statements.push(Statement::Define(parser.definition()?)),
        }
        if !parser.is_at_line_end() {
            return Err(parser.cursor.unexpected("the end of the line").into());
        }
    }
}

struct Parser<'a, 'w> {
    cursor: Cursor<'a>,
    module: &'static str,
    warnings: &'w mut Vec<String>,
    depth: usize,
}

/// Skips blanks, a comment, and line ends that a backslash hides.
fn skip_blanks(cursor: &mut Cursor) {
    loop {
        cursor.take_while(is_blank);
        if cursor.is_at("//") || cursor.is_at("#") {
            cursor.take_while(|char| !matches!(char, '\n' | '\r'));
        }
        let mut ahead = *cursor;
        if !ahead.eat("\\") {
            return;
        }
        ahead.take_while(is_blank);
        if ahead.bump() != Some('\n') {
            return;
        }
        *cursor = ahead;
    }
}

fn skip_lines(cursor: &mut Cursor) {
    skip_blanks(cursor);
    while !cursor.take_while(char::is_whitespace).is_empty() {
        skip_blanks(cursor);
    }
}

/// Takes a name, or nothing. As in llguidance, it may have a `-` inside.
fn word<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    let start = cursor.rest();
    if start.starts_with(|char: char| char.is_ascii_alphabetic() || char == '_') {
        while !cursor.take_while(|char| char.is_ascii_alphanumeric() || char == '_').is_empty() && !cursor.is_at("->") {
            cursor.eat("-");
        }
    }
    &start[..start.len() - cursor.rest().len()]
}

fn unsupported(what: impl Into<String>, place: &Place) -> LarkError {
    LarkErrorKind::Unsupported(what.into()).at(place)
}

impl<'a> Parser<'a, '_> {
    fn eat(&mut self, text: &str) -> bool {
        skip_blanks(&mut self.cursor);
        self.cursor.eat(text)
    }

    fn expect(&mut self, text: &str, expected: &'static str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.cursor.unexpected(expected).into()) }
    }

    fn is_at_line_end(&mut self) -> bool {
        skip_blanks(&mut self.cursor);
        matches!(self.cursor.peek(), None | Some('\n' | '\r'))
    }

    fn name(&mut self, expected: &'static str) -> Result<Name<'a>> {
        spend(STEPS_PER_ITEM)?;
        skip_blanks(&mut self.cursor);
        let name = Name { place: self.cursor.place(), text: word(&mut self.cursor), module: self.module };
        if name.text.is_empty() {
            Err(self.cursor.unexpected(expected).into())
        } else if name.is_terminal() && name.text.contains(|char: char| char.is_ascii_lowercase()) {
            Err(LarkErrorKind::MixedCase(name.text.into()).at(&name.place))
        } else if self.cursor.is_at("::=") {
            Err(unsupported("`::=`, which is GBNF,", &self.cursor.place()))
        } else if self.cursor.is_at("::") {
            Err(unsupported("a rule with a parameter after `::`", &name.place))
        } else {
            Ok(name)
        }
    }

    fn number(&mut self) -> Result<u64> {
        skip_blanks(&mut self.cursor);
        Ok(self.cursor.number()?.ok_or_else(|| self.cursor.unexpected("a number"))?)
    }

    /// Reads items with commas between them, and then `closer`.
    fn list<T>(&mut self, closer: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while !self.eat(closer) {
            self.expect(",", "`,` or a closing bracket")?;
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn directive(&mut self, statements: &mut Vec<Statement<'a>>) -> Result<()> {
        let place = self.cursor.place();
        self.cursor.bump();
        match word(&mut self.cursor) {
            "ignore" => statements.push(Statement::Ignore(self.alternatives()?, place)),
            "import" => statements.push(self.import()?),
            "override" => statements.push(Statement::Override(self.definition()?)),
            "extend" => statements.push(Statement::Extend(self.definition()?)),
            "declare" => {
                while !self.is_at_line_end() {
                    let name = self.name("a name")?;
                    let definition = Definition { name, parameters: Vec::new(), body: None, is_lazy: false };
                    spend(STEPS_PER_ALTERNATIVE)?;
                    statements.push(Statement::Define(definition));
                }
            }
            "llguidance" => match self.json_object()?.trim_matches(['{', '}']).trim() {
                "" => {}
                _ => return Err(unsupported("`%llguidance` with options", &place)),
            },
            other => return Err(unsupported(format!("`%{other}`"), &place)),
        }
        Ok(())
    }

    fn import(&mut self) -> Result<Statement<'a>> {
        let mut module = String::from(if self.eat(".") { "." } else { "" });
        let mut last = self.name("a module")?;
        while self.eat(".") {
            module.extend([last.text, "."]);
            last = self.name("a name")?;
        }
        if self.eat("(") {
            let names = self.list(")", |parser| parser.name("a name").map(|name| (name.clone(), name.text)))?;
            return Ok(Statement::Import { module: module + last.text, names });
        } else if module.pop().is_none() {
            return Err(self.cursor.unexpected("`.` and a name to import").into());
        }
        let alias = if self.eat("->") { self.name("a name")?.text } else { last.text };
        Ok(Statement::Import { module, names: vec![(last, alias)] })
    }

    fn definition(&mut self) -> Result<Definition<'a>> {
        skip_blanks(&mut self.cursor);
        self.cursor.take_while(|char| matches!(char, '?' | '!'));
        let name = self.name("a rule, a terminal or a directive")?;
        let is_template = !name.is_terminal() && self.eat("{");
        let parameters =
            if is_template { self.list("}", |parser| Ok(parser.name("a parameter")?.text))? } else { Vec::new() };
        let attributes = if self.eat("[") { self.list("]", Self::attribute)? } else { Vec::new() };
        if !self.cursor.is_at("..") && self.eat(".") {
            _ = self.eat("-") || self.eat("+");
            self.number()?;
        }
        self.expect(":", "`:`")?;
        if self.cursor.is_at(":=") {
            return Err(unsupported("`::=`, which is GBNF,", &name.place));
        }
        let mut body = self.alternatives()?;
        let is_lazy = attributes.iter().any(Option::is_some);
        if is_lazy && name.is_terminal() {
            return Err(unsupported("`lazy` or `suffix` on a terminal, rather than on a rule,", &name.place));
        } else if is_lazy {
            body = Node::Choice(vec![Node::Sequence(
                [body].into_iter().chain(attributes.into_iter().flatten()).collect(),
            )]);
        }
        Ok(Definition { name, parameters, body: Some(body), is_lazy })
    }

    /// Reads one of llguidance's attributes of a rule. If it makes the rule lazy, gives what it adds to the body.
    fn attribute(&mut self) -> Result<Option<Node<'a>>> {
        let name = self.name("an attribute")?;
        match name.text {
            "lazy" => Ok(Some(Node::Sequence(Vec::new()))),
            "suffix" => self.expect("=", "`=`").and_then(|()| self.item().map(Some)),
            "capture" | "stop_capture" if self.eat("=") => self.item().map(|_| None),
            "capture" => Ok(None),
            other => Err(unsupported(format!("the attribute `{other}`"), &name.place)),
        }
    }

    fn alternatives(&mut self) -> Result<Node<'a>> {
        let (mut choices, mut items) = (Vec::new(), Vec::new());
        loop {
            if self.is_at_line_end() {
                let mut ahead = self.cursor;
                skip_lines(&mut ahead);
                if !ahead.is_at("|") && (self.depth == 0 || begins_statement(ahead)) {
                    break;
                }
                self.cursor = ahead;
            }
            if self.cursor.is_at(")") || self.cursor.is_at("]") {
                break;
            } else if self.cursor.eat("|") {
                spend(STEPS_PER_ALTERNATIVE)?;
                choices.push(Node::Sequence(std::mem::take(&mut items)));
            } else if self.cursor.eat("->") {
                self.name("an alias")?;
            } else {
                let item = self.item()?;
                items.push(self.repeated(item)?);
            }
        }
        spend(STEPS_PER_ALTERNATIVE)?;
        choices.push(Node::Sequence(items));
        choices.shrink_to_fit();
        Ok(Node::Choice(choices))
    }

    fn repeated(&mut self, item: Node<'a>) -> Result<Node<'a>> {
        let is_numbered = self.eat("~");
        let count = if is_numbered {
            let place = self.cursor.place();
            let min = self.number()?;
            let max = if self.eat("..") { self.number()? } else { min };
            if max < min {
                return Err(LarkErrorKind::Syntax(GbnfErrorKind::ReversedRange { min, max }).at(&place));
            }
            Some(Count::between(min, max))
        } else {
            self.cursor.count()?
        };
        Ok(match count {
            Some(count) => Node::Repeat { item: Box::new(item), count, is_numbered },
            None => item,
        })
    }

    fn item(&mut self) -> Result<Node<'a>> {
        spend(STEPS_PER_ITEM)?;
        skip_blanks(&mut self.cursor);
        let place = self.cursor.place();
        match self.cursor.peek() {
            Some('"') => literals::string_or_range(&mut self.cursor, self.warnings).map(Node::Literal),
            Some('/') => literals::regex(&mut self.cursor, self.warnings).map(Node::Literal),
            Some('(') => self.nested(|parser| parser.group(')', &place)),
            Some('[') => {
                let item = Box::new(self.nested(|parser| parser.group(']', &place))?);
                Ok(Node::Repeat { item, count: Count::OPTIONAL, is_numbered: false })
            }
            Some('<') => self.token(),
            Some('%') if self.cursor.eat("%json") => Ok(Node::Json(self.json_object()?, place)),
            Some('%') => {
                self.cursor.bump();
                Err(unsupported(format!("`%{}` in a definition", word(&mut self.cursor)), &place))
            }
            Some('@') => Err(unsupported("a reference to another grammar with `@`", &place)),
            Some(operator @ ('&' | '~')) => Err(unsupported(format!("the operator `{operator}` on regexes"), &place)),
            _ => {
                let name = self.name("a string, a regex, a group or a name")?;
                skip_blanks(&mut self.cursor);
                let is_count =
                    |text: &str| text.trim_start().starts_with(|char: char| char.is_ascii_digit() || char == ',');
                let is_template = self.cursor.rest().strip_prefix('{').is_some_and(|inside| !is_count(inside));
                let arguments =
                    if is_template { self.nested(|parser| parser.list("}", Self::item))? } else { Vec::new() };
                Ok(Node::Use(name, arguments))
            }
        }
    }

    /// Takes an opening bracket, and lets `inside` read on.
    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        check_nesting(self.depth + 1).map_err(|limit| LarkError::from(limit).or_at(&self.cursor.place()))?;
        self.cursor.bump();
        self.depth += 1;
        let result = recurse(|| inside(self));
        self.depth -= 1;
        result
    }

    fn group(&mut self, closer: char, start: &Place) -> Result<Node<'a>> {
        let body = self.alternatives()?;
        if self.cursor.bump() == Some(closer) { Ok(body) } else { Err(unclosed("group", closer).at(start)) }
    }

    fn token(&mut self) -> Result<Node<'a>> {
        let place = self.cursor.place();
        let (named, negated) = if self.cursor.eat("<[*]") {
            (TokenRef::Ids(RangeSet::default()), true)
        } else if self.cursor.eat("<[") {
            let negated = self.cursor.eat("^");
            (TokenRef::Ids(self.cursor.token_ids()?), negated)
        } else {
            let name = self.cursor.take_while(|char| char != '>' && !char.is_whitespace());
            (TokenRef::Spelling(format!("{name}>").into()), false)
        };
        if !self.cursor.eat(">") {
            return Err(unclosed("token", '>').at(&place));
        }
        Ok(Node::Token(TokenTerminal { named, negated, reserved: false }, place))
    }

    /// Takes the text from `{` to the `}` that closes it.
    fn json_object(&mut self) -> Result<&'a str> {
        skip_lines(&mut self.cursor);
        let (start, place) = (self.cursor.rest(), self.cursor.place());
        self.expect("{", "a JSON object")?;
        let mut depth = 1_usize;
        while depth > 0 {
            match self.cursor.bump().ok_or_else(|| unclosed("object", '}').at(&place))? {
                '{' => depth += 1,
                '}' => depth -= 1,
                '"' => _ = literals::until(&mut self.cursor, '"'),
                _ => {}
            }
        }
        Ok(&start[..start.len() - self.cursor.rest().len()])
    }
}

/// Whether the text ends or a new statement begins, which shows that an open bracket is never closed.
fn begins_statement(mut cursor: Cursor) -> bool {
    let is_directive = cursor.is_at("%") && !cursor.is_at("%json");
    cursor.take_while(|char| matches!(char, '?' | '!'));
    word(&mut cursor);
    cursor.take_while(is_blank);
    is_directive || matches!(cursor.peek(), None | Some(':'))
}
