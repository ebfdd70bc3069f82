//! What the members of a schema's objects can be. A reader needs that where a style does not write the type.

use hashbrown::HashMap;

use crate::Kinds;
use crate::normal::{Containers, Form, Key, Normal};

/// The kinds of value that each key can have.
#[derive(Clone, Debug)]
pub struct Members {
    named: HashMap<Box<str>, Kinds>,
    others: Kinds,
}

impl Members {
    pub(crate) fn of(normal: &Normal) -> Self {
        let mut objects = &normal.forms[0].objects;
        let walks = loop {
            match objects {
                Containers::SameAs(other) => objects = &normal.forms[other.index()].objects,
                Containers::Walks(walks) => break walks,
            }
        };
        let (mut named, mut others) = (HashMap::new(), Kinds::NONE);
        for (entry, _) in walks.iter().flat_map(|walk| &walk.nodes).flat_map(|node| &node.steps) {
            let known = match &entry.key {
                Some(Key::Named(name)) => named.entry(Box::from(&**name)).or_insert(Kinds::NONE),
                _ => &mut others,
            };
            *known = *known | kinds_of(&normal.forms[entry.value.index()]);
        }
        // A key that one alternative names may be any other key to the next.
        if walks.len() > 1 {
            named.values_mut().for_each(|kinds| *kinds = *kinds | others);
        }
        Self { named, others }
    }

    /// At least every kind that `key` has in some object that is generated.
    pub fn kinds(&self, key: &str) -> Kinds {
        self.named.get(key).copied().unwrap_or(self.others)
    }
}

fn kinds_of(form: &Form) -> Kinds {
    let has = |containers: &Containers| !matches!(containers, Containers::Walks(walks) if walks.is_empty());
    let kinds = [
        (Kinds::NUMBER, !form.numbers.is_empty()),
        (Kinds::STRING, !form.strings.is_empty()),
        (Kinds::ARRAY, has(&form.arrays)),
        (Kinds::OBJECT, has(&form.objects)),
    ];
    kinds.into_iter().filter(|kind| kind.1).fold(form.literals, |all, kind| all | kind.0)
}
