// The cost of each C call of a decoding loop, on the built-in JSON grammar and o200k_base, with warm caches.
//
// `.ci/llama-cpp bench` builds and runs this.

#define _POSIX_C_SOURCE 200809L

#include <time.h>

#include "../crates/premask-c/tests/c/check.h"

enum { ROUNDS = 7 };

static double cpu_nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

// Prints the mean time of the statements in the quickest of several rounds.
#define MEASURE(name, repeats, ...) \
    do { \
        double best = 1e18; \
        for (int round = 0; round < ROUNDS; round++) { \
            const double start = cpu_nanoseconds(); \
            for (int i = 0; i < repeats; i++) { \
                __VA_ARGS__; \
            } \
            const double mean = (cpu_nanoseconds() - start) / repeats; \
            best = mean < best ? mean : best; \
        } \
        printf("| %s | %.0f |\n", name, best); \
    } while (0)

// `OK`, with no work of its own on success.
#define CALL(call) \
    do { \
        PremaskError *error = call; \
        if (error != NULL) { \
            OK(error); \
        } \
    } while (0)

int main(void) {
    PremaskVocabulary *vocabulary;
    PremaskGrammar *grammar;
    PremaskCompiledGrammar *compiled;
    PremaskMatcher *matcher, *other;
    OK(premask_vocabulary_load("o200k_base", NULL, 0, &vocabulary));
    OK(premask_grammar_builtin("json", &grammar));
    OK(premask_compile(grammar, vocabulary, NULL, &compiled));
    OK(premask_compiled_matcher(compiled, NULL, 0, &matcher));

    const size_t size = premask_vocabulary_size(vocabulary), words = premask_vocabulary_mask_words(vocabulary);
    const uint32_t hello = 24912, draft[] = {hello, hello, hello, hello};
    uint32_t *mask = calloc(words, sizeof *mask);
    float *logits = calloc(size, sizeof *logits);
    bool fits;
    size_t count;
    OK(premask_matcher_accept_bytes(matcher, premask_text("{\"a\": \"b"), &fits));
    CHECK(fits);

    puts("| Call, inside a JSON string | ns |\n|---|---|");
    MEASURE("allows", 100000, CALL(premask_matcher_allows(matcher, hello, &fits)));
    MEASURE("accept_token, then rollback", 100000, CALL(premask_matcher_accept_token(matcher, hello, &fits));
            CALL(premask_matcher_rollback(matcher, 1)));
    MEASURE("validate_tokens, of 4", 100000, CALL(premask_matcher_validate_tokens(matcher, draft, 4, &count)));
    MEASURE("is_accepting", 100000, CALL(premask_matcher_is_accepting(matcher, &fits)));
    MEASURE("fill_bitmask", 20000, CALL(premask_matcher_fill_bitmask(matcher, mask, words)));
    MEASURE("apply_bitmask", 2000, CALL(premask_apply_bitmask(logits, size, mask, words)));
    MEASURE("fork, then free", 20000, CALL(premask_matcher_fork(matcher, &other)); premask_matcher_free(other));
    MEASURE("a new matcher, then free", 20000, CALL(premask_compiled_matcher(compiled, NULL, 0, &other));
            premask_matcher_free(other));
    return EXIT_SUCCESS;
}
