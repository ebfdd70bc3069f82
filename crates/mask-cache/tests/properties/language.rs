//! Checks the reference machine and the exporters against the short members of a language, listed by brute force.

use std::collections::BTreeSet;

use gbnf_frontend::{Count, Expr, ExprId, Grammar, Graph, GraphNode, Set};
use pda_core::reference::Machine;
use rand::prelude::*;

use crate::random::{ASCII, Grammars};

const MAX_LENGTH: usize = 4;

type Texts = BTreeSet<String>;

fn concatenate(left: &Texts, right: &Texts) -> Texts {
    let pairs = left.iter().flat_map(|left| right.iter().map(move |right| (left, right)));
    pairs
        .filter(|(left, right)| left.len() + right.len() <= MAX_LENGTH)
        .map(|(left, right)| format!("{left}{right}"))
        .collect()
}

fn paths(graph: &Graph, known: &[Texts]) -> Texts {
    let mut at = vec![Texts::new(); graph.nodes.len()];
    at[0].insert(String::new());
    let mut members = Texts::new();
    for taken in 0..=graph.count.min + ((MAX_LENGTH + 1) * graph.nodes.len()) as u64 {
        let mut next = vec![Texts::new(); graph.nodes.len()];
        for (node, texts) in graph.nodes.iter().zip(&at) {
            members.extend(texts.iter().filter(|_| node.accepting && graph.count.contains(taken)).cloned());
            node.edges
                .iter()
                .for_each(|&(label, target)| next[target as usize].extend(concatenate(texts, &known[label.index()])));
        }
        at = next;
    }
    members
}

/// Tries every list of members, with every text of each of their parts.
fn lists(grammar: &Grammar, set: &Set, known: &[Texts]) -> Texts {
    let (mut texts, mut todo) = (Texts::new(), vec![(Vec::<usize>::new(), Texts::new(), String::new())]);
    while let Some((members, keys, text)) = todo.pop() {
        let has_required =
            set.members.iter().enumerate().all(|(index, member)| !member.is_required || members.contains(&index));
        if has_required && set.count.contains(members.len() as u64) && (!set.is_ordered || members.is_sorted()) {
            texts.insert(text.clone());
        }
        for (index, member) in
            set.members.iter().enumerate().filter(|(index, it)| it.repeats || !members.contains(index))
        {
            let mut ways = BTreeSet::from([(keys.clone(), text.clone())]);
            for part in members.first().map(|_| &set.separator).into_iter().chain(grammar.parts_in_turn(&member.expr)) {
                let pairs = ways.iter().flat_map(|way| known[part.index()].iter().map(move |more| (way.clone(), more)));
                let longer = pairs.filter_map(|((mut keys, text), more)| {
                    let is_new = !matches!(grammar.expr(*part), Expr::Key(_)) || keys.insert(more.clone());
                    (is_new && text.len() + more.len() <= MAX_LENGTH).then(|| (keys, text + more))
                });
                ways = longer.collect();
            }
            todo.extend(ways.into_iter().map(|(keys, text)| ([&members[..], &[index]].concat(), keys, text)));
        }
    }
    texts
}

/// The least solution of the grammar's equations, cut off at `MAX_LENGTH`.
fn short_members(grammar: &Grammar) -> Texts {
    let mut known = vec![Texts::new(); grammar.exprs().len()];
    loop {
        let before = known.clone();
        for (id, expr) in grammar.exprs() {
            let of = |part: &ExprId| &known[part.index()];
            known[id.index()] = match expr {
                Expr::Literal(text) | Expr::Spelled(text) => Texts::from([text.to_string()]),
                Expr::Class(set) => ASCII.iter().filter(|&&char| set.contains(char)).map(char::to_string).collect(),
                Expr::Token(_) => Texts::new(),
                Expr::Rule(rule) => of(&grammar.rule(*rule).body).clone(),
                Expr::Sequence(parts) => {
                    parts.iter().fold(Texts::from([String::new()]), |texts, part| concatenate(&texts, of(part)))
                }
                Expr::Choice(parts) => parts.iter().flat_map(of).cloned().collect(),
                Expr::Repeat(item, count) => paths(
                    &Graph { nodes: vec![GraphNode { accepting: true, edges: vec![(*item, 0)] }], count: *count },
                    &known,
                ),
                Expr::Graph(graph) | Expr::Key(graph) => paths(graph, &known),
                Expr::Set(set) => lists(grammar, set, &known),
                Expr::Limited(_) => unreachable!("a limit on tokens is not about texts"),
            };
        }
        if known == before {
            return known.swap_remove(grammar.root().index());
        }
    }
}

fn accepted(grammar: &Grammar) -> Texts {
    let (mut members, mut todo) = (Texts::new(), vec![(String::new(), Machine::new(grammar))]);
    while let Some((text, machine)) = todo.pop() {
        for char in ASCII.iter().filter(|_| text.len() < MAX_LENGTH) {
            let mut next = machine.clone();
            if next.accept_bytes(&[*char as u8]) {
                todo.push((format!("{text}{char}"), next));
            }
        }
        members.extend(machine.is_accepting().then_some(text));
    }
    members
}

fn random_grammar(seed: u64, with_memory: bool) -> Grammar {
    Grammars { rng: &mut SmallRng::seed_from_u64(seed), alphabet: ASCII, with_tokens: false, with_memory }.grammar()
}

#[test]
fn the_reference_machine_has_the_defined_sets() {
    for seed in 0..400 {
        let grammar = random_grammar(seed, true);
        assert_eq!(accepted(&grammar), short_members(&grammar), "seed {seed}");
    }
}

#[test]
fn the_reference_machine_and_the_exports_have_the_defined_language() {
    for seed in 0..250 {
        let grammar = random_grammar(seed, false);
        let (members, text) = (short_members(&grammar), gbnf_frontend::to_gbnf(&grammar).unwrap());
        assert_eq!(accepted(&grammar), members, "seed {seed}:\n{text}");
        assert_eq!(accepted(&gbnf_frontend::parse(&text, "root").unwrap()), members, "seed {seed}, printed:\n{text}");
        let elements = gbnf_frontend::to_elements(&grammar, &|_| None).unwrap();
        assert_eq!(
            accepted(&gbnf_frontend::from_elements(&elements, 0).unwrap()),
            members,
            "seed {seed}, as elements:\n{text}"
        );
    }
}

#[test]
fn large_counts_are_exported_exactly() {
    for count in [Count::between(2100, 2600), Count::between(0, 3007), Count::between(999, 3000), Count::at_least(2001)]
    {
        let grammar = gbnf_frontend::parse(&format!("root ::= [ab]{count}"), "root").unwrap();
        let text = gbnf_frontend::to_gbnf(&grammar).unwrap();
        let numbers = text.split(|char: char| !char.is_ascii_digit()).filter_map(|digits| digits.parse::<u64>().ok());
        assert!(numbers.max().unwrap() < 2000, "llama.cpp would misread {text}");
        let elements = gbnf_frontend::to_elements(&grammar, &|_| None).unwrap();
        for export in
            [gbnf_frontend::parse(&text, "root").unwrap(), gbnf_frontend::from_elements(&elements, 0).unwrap()]
        {
            let mut machine = Machine::new(&export);
            for length in 0..3100 {
                assert_eq!(machine.is_accepting(), count.contains(length), "{length} in {text}");
                if !machine.accept_bytes(b"a") {
                    assert_eq!(Some(length), count.max);
                    break;
                }
            }
        }
    }
}
