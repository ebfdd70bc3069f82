//! Mutates JSON as a tree, since few changes to its bytes leave it JSON.

use rand::prelude::*;
use serde_json::Value;

/// Makes a target's inputs change as JSON trees, most of the time.
#[macro_export]
macro_rules! mutate_as_json {
    () => {
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            let text = $crate::json::mutated(&data[..size], &data[..size], seed);
            $crate::json::write(text, &mut data[..max_size])
                .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(data, size, max_size))
        });
        libfuzzer_sys::fuzz_crossover!(|input: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
            $crate::json::write($crate::json::mutated(input, donor, seed), out).unwrap_or(0)
        });
    };
}

/// Copies `text` to `out` if there is one and it fits, and gives its length.
pub fn write(text: Option<String>, out: &mut [u8]) -> Option<usize> {
    let text = text?;
    out.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
    Some(text.len())
}

/// `input` with one value changed, perhaps to a part of `donor`. `None` leaves the change to the usual mutator.
pub fn mutated(input: &[u8], donor: &[u8], seed: u32) -> Option<String> {
    let rng = &mut SmallRng::seed_from_u64(seed.into());
    let (mut root, donor): (Value, Value) = (serde_json::from_slice(input).ok()?, serde_json::from_slice(donor).ok()?);
    let (place, gift) = (pointers(&root).choose(rng)?.clone(), donor.pointer(pointers(&donor).choose(rng)?)?.clone());
    match (root.pointer_mut(&place)?, rng.random_range(0..8), gift) {
        (_, 0, _) => return None,
        (Value::Object(members), 1..5, Value::Object(gifts)) => members.extend(gifts.into_iter().choose(rng)),
        (Value::Object(members), 1..4, _) => _ = members.remove(&members.keys().choose(rng)?.clone()),
        (Value::Array(items), 1..3, gift) => items.insert(rng.random_range(0..=items.len()), gift),
        (Value::Array(items), 3, _) => _ = items.pop(),
        (Value::Array(items), 4, _) => items.shuffle(rng),
        (Value::Bool(truth), 1..7, _) => *truth = !*truth,
        (Value::Number(number), 1..6, _) => *number = rng.random_range(-1..12).into(),
        (Value::Number(number), 6, _) => *number = (u64::MAX >> rng.random_range(0..64)).into(),
        (Value::String(text), 1..5, _) => {
            let (mut bytes, max_size) = (text.clone().into_bytes(), text.len() + 4);
            bytes.resize(max_size, 0);
            let size = libfuzzer_sys::fuzzer_mutate(&mut bytes, text.len(), max_size);
            *text = String::from_utf8_lossy(&bytes[..size]).into();
        }
        (value, _, gift) => *value = gift,
    }
    Some(root.to_string())
}

/// The JSON Pointer of each value in `root`.
fn pointers(root: &Value) -> Vec<String> {
    let (mut found, mut todo) = (Vec::new(), vec![(String::new(), root)]);
    while let Some((pointer, value)) = todo.pop() {
        let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
        let members = value.as_object().into_iter().flatten().map(|(key, member)| (key.clone(), member));
        todo.extend(items.chain(members).map(|(step, child)| (format!("{pointer}/{step}"), child)));
        found.push(pointer);
    }
    found
}
