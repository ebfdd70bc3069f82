#include "premask_llama.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    // Up to this many candidates are tried one by one, which is quicker than making a mask.
    FEW_CANDIDATES = 8,
    // premask's limit on the length of a text token.
    MAX_TOKEN_BYTES = 1024,
    MAX_MESSAGE_BYTES = 256,
};

struct state {
    const struct llama_vocab *vocab;
    PremaskMatcher *matcher;
    PremaskError *error;
    size_t token_count;
    size_t mask_words;
    uint32_t mask[];
};

// Keeps the first error.
static void record(struct state *state, PremaskError *error) {
    if (state->error == NULL) {
        state->error = error;
    } else {
        premask_error_free(error);
    }
}

static PremaskError *error_about(const char *format, llama_token token) {
    char message[MAX_MESSAGE_BYTES];
    snprintf(message, sizeof message, format, (int)token);
    return premask_error_new(message);
}

// Ends generation. An end token gets a logit even if an earlier sampler banned it, since something must be chosen.
static void allow_only_the_end(const struct state *state, llama_token_data_array *candidates) {
    for (size_t i = 0; i < candidates->size; i++) {
        llama_token_data *candidate = &candidates->data[i];
        candidate->logit = llama_vocab_is_eog(state->vocab, candidate->id) ? 0.0f : -INFINITY;
    }
}

// This and `mask_all` return whether any candidate can still be chosen.
static bool try_each(struct state *state, llama_token_data_array *candidates) {
    bool any_left = false;
    for (size_t i = 0; i < candidates->size; i++) {
        llama_token_data *candidate = &candidates->data[i];
        bool is_allowed;
        record(state, premask_matcher_allows(state->matcher, (uint32_t)candidate->id, &is_allowed));
        candidate->logit = is_allowed ? candidate->logit : -INFINITY;
        any_left |= candidate->logit > -INFINITY;
    }
    return any_left;
}

static bool mask_all(struct state *state, llama_token_data_array *candidates) {
    record(state, premask_matcher_fill_bitmask(state->matcher, state->mask, state->mask_words));
    const uint32_t *mask = state->mask;
    const size_t token_count = state->token_count;
    llama_token_data *const start = candidates->data, *const end = start + candidates->size;
    for (llama_token_data *candidate = start; candidate < end; candidate++) {
        const uint32_t id = (uint32_t)candidate->id;
        if (id >= token_count || !(mask[id / 32] >> id % 32 & 1)) {
            candidate->logit = -INFINITY;
        }
    }
    for (llama_token_data *candidate = start; candidate < end; candidate++) {
        if (candidate->logit > -INFINITY) {
            return true;
        }
    }
    return false;
}

static void sampler_apply(struct llama_sampler *sampler, llama_token_data_array *candidates) {
    struct state *state = sampler->ctx;
    candidates->sorted = false;
    if (state->error == NULL) {
        const bool any_left = (candidates->size <= FEW_CANDIDATES ? try_each : mask_all)(state, candidates);
        // With fewer candidates, the caller is only asking whether they fit.
        if (!any_left && candidates->size >= state->token_count) {
            record(state, premask_error_new("an earlier sampler banned every token that the grammar allows"));
        }
    }
    if (state->error != NULL) {
        allow_only_the_end(state, candidates);
    }
}

static void sampler_accept(struct llama_sampler *sampler, llama_token token) {
    struct state *state = sampler->ctx;
    bool fits;
    if (state->error == NULL) {
        record(state, premask_matcher_accept_token(state->matcher, (uint32_t)token, &fits));
        if (!fits) {
            record(state, error_about("token %d was chosen, but the grammar does not allow it", token));
        }
    }
}

static void sampler_reset(struct llama_sampler *sampler) {
    struct state *state = sampler->ctx;
    premask_error_free(state->error);
    state->error = premask_matcher_reset(state->matcher);
}

static struct llama_sampler *sampler_clone(const struct llama_sampler *sampler) {
    const struct state *state = sampler->ctx;
    struct llama_sampler *clone;
    premask_error_free(premask_llama_sampler_from_matcher(state->vocab, state->matcher, &clone));
    if (clone != NULL) {
        record(clone->ctx, premask_error_clone(state->error));
    }
    return clone;
}

static void sampler_free(struct llama_sampler *sampler) {
    struct state *state = sampler->ctx;
    premask_matcher_free(state->matcher);
    premask_error_free(state->error);
    free(state);
}

static const char *sampler_name(const struct llama_sampler *sampler) {
    (void)sampler;
    return "premask";
}

// The fields that later releases add stay NULL.
static struct llama_sampler_i interface = {
    .name = sampler_name,
    .accept = sampler_accept,
    .apply = sampler_apply,
    .reset = sampler_reset,
    .clone = sampler_clone,
    .free = sampler_free,
};

PremaskError *premask_llama_sampler_from_matcher(const struct llama_vocab *vocab, const PremaskMatcher *matcher,
                                                 struct llama_sampler **out) {
    if (out != NULL) {
        *out = NULL;
    }
    if (vocab == NULL || out == NULL) {
        return premask_error_new("`vocab` or `out` is NULL");
    }
    const size_t token_count = (size_t)llama_vocab_n_tokens(vocab);
    const size_t model_words = (token_count + 31) / 32, grammar_words = premask_matcher_mask_words(matcher);
    const size_t mask_words = model_words > grammar_words ? model_words : grammar_words;
    struct state *state = malloc(sizeof *state + mask_words * sizeof *state->mask);
    if (state == NULL) {
        return premask_error_new("out of memory");
    }
    *state = (struct state){.vocab = vocab, .token_count = token_count, .mask_words = mask_words};
    PremaskError *error = premask_matcher_fork(matcher, &state->matcher);
    if (error == NULL) {
        *out = llama_sampler_init(&interface, state);
    } else {
        free(state);
    }
    return error;
}

// Checks that llama.cpp writes each text token of `vocabulary` with the same bytes.
static PremaskError *check_tokens(const struct llama_vocab *vocab, const PremaskVocabulary *vocabulary) {
    const llama_token token_count = llama_vocab_n_tokens(vocab);
    for (llama_token id = 0; (size_t)id < premask_vocabulary_size(vocabulary); id++) {
        const PremaskText text = premask_vocabulary_text(vocabulary, (uint32_t)id);
        if (text.length == 0) {
            continue;
        }
        char piece[MAX_TOKEN_BYTES];
        const int32_t length = id < token_count ? llama_token_to_piece(vocab, id, piece, sizeof piece, 0, true) : 0;
        if ((size_t)length != text.length || memcmp(piece, text.data, text.length) != 0) {
            return error_about("the grammar was compiled for another vocabulary: token %d differs in this model", id);
        }
    }
    return NULL;
}

// A matcher that stops on the model's end-of-generation tokens, which may be more than its tokenizer names.
static PremaskError *new_matcher(const struct llama_vocab *vocab, const PremaskCompiledGrammar *compiled,
                                 PremaskMatcher **out) {
    const llama_token token_count = llama_vocab_n_tokens(vocab);
    uint32_t *stop_ids = malloc((size_t)token_count * sizeof *stop_ids);
    if (stop_ids == NULL) {
        return premask_error_new("out of memory");
    }
    size_t stop_count = 0;
    for (llama_token id = 0; id < token_count; id++) {
        if (llama_vocab_is_eog(vocab, id)) {
            stop_ids[stop_count++] = (uint32_t)id;
        }
    }
    PremaskError *error = stop_count > 0 ? premask_compiled_matcher(compiled, stop_ids, stop_count, out)
                                         : premask_error_new("the model has no token that ends generation");
    free(stop_ids);
    return error;
}

PremaskError *premask_llama_sampler_init(const struct llama_vocab *vocab, const PremaskCompiledGrammar *compiled,
                                         size_t max_tokens, struct llama_sampler **out) {
    PremaskVocabulary *vocabulary = NULL;
    PremaskMatcher *matcher = NULL;
    if (out != NULL) {
        *out = NULL;
    }
    PremaskError *error = vocab ? NULL : premask_error_new("`vocab` is NULL");
    error = error ? error : premask_compiled_vocabulary(compiled, &vocabulary);
    error = error ? error : check_tokens(vocab, vocabulary);
    error = error ? error : new_matcher(vocab, compiled, &matcher);
    error = error ? error : premask_matcher_set_max_tokens(matcher, max_tokens);
    error = error ? error : premask_llama_sampler_from_matcher(vocab, matcher, out);
    premask_matcher_free(matcher);
    premask_vocabulary_free(vocabulary);
    return error;
}

// The state of `sampler`, or of the first of ours in it if it is a chain.
static struct state *find_state(const struct llama_sampler *sampler) {
    if (sampler == NULL || sampler->iface == &interface) {
        return sampler ? sampler->ctx : NULL;
    }
    const int count = strcmp(llama_sampler_name(sampler), "chain") == 0 ? llama_sampler_chain_n(sampler) : 0;
    struct state *state = NULL;
    for (int i = 0; i < count && state == NULL; i++) {
        state = find_state(llama_sampler_chain_get((struct llama_sampler *)sampler, i));
    }
    return state;
}

const PremaskError *premask_llama_sampler_error(const struct llama_sampler *sampler) {
    const struct state *state = find_state(sampler);
    return state ? state->error : NULL;
}

PremaskMatcher *premask_llama_sampler_matcher(struct llama_sampler *sampler) {
    const struct state *state = find_state(sampler);
    return state ? state->matcher : NULL;
}
