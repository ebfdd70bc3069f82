//! The options of a JSON Schema, as flags.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use premask::{KeyOrder, SchemaOptions, Whitespace};

use crate::stream::Stream;

#[derive(clap::Args)]
#[command(next_help_heading = "JSON Schema")]
pub struct SchemaFlags {
    /// The whitespace between tokens. `bounded` and `compact` also cap a number's digits
    #[arg(long, default_value = "bounded", value_parser = ["bounded", "any", "compact"])]
    whitespace: String,
    /// Allow keys that the schema does not list, unless it forbids them
    #[arg(long)]
    additional_properties: bool,
    /// `schema`, `any`, or the keys to put first, with commas between or after them
    #[arg(long, value_name = "KEYS", default_value = "schema")]
    key_order: String,
    /// Drop what cannot be enforced, with a warning for each drop
    #[arg(long)]
    lenient: bool,
    /// Let `.` in a pattern match line ends too
    #[arg(long)]
    dotall: bool,
    /// The file for a document that a $ref names. Nothing is ever fetched
    #[arg(long = "document", value_name = "URI=FILE")]
    documents: Vec<String>,
}

impl SchemaFlags {
    pub fn options(&self) -> Result<SchemaOptions> {
        let whitespace: Whitespace = serde_json::from_value(self.whitespace.as_str().into())?;
        let key_order = match &*self.key_order {
            "schema" => KeyOrder::Schema,
            "any" => KeyOrder::Any,
            keys => KeyOrder::First(keys.split_terminator(',').map(String::from).collect()),
        };
        let Self { additional_properties, lenient, dotall, .. } = *self;
        Ok(SchemaOptions { whitespace, additional_properties, key_order, lenient, dotall })
    }

    pub fn documents(&self) -> Result<BTreeMap<String, String>> {
        let read = |flag: &String| {
            let (uri, file) = flag.rsplit_once('=').with_context(|| format!("--document {flag}: expected URI=FILE"))?;
            let text = String::from_utf8(Stream::open(file.as_ref())?.into_source()?);
            Ok((uri.into(), text.with_context(|| format!("{file}: the file must be saved as UTF-8"))?))
        };
        self.documents.iter().map(read).collect()
    }
}
