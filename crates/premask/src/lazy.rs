//! Lazy grammars that name tokens. Only a vocabulary knows the text of a token, so they are built again for each.

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::Arc;

use gbnf_frontend::lazy::{LazyError, Tokens, lazy, lazy_with_tokens};
use gbnf_frontend::{Builder, Expr, ExprId, Place};

use crate::recipe::Recipe;
use crate::{Grammar, Result, Triggers, Vocabulary};

type Ir = gbnf_frontend::Grammar;

/// The IR of a lazy grammar. If that takes a vocabulary, it is a stand-in that matches nothing and holds the inputs.
pub(crate) fn build(grammar: &Ir, triggers: &Triggers) -> Result<Ir, LazyError> {
    match if is_stand_in(grammar) { Err(LazyError::NeedsVocabulary) } else { lazy(grammar, triggers) } {
        Err(LazyError::NeedsVocabulary) => {
            let mut builder = Builder::new();
            let Ok(root) = builder.import::<Infallible>(grammar, |_, _, copy| Ok(copy));
            builder.rule(format!("{triggers:?}"), Place::Unknown, root);
            let root = builder.rule(STAND_IN, Place::Unknown, ExprId::NOTHING);
            Ok(builder.finish(root))
        }
        built => built,
    }
}

const STAND_IN: &str = "lazy grammar without its vocabulary";

fn is_stand_in(ir: &Ir) -> bool {
    matches!(ir.expr(ir.root()), Expr::Rule(root) if ir.rule(*root).name == STAND_IN)
}

impl Grammar {
    /// This grammar, with the IR that is right for `vocabulary`.
    pub(crate) fn for_vocabulary(&self, vocabulary: &Vocabulary) -> Result<Cow<'_, Self>> {
        let names_tokens = || is_stand_in(&self.ir) || self.ir.exprs().any(|(_, expr)| matches!(expr, Expr::Token(_)));
        match &*self.recipe {
            Recipe::Lazy { grammar, triggers } if names_tokens() => {
                let mut bound = self.clone();
                bound.ir = Arc::new(self.within_limits(|| {
                    let inner = Self::build((**grammar).clone())?;
                    lazy_with_tokens(&inner.for_vocabulary(vocabulary)?.ir, triggers, vocabulary)
                        .map_err(|error| self.blame(error))
                })?);
                Ok(Cow::Owned(bound))
            }
            _ => Ok(Cow::Borrowed(self)),
        }
    }

    /// The IR, for an export that has no vocabulary.
    pub(crate) fn exportable_ir(&self) -> Result<&Ir> {
        if is_stand_in(&self.ir) { Err(self.blame(LazyError::NeedsVocabulary)) } else { Ok(&self.ir) }
    }
}

impl Tokens for Vocabulary {
    fn size(&self) -> usize {
        self.0.size()
    }

    fn token_id(&self, spelling: &str) -> Option<u32> {
        self.0.token_id(spelling.as_bytes())
    }

    fn token_bytes(&self, id: u32) -> Option<&[u8]> {
        self.0.token_bytes(id)
    }

    fn is_special(&self, id: u32) -> bool {
        self.0.text(id).is_none()
    }
}
