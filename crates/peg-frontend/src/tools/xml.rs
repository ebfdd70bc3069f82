//! Turns arguments in Qwen's XML into JSON, as they arrive.
//!
//! The XML has no types, so `5` is a number or a string as the schema says. Where the schema allows both for a key, the
//! rest of the call is held back, and the first reading of it that is valid as a whole is taken.

use schema_frontend::Kinds;
use serde::de::IgnoredAny;

use super::{Signature, ToolsErrorKind};

const LITERALS: [(&str, &str, Kinds); 6] = [
    ("true", "true", Kinds::TRUE),
    ("True", "true", Kinds::TRUE),
    ("false", "false", Kinds::FALSE),
    ("False", "false", Kinds::FALSE),
    ("null", "null", Kinds::NULL),
    ("None", "null", Kinds::NULL),
];

/// The arguments of one call. Each method adds the JSON that has become certain to `out`.
#[derive(Clone, Debug, Default)]
pub struct XmlArguments {
    has_members: bool,
    /// The JSON from the first unclear value on, as pieces that each have their readings, the likeliest first.
    held: Vec<Vec<String>>,
    value: Option<Value>,
}

#[derive(Clone, Debug)]
struct Value {
    kinds: Kinds,
    /// The text that is not written yet.
    text: String,
    /// How many bytes of blanks `text` is known to begin with.
    blanks: usize,
    /// Whether it is known to be a string, whose beginning is written.
    is_string: bool,
}

impl XmlArguments {
    fn write(&mut self, json: &str, out: &mut String) {
        match self.held.last_mut().map(Vec::as_mut_slice) {
            None => out.push_str(json),
            Some([only]) => only.push_str(json),
            Some(_) => self.held.push(vec![json.into()]),
        }
    }

    pub fn key(&mut self, key: &str, signature: &Signature, out: &mut String) {
        let before = if std::mem::replace(&mut self.has_members, true) { ", " } else { "{" };
        self.write(&format!("{before}{}: ", quoted(key)), out);
        let kinds = Some(signature.members.kinds(key)).filter(|&kinds| kinds != Kinds::NONE).unwrap_or(Kinds::ALL);
        self.value = Some(Value { kinds, text: String::new(), blanks: 0, is_string: false });
    }

    pub fn text(&mut self, text: &str, out: &mut String) {
        let Some(value) = &mut self.value else { return };
        value.text.push_str(text);
        let opens = !value.is_string && value.must_be_string();
        if opens {
            value.is_string = true;
            value.text.drain(..usize::from(value.text.starts_with('\n')));
        }
        if value.is_string {
            // A last line feed may belong to the closing marker.
            let certain = value.text.len() - usize::from(value.text.ends_with('\n'));
            let json = quoted(value.text.drain(..certain).as_str());
            self.write(&json[usize::from(!opens)..json.len() - 1], out);
        }
    }

    pub fn end_value(&mut self, out: &mut String) {
        let Some(value) = self.value.take() else { return };
        if value.is_string {
            return self.write("\"", out);
        }
        match as_json(&value.text) {
            Some((json, _)) if !value.kinds.overlaps(Kinds::STRING) => self.write(json, out),
            Some((json, kind)) if value.kinds.overlaps(kind) => self.held.push(vec![json.into(), value.as_string()]),
            _ => self.write(&value.as_string(), out),
        }
    }

    /// Ends the arguments, of which `out` already holds all that was certain.
    pub fn end(&mut self, signature: &Signature, out: &mut String) -> Result<(), ToolsErrorKind> {
        self.write(if self.has_members { "}" } else { "{}" }, out);
        if !self.held.is_empty() {
            let readings = signature.valid_readings(out, &self.held)?;
            self.release(&readings.unwrap_or_default(), out);
        }
        Ok(())
    }

    /// Ends arguments that were cut off, and leaves their JSON open.
    pub fn cut(&mut self, out: &mut String) {
        if let Some(value) = self.value.take().filter(|value| !value.is_string) {
            let text = value.text.trim_ascii();
            match as_json(text) {
                Some((json, _)) => self.write(json, out),
                None if begins_json(text) => self.write(text, out),
                None if value.kinds.overlaps(Kinds::STRING) => self.write(&value.as_string(), out),
                None => {}
            }
        }
        self.release(&[], out);
    }

    /// Writes what was held, in these readings or else the first.
    fn release(&mut self, readings: &[usize], out: &mut String) {
        let readings = readings.iter().copied().chain(std::iter::repeat(0));
        self.held.drain(..).zip(readings).for_each(|(piece, reading)| out.push_str(&piece[reading]));
    }
}

impl Value {
    /// The JSON string of all its text, less the line feeds that belong to the markers.
    fn as_string(&self) -> String {
        let text = self.text.strip_prefix('\n').unwrap_or(&self.text);
        quoted(text.strip_suffix('\n').unwrap_or(text))
    }

    /// Whether the text so far rules out every other kind that the key can have.
    fn must_be_string(&mut self) -> bool {
        let start = self.text[self.blanks..].trim_ascii_start();
        self.blanks = self.text.len() - start.len();
        let others = match start.bytes().next() {
            None => return self.kinds == Kinds::STRING && !self.text.is_empty(),
            Some(first) => LITERALS
                .iter()
                .filter(|literal| literal.0.bytes().zip(start.bytes()).all(|(a, b)| a == b))
                .fold(kind_beginning_with(first), |kinds, literal| kinds | literal.2),
        };
        self.kinds.overlaps(Kinds::STRING) && !self.kinds.overlaps(others)
    }
}

fn kind_beginning_with(first: u8) -> Kinds {
    match first {
        b'{' => Kinds::OBJECT,
        b'[' => Kinds::ARRAY,
        b'-' | b'0'..=b'9' => Kinds::NUMBER,
        _ => Kinds::NONE,
    }
}

/// The JSON value other than a string that `text` can be read as, with its kind.
fn as_json(text: &str) -> Option<(&str, Kinds)> {
    let text = text.trim_ascii();
    if let Some(&(_, json, kind)) = LITERALS.iter().find(|literal| literal.0 == text) {
        return Some((json, kind));
    }
    let kind = kind_beginning_with(text.bytes().next()?);
    (kind != Kinds::NONE && serde_json::from_str::<IgnoredAny>(text).is_ok()).then_some((text, kind))
}

/// Whether `text` is the beginning of a JSON value, but perhaps for a number that is not finished.
fn begins_json(text: &str) -> bool {
    let parsed = serde_json::from_str::<IgnoredAny>(text.trim_end_matches(['.', 'e', 'E', '+', '-']));
    parsed.err().is_none_or(|error| error.is_eof())
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).expect("a string can be serialized")
}
