//! Packs the built-in vocabularies for `src/builtin.rs`.
//!
//! tiktoken-rs gives up its tokens only through a whole encoder, which is slow to construct. Constructing it here keeps
//! that time, and the encoder's code, out of the library.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "builtin")]
    for (name, encoder) in [("o200k_base", tiktoken_rs::o200k_base()), ("cl100k_base", tiktoken_rs::cl100k_base())] {
        let packed = pack(&encoder.expect("tiktoken-rs reads its own data"));
        let folder = std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
        std::fs::write(std::path::Path::new(&folder).join(name), packed).expect("OUT_DIR is writable");
    }
}

/// One record for each id: a byte that is 1 for a special token, a byte for the length, and the token's bytes.
#[cfg(feature = "builtin")]
fn pack(encoder: &tiktoken_rs::CoreBPE) -> Vec<u8> {
    let special_ids: Vec<u32> =
        encoder.special_tokens().into_iter().flat_map(|name| encoder.encode_with_special_tokens(name)).collect();
    let last_id = *special_ids.iter().max().expect("special tokens follow the text tokens");

    let mut packed = Vec::new();
    for id in 0..=last_id {
        // Decoding fails only for a gap between ids, which is a filler.
        let bytes = encoder.decode_bytes(&[id]).unwrap_or_default();
        packed.push(u8::from(special_ids.contains(&id)));
        packed.push(u8::try_from(bytes.len()).expect("no built-in token is over 255 bytes"));
        packed.extend(bytes);
    }
    packed
}
