//! The syntaxes in which models write the arguments of a tool call, as one table of markers.

use serde::{Deserialize, Serialize};

/// A syntax for the values of a schema. Each example is the object `{"q": "hi"}`.
///
/// In the XML styles a string is raw text, so a reader needs the schema to tell `"2"` from `2` unless the style writes
/// the type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// `{"q": "hi"}`
    #[default]
    Json,
    /// `<parameter=q>hi</parameter>`. A reader takes one line feed, if there is one, off each end of a string.
    QwenXml,
    /// Like `QwenXml`, and a member may also be `True`, `False` or `None`, which is how Qwen's chat template prints those.
    QwenTemplate,
    /// `<parameter name="q">hi</parameter>`
    MinimaxXml,
    /// `<arg_key>q</arg_key><arg_value>hi</arg_value>`
    GlmXml,
    /// `<｜DSML｜parameter name="q" string="true">hi</｜DSML｜parameter>`
    DeepseekXml,
    /// `<｜DSML｜ parameter name="q" string="true">hi</｜DSML｜ parameter>`
    #[serde(rename = "deepseek_v4_1_xml")]
    DeepseekV41Xml,
    /// `<|open|>argument key="q" type="string"<|sep|>hi<|close|>argument<|sep|>`
    KimiK3Xml,
    /// `<cofl:value name="q" type="raw">hi</cofl:value>`, at every level.
    CohereXml,
    /// `]<]minimax[>[<q>hi]<]minimax[>[</q>`, at every level.
    MinimaxM3Xml,
    /// `{q:<|"|>hi<|"|>}`, at every level.
    Gemma,
}

/// Stands on both sides of a string in [`Style::Gemma`].
pub(crate) const GEMMA_QUOTE: &str = "<|\"|>";

/// The markers of an XML style. A member is `open key key_quote [after_key] kind value close [closing_name]`.
///
/// Invariant: no end of `close` is also a beginning of it, so a string that lacks it ends at its first occurrence.
#[derive(Debug)]
pub(crate) struct Markup {
    pub open: &'static str,
    /// The quote that closes the key, if that is not a part of the next marker.
    pub key_quote: &'static str,
    /// A marker that closes the key by itself, after which whitespace may come.
    pub after_key: Option<&'static str>,
    pub kinds: KindMarkers,
    pub close: &'static str,
    /// Where the closing marker repeats the key, what stands before and after that.
    pub closing_name: Option<[&'static str; 2]>,
    /// What stands before and after an item, where arrays and objects inside a member are markup too and not JSON.
    pub item: Option<[&'static str; 2]>,
    /// Whether whitespace may stand around a value that is not a string.
    pub spaces_values: bool,
    /// Whether a line feed on each side of a string is not part of it.
    pub pads_strings: bool,
    /// Whether a member may be written as Python's `True`, `False` or `None`.
    pub takes_python_literals: bool,
    /// The characters of a key that are written as entities.
    pub entities: &'static [(char, &'static str)],
    /// What a written key must not contain.
    pub key_stops: &'static [&'static str],
}

/// What stands before each kind of value.
#[derive(Debug)]
pub(crate) struct KindMarkers {
    pub string: &'static str,
    pub number: &'static str,
    pub boolean: &'static str,
    pub null: &'static str,
    pub array: &'static str,
    pub object: &'static str,
}

impl KindMarkers {
    const fn always(marker: &'static str) -> Self {
        Self::string_or(marker, marker)
    }

    const fn string_or(string: &'static str, other: &'static str) -> Self {
        Self { string, number: other, boolean: other, null: other, array: other, object: other }
    }
}

const ENTITIES: [(char, &str); 4] = [('"', "&quot;"), ('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;")];

const MINIMAX: Markup = Markup {
    open: "<parameter name=\"",
    key_quote: "",
    after_key: None,
    kinds: KindMarkers::always("\">"),
    close: "</parameter>",
    closing_name: None,
    item: None,
    spaces_values: true,
    pads_strings: false,
    takes_python_literals: false,
    entities: &[],
    key_stops: &["\"", ">"],
};

const QWEN: Markup =
    Markup { open: "<parameter=", kinds: KindMarkers::always(">"), pads_strings: true, key_stops: &[">"], ..MINIMAX };

const QWEN_TEMPLATE: Markup = Markup { takes_python_literals: true, ..QWEN };

const GLM: Markup = Markup {
    open: "<arg_key>",
    after_key: Some("</arg_key>"),
    kinds: KindMarkers::always("<arg_value>"),
    close: "</arg_value>",
    key_stops: &["</arg_key>"],
    ..MINIMAX
};

const DEEPSEEK: Markup = Markup {
    open: "<｜DSML｜parameter name=\"",
    key_quote: "\"",
    kinds: KindMarkers::string_or(" string=\"true\">", " string=\"false\">"),
    close: "</｜DSML｜parameter>",
    key_stops: &["\""],
    ..MINIMAX
};

const DEEPSEEK_V4_1: Markup =
    Markup { open: "<｜DSML｜ parameter name=\"", close: "</｜DSML｜ parameter>", ..DEEPSEEK };

const KIMI_K3: Markup = Markup {
    open: "<|open|>argument key=\"",
    key_quote: "\"",
    kinds: KindMarkers {
        string: " type=\"string\"<|sep|>",
        number: " type=\"number\"<|sep|>",
        boolean: " type=\"boolean\"<|sep|>",
        null: " type=\"null\"<|sep|>",
        array: " type=\"array\"<|sep|>",
        object: " type=\"object\"<|sep|>",
    },
    close: "<|close|>argument<|sep|>",
    entities: ENTITIES.split_at(2).0,
    key_stops: &["<|sep|>"],
    ..MINIMAX
};

const COHERE: Markup = Markup {
    open: "<cofl:value name=\"",
    key_quote: "\"",
    kinds: KindMarkers {
        array: " type=\"list\">",
        object: " type=\"dict\">",
        ..KindMarkers::string_or(" type=\"raw\">", " type=\"json\">")
    },
    close: "</cofl:value>",
    item: Some(["<cofl:value", ""]),
    entities: &ENTITIES,
    key_stops: &["\0"],
    ..MINIMAX
};

const MINIMAX_M3: Markup = Markup {
    open: "]<]minimax[>[<",
    kinds: KindMarkers::always(">"),
    close: "]<]minimax[>[",
    closing_name: Some(["</", ">"]),
    item: Some(["]<]minimax[>[<item", "</item>"]),
    spaces_values: false,
    key_stops: &[">", "/"],
    ..MINIMAX
};

impl Style {
    /// The markers, if this is an XML style.
    pub(crate) fn markup(self) -> Option<&'static Markup> {
        match self {
            Self::Json | Self::Gemma => None,
            Self::QwenXml => Some(&QWEN),
            Self::QwenTemplate => Some(&QWEN_TEMPLATE),
            Self::MinimaxXml => Some(&MINIMAX),
            Self::GlmXml => Some(&GLM),
            Self::DeepseekXml => Some(&DEEPSEEK),
            Self::DeepseekV41Xml => Some(&DEEPSEEK_V4_1),
            Self::KimiK3Xml => Some(&KIMI_K3),
            Self::CohereXml => Some(&COHERE),
            Self::MinimaxM3Xml => Some(&MINIMAX_M3),
        }
    }

    /// What ends a raw string, and so may not occur in any string or key.
    pub(crate) fn string_end(self) -> Option<&'static str> {
        self.markup().map(|markup| markup.close).or((self == Self::Gemma).then_some(GEMMA_QUOTE))
    }

    /// What else a key without quotes must not contain.
    pub(crate) fn key_stops(self) -> &'static [&'static str] {
        self.markup().map_or(&[":", "}"], |markup| markup.key_stops)
    }

    /// The characters that a key without quotes writes as entities.
    pub(crate) fn entities(self) -> &'static [(char, &'static str)] {
        self.markup().map_or(&[], |markup| markup.entities)
    }
}
