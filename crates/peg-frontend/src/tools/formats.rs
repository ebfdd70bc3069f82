//! How each family of models writes a turn, as its chat template prints one.

use Piece::{Id, OneOf, Stop, Text};
use schema_frontend::Style;

use super::Format;

#[derive(Debug)]
pub struct Syntax {
    pub reasoning: Block,
    pub content: Content,
    /// The ways to write calls. A turn keeps to one.
    pub layouts: &'static [Layout],
    /// How arguments are written.
    pub style: Style,
    /// The markers of calls that may be special tokens. Inside reasoning they are text.
    pub markers: &'static [&'static str],
    /// The spellings of the tokens that end a turn.
    pub stops: &'static [&'static str],
    /// Whether the template puts line feeds between text and markers.
    pub pads_text: bool,
}

/// Text between two markers.
#[derive(Debug)]
pub struct Block {
    pub open: &'static str,
    pub close: &'static str,
    /// What stands between `close` and the rest of the turn.
    pub then: &'static str,
}

#[derive(Debug)]
pub enum Content {
    /// Text needs no marker, and ends at one of the triggers with which calls begin.
    Bare { triggers: &'static [&'static str] },
    /// Text is a message of its own: one that announces calls, or the last.
    Messages { preamble: Block, answer: Block },
}

/// `open call (separator call)* close`, where a call is `before_name NAME after_name ARGUMENTS after_arguments`.
#[derive(Debug)]
pub struct Layout {
    pub open: &'static [Piece],
    pub before_name: &'static [Piece],
    /// Whether the name is a JSON string.
    pub quotes_name: bool,
    pub after_name: &'static [Piece],
    pub after_arguments: &'static [Piece],
    pub separator: Piece,
    pub close: &'static [Piece],
}

#[derive(Debug)]
pub enum Piece {
    Text(&'static str),
    /// The first of these that fits.
    OneOf(&'static [&'static str]),
    /// Nothing, or an id of nine letters and digits between these two.
    Id(&'static str, &'static str),
    /// A stop token that the grammar demands, and that a host may have stripped.
    Stop(&'static str),
}

const PLAIN: Layout = Layout {
    open: &[],
    before_name: &[],
    quotes_name: false,
    after_name: &[],
    after_arguments: &[],
    separator: Text(""),
    close: &[],
};

const THINK: Block = Block { open: "<think>", close: "</think>", then: "" };

const HERMES: Syntax = Syntax {
    reasoning: THINK,
    content: Content::Bare { triggers: &["<tool_call>"] },
    layouts: &[Layout {
        before_name: &[Text("<tool_call>\n{\"name\": ")],
        quotes_name: true,
        after_name: &[Text(", \"arguments\": ")],
        after_arguments: &[Text("}\n</tool_call>")],
        separator: OneOf(&["\n", ""]),
        ..PLAIN
    }],
    style: Style::Json,
    markers: &["<tool_call>", "</tool_call>"],
    stops: &["<|im_end|>", "<|endoftext|>"],
    pads_text: true,
};

const QWEN_XML: Syntax = Syntax {
    layouts: &[Layout {
        before_name: &[Text("<tool_call>\n<function=")],
        after_name: &[Text(">")],
        after_arguments: &[Text("</function>\n</tool_call>")],
        separator: OneOf(&["\n", ""]),
        ..PLAIN
    }],
    style: Style::QwenTemplate,
    ..HERMES
};

const LLAMA3: Syntax = Syntax {
    content: Content::Bare { triggers: &["{\"name\":", "<|python_tag|>"] },
    layouts: &[Layout {
        open: &[OneOf(&["<|python_tag|>", ""])],
        before_name: &[Text("{\"name\": ")],
        quotes_name: true,
        after_name: &[Text(", \"parameters\": ")],
        after_arguments: &[Text("}")],
        // The template has only one call in a turn, and so no separator of its own.
        separator: OneOf(&["; ", ";", "\n", ""]),
        ..PLAIN
    }],
    markers: &["<|python_tag|>"],
    stops: &["<|eot_id|>", "<|eom_id|>", "<|end_of_text|>"],
    ..HERMES
};

const MISTRAL: Syntax = Syntax {
    reasoning: Block { open: "[THINK]", close: "[/THINK]", then: "" },
    content: Content::Bare { triggers: &["[TOOL_CALLS]"] },
    layouts: &[
        Layout {
            open: &[Text("[TOOL_CALLS]"), OneOf(&[" [", "["])],
            before_name: &[Text("{\"name\": ")],
            quotes_name: true,
            after_name: &[Text(", \"arguments\": ")],
            after_arguments: &[Id(", \"id\": \"", "\""), Text("}")],
            separator: Text(", "),
            close: &[Text("]")],
        },
        Layout { before_name: &[Text("[TOOL_CALLS]")], after_name: &[Id("[CALL_ID]", ""), Text("[ARGS]")], ..PLAIN },
    ],
    style: Style::Json,
    markers: &["[TOOL_CALLS]", "[CALL_ID]", "[ARGS]"],
    stops: &["</s>"],
    pads_text: false,
};

const DEEPSEEK_V3_1: Layout = Layout {
    open: &[Text("<｜tool▁calls▁begin｜>")],
    before_name: &[Text("<｜tool▁call▁begin｜>")],
    after_name: &[Text("<｜tool▁sep｜>")],
    after_arguments: &[Text("<｜tool▁call▁end｜>")],
    close: &[Text("<｜tool▁calls▁end｜>")],
    ..PLAIN
};

const DEEPSEEK: Syntax = Syntax {
    content: Content::Bare { triggers: &["<｜tool▁calls▁begin｜>"] },
    layouts: &[
        DEEPSEEK_V3_1,
        Layout {
            before_name: &[Text("<｜tool▁call▁begin｜>function<｜tool▁sep｜>")],
            after_name: &[Text("\n```json\n")],
            after_arguments: &[Text("\n```<｜tool▁call▁end｜>")],
            separator: Text("\n"),
            ..DEEPSEEK_V3_1
        },
    ],
    markers: &[
        "<｜tool▁calls▁begin｜>",
        "<｜tool▁call▁begin｜>",
        "<｜tool▁sep｜>",
        "<｜tool▁call▁end｜>",
        "<｜tool▁calls▁end｜>",
    ],
    stops: &["<｜end▁of▁sentence｜>"],
    ..HERMES
};

const fn channel(open: &'static str) -> Block {
    Block { open, close: "<|end|>", then: "<|start|>assistant" }
}

const HARMONY_TYPE: Piece = OneOf(&[" <|constrain|>json", "<|constrain|>json", " json", ""]);

const HARMONY_RECIPIENT_LAST: Layout = Layout {
    before_name: &[Text("<|channel|>commentary to=functions.")],
    after_name: &[HARMONY_TYPE, Text("<|message|>")],
    after_arguments: &[Stop("<|call|>")],
    separator: Text("<|start|>assistant"),
    ..PLAIN
};

const HARMONY: Syntax = Syntax {
    reasoning: channel("<|channel|>analysis<|message|>"),
    content: Content::Messages {
        preamble: channel("<|channel|>commentary<|message|>"),
        answer: channel("<|channel|>final<|message|>"),
    },
    layouts: &[
        HARMONY_RECIPIENT_LAST,
        Layout {
            before_name: &[Text(" to=functions.")],
            after_name: &[Text("<|channel|>commentary"), HARMONY_TYPE, Text("<|message|>")],
            ..HARMONY_RECIPIENT_LAST
        },
    ],
    style: Style::Json,
    markers: &[],
    stops: &["<|return|>", "<|call|>", "<|endoftext|>"],
    pads_text: false,
};

impl Format {
    pub(super) fn syntax(self) -> &'static Syntax {
        match self {
            Self::Hermes => &HERMES,
            Self::Llama3 => &LLAMA3,
            Self::Mistral => &MISTRAL,
            Self::QwenXml => &QWEN_XML,
            Self::Deepseek => &DEEPSEEK,
            Self::Harmony => &HARMONY,
        }
    }
}
