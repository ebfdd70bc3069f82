//! Fills the masks of a server's whole batch in one call, along each request's drafted tokens.

use premask::serving::Draft;
use pyo3::prelude::*;

use super::outputs::{Sequence, token};
use crate::arrays::Bitmask;
use crate::errors::Error;

type Sequences<'py> = Vec<Option<Bound<'py, Sequence>>>;
/// A list of numbers for each sequence.
type Table = Vec<Vec<i64>>;
/// The index of each sequence that failed, with the message.
type Faults = Vec<(usize, String)>;

#[pyfunction]
pub fn fill_along_chains(sequences: Sequences, bitmask: &Bound<PyAny>, rows: usize, tokens: Table) -> PyResult<Faults> {
    fill(sequences, bitmask, rows, |index| {
        Draft::chain(tokens.get(index).map_or(&[][..], Vec::as_slice).iter().copied().map(token))
    })
}

#[pyfunction]
pub fn fill_along_trees(
    sequences: Sequences,
    bitmask: &Bound<PyAny>,
    tokens: Table,
    first_children: Table,
    next_siblings: Table,
) -> PyResult<Faults> {
    let rows = tokens.first().map_or(1, Vec::len);
    let fits = |table: &Table| table.len() == sequences.len() && table.iter().all(|nodes| nodes.len() == rows);
    if ![&tokens, &first_children, &next_siblings].into_iter().all(fits) {
        return Err(Error::new_err("each sequence needs a tree of the same size"));
    }
    let node = |index: usize, node: usize| Draft {
        token: token(tokens[index][node]),
        first_child: first_children[index][node].try_into().ok(),
        next_sibling: next_siblings[index][node].try_into().ok(),
    };
    fill(sequences, bitmask, rows, |index| (0..rows).map(move |row| node(index, row)))
}

/// Gives each sequence the next `rows` rows of the bitmask. Those of a missing one allow everything.
fn fill<Nodes: Iterator<Item = Draft>>(
    sequences: Sequences,
    bitmask: &Bound<PyAny>,
    rows: usize,
    nodes_of: impl Fn(usize) -> Nodes,
) -> PyResult<Faults> {
    let mut bitmask = Bitmask::new(bitmask)?;
    let mut masks = Vec::from_iter(bitmask.rows(sequences.len().saturating_mul(rows))?);
    let (mut tree, mut faults) = (Vec::new(), Vec::new());
    for (index, sequence) in sequences.iter().enumerate() {
        let masks = &mut masks[index * rows..][..rows];
        tree.clear();
        tree.extend(nodes_of(index).take(rows));
        match sequence {
            None => masks.iter_mut().for_each(|mask| mask.fill(u32::MAX)),
            Some(sequence) => {
                let filled = sequence.try_borrow_mut()?.0.fill_bitmasks(&tree, masks);
                faults.extend(filled.err().map(|error| (index, error.to_string())));
            }
        }
    }
    Ok(faults)
}
