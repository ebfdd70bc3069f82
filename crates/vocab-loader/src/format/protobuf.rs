//! Protobuf's wire format. Fields are borrowed one at a time, so a file cannot make the reader allocate.

use crate::LoadErrorKind::{self, Expected, Truncated};

pub(super) enum Value<'a> {
    Integer(u64),
    /// A string or a nested message.
    Bytes(&'a [u8]),
    /// A number of fixed width, such as a score.
    Fixed,
}

/// The number and the value of each field of a message. Stop at the first error.
pub(super) fn fields(mut message: &[u8]) -> impl Iterator<Item = Result<(u64, Value<'_>), LoadErrorKind>> {
    std::iter::from_fn(move || (!message.is_empty()).then(|| field(&mut message)))
}

fn field<'a>(input: &mut &'a [u8]) -> Result<(u64, Value<'a>), LoadErrorKind> {
    let key = varint(input)?;
    let value = match key & 7 {
        0 => Value::Integer(varint(input)?),
        1 => take(input, 8).map(|_| Value::Fixed)?,
        2 => varint(input).and_then(|length| take(input, length)).map(Value::Bytes)?,
        5 => take(input, 4).map(|_| Value::Fixed)?,
        _ => return Err(Expected("a protobuf field")),
    };
    Ok((key >> 3, value))
}

fn varint(input: &mut &[u8]) -> Result<u64, LoadErrorKind> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let &byte = input.split_off_first().ok_or(Truncated)?;
        value |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(Expected("a protobuf integer of at most 10 bytes"))
}

fn take<'a>(input: &mut &'a [u8], length: u64) -> Result<&'a [u8], LoadErrorKind> {
    usize::try_from(length).ok().and_then(|length| input.split_off(..length)).ok_or(Truncated)
}
