//! The vocabularies inside the library. `build.rs` packs them, and describes the records.

use crate::table::TokenTable;

const END_OF_TEXT: &[u8] = b"<|endoftext|>";

pub(crate) fn read(name: &str) -> TokenTable {
    let mut records: &[u8] = match name {
        "o200k_base" => include_bytes!(concat!(env!("OUT_DIR"), "/o200k_base")),
        "cl100k_base" => include_bytes!(concat!(env!("OUT_DIR"), "/cl100k_base")),
        _ => unreachable!("`Source` gives only the names of built-in vocabularies"),
    };
    let mut table = TokenTable::open_ended();
    for id in 0.. {
        let [is_special, length, rest @ ..] = records else { break };
        let (bytes, rest) = rest.split_at(usize::from(*length));
        let added = if *is_special == 1 { table.set_special(id, bytes) } else { table.insert(id, bytes) };
        added.expect("built-in ids are few and distinct");
        if bytes == END_OF_TEXT {
            table.add_eos([id]);
        }
        records = rest;
    }
    table
}
