//! The tokens on which llama.cpp ends generation (`llama_vocab_is_eog`).
//!
//! The metadata often names only one of them, so llama.cpp also goes by spelling, whatever the token's type.

use std::collections::{BTreeSet, HashMap};

use mask_cache::TokenId;

use super::metadata::Metadata;

/// The roles that end generation, each with the spellings that stand in when the metadata does not name its token.
const ROLES: [(&str, &[&str]); 6] = [
    ("eos", &[]),
    ("eot", &[]),
    ("eom", &[]),
    ("fim_pad", &["<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"]),
    ("fim_rep", &["<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"]),
    ("fim_sep", &["<|file_sep|>", "<|plamo:file_separator|>"]),
];

/// The spellings that end generation in any model.
#[rustfmt::skip]
const SPELLINGS: [&str; 24] = [
    "<|eot_id|>", "<|eot|>", "<|im_end|>", "<|end|>", "<|return|>", "<|call|>", "<|flush|>", "<|calls|>",
    "<end_of_turn>", "<|endoftext|>", "</s>", "<|eom_id|>", "<EOT>", "_<EOT>", "[EOT]", "[EOS]", "<|end_of_text|>",
    "<end_of_utterance>", "<eos>", "<turn|>", "<|tool_response>", "<｜end▁of▁sentence｜>", "[e~[", "<|ifm|im_end|>",
];

/// The spellings that the `flint` pre-tokenizer adds.
const FLINT_SPELLINGS: [&str; 2] = ["<|user|>", "<|observation|>"];

pub(super) fn token_ids(metadata: &Metadata) -> BTreeSet<TokenId> {
    // Every spelling in this module starts with one of these bytes, which spares hashing the whole vocabulary.
    let marked = metadata.pieces.iter().zip(0..).filter(|(piece, _)| matches!(piece, [b'<' | b'[' | b'_', ..]));
    let ids_by_piece: HashMap<&[u8], TokenId> = marked.collect();
    let id_of = |spelling: &&str| ids_by_piece.get(spelling.as_bytes()).copied();

    let mut ids: BTreeSet<TokenId> = SPELLINGS.iter().filter_map(id_of).collect();
    for (role, spellings) in ROLES {
        ids.extend(metadata.role_ids.get(role).copied().or_else(|| spellings.iter().find_map(id_of)));
    }
    if metadata.pre_tokenizer == "flint" {
        ids.extend(FLINT_SPELLINGS.iter().filter_map(id_of));
    }

    let ends_on_any = |spellings: &[&str]| spellings.iter().filter_map(id_of).any(|id| ids.contains(&id));
    let exceptions = [
        // In harmony-style formats this closes one message of several.
        ("<|end|>", ends_on_any(&["<|call|>", "<|calls|>"]) && ends_on_any(&["<|return|>", "<|flush|>"])),
        // For these models this is an HTML tag.
        ("</s>", ends_on_any(&["<|tool_response>", "<|plamo:eos|>"]) || id_of(&"<rfl:parameter name=\"").is_some()),
    ];
    ids.retain(|&id| !exceptions.iter().any(|(spelling, applies)| *applies && id_of(spelling) == Some(id)));
    ids
}
