// A llama.cpp sampler that keeps the output within a compiled grammar.
//
// llama.cpp's sampler interface changes between releases, so compile premask_llama.c with your own llama.h.
//
// Put the sampler first in its chain. It fails closed: after an error it allows only the tokens that end generation,
// until it is reset. Ask `premask_llama_sampler_error` before you trust an output.

#ifndef PREMASK_LLAMA_H
#define PREMASK_LLAMA_H

#include <llama.h>

#include "premask.h"

#ifdef __cplusplus
extern "C" {
#endif

// A sampler that stops on llama.cpp's end-of-generation tokens. Give it to a chain or to `llama_sampler_free`.
//
// It is an error if `compiled` was made for other tokens than those of `vocab`. With a `max_tokens` other than
// PREMASK_UNLIMITED, the output is complete within that many tokens, counting the one that ends it.
PremaskError *premask_llama_sampler_init(const struct llama_vocab *vocab, const PremaskCompiledGrammar *compiled,
                                         size_t max_tokens, struct llama_sampler **out);

// A sampler that drives a fork of `matcher`, which must be for `vocab`. Unlike `premask_llama_sampler_init`, this does
// not read the whole vocabulary, so it suits a server that checks it once and then gets a grammar with each request.
PremaskError *premask_llama_sampler_from_matcher(const struct llama_vocab *vocab, const PremaskMatcher *matcher,
                                                 struct llama_sampler **out);

// The first error since the sampler was made or reset, or NULL. The sampler keeps it.
//
// `sampler` may also be a chain that holds one.
const PremaskError *premask_llama_sampler_error(const struct llama_sampler *sampler);

// The matcher that the sampler drives, for calls such as `premask_matcher_rollback`. The sampler keeps it.
//
// `sampler` may also be a chain that holds one. The result is NULL if it is neither.
PremaskMatcher *premask_llama_sampler_matcher(struct llama_sampler *sampler);

#ifdef __cplusplus
}
#endif

#endif
