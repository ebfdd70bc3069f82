//! A Lark grammar as it is written, less what only shapes the parse tree: aliases, modifiers and priorities.

use gbnf_frontend::limits::recurse;
use gbnf_frontend::{Count, Place, TokenTerminal};

use crate::literals::Literal;

pub(crate) enum Statement<'a> {
    Define(Definition<'a>),
    Override(Definition<'a>),
    Extend(Definition<'a>),
    Ignore(Node<'a>, Place),
    /// Each name in a module, with the name that it gets here.
    Import {
        module: String,
        names: Vec<(Name<'a>, &'a str)>,
    },
}

/// A rule, a template or a terminal.
pub(crate) struct Definition<'a> {
    pub name: Name<'a>,
    pub parameters: Vec<&'a str>,
    /// A [`Node::Choice`], or `None` if the name is only declared.
    pub body: Option<Node<'a>>,
    /// Whether it is a rule that ends at its first match, as with llguidance's `lazy`.
    pub is_lazy: bool,
}

#[derive(Clone)]
pub(crate) struct Name<'a> {
    pub text: &'a str,
    /// The module in which to look it up. The grammar's own is the empty one.
    pub module: &'static str,
    pub place: Place,
}

impl Name<'_> {
    pub fn is_terminal(&self) -> bool {
        self.text.contains(|char: char| char.is_ascii_uppercase())
    }
}

/// A part of a definition.
pub(crate) enum Node<'a> {
    Choice(Vec<Node<'a>>),
    Sequence(Vec<Node<'a>>),
    /// An item and its count, which in a terminal Lark writes with braces if `is_numbered`.
    Repeat {
        item: Box<Node<'a>>,
        count: Count,
        is_numbered: bool,
    },
    /// A name, and its arguments if it is a template.
    Use(Name<'a>, Vec<Node<'a>>),
    Literal(Literal),
    Token(TokenTerminal, Place),
    /// The text of a JSON Schema.
    Json(&'a str, Place),
}

impl<'a> Node<'a> {
    /// This node and all inside it, in the order of the text.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut todo = vec![self];
        std::iter::from_fn(move || {
            let node = todo.pop()?;
            match node {
                Self::Choice(parts) | Self::Sequence(parts) | Self::Use(_, parts) => todo.extend(parts.iter().rev()),
                Self::Repeat { item, .. } => todo.push(item),
                Self::Literal(_) | Self::Token(..) | Self::Json(..) => {}
            }
            Some(node)
        })
    }

    /// The bytes of text or data in this node itself.
    pub fn size(&self) -> usize {
        match self {
            Self::Use(name, _) => name.text.len(),
            Self::Literal(literal) => literal.value.len(),
            Self::Token(terminal, _) => terminal.to_string().len(),
            Self::Json(text, _) => text.len(),
            Self::Choice(_) | Self::Sequence(_) | Self::Repeat { .. } => 0,
        }
    }

    /// The names that it uses.
    pub fn names(&self) -> impl Iterator<Item = &Name<'a>> {
        self.walk().filter_map(|node| if let Self::Use(name, _) = node { Some(name) } else { None })
    }
}

impl Drop for Node<'_> {
    fn drop(&mut self) {
        if let Self::Choice(parts) | Self::Sequence(parts) | Self::Use(_, parts) = self {
            recurse(|| parts.clear());
        }
    }
}
