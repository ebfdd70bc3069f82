//! Writes arrays, objects and the values in them with the markers of an XML style.
//!
//! Special tokens may spell the markers. Keys and values come from the schema, and are only ever text.

use gbnf_frontend::ExprId;

use super::contents::Punctuation;
use super::{Alternatives, Lowerer, name_of, place_of};
use crate::algebra::Kinds;
use crate::normal::{Containers, Entry, Form, Walk};
use crate::notation::Position;
use crate::style::Markup;

impl Lowerer<'_> {
    pub(super) fn markup(&self) -> &'static Markup {
        self.syntax.style.markup().expect("only the XML styles have markup")
    }

    /// The entries of an array or an object, with the whitespace around them.
    pub(super) fn marked_up(&mut self, walks: &[Walk<Entry>], kind: Kinds) -> ExprId {
        let (gap, none) = (self.shared.gap, ExprId::EMPTY);
        // Whitespace that stands alone would be read as a string where values are not trimmed.
        let [before, before_first, after_each, after] = match self.markup().spaces_values {
            false => [none, gap, gap, none],
            true if kind == Kinds::OBJECT => [gap, none, gap, none],
            true => [none, gap, none, gap],
        };
        let contents = self.contents(walks, Punctuation { before_first, between: none }, |lowerer, entry| {
            let parts = lowerer.marked_entry(entry);
            lowerer.builder.sequence(parts.into_iter().chain([after_each]))
        });
        self.builder.sequence([before, contents, after])
    }

    fn marked_entry(&mut self, entry: &Entry) -> Vec<ExprId> {
        let (markup, value) = (self.markup(), self.values[entry.value.index()]);
        let Some(key) = &entry.key else {
            let [open, close] = markup.item.expect("a style that marks up arrays has items");
            return vec![self.builder.spelled(open), value, self.builder.spelled(close)];
        };
        let key = self.key(key, Position::Key);
        let builder = &mut *self.builder;
        let mut parts = vec![builder.spelled(markup.open), key, builder.literal(markup.key_quote)];
        if let Some(marker) = markup.after_key {
            parts.extend([builder.spelled(marker), self.shared.gap]);
        }
        parts.push(value);
        if let Some([before, after]) = markup.closing_name {
            parts.extend([builder.literal(before), key, builder.literal(after)]);
        }
        parts
    }

    /// A value from the marker of its kind to the closing marker.
    pub(super) fn element(&mut self, form: &Form, values: Alternatives) -> ExprId {
        let markup = self.markup();
        let gap = if markup.spaces_values { self.shared.gap } else { ExprId::EMPTY };
        // Nested markup brings its own whitespace.
        let container_gap = if markup.item.is_some() { ExprId::EMPTY } else { gap };
        let mut alternatives = Vec::new();
        let mut cases = Vec::new();
        for (containers, marker, value) in
            [(&form.objects, markup.kinds.object, values.objects), (&form.arrays, markup.kinds.array, values.arrays)]
        {
            match containers {
                Containers::SameAs(_) => alternatives.push(value),
                Containers::Walks(_) => cases.push((marker, container_gap, value)),
            }
        }
        cases.extend(values.numbers.into_iter().map(|numbers| (markup.kinds.number, gap, numbers)));
        cases.extend(values.booleans.map(|boolean| (markup.kinds.boolean, gap, boolean)));
        cases.push((markup.kinds.null, gap, values.null));

        let builder = &mut *self.builder;
        for alike in cases.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (marker, gap, _) = alike[0];
            let value = builder.choice(alike.iter().map(|case| case.2));
            let parts = [builder.spelled(marker), gap, value, gap, builder.spelled(markup.close)];
            alternatives.push(builder.sequence(parts));
        }
        // The rule of a string has both markers, so that all its uses share the costly mask after the first.
        alternatives.extend(values.strings);
        let body = builder.choice(alternatives);
        self.rule(body, || (name_of(form, "element"), place_of(form)))
    }
}
