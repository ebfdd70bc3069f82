// A bad argument is an error that names it, and leaves nothing allowed.

#include <math.h>

#include "fixtures.h"

static void test_texts_and_arrays(void) {
    PremaskGrammar *grammar;
    PremaskVocabulary *unmade;
    FAILS(premask_grammar_from_regex(premask_text("a"), NULL), ARGUMENT, "`out` is NULL");
    FAILS(premask_grammar_from_regex(premask_text(NULL), &grammar), ARGUMENT, "`pattern` is NULL");
    FAILS(premask_grammar_from_regex((PremaskText){"a", SIZE_MAX}, &grammar), ARGUMENT, "cannot have a length");
    FAILS(premask_grammar_from_regex(premask_text("\xff"), &grammar), ARGUMENT, "not UTF-8");
    FAILS(premask_grammar_from_choices(NULL, 1, &grammar), ARGUMENT, "`choices` is NULL");
    FAILS(premask_grammar_from_file(NULL, NULL, &grammar), ARGUMENT, "`path` is NULL");
    FAILS(premask_grammar_builtin(NULL, &grammar), ARGUMENT, "`name` is NULL");
    FAILS(premask_grammar_from_gbnf((PremaskText){"root ::= \0", 10}, NULL, &grammar), GRAMMAR, "line 1");
    FAILS(premask_vocabulary_new(NULL, 0, NULL, 0, NULL, 0, &unmade), OTHER, "no text tokens");
    FAILS(premask_vocabulary_load("o200k_base", NULL, 1, &unmade), ARGUMENT, "`eos_token_ids` is NULL");
    CHECK(grammar == NULL && unmade == NULL);
}

static void test_objects(void) {
    PremaskCompiledGrammar *compiled;
    PremaskBuffer buffer;
    bool fits = true;
    FAILS(premask_compile(NULL, vocabulary, NULL, &compiled), ARGUMENT, "`grammar` is NULL");
    FAILS(premask_compiled_to_bytes(NULL, &buffer), ARGUMENT, "`compiled` is NULL");
    FAILS(premask_matcher_accept_token(NULL, 0, &fits), ARGUMENT, "`matcher` is NULL");
    CHECK(compiled == NULL && buffer.data == NULL && !fits && premask_vocabulary_size(NULL) == 0);
    premask_buffer_free(&buffer);
    premask_buffer_free(NULL);
    premask_compiled_free(NULL);
    premask_error_free(NULL);
}

static void test_masks(void) {
    PremaskGrammar *grammar;
    OK(premask_grammar_builtin("json", &grammar));
    PremaskMatcher *matcher = matcher_of(grammar);
    uint32_t mask[2] = {1, 1};
    FAILS(premask_matcher_fill_bitmask(matcher, mask, 1), OTHER, "needs 9 words");
    CHECK(mask[0] == 0 && mask[1] == 1);
    FAILS(premask_matcher_fill_bitmask(NULL, mask, 2), ARGUMENT, "`matcher` is NULL");
    CHECK(mask[1] == 0);
    FAILS(premask_matcher_fill_bitmask(matcher, NULL, WORDS), ARGUMENT, "`mask` is NULL");
    FAILS(premask_fill_bitmasks((PremaskMatcher *[]){matcher, matcher}, 2, mask, 1), ARGUMENT, "twice");
    FAILS(premask_fill_bitmasks(&matcher, 1, mask, 0), ARGUMENT, "`words` is 0");
    FAILS(premask_fill_bitmasks(&matcher, 2, mask, SIZE_MAX / 2 + 2), ARGUMENT, "cannot have a length");

    float logit = 0;
    FAILS(premask_apply_bitmask(&logit, 1, NULL, 1), ARGUMENT, "`mask` is NULL");
    CHECK(logit == -INFINITY);
    premask_matcher_free(matcher);
}

void test_bad_arguments(void) {
    test_texts_and_arrays();
    test_objects();
    test_masks();
}
