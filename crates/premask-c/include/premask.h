// The C API of premask. cbindgen generates this file: UPDATE_HEADER=1 cargo test -p premask-c header
//
// - A call that can fail returns NULL on success, and otherwise an error to free with `premask_error_free`. Its `out`
//   parameter then holds NULL, false or zero.
// - What a call writes through `out` is yours, to free with the `_free` of its type, which also takes NULL.
// - A NULL pointer is an error, unless the call says otherwise or the length beside it is 0. Any other pointer must be
//   valid and aligned, and an array must have the length that you give. Nothing is borrowed past the end of a call.
// - Names and paths end in a NUL byte. All text is UTF-8.
// - Threads can share vocabularies, grammars, compiled grammars and tools. Others are for one thread at a time.

#ifndef PREMASK_H
#define PREMASK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The `max_tokens` of an output that has no budget.
#define PREMASK_UNLIMITED SIZE_MAX

// The classes of error.
typedef enum {
    // There is no error.
    PREMASK_ERROR_KIND_NONE,
    // The grammar is wrong, or cannot be enforced.
    PREMASK_ERROR_KIND_GRAMMAR,
    // The blob is damaged, too new or for another vocabulary.
    PREMASK_ERROR_KIND_BLOB,
    // A limit of size, nesting or ambiguity was passed.
    PREMASK_ERROR_KIND_LIMIT,
    // A file could not be read or written.
    PREMASK_ERROR_KIND_IO,
    // A pointer is NULL, a length is impossible, text is not UTF-8, or an option has no such value.
    PREMASK_ERROR_KIND_ARGUMENT,
    // The progress callback stopped the work.
    PREMASK_ERROR_KIND_CANCELLED,
    // Any other bad input or bad call.
    PREMASK_ERROR_KIND_OTHER,
    // A fault in premask itself. Free the objects that the call was given.
    PREMASK_ERROR_KIND_INTERNAL,
} PremaskErrorKind;

// A grammar compiled for one vocabulary.
typedef struct PremaskCompiledGrammar PremaskCompiledGrammar;

// Why a call failed.
typedef struct PremaskError PremaskError;

// A description of the allowed outputs. It knows no vocabulary yet.
typedef struct PremaskGrammar PremaskGrammar;

// Follows one output. A call that refuses its input, or fails, changes nothing.
typedef struct PremaskMatcher PremaskMatcher;

// One turn of a model. The texts that it gives live as long as it does.
typedef struct PremaskMessage PremaskMessage;

// llama.cpp's stack machine, which tries every token at every step. It gives the same masks as a `PremaskMatcher`.
typedef struct PremaskReferenceMatcher PremaskReferenceMatcher;

// Reads one output piece by piece.
typedef struct PremaskToolStream PremaskToolStream;

// The tools of one request.
typedef struct PremaskTools PremaskTools;

// The tokens of one tokenizer. Load it once and use it for every grammar.
typedef struct PremaskVocabulary PremaskVocabulary;

// Borrowed bytes, which need not end in a NUL byte.
typedef struct {
    const char *data;
    size_t length;
} PremaskText;

// Is called often on the calling thread while masks are precomputed. False cancels: to cancel from another thread,
// read an atomic flag here.
typedef bool (*PremaskProgress)(void *context, size_t done, size_t known);

// How to compile. Start from `premask_compile_options_default`.
typedef struct {
    // Whether to compute every mask now. If not, each is computed when a matcher first needs it.
    bool precompute;
    // The most threads to precompute on. 0 is one for each core, up to 8.
    size_t threads;
    // The most automaton states.
    size_t max_states;
    // Precomputing stops once the tables hold this many bytes, and matchers fill the rest on demand.
    size_t precompute_bytes;
    // Precomputing also stops after about this many visits of trie nodes.
    uint64_t precompute_work;
    // The most ways in which the output may be read at once.
    size_t max_configs;
    // It may be NULL.
    PremaskProgress progress;
    void *progress_context;
} PremaskCompileOptions;

// The sizes of a compiled grammar, as far as it is built.
typedef struct {
    // Whether every mask is computed, so that no step will walk the vocabulary.
    bool complete;
    // Whether it came from a blob with older tables, and was compiled again.
    bool recompiled;
    size_t routines;
    size_t states;
    size_t entries;
    size_t token_sets;
    size_t dense_masks;
    size_t table_bytes;
} PremaskStats;

// Bytes that are yours to free. A NUL byte follows them, which `length` does not count.
typedef struct {
    char *data;
    size_t length;
} PremaskBuffer;

// The options of a JSON Schema. Zero, or NULL for the whole struct, is the default.
typedef struct {
    // "bounded" (the default), "any" or "compact".
    const char *whitespace;
    // Whether an object that lists `properties`, and says nothing of other keys, may have other keys.
    bool additional_properties;
    // "schema" (the default) or "any".
    const char *key_order;
    // Keys to put first, in place of `key_order`.
    const PremaskText *first_keys;
    size_t first_key_count;
    // Whether a keyword that cannot be enforced is dropped with a warning, rather than being an error.
    bool lenient;
    // Whether `.` in a pattern also matches line ends.
    bool dotall;
    // Gives the JSON of the document that a `$ref` names, or NULL. The string is copied at once. Only a schema of its
    // own takes documents, and not one inside a tag, a tool or a parser.
    const char *(*documents)(void *context, const char *uri);
    void *documents_context;
} PremaskSchemaOptions;

// A `llama_grammar_element`. One whose `type` is 0 ends a rule.
typedef struct {
    uint32_t type;
    uint32_t value;
} PremaskElement;

// How a model calls tools. Zero, or NULL for the whole struct, is the default.
typedef struct {
    // "hermes" (the default), "llama3", "mistral", "qwen_xml", "deepseek" or "harmony".
    const char *format;
    // "auto" (the default), "required", "none" or the name of a tool.
    const char *choice;
    // Whether a turn has at most one call: the opposite of `parallel`.
    bool single;
    // "off" (the default), "optional", or "open" when the prompt has opened the reasoning block.
    const char *reasoning;
} PremaskToolOptions;

// How to read a grammar of any kind. Zero, or NULL for the whole struct, is the default.
typedef struct {
    // "gbnf", "schema", "regex", "lark", "tag", "tools", "peg" or "elements". By default a file's extension decides,
    // and anything else is GBNF.
    const char *kind;
    // The start rule. The default is `root` in GBNF and `start` in Lark.
    const char *root;
    const PremaskSchemaOptions *schema;
    const PremaskToolOptions *tools;
} PremaskReadOptions;

// What ends the free text of a lazy grammar.
typedef struct {
    const PremaskText *words;
    size_t word_count;
    // Regexes.
    const PremaskText *patterns;
    size_t pattern_count;
    // Whole tokens, by id.
    const uint32_t *token_ids;
    size_t token_id_count;
    // Whole tokens, by spelling.
    const PremaskText *token_spellings;
    size_t token_spelling_count;
} PremaskTriggers;

// Grammar elements that are yours to free.
typedef struct {
    PremaskElement *data;
    size_t length;
} PremaskElements;

// A new value for one limit, such as `{"max_nesting", 100}`.
typedef struct {
    const char *name;
    uint64_t value;
} PremaskLimit;

// Token ids that are yours to free.
typedef struct {
    uint32_t *data;
    size_t length;
} PremaskTokens;

// One call of a tool.
typedef struct {
    PremaskText id;
    PremaskText name;
    // A JSON object.
    PremaskText arguments;
    // Whether the output stopped inside the call.
    bool is_partial;
} PremaskCall;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *premask_version(void);

// The text of a string that ends in a NUL byte. For NULL, it is a text that every call refuses.
PremaskText premask_text(const char *string);

// The options that NULL stands for. Inside `premask_with_limits`, they have its limits.
PremaskCompileOptions premask_compile_options_default(void);

// Compiles `grammar` for `vocabulary`. `options` may be NULL.
PremaskError *premask_compile(const PremaskGrammar *grammar,
                              const PremaskVocabulary *vocabulary,
                              const PremaskCompileOptions *options,
                              PremaskCompiledGrammar **out);

// Computes the masks that a lazy grammar still lacks. Matchers can run meanwhile, on other threads.
PremaskError *premask_compiled_precompute(const PremaskCompiledGrammar *compiled);

// The same, with a callback like that of `PremaskCompileOptions`. What was done before it cancels is kept.
PremaskError *premask_compiled_precompute_with_progress(const PremaskCompiledGrammar *compiled,
                                                        PremaskProgress progress,
                                                        void *context);

// Its sizes.
PremaskError *premask_compiled_stats(const PremaskCompiledGrammar *compiled, PremaskStats *out);

// The smallest budget that `premask_matcher_set_max_tokens` takes at the start of the output.
PremaskError *premask_compiled_min_tokens(const PremaskCompiledGrammar *compiled, size_t *out);

// The vocabulary that it was compiled or loaded for. Nothing is copied.
PremaskError *premask_compiled_vocabulary(const PremaskCompiledGrammar *compiled, PremaskVocabulary **out);

// Writes the blob to a file. If that fails, the earlier file is still whole.
PremaskError *premask_compiled_save(const PremaskCompiledGrammar *compiled, const char *path);

// The blob.
PremaskError *premask_compiled_to_bytes(const PremaskCompiledGrammar *compiled, PremaskBuffer *out);

// Loads a blob that was saved for the same tokenizer.
PremaskError *premask_compiled_load(const char *path,
                                    const PremaskVocabulary *vocabulary,
                                    PremaskCompiledGrammar **out);

// Loads a blob from memory.
PremaskError *premask_compiled_from_bytes(const void *blob,
                                          size_t length,
                                          const PremaskVocabulary *vocabulary,
                                          PremaskCompiledGrammar **out);

// Frees a compiled grammar. Its matchers stay valid.
void premask_compiled_free(PremaskCompiledGrammar *compiled);

// Its class.
PremaskErrorKind premask_error_kind(const PremaskError *error);

// The whole message, which lives as long as the error. It is empty for NULL.
const char *premask_error_message(const PremaskError *error);

// An error of the class `PREMASK_ERROR_KIND_OTHER`, for adapters that report as the library does.
PremaskError *premask_error_new(const char *message);

// A copy of an error, or NULL for NULL.
PremaskError *premask_error_clone(const PremaskError *error);

// Frees an error.
void premask_error_free(PremaskError *error);

// Parses GBNF. `root` is the start rule, and NULL means `root`.
PremaskError *premask_grammar_from_gbnf(PremaskText text, const char *root, PremaskGrammar **out);

// Parses a Lark grammar. `root` is the start rule, and NULL means `start`.
PremaskError *premask_grammar_from_lark(PremaskText text, const char *root, PremaskGrammar **out);

// The texts that `pattern` matches from their start to their end.
PremaskError *premask_grammar_from_regex(PremaskText pattern, PremaskGrammar **out);

// Exactly these texts.
PremaskError *premask_grammar_from_choices(const PremaskText *choices, size_t count, PremaskGrammar **out);

// JSON that is valid under the schema. A keyword that cannot be enforced is an error.
PremaskError *premask_grammar_from_json_schema(PremaskText schema,
                                               const PremaskSchemaOptions *options,
                                               PremaskGrammar **out);

// Reads the JSON of a structural tag. `options` apply to its schemas, wherever the tag itself says nothing.
PremaskError *premask_grammar_from_structural_tag(PremaskText tag,
                                                  const PremaskSchemaOptions *options,
                                                  PremaskGrammar **out);

// The texts that a saved PEG parser reads whole. With `lazy`, free text and then a trigger rule.
PremaskError *premask_grammar_from_peg(PremaskText parser,
                                       bool lazy,
                                       const PremaskSchemaOptions *options,
                                       PremaskGrammar **out);

// Reads llama.cpp's element arrays, laid end to end. `root` is the number of the start rule.
PremaskError *premask_grammar_from_elements(const PremaskElement *elements,
                                            size_t count,
                                            size_t root,
                                            PremaskGrammar **out);

// Reads a grammar of any kind from text.
PremaskError *premask_grammar_from_text(PremaskText text, const PremaskReadOptions *options, PremaskGrammar **out);

// Reads a grammar of any kind from a file.
PremaskError *premask_grammar_from_file(const char *path, const PremaskReadOptions *options, PremaskGrammar **out);

// One of json, json_arr, arithmetic, c, chess, japanese and list.
PremaskError *premask_grammar_builtin(const char *name, PremaskGrammar **out);

// Free text up to the first of `triggers`, and from that trigger on, `grammar`.
PremaskError *premask_grammar_lazy(const PremaskGrammar *grammar,
                                   const PremaskTriggers *triggers,
                                   PremaskGrammar **out);

// GBNF with the same language, here and in llama.cpp.
PremaskError *premask_grammar_to_gbnf(const PremaskGrammar *grammar, PremaskBuffer *out);

// llama.cpp's element arrays, laid end to end, with the start rule first. `vocabulary` may be NULL unless the grammar
// names a token by its spelling.
PremaskError *premask_grammar_to_elements(const PremaskGrammar *grammar,
                                          const PremaskVocabulary *vocabulary,
                                          PremaskElements *out);

// How many things were accepted that may not be what the author meant. It is 0 for NULL.
size_t premask_grammar_warning_count(const PremaskGrammar *grammar);

// One warning, which lives as long as the grammar. It is empty if there is no such warning.
PremaskText premask_grammar_warning(const PremaskGrammar *grammar, size_t index);

// Frees a grammar. What was compiled from it stays valid.
void premask_grammar_free(PremaskGrammar *grammar);

// Calls `job` with `context`, and returns its result. Meanwhile, each grammar that this thread reads, compiles or loads
// is held to `limits`. Those that are not named stay as they were.
//
// `job` must return: it cannot leave by an exception or by `longjmp`.
PremaskError *premask_with_limits(const PremaskLimit *limits,
                                  size_t count,
                                  PremaskError *(*job)(void *context),
                                  void *context);

// Fills `count` rows of `words` words each, one for each matcher. The row of a NULL matcher allows everything.
//
// If some rows fail, the others are still filled, the failed ones allow nothing, and the error names them.
PremaskError *premask_fill_bitmasks(PremaskMatcher *const *matchers, size_t count, uint32_t *masks, size_t words);

// Sets to -INFINITY the logit of each token that `mask` does not allow, or does not cover.
PremaskError *premask_apply_bitmask(float *logits, size_t count, const uint32_t *mask, size_t words);

// The same for 16-bit logits. `blocked` is the bits of their -infinity: 0xFC00 in float16 and 0xFF80 in bfloat16.
PremaskError *premask_apply_bitmask_16(uint16_t *logits,
                                       size_t count,
                                       const uint32_t *mask,
                                       size_t words,
                                       uint16_t blocked);

// A matcher at the start of the output. If `stop_token_ids` is NULL, it stops on the vocabulary's end tokens.
PremaskError *premask_compiled_matcher(const PremaskCompiledGrammar *compiled,
                                       const uint32_t *stop_token_ids,
                                       size_t stop_count,
                                       PremaskMatcher **out);

// The number of 32-bit words in one of its masks. It is 0 for NULL.
size_t premask_matcher_mask_words(const PremaskMatcher *matcher);

// Overwrites `mask` with the tokens that may come next: token `t` is bit `t % 32` of word `t / 32`.
//
// It is an error if the mask is too short, or if no token may come next. After an error the mask allows nothing.
PremaskError *premask_matcher_fill_bitmask(PremaskMatcher *matcher, uint32_t *mask, size_t words);

// Whether `token` may come next. This makes no mask.
PremaskError *premask_matcher_allows(PremaskMatcher *matcher, uint32_t token, bool *out);

// Takes `token` if it may come next. `out` says whether it did.
PremaskError *premask_matcher_accept_token(PremaskMatcher *matcher, uint32_t token, bool *out);

// Takes all of `tokens`, each as one step, or none of them. `out` says which.
PremaskError *premask_matcher_accept_tokens(PremaskMatcher *matcher, const uint32_t *tokens, size_t count, bool *out);

// Takes `bytes` as text, in one step, if the output may go on with them. `out` says whether it did.
PremaskError *premask_matcher_accept_bytes(PremaskMatcher *matcher, PremaskText bytes, bool *out);

// How many leading `tokens` would be accepted. Nothing changes.
PremaskError *premask_matcher_validate_tokens(PremaskMatcher *matcher,
                                              const uint32_t *tokens,
                                              size_t count,
                                              size_t *out);

// Undoes the last `steps` steps, a stop token among them.
PremaskError *premask_matcher_rollback(PremaskMatcher *matcher, size_t steps);

// An independent matcher in the same state, with the same history.
PremaskError *premask_matcher_fork(const PremaskMatcher *matcher, PremaskMatcher **out);

// Goes back to the start of the output.
PremaskError *premask_matcher_reset(PremaskMatcher *matcher);

// Whether the output may stop now.
PremaskError *premask_matcher_is_accepting(PremaskMatcher *matcher, bool *out);

// Whether a stop token was accepted.
PremaskError *premask_matcher_is_terminated(const PremaskMatcher *matcher, bool *out);

// The tokens that end the output.
PremaskError *premask_matcher_stop_token_ids(const PremaskMatcher *matcher, PremaskTokens *out);

// The bytes that must come next, up to 65,536 of them.
PremaskError *premask_matcher_forced_bytes(PremaskMatcher *matcher, PremaskBuffer *out);

// Tokens that spell what must come next. Nothing changes.
PremaskError *premask_matcher_forced_tokens(PremaskMatcher *matcher, PremaskTokens *out);

// Makes the output complete within `max_tokens` tokens, counted from its start and with the stop token.
//
// `PREMASK_UNLIMITED` lifts the budget. It is an error if the output cannot be finished in so few.
PremaskError *premask_matcher_set_max_tokens(PremaskMatcher *matcher, size_t max_tokens);

// Whether the budget has narrowed any mask of this output.
PremaskError *premask_matcher_was_cut_short(const PremaskMatcher *matcher, bool *out);

// For people: what may come next, and the rules that are open. It reads the whole output again.
PremaskError *premask_matcher_expected(const PremaskMatcher *matcher, PremaskBuffer *out);

// Frees a matcher.
void premask_matcher_free(PremaskMatcher *matcher);

// Frees a buffer, and leaves it empty.
void premask_buffer_free(PremaskBuffer *buffer);

// Frees token ids, and leaves the list empty.
void premask_tokens_free(PremaskTokens *tokens);

// Frees elements, and leaves the list empty.
void premask_elements_free(PremaskElements *elements);

// A reference matcher at the start of the output, which stops on the vocabulary's end tokens.
PremaskError *premask_reference_matcher_new(const PremaskGrammar *grammar,
                                            const PremaskVocabulary *vocabulary,
                                            PremaskReferenceMatcher **out);

// As `premask_matcher_fill_bitmask`.
PremaskError *premask_reference_matcher_fill_bitmask(PremaskReferenceMatcher *matcher, uint32_t *mask, size_t words);

// As `premask_matcher_accept_token`.
PremaskError *premask_reference_matcher_accept_token(PremaskReferenceMatcher *matcher, uint32_t token, bool *out);

// As `premask_matcher_accept_bytes`.
PremaskError *premask_reference_matcher_accept_bytes(PremaskReferenceMatcher *matcher, PremaskText bytes, bool *out);

// As `premask_matcher_is_accepting`.
PremaskError *premask_reference_matcher_is_accepting(PremaskReferenceMatcher *matcher, bool *out);

// Frees a reference matcher.
void premask_reference_matcher_free(PremaskReferenceMatcher *matcher);

// Reads a JSON list of OpenAI-style tools. `schema` applies to their parameters.
PremaskError *premask_tools_new(PremaskText definitions,
                                const PremaskToolOptions *options,
                                const PremaskSchemaOptions *schema,
                                PremaskTools **out);

// The grammar of the model's whole turn.
PremaskError *premask_tools_grammar(const PremaskTools *tools, PremaskGrammar **out);

// Reads a whole output, in which special tokens are spelled out. One that was cut off is read as far as it goes.
PremaskError *premask_tools_parse(const PremaskTools *tools, PremaskText output, PremaskMessage **out);

// A reader for one output.
PremaskError *premask_tools_stream(const PremaskTools *tools, PremaskToolStream **out);

// Frees tools. Their grammar, messages and streams stay valid.
void premask_tools_free(PremaskTools *tools);

// The text for the user. It is empty for NULL.
PremaskText premask_message_content(const PremaskMessage *message);

// The text of the reasoning block. It is empty for NULL.
PremaskText premask_message_reasoning(const PremaskMessage *message);

// Whether the output stopped inside reasoning or a call, or before a call that it had to make. It is true for NULL.
bool premask_message_is_partial(const PremaskMessage *message);

// The number of calls. It is 0 for NULL.
size_t premask_message_call_count(const PremaskMessage *message);

// One call. It is empty and partial if there is no such call.
PremaskCall premask_message_call(const PremaskMessage *message, size_t index);

// Frees a message.
void premask_message_free(PremaskMessage *message);

// Reads `piece`, which may end inside a character. `out` is what is newly certain, as a JSON list of OpenAI's deltas.
PremaskError *premask_tool_stream_feed(PremaskToolStream *stream, PremaskText piece, PremaskBuffer *out);

// Says that the output is over. `out` is the last deltas.
PremaskError *premask_tool_stream_finish(PremaskToolStream *stream, PremaskBuffer *out);

// Frees a stream.
void premask_tool_stream_free(PremaskToolStream *stream);

// A vocabulary in which `tokens[id]` is that token's bytes. A special token's bytes are only its name, and a token
// with no bytes is never allowed.
PremaskError *premask_vocabulary_new(const PremaskText *tokens,
                                     size_t token_count,
                                     const uint32_t *eos_token_ids,
                                     size_t eos_count,
                                     const uint32_t *special_token_ids,
                                     size_t special_count,
                                     PremaskVocabulary **out);

// Loads a built-in name, a model folder, a Hugging Face id, or a tokenizer.json, GGUF, tiktoken, SentencePiece or
// tekken file. Unless it is NULL, `eos_token_ids` replaces the end tokens that the source names.
PremaskError *premask_vocabulary_load(const char *source,
                                      const uint32_t *eos_token_ids,
                                      size_t eos_count,
                                      PremaskVocabulary **out);

// The number of ids, which is the width of the model's logits. It is 0 for NULL.
size_t premask_vocabulary_size(const PremaskVocabulary *vocabulary);

// The number of 32-bit words in one mask. It is 0 for NULL.
size_t premask_vocabulary_mask_words(const PremaskVocabulary *vocabulary);

// A token's bytes, which live as long as the vocabulary. They are empty if there is no such token.
PremaskText premask_vocabulary_token_bytes(const PremaskVocabulary *vocabulary, uint32_t id);

// Like `premask_vocabulary_token_bytes`, but empty for a special token too.
PremaskText premask_vocabulary_text(const PremaskVocabulary *vocabulary, uint32_t id);

// The tokens that end the output, unless a matcher is given others.
PremaskError *premask_vocabulary_eos_token_ids(const PremaskVocabulary *vocabulary, PremaskTokens *out);

// The special tokens, in rising order.
PremaskError *premask_vocabulary_special_token_ids(const PremaskVocabulary *vocabulary, PremaskTokens *out);

// A hash of the text tokens, in hex. A blob loads for any vocabulary with the fingerprint that it was compiled for.
PremaskError *premask_vocabulary_fingerprint(const PremaskVocabulary *vocabulary, PremaskBuffer *out);

// Frees a vocabulary. What was compiled for it stays valid.
void premask_vocabulary_free(PremaskVocabulary *vocabulary);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PREMASK_H */
