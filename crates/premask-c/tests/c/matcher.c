#include <math.h>

#include "fixtures.h"

// The answer of a call whose `out` is a bool.
static bool answer;
#define ASK(call, ...) (OK(call(__VA_ARGS__, &answer)), answer)

// The mask allows these tokens and no others.
#define CHECK_MASK(mask, ...) \
    CHECK(is_mask_of(mask, (uint32_t[]){__VA_ARGS__}, COUNT(((uint32_t[]){__VA_ARGS__}))))

static bool is_mask_of(const uint32_t *mask, const uint32_t *ids, size_t count) {
    uint32_t expected[WORDS] = {0};
    for (size_t i = 0; i < count; i++) {
        expected[ids[i] / 32] |= 1u << ids[i] % 32;
    }
    return memcmp(mask, expected, sizeof expected) == 0;
}

static const uint32_t *mask_of(PremaskMatcher *matcher) {
    static uint32_t mask[WORDS];
    OK(premask_matcher_fill_bitmask(matcher, mask, premask_matcher_mask_words(matcher)));
    return mask;
}

static PremaskMatcher *new_matcher(const char *gbnf) {
    PremaskGrammar *grammar;
    OK(premask_grammar_from_gbnf(premask_text(gbnf), NULL, &grammar));
    return matcher_of(grammar);
}

static const char *const ANSWER = "root ::= (\"yes\" | \"no\") \"!\"";

static void test_steps(void) {
    PremaskMatcher *matcher = new_matcher(ANSWER), *fork;
    CHECK_MASK(mask_of(matcher), 'y', 'n', YES, NO);
    CHECK(ASK(premask_matcher_allows, matcher, YES) && !ASK(premask_matcher_allows, matcher, UINT32_MAX));
    CHECK(!ASK(premask_matcher_accept_token, matcher, END) && ASK(premask_matcher_accept_token, matcher, 'y'));

    PremaskBuffer text;
    OK(premask_matcher_forced_bytes(matcher, &text));
    CHECK(text.length == 3 && holds(&text, "es!"));
    OK(premask_matcher_expected(matcher, &text));
    CHECK(holds(&text, "root (line 1)"));

    size_t count;
    const uint32_t rest[] = {'e', 's', '!', END, 'x'};
    OK(premask_matcher_validate_tokens(matcher, rest, 5, &count));
    CHECK(count == 4 && !ASK(premask_matcher_accept_tokens, matcher, rest, 5));
    OK(premask_matcher_fork(matcher, &fork));
    CHECK(ASK(premask_matcher_accept_tokens, matcher, rest, 4));
    CHECK(ASK(premask_matcher_is_terminated, matcher) && !ASK(premask_matcher_is_accepting, fork));
    CHECK_MASK(mask_of(matcher), END);

    FAILS(premask_matcher_rollback(matcher, 6), OTHER, "only 5");
    OK(premask_matcher_rollback(matcher, 2));
    CHECK_MASK(mask_of(matcher), '!');
    premask_matcher_free(matcher);
    CHECK_MASK(mask_of(fork), 'e');
    premask_matcher_free(fork);
}

static void test_stop_tokens_and_the_reference_machine(void) {
    PremaskGrammar *grammar;
    PremaskCompiledGrammar *compiled;
    PremaskMatcher *matcher;
    PremaskTokens ids;
    OK(premask_grammar_from_regex(premask_text("ab?"), &grammar));
    OK(premask_compile(grammar, vocabulary, NULL, &compiled));
    FAILS(premask_compiled_matcher(compiled, (uint32_t[]){SIZE}, 1, &matcher), OTHER, "not in the vocabulary");
    OK(premask_compiled_matcher(compiled, (uint32_t[]){CALL}, 1, &matcher));
    OK(premask_matcher_stop_token_ids(matcher, &ids));
    CHECK(ids.length == 1 && ids.data[0] == CALL && ASK(premask_matcher_accept_token, matcher, 'a'));
    CHECK_MASK(mask_of(matcher), 'b', CALL);

    PremaskReferenceMatcher *reference;
    uint32_t mask[WORDS];
    OK(premask_reference_matcher_new(grammar, vocabulary, &reference));
    CHECK(ASK(premask_reference_matcher_accept_token, reference, 'a'));
    CHECK(!ASK(premask_reference_matcher_accept_bytes, reference, premask_text("bb")));
    CHECK(ASK(premask_reference_matcher_is_accepting, reference));
    OK(premask_reference_matcher_fill_bitmask(reference, mask, WORDS));
    CHECK_MASK(mask, 'b', END);

    premask_reference_matcher_free(reference);
    premask_tokens_free(&ids);
    premask_matcher_free(matcher);
    premask_compiled_free(compiled);
    premask_grammar_free(grammar);
}

static void test_budget_and_forced_tokens(void) {
    PremaskGrammar *grammar;
    PremaskCompiledGrammar *compiled;
    size_t min_tokens;
    OK(premask_grammar_from_regex(premask_text("yesno!+"), &grammar));
    OK(premask_compile(grammar, vocabulary, NULL, &compiled));
    OK(premask_compiled_min_tokens(compiled, &min_tokens));
    CHECK(min_tokens == 4);
    premask_compiled_free(compiled);

    PremaskMatcher *matcher = matcher_of(grammar);
    PremaskTokens forced;
    OK(premask_matcher_forced_tokens(matcher, &forced));
    CHECK(forced.length == 3 && forced.data[0] == YES && forced.data[1] == NO);
    FAILS(premask_matcher_set_max_tokens(matcher, 3), OTHER, "4");
    OK(premask_matcher_set_max_tokens(matcher, 4));
    CHECK(ASK(premask_matcher_accept_tokens, matcher, forced.data, forced.length));
    CHECK_MASK(mask_of(matcher), END);
    CHECK(ASK(premask_matcher_was_cut_short, matcher));
    OK(premask_matcher_set_max_tokens(matcher, PREMASK_UNLIMITED));
    CHECK_MASK(mask_of(matcher), '!', END);
    premask_tokens_free(&forced);
    premask_matcher_free(matcher);
}

static void test_batches(void) {
    PremaskMatcher *matcher = new_matcher(ANSWER), *stuck;
    PremaskGrammar *grammar;
    PremaskCompiledGrammar *compiled;
    OK(premask_grammar_from_regex(premask_text(""), &grammar));
    OK(premask_compile(grammar, vocabulary, NULL, &compiled));
    OK(premask_compiled_matcher(compiled, (uint32_t[]){0}, 0, &stuck));

    uint32_t masks[3][WORDS], nothing[WORDS] = {0};
    memset(masks, 0x55, sizeof masks);
    PremaskMatcher *batch[] = {stuck, NULL, matcher};
    FAILS(premask_fill_bitmasks(batch, 3, *masks, WORDS), OTHER, "row 0: no token");
    CHECK(memcmp(masks[0], nothing, sizeof nothing) == 0 && masks[1][0] == UINT32_MAX);
    CHECK_MASK(masks[2], 'y', 'n', YES, NO);

    float logits[WORDS * 32 + 1] = {0};
    uint16_t halves[SIZE] = {0};
    OK(premask_apply_bitmask(logits, COUNT(logits), masks[2], WORDS));
    OK(premask_apply_bitmask_16(halves, SIZE, masks[2], WORDS, 0xFC00));
    CHECK(logits[YES] == 0 && logits[END] == -INFINITY && logits[WORDS * 32] == -INFINITY);
    CHECK(halves[YES] == 0 && halves[END] == 0xFC00);

    premask_matcher_free(stuck);
    premask_matcher_free(matcher);
    premask_compiled_free(compiled);
    premask_grammar_free(grammar);
}

void test_matcher(void) {
    test_steps();
    test_stop_tokens_and_the_reference_machine();
    test_budget_and_forced_tokens();
    test_batches();
}
