// The sampler inside llama.cpp, beside llama.cpp's own grammar sampler. It takes a GGUF file, and reads no weights.

#include <math.h>

#include "../c/check.h"
#include "premask_llama.h"

// It has no `<`, with which llama.cpp's sampler would admit control tokens by their spelling.
static const char *const GBNF = "root ::= \"[\" item (\", \" item){0,5} \"]\"\n"
                                "item ::= [0-9]{1,3} | \"\\\"\" [a-z ]{0,12} \"\\\"\" | root";

static const struct llama_vocab *vocab;
static PremaskCompiledGrammar *compiled;
static size_t token_count;
static llama_token_data *ours, *theirs;

static struct llama_sampler *new_sampler(size_t max_tokens) {
    struct llama_sampler *sampler;
    OK(premask_llama_sampler_init(vocab, compiled, max_tokens, &sampler));
    return sampler;
}

static llama_token token_of(const char *text) {
    llama_token token;
    CHECK(llama_tokenize(vocab, text, (int)strlen(text), &token, 1, false, false) == 1);
    return token;
}

// Offers the first `count` of all tokens, from the highest id down, each with the same logit.
static void offer(struct llama_sampler *sampler, llama_token_data *data, size_t count, float logit) {
    for (size_t i = 0; i < count; i++) {
        data[i] = (llama_token_data){.id = (llama_token)(token_count - 1 - i), .logit = logit};
    }
    llama_token_data_array candidates = {data, count, -1, true};
    llama_sampler_apply(sampler, &candidates);
    CHECK(data == theirs || !candidates.sorted);
}

static bool allows(struct llama_sampler *sampler, llama_token token) {
    llama_token_data candidate = {.id = token, .logit = 1};
    llama_sampler_apply(sampler, &(llama_token_data_array){&candidate, 1, -1, false});
    return candidate.logit > -INFINITY;
}

// A random one of the tokens that `offer` left.
static llama_token choose(void) {
    llama_token choice = LLAMA_TOKEN_NULL;
    int seen = 0;
    for (size_t i = 0; i < token_count; i++) {
        choice = ours[i].logit > -INFINITY && rand() % ++seen == 0 ? ours[i].id : choice;
    }
    CHECK(seen > 0);
    return choice;
}

static void check_ended_by(struct llama_sampler *sampler, const char *message) {
    CHECK(strstr(premask_error_message(premask_llama_sampler_error(sampler)), message));
    offer(sampler, ours, token_count, -INFINITY);
    for (size_t i = 0; i < token_count; i++) {
        CHECK((ours[i].logit > -INFINITY) == llama_vocab_is_eog(vocab, ours[i].id));
    }
    CHECK(!allows(sampler, token_of("[")));
}

static void masks_equal_those_of_llama_cpp(void) {
    struct llama_sampler *sampler = new_sampler(PREMASK_UNLIMITED);
    struct llama_sampler *oracle = llama_sampler_init_grammar(vocab, GBNF, "root");
    for (int step = 0; step < 150; step++) {
        offer(oracle, theirs, token_count, 1);
        offer(sampler, ours, 1000, 1);
        CHECK(memcmp(ours, theirs, 1000 * sizeof *ours) == 0);
        offer(sampler, ours, token_count, 1);
        CHECK(memcmp(ours, theirs, token_count * sizeof *ours) == 0);
        for (size_t i = (size_t)step % 7; i < token_count; i += 7) {
            CHECK(allows(sampler, theirs[i].id) == (theirs[i].logit > -INFINITY));
        }
        const llama_token token = choose();
        llama_sampler_accept(sampler, token);
        llama_sampler_accept(oracle, token);
        CHECK(premask_llama_sampler_error(sampler) == NULL);
        if (llama_vocab_is_eog(vocab, token)) {
            llama_sampler_reset(sampler);
            llama_sampler_reset(oracle);
        }
    }
    llama_sampler_free(sampler);
    llama_sampler_free(oracle);
}

static void a_clone_goes_its_own_way(void) {
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    CHECK(premask_llama_sampler_matcher(chain) == NULL);
    llama_sampler_chain_add(chain, new_sampler(PREMASK_UNLIMITED));
    llama_sampler_accept(chain, token_of("["));
    struct llama_sampler *clone = llama_sampler_clone(chain);
    llama_sampler_accept(chain, token_of("1"));
    CHECK(allows(chain, token_of("]")));
    llama_sampler_free(chain);
    CHECK(!allows(clone, token_of("]")) && allows(clone, token_of("1")));
    OK(premask_matcher_rollback(premask_llama_sampler_matcher(clone), 1));
    CHECK(!allows(clone, token_of("1")) && !allows(clone, -1) && premask_llama_sampler_error(clone) == NULL);
    llama_sampler_free(clone);
}

static void an_error_ends_the_output_until_a_reset(void) {
    struct llama_sampler *sampler = new_sampler(PREMASK_UNLIMITED);
    llama_sampler_accept(sampler, token_of("x"));
    check_ended_by(sampler, "the grammar does not allow it");
    struct llama_sampler *clone = llama_sampler_clone(sampler);
    check_ended_by(clone, "the grammar does not allow it");

    llama_sampler_reset(sampler);
    CHECK(allows(sampler, token_of("[")) && premask_llama_sampler_error(sampler) == NULL);
    offer(sampler, ours, token_count, -INFINITY);
    check_ended_by(sampler, "banned every token");
    llama_sampler_free(sampler);
    llama_sampler_free(clone);
}

static void a_budget_is_kept_also_after_a_reset(void) {
    struct llama_sampler *sampler;
    FAILS(premask_llama_sampler_init(vocab, compiled, 1, &sampler), OTHER, "");
    sampler = new_sampler(6);
    for (int output = 0; output < 20; output++) {
        llama_token token;
        int count = 0;
        do {
            offer(sampler, ours, token_count, 1);
            llama_sampler_accept(sampler, token = choose());
            CHECK(++count <= 6 && premask_llama_sampler_error(sampler) == NULL);
        } while (!llama_vocab_is_eog(vocab, token));
        llama_sampler_reset(sampler);
    }
    llama_sampler_free(sampler);
}

static void another_vocabulary_is_refused(const PremaskGrammar *grammar) {
    PremaskVocabulary *other;
    PremaskCompiledGrammar *for_other;
    struct llama_sampler *sampler;
    OK(premask_vocabulary_load("cl100k_base", NULL, 0, &other));
    OK(premask_compile(grammar, other, NULL, &for_other));
    FAILS(premask_llama_sampler_init(vocab, for_other, PREMASK_UNLIMITED, &sampler), OTHER, "another vocabulary");
    FAILS(premask_llama_sampler_init(vocab, NULL, PREMASK_UNLIMITED, &sampler), ARGUMENT, "`compiled` is NULL");
    FAILS(premask_llama_sampler_init(NULL, compiled, PREMASK_UNLIMITED, &sampler), OTHER, "`vocab` is NULL");
    FAILS(premask_llama_sampler_from_matcher(vocab, NULL, &sampler), ARGUMENT, "`matcher` is NULL");
    CHECK(sampler == NULL);
    premask_compiled_free(for_other);
    premask_vocabulary_free(other);
}

static void stay_quiet(enum ggml_log_level level, const char *text, void *context) {
    (void)level, (void)text, (void)context;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    llama_log_set(stay_quiet, NULL);
    struct llama_model_params parameters = llama_model_default_params();
    parameters.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(argv[1], parameters);
    CHECK(model != NULL);
    vocab = llama_model_get_vocab(model);
    token_count = (size_t)llama_vocab_n_tokens(vocab);
    CHECK((ours = calloc(token_count, sizeof *ours)) && (theirs = calloc(token_count, sizeof *theirs)));

    PremaskVocabulary *vocabulary;
    PremaskGrammar *grammar;
    OK(premask_vocabulary_load(argv[1], NULL, 0, &vocabulary));
    OK(premask_grammar_from_gbnf(premask_text(GBNF), NULL, &grammar));
    OK(premask_compile(grammar, vocabulary, NULL, &compiled));

    masks_equal_those_of_llama_cpp();
    a_clone_goes_its_own_way();
    an_error_ends_the_output_until_a_reset();
    a_budget_is_kept_also_after_a_reset();
    another_vocabulary_is_refused(grammar);

    premask_compiled_free(compiled);
    premask_grammar_free(grammar);
    premask_vocabulary_free(vocabulary);
    llama_model_free(model);
    puts("the sampler's tests passed");
    return EXIT_SUCCESS;
}
