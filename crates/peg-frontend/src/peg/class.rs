//! The syntax of a character class, such as `[^a-z\n]`.

use std::str::Chars;

use gbnf_frontend::CharSet;

use super::PegError;

/// The characters of `class`, whose brackets may be left out.
pub fn parse(class: &str) -> Result<CharSet, PegError> {
    let malformed = |reason: &str| PegError::malformed(format!("the class {class:?} has {reason}"));
    let inner = class.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(class);
    let negated = inner.strip_prefix('^');
    let mut rest = negated.unwrap_or(inner).chars();
    let mut ranges = Vec::new();
    while !rest.as_str().is_empty() {
        let first = code_point(&mut rest).ok_or_else(|| malformed("a broken escape"))?;
        let mut last = first;
        if rest.as_str().len() > 1 && rest.as_str().starts_with('-') {
            rest.next();
            last = code_point(&mut rest).ok_or_else(|| malformed("a broken escape"))?;
        }
        if last < first {
            return Err(malformed("a reversed range"));
        }
        ranges.push(first..=last);
    }
    let set = CharSet::from_code_points(ranges);
    Ok(if negated.is_some() { set.complement() } else { set })
}

fn code_point(rest: &mut Chars) -> Option<u32> {
    let first = rest.next()?;
    if first != '\\' {
        return Some(first.into());
    }
    let digits = match rest.next()? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        'n' => return Some('\n'.into()),
        'r' => return Some('\r'.into()),
        't' => return Some('\t'.into()),
        other => return Some(other.into()),
    };
    (0..digits).try_fold(0, |code, _| Some(code << 4 | rest.next()?.to_digit(16)?))
}
