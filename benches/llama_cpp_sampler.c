// Time spent on grammar in each step of real generation in llama.cpp: premask's sampler beside llama.cpp's own.
//
// Both get the same GBNF and decode greedily. `.ci/llama-cpp bench` builds and runs this.

#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <time.h>

#include "../crates/premask-c/tests/c/check.h"
#include "premask_llama.h"

enum { MAX_STEPS = 96, MAX_PROMPT_TOKENS = 128 };

enum path {
    // In a sampler chain: every token is masked at every step.
    CHAIN,
    // In llama-server: the model's own choice is checked, and only if it fails is every token masked.
    CHECK_FIRST,
};

struct cost {
    double seconds;
    int steps;
    // The same, without the steps that masked every token.
    double check_seconds;
    int checks;
};

static const struct {
    const char *grammar, *question;
} TASKS[] = {
    {"grammars/json.gbnf", "Describe a person, with name, age, address and hobbies, as JSON."},
    {"grammars/list.gbnf", "List ten things to see in Paris."},
    {"grammars/c.gbnf", "Write a C function for Fibonacci numbers."},
};

static struct llama_context *context;
static const struct llama_vocab *vocab;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double time_apply(struct llama_sampler *sampler, llama_token_data *data, size_t count) {
    const double start = now();
    llama_sampler_apply(sampler, &(llama_token_data_array){data, count, -1, false});
    return now() - start;
}

static llama_token_data best_of(const llama_token_data *data, size_t count) {
    llama_token_data best = data[0];
    for (size_t i = 1; i < count; i++) {
        best = data[i].logit > best.logit ? data[i] : best;
    }
    return best;
}

static struct cost generate(struct llama_sampler *sampler, enum path path, const char *question) {
    char prompt[512];
    llama_token tokens[MAX_PROMPT_TOKENS];
    int count = snprintf(prompt, sizeof prompt, "<|im_start|>user\n%s<|im_end|>\n<|im_start|>assistant\n", question);
    count = llama_tokenize(vocab, prompt, count, tokens, MAX_PROMPT_TOKENS, true, true);
    const size_t size = (size_t)llama_vocab_n_tokens(vocab);
    llama_token_data *data = malloc(size * sizeof *data);
    llama_memory_clear(llama_get_memory(context), true);
    llama_sampler_reset(sampler);

    struct cost cost = {0};
    do {
        CHECK(llama_decode(context, llama_batch_get_one(tokens, count)) == 0);
        const float *logits = llama_get_logits_ith(context, -1);
        for (size_t id = 0; id < size; id++) {
            data[id] = (llama_token_data){.id = (llama_token)id, .logit = logits[id]};
        }
        llama_token_data choice = best_of(data, size);
        double seconds = path == CHECK_FIRST ? time_apply(sampler, &choice, 1) : 0;
        const bool masks_all = path == CHAIN || choice.logit == -INFINITY;
        if (masks_all) {
            seconds += time_apply(sampler, data, size);
            choice = best_of(data, size);
        }
        const double start = now();
        llama_sampler_accept(sampler, choice.id);
        seconds += now() - start;

        cost.seconds += seconds;
        cost.check_seconds += masks_all ? 0 : seconds;
        cost.checks += !masks_all;
        tokens[0] = choice.id;
        count = 1;
    } while (++cost.steps < MAX_STEPS && !llama_vocab_is_eog(vocab, tokens[0]));
    free(data);
    return cost;
}

static void print_row(const char *grammar, const char *path, int steps, double ours, double theirs) {
    printf("| %s | %s | %d | %.1f | %.1f | 1/%.1f |\n", grammar, path, steps, ours * 1e6, theirs * 1e6, theirs / ours);
}

static void compare(const char *file, const char *question, const PremaskVocabulary *vocabulary) {
    static char gbnf[1 << 16];
    FILE *stream = fopen(file, "r");
    CHECK(stream != NULL);
    gbnf[fread(gbnf, 1, sizeof gbnf - 1, stream)] = '\0';
    fclose(stream);

    PremaskGrammar *grammar;
    PremaskCompiledGrammar *compiled;
    struct llama_sampler *ours, *theirs = llama_sampler_init_grammar(vocab, gbnf, "root");
    OK(premask_grammar_from_gbnf(premask_text(gbnf), NULL, &grammar));
    OK(premask_compile(grammar, vocabulary, NULL, &compiled));
    OK(premask_llama_sampler_init(vocab, compiled, PREMASK_UNLIMITED, &ours));
    CHECK(theirs != NULL);

    for (enum path path = CHAIN; path <= CHECK_FIRST; path++) {
        const struct cost a = generate(ours, path, question), b = generate(theirs, path, question);
        CHECK(premask_llama_sampler_error(ours) == NULL && a.steps == b.steps && a.checks == b.checks);
        print_row(file, path == CHAIN ? "chain" : "check first", a.steps, a.seconds / a.steps, b.seconds / b.steps);
        if (a.checks > 0) {
            print_row(file, "check passes", a.checks, a.check_seconds / a.checks, b.check_seconds / b.checks);
        }
    }
    llama_sampler_free(ours);
    llama_sampler_free(theirs);
    premask_compiled_free(compiled);
    premask_grammar_free(grammar);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    ggml_backend_load_all();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_threads = parameters.n_threads_batch = 1;
    CHECK(model != NULL && (context = llama_init_from_model(model, parameters)) != NULL);
    vocab = llama_model_get_vocab(model);
    PremaskVocabulary *vocabulary;
    OK(premask_vocabulary_load(argv[1], NULL, 0, &vocabulary));

    puts("| Grammar | Path | Steps | premask, mean µs | llama.cpp, mean µs | Share |\n|---|---|---|---|---|---|");
    for (size_t i = 0; i < COUNT(TASKS); i++) {
        compare(TASKS[i].grammar, TASKS[i].question, vocabulary);
    }
    return EXIT_SUCCESS;
}
