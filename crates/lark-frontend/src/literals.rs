//! Strings, regexes and ranges.
//!
//! Lark decodes the escapes of a literal before `re` sees it, and a regex is no exception. Where that changes what the
//! regex means, this follows Lark and warns.

use gbnf_frontend::{Cursor, GbnfErrorKind, Place};

use crate::error::{LarkErrorKind, Result};

/// A string or a regex, with its escapes decoded.
pub(crate) struct Literal {
    pub value: String,
    pub is_regex: bool,
    pub flags: String,
    pub place: Place,
}

/// Reads a string, or a range from one string to another.
pub(crate) fn string_or_range(cursor: &mut Cursor, warnings: &mut Vec<String>) -> Result<Literal> {
    let (written, literal) = string(cursor)?;
    let mut ahead = *cursor;
    ahead.take_while(is_blank);
    if !ahead.eat("..") {
        return Ok(literal);
    }
    ahead.take_while(is_blank);
    *cursor = ahead;
    let (last_written, last) = string(cursor)?;
    if [&literal, &last].iter().any(|end| end.value.chars().count() != 1 || !end.flags.is_empty()) {
        return Err(LarkErrorKind::BadRange.at(&literal.place));
    }
    if written == "^" {
        warnings.push(format!("{}: Lark reads a range from \"^\" as a negated class; write \"\\x5e\"", literal.place));
    }
    Ok(Literal { value: format!("[{written}-{last_written}]"), is_regex: true, ..literal })
}

pub(crate) fn is_blank(char: char) -> bool {
    matches!(char, ' ' | '\t')
}

/// Reads a string, and also gives its text as it is written.
fn string(cursor: &mut Cursor) -> Result<(String, Literal)> {
    let place = cursor.place();
    cursor.expect("\"", "a string")?;
    let written = until(cursor, '"').filter(|written| !written.contains('\n'));
    let written = written.ok_or_else(|| unclosed("string", '"').at(&place))?;
    let value = decode(&written, false).map_err(|kind| kind.at(&place))?.0.replace(r"\\", r"\");
    let flags = if cursor.eat("i") { "i" } else { "" };
    Ok((written, Literal { value, is_regex: false, flags: flags.into(), place }))
}

/// Reads a regex and its flags.
pub(crate) fn regex(cursor: &mut Cursor, warnings: &mut Vec<String>) -> Result<Literal> {
    let place = cursor.place();
    cursor.bump();
    let written = until(cursor, '/').ok_or_else(|| unclosed("regex", '/').at(&place))?;
    let given = cursor.take_while(|char| "imslux".contains(char));
    if given.contains('l') {
        return Err(LarkErrorKind::Unsupported("the flag `l`".into()).at(&place));
    } else if written.contains('\n') && !given.contains('x') {
        return Err(LarkErrorKind::RegexSpansLines.at(&place));
    }
    let (value, surprise) = decode(&written, true).map_err(|kind| kind.at(&place))?;
    warnings.extend(surprise.map(|surprise| format!("{place}: {surprise}")));
    Ok(Literal { value, is_regex: true, flags: "imsux".chars().filter(|&flag| given.contains(flag)).collect(), place })
}

pub(crate) fn unclosed(what: &'static str, closer: char) -> LarkErrorKind {
    LarkErrorKind::Syntax(GbnfErrorKind::Unclosed { what, closer })
}

/// Takes the text before the first `closer` that is not escaped, and that closer.
pub(crate) fn until(cursor: &mut Cursor, closer: char) -> Option<String> {
    let mut written = String::new();
    loop {
        match cursor.bump()? {
            char if char == closer => return Some(written),
            '\\' => written.extend(['\\', cursor.bump()?]),
            char => written.push(char),
        }
    }
}

/// Decodes the escapes that Lark does, and says where that makes a regex mean something else.
fn decode(written: &str, is_regex: bool) -> Result<(String, Option<String>), LarkErrorKind> {
    let (mut value, mut surprise, mut rest) = (String::new(), None, written);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        value.push_str(plain);
        let letter = escaped.chars().next().expect("a backslash is read together with the character after it");
        rest = &escaped[letter.len_utf8()..];
        match letter {
            '"' => value.push('"'),
            'f' => value.push('\x0C'),
            'n' => value.push('\n'),
            'r' => value.push('\r'),
            't' => value.push('\t'),
            '\\' if rest.starts_with('"') => {
                surprise =
                    Some(r#"Lark reads `\\"` in a regex as just a quote; for both characters write `\\\"`"#.into());
                value.push('\\');
            }
            'x' | 'u' | 'U' if !(is_regex && rest.starts_with('{')) => {
                let length = match letter {
                    'x' => 2,
                    'u' => 4,
                    _ => 8,
                };
                let digits = rest.get(..length).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
                let code = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
                let code = code.ok_or(LarkErrorKind::Syntax(GbnfErrorKind::UnknownEscape(letter)))?;
                let escape = format!("\\{letter}{}", &rest[..length]);
                match char::from_u32(code) {
                    Some(char) if r"\.^$*+?()[]{}|-".contains(char) => {
                        surprise = Some(format!("Lark reads `{escape}` in a regex as a `{char}` that is not escaped"));
                        value.push(char);
                    }
                    Some(char) => value.push(char),
                    None if is_regex => value.push_str(&escape),
                    None => return Err(LarkErrorKind::Syntax(GbnfErrorKind::NotACharacter(code))),
                }
                rest = &rest[length..];
            }
            _ => value.extend(['\\', letter]),
        }
    }
    Ok((value + rest, surprise))
}
