//! Closes a JSON object that was cut off.

use serde::de::IgnoredAny;

/// The object that `prefix` begins, up to its last value. A string value is kept as far as it goes.
pub fn close(prefix: &str) -> String {
    // The text up to `kept` needs only `closers`, since each bracket moves `kept` past itself.
    let (mut closers, mut kept, mut is_key) = (Vec::new(), 0, false);
    let mut quote = "";
    let mut position = 0;
    while let Some(&first) = prefix.as_bytes().get(position) {
        let rest = &prefix[position..];
        let (length, is_value) = match first {
            b'{' | b'[' => {
                closers.push(if first == b'{' { '}' } else { ']' });
                is_key = first == b'{';
                (1, true)
            }
            b'}' | b']' => (1, closers.pop().is_some()),
            b',' | b':' => {
                is_key = first == b',' && closers.last() == Some(&'}');
                (1, false)
            }
            b'"' => match string_length(rest) {
                Ok(length) => (length, !is_key),
                Err(_) if is_key => break,
                Err(whole) => {
                    (kept, quote) = (position + whole, "\"");
                    break;
                }
            },
            ..=b' ' => (1, false),
            _ => {
                let length = rest.find(|next| matches!(next, ',' | '}' | ']' | ..=' ')).unwrap_or(rest.len());
                (length, serde_json::from_str::<IgnoredAny>(&rest[..length]).is_ok())
            }
        };
        position += length;
        if is_value {
            kept = position;
        }
    }
    if kept == 0 {
        "{}".into()
    } else {
        prefix[..kept].chars().chain(quote.chars()).chain(closers.into_iter().rev()).collect()
    }
}

/// The length of the string that `text` begins with, or else that of its quote and its whole characters.
fn string_length(text: &str) -> Result<usize, usize> {
    let mut length = 1;
    loop {
        let step = match text.as_bytes()[length..] {
            [b'"', ..] => return Ok(length + 1),
            [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] if length + 12 > text.len() => 12,
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => text[length..].chars().next().map_or(1, char::len_utf8),
        };
        if !text.is_char_boundary(length + step) {
            return Err(length);
        }
        length += step;
    }
}
