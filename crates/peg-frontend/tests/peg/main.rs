//! Tests of PEG parsers and their grammars. The reference machine says what a grammar allows.

mod grammars;
mod limits;
mod parsing;
mod random;
mod saved;

use gbnf_frontend::Grammar;
use pda_core::reference::Machine;
use peg_frontend::peg::{Builder, Count, Parse, Parser, Peg, PegError, Status};

type Define = fn(&Builder) -> Peg;

fn build(define: impl FnOnce(&Builder) -> Peg) -> Parser {
    let p = Builder::new();
    p.build(define(&p)).unwrap()
}

fn chars<'b>(p: &'b Builder, class: &str) -> Peg<'b> {
    p.chars(class, Count::at_least(1)).unwrap()
}

fn grammar(parser: &Parser) -> Result<Grammar, PegError> {
    parser.grammar(false, &Default::default())
}

fn allows(machine: &Machine, text: &str) -> bool {
    let mut machine = machine.clone();
    machine.accept_bytes(text.as_bytes()) && machine.is_accepting()
}

fn reads_whole(parser: &Parser, text: &str) -> bool {
    let parse = parser.parse(text).unwrap();
    parse.status() == Status::Success && parse.end() == text.len()
}

/// The status, the end, and each node as `name="text"`, with `~` for `=` if it is partial.
fn summary(parse: &Parse) -> String {
    let nodes = parse.descendants().map(|node| {
        format!(
            " {}{}{:?}",
            node.tag().or(node.rule()).unwrap(),
            if node.is_partial() { '~' } else { '=' },
            node.text()
        )
    });
    match parse.status() {
        Status::Fail => "fail".into(),
        status => format!("{} {}{}", status.name(), parse.end(), nodes.collect::<String>()),
    }
}
