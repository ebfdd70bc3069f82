#include <pthread.h>

#include "fixtures.h"

static bool is_complete(const PremaskCompiledGrammar *compiled) {
    PremaskStats stats;
    OK(premask_compiled_stats(compiled, &stats));
    CHECK(stats.states > 0 && !stats.recompiled);
    return stats.complete;
}

static void test_blobs(const PremaskGrammar *grammar) {
    PremaskCompiledGrammar *compiled, *loaded;
    PremaskBuffer blob, again;
    OK(premask_compile(grammar, vocabulary, NULL, &compiled));
    OK(premask_compiled_save(compiled, "json.pmask"));
    OK(premask_compiled_to_bytes(compiled, &blob));
    OK(premask_compiled_load("json.pmask", vocabulary, &loaded));
    OK(premask_compiled_to_bytes(loaded, &again));
    CHECK(blob.length == again.length && memcmp(blob.data, again.data, blob.length) == 0);
    premask_compiled_free(loaded);

    OK(premask_compiled_from_bytes(blob.data, blob.length, vocabulary, &loaded));
    CHECK(is_complete(loaded));
    premask_compiled_free(loaded);

    PremaskVocabulary *other;
    OK(premask_vocabulary_new(&(PremaskText){"a", 1}, 1, NULL, 0, NULL, 0, &other));
    FAILS(premask_compiled_from_bytes(blob.data, blob.length, other, &loaded), BLOB, "another vocabulary");
    FAILS(premask_compiled_from_bytes(blob.data, blob.length / 2, vocabulary, &loaded), BLOB, "");
    FAILS(premask_compiled_load("missing.pmask", vocabulary, &loaded), IO, "missing.pmask");
    FAILS(premask_compiled_save(compiled, "missing/json.pmask"), IO, "missing");
    premask_vocabulary_free(other);
    premask_buffer_free(&blob);
    premask_buffer_free(&again);
    premask_compiled_free(compiled);
}

static bool cancel(void *call_count, size_t done, size_t known) {
    CHECK(done <= known);
    ++*(int *)call_count;
    return false;
}

static void test_options(const PremaskGrammar *grammar) {
    PremaskCompiledGrammar *compiled;
    PremaskCompileOptions options = premask_compile_options_default();
    options.max_states = 3;
    FAILS(premask_compile(grammar, vocabulary, &options, &compiled), LIMIT, "states");

    int call_count = 0;
    options = premask_compile_options_default();
    options.progress = cancel;
    options.progress_context = &call_count;
    FAILS(premask_compile(grammar, vocabulary, &options, &compiled), CANCELLED, "cancelled");
    CHECK(call_count == 1 && compiled == NULL);

    options.precompute = false;
    OK(premask_compile(grammar, vocabulary, &options, &compiled));
    FAILS(premask_compiled_precompute_with_progress(compiled, cancel, &call_count), CANCELLED, "cancelled");
    CHECK(!is_complete(compiled));
    OK(premask_compiled_precompute_with_progress(compiled, NULL, NULL));
    CHECK(is_complete(compiled));
    premask_compiled_free(compiled);
}

static PremaskError *read_and_compile(void *gbnf) {
    PremaskGrammar *grammar;
    PremaskCompiledGrammar *compiled = NULL;
    PremaskError *error = premask_grammar_from_gbnf(premask_text(gbnf), NULL, &grammar);
    error = error ? error : premask_compile(grammar, vocabulary, NULL, &compiled);
    premask_compiled_free(compiled);
    premask_grammar_free(grammar);
    return error;
}

static void test_limits(void) {
    char gbnf[] = "root ::= \"some text\"";
    FAILS(premask_with_limits(&(PremaskLimit){"max_source_bytes", 9}, 1, read_and_compile, gbnf), LIMIT, "9 bytes");
    FAILS(premask_with_limits(&(PremaskLimit){"max_states", 3}, 1, read_and_compile, gbnf), LIMIT, "`max_states`");
    FAILS(premask_with_limits(&(PremaskLimit){"max_depth", 3}, 1, read_and_compile, gbnf), ARGUMENT, "max_nesting");
    FAILS(premask_with_limits(NULL, 0, NULL, NULL), ARGUMENT, "`job` is NULL");
    OK(premask_with_limits(NULL, 0, read_and_compile, gbnf));
}

static void *decode(void *compiled) {
    PremaskMatcher *matcher;
    OK(premask_compiled_matcher(compiled, NULL, 0, &matcher));
    for (const char *next = "{\"a\": [1.5, null, \"x\"]}"; *next; next++) {
        uint32_t mask[WORDS];
        bool fits;
        OK(premask_matcher_fill_bitmask(matcher, mask, WORDS));
        OK(premask_matcher_accept_token(matcher, (uint32_t)*next, &fits));
        CHECK(fits && mask[*next / 32] >> *next % 32 & 1);
    }
    premask_matcher_free(matcher);
    return NULL;
}

static void test_threads_share_a_lazy_grammar(const PremaskGrammar *grammar) {
    PremaskCompiledGrammar *compiled;
    PremaskCompileOptions options = premask_compile_options_default();
    options.precompute = false;
    OK(premask_compile(grammar, vocabulary, &options, &compiled));
    CHECK(!is_complete(compiled));
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++) {
        CHECK(pthread_create(&threads[i], NULL, decode, compiled) == 0);
    }
    OK(premask_compiled_precompute(compiled));
    for (size_t i = 0; i < COUNT(threads); i++) {
        CHECK(pthread_join(threads[i], NULL) == 0);
    }
    CHECK(is_complete(compiled));
    premask_compiled_free(compiled);
}

void test_compiling(void) {
    PremaskGrammar *grammar;
    OK(premask_grammar_builtin("json", &grammar));
    test_blobs(grammar);
    test_options(grammar);
    test_limits();
    test_threads_share_a_lazy_grammar(grammar);
    premask_grammar_free(grammar);
}
