//! Draws an automaton in Graphviz's DOT language.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::{Automaton, Edge};

impl Automaton {
    /// The states built so far as a DOT graph, with one box for each routine. Calls are dashed.
    pub fn to_dot(&self) -> String {
        let mut boxes = vec![String::new(); self.routines().len()];
        for id in self.state_ids() {
            let state = self.state(id);
            let (out, routine) = (&mut boxes[state.routine.index()], self.routine(state.routine));
            let shape = if state.accepting { "doublecircle" } else { "circle" };
            let style = if routine.start.get() == Some(&id) { ", style=bold" } else { "" };
            _ = writeln!(out, "    {} [shape={shape}{style}];", id.index());
            let mut arrows = BTreeMap::<_, Vec<_>>::new();
            for edge in state.moves.get().map_or(&[][..], |moves| moves.edges()) {
                arrows
                    .entry((edge.target, edge.first.as_call().is_some(), edge.begins_item))
                    .or_default()
                    .push(self.label(edge));
            }
            for ((target, is_call, begins_item), labels) in arrows {
                let label = quoted(&(labels.join(" ") + if begins_item { " (+1)" } else { "" }));
                let style = if is_call { ", style=dashed" } else { "" };
                _ = writeln!(out, "    {} -> {} [label={label}{style}];", id.index(), target.index());
            }
        }
        let mut dot = String::from("digraph automaton {\n  rankdir=LR;\n");
        for (index, (routine, states)) in self.routines().iter().zip(boxes).enumerate() {
            _ = write!(dot, "  subgraph cluster_{index} {{\n    label={};\n{states}  }}\n", quoted(&routine.name));
        }
        dot + "}\n"
    }

    fn label(&self, edge: &Edge) -> String {
        let [first, last] = [edge.first, edge.last].map(|symbol| match (symbol.as_byte(), symbol.as_call()) {
            (Some(b' '), _) => r"\x20".into(),
            (Some(byte), _) => byte.escape_ascii().to_string(),
            (_, Some(callee)) => self.routine(callee).name.to_string(),
            _ => format!("<[{}]>", symbol.as_token().expect("a symbol is a byte, a call or a token")),
        });
        if edge.first == edge.last { first } else { format!("{first}-{last}") }
    }
}

/// `text` as a DOT string that shows exactly that text. Graphviz reads both backslash escapes and entities in labels.
fn quoted(text: &str) -> String {
    let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ");
    format!("\"{text}\"")
}
