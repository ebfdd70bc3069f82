// Makes a GGUF model follow a compiled grammar, through llama.cpp. docs/llama-cpp.md has the commands to build it.
//
//     llama_cpp_sampler MODEL.gguf GRAMMAR.pmask PROMPT

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "premask_llama.h"

enum { MAX_PROMPT_TOKENS = 256, MAX_TOKENS = 128 };

static void check(const PremaskError *error) {
    if (error != NULL) {
        fprintf(stderr, "%s\n", premask_error_message(error));
        exit(EXIT_FAILURE);
    }
}

static void require(bool holds, const char *message) {
    check(holds ? NULL : premask_error_new(message));
}

int main(int argc, char **argv) {
    require(argc == 4, "usage: llama_cpp_sampler MODEL.gguf GRAMMAR.pmask PROMPT");
    const char *model_path = argv[1], *blob_path = argv[2], *prompt = argv[3];

    ggml_backend_load_all();
    struct llama_model *model = llama_model_load_from_file(model_path, llama_model_default_params());
    struct llama_context *context = model ? llama_init_from_model(model, llama_context_default_params()) : NULL;
    require(context != NULL, "cannot load the model");
    const struct llama_vocab *vocab = llama_model_get_vocab(model);

    PremaskVocabulary *vocabulary;
    PremaskCompiledGrammar *compiled;
    struct llama_sampler *grammar;
    check(premask_vocabulary_load(model_path, NULL, 0, &vocabulary));
    check(premask_compiled_load(blob_path, vocabulary, &compiled));
    check(premask_llama_sampler_init(vocab, compiled, MAX_TOKENS, &grammar));

    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(chain, grammar);
    llama_sampler_chain_add(chain, llama_sampler_init_temp(0.7f));
    llama_sampler_chain_add(chain, llama_sampler_init_dist(LLAMA_DEFAULT_SEED));

    llama_token tokens[MAX_PROMPT_TOKENS];
    int count = llama_tokenize(vocab, prompt, (int)strlen(prompt), tokens, MAX_PROMPT_TOKENS, true, true);
    require(count > 0, "the prompt is empty or too long");
    for (;; count = 1) {
        require(llama_decode(context, llama_batch_get_one(tokens, count)) == 0, "the model failed");
        tokens[0] = llama_sampler_sample(chain, context, -1);
        check(premask_llama_sampler_error(chain));
        if (llama_vocab_is_eog(vocab, tokens[0])) {
            break;
        }
        const PremaskText text = premask_vocabulary_token_bytes(vocabulary, (uint32_t)tokens[0]);
        fwrite(text.data, 1, text.length, stdout);
    }
    putchar('\n');

    llama_sampler_free(chain);
    premask_compiled_free(compiled);
    premask_vocabulary_free(vocabulary);
    llama_free(context);
    llama_model_free(model);
    return EXIT_SUCCESS;
}
