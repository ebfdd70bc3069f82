#include "fixtures.h"

PremaskVocabulary *vocabulary;

PremaskMatcher *matcher_of(PremaskGrammar *grammar) {
    PremaskCompiledGrammar *compiled;
    PremaskMatcher *matcher;
    OK(premask_compile(grammar, vocabulary, NULL, &compiled));
    premask_grammar_free(grammar);
    OK(premask_compiled_matcher(compiled, NULL, 0, &matcher));
    premask_compiled_free(compiled);
    return matcher;
}

static bool matches(PremaskMatcher *matcher, const char *text) {
    bool fits, is_accepting;
    OK(premask_matcher_reset(matcher));
    OK(premask_matcher_accept_bytes(matcher, premask_text(text), &fits));
    OK(premask_matcher_is_accepting(matcher, &is_accepting));
    return fits && is_accepting;
}

bool tells_apart(PremaskGrammar *grammar, const char *member, const char *outsider) {
    PremaskMatcher *matcher = matcher_of(grammar);
    const bool is_right = matches(matcher, member) && !matches(matcher, outsider);
    premask_matcher_free(matcher);
    return is_right;
}

static void make_vocabulary(void) {
    char bytes[256];
    PremaskText tokens[SIZE] = {[END] = {"</s>", 4}, [YES] = {"yes", 3}, [NO] = {"no", 2}, [CALL] = {"<call>", 6}};
    for (int id = 0; id < 256; id++) {
        bytes[id] = (char)id;
        tokens[id] = (PremaskText){&bytes[id], 1};
    }
    const uint32_t special_ids[] = {END, CALL};
    OK(premask_vocabulary_new(tokens, SIZE, special_ids, 1, special_ids, 2, &vocabulary));
}

static void test_vocabulary(void) {
    CHECK(premask_vocabulary_size(vocabulary) == SIZE && premask_vocabulary_mask_words(vocabulary) == WORDS);
    const PremaskText name = premask_vocabulary_token_bytes(vocabulary, END);
    CHECK(name.length == 4 && memcmp(name.data, "</s>", 4) == 0);
    CHECK(premask_vocabulary_text(vocabulary, END).length == 0 && premask_vocabulary_text(vocabulary, NO).length == 2);
    CHECK(premask_vocabulary_token_bytes(vocabulary, SIZE).length == 0);

    PremaskTokens ids;
    OK(premask_vocabulary_special_token_ids(vocabulary, &ids));
    CHECK(ids.length == 2 && ids.data[1] == CALL);
    premask_tokens_free(&ids);
    premask_tokens_free(&ids);

    PremaskBuffer fingerprint;
    OK(premask_vocabulary_fingerprint(vocabulary, &fingerprint));
    CHECK(strspn(fingerprint.data, "0123456789abcdef") == 32);
    premask_buffer_free(&fingerprint);
}

static void test_loading(void) {
    FILE *file = fopen("ranks.tiktoken", "w");
    CHECK(file && fputs("YQ== 0\nYg== 1\n", file) >= 0 && fclose(file) == 0);
    PremaskVocabulary *loaded;
    PremaskTokens ids;
    OK(premask_vocabulary_load("ranks.tiktoken", (uint32_t[]){2}, 1, &loaded));
    OK(premask_vocabulary_eos_token_ids(loaded, &ids));
    CHECK(premask_vocabulary_size(loaded) == 3 && ids.length == 1 && ids.data[0] == 2);
    premask_tokens_free(&ids);
    premask_vocabulary_free(loaded);
    FAILS(premask_vocabulary_load("./missing.gguf", NULL, 0, &loaded), IO, "missing.gguf");
    CHECK(loaded == NULL);
}

int main(void) {
    make_vocabulary();
    test_vocabulary();
    test_loading();
    test_grammars();
    test_compiling();
    test_matcher();
    test_tools();
    test_bad_arguments();
    premask_vocabulary_free(vocabulary);
    return EXIT_SUCCESS;
}
