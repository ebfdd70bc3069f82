#include "fixtures.h"

static PremaskGrammar *grammar;

// `call` writes into `grammar` a language that has the one text and lacks the other.
#define LANGUAGE(call, member, outsider) (OK(call), CHECK(tells_apart(grammar, member, outsider)))

static void test_kinds(void) {
    const PremaskText rules = premask_text("root ::= \"a\" b\nb ::= [0-9]+"), choices[] = {{"yes!", 3}, {"no", 2}};
    LANGUAGE(premask_grammar_from_gbnf(rules, NULL, &grammar), "a12", "12");
    LANGUAGE(premask_grammar_from_gbnf(rules, "b", &grammar), "12", "a12");
    LANGUAGE(premask_grammar_from_regex(premask_text("é+"), &grammar), "éé", "e");
    LANGUAGE(premask_grammar_from_choices(choices, 2, &grammar), "yes", "yes!");
    LANGUAGE(premask_grammar_builtin("json", &grammar), "{\"a\": [1]}", "{a}");
    LANGUAGE(premask_grammar_from_lark(premask_text("start: \"a\"+"), NULL, &grammar), "aa", "b");

    const PremaskText tag = premask_text("{\"type\": \"structural_tag\", \"format\": {\"type\": \"json_schema\","
                                         " \"json_schema\": {\"type\": \"array\"}}}");
    const PremaskSchemaOptions compact = {.whitespace = "compact"};
    LANGUAGE(premask_grammar_from_structural_tag(tag, &compact, &grammar), "[1,2]", "[1, 2]");

    const char *peg = "{\"parsers\": [{\"type\": \"literal\", \"literal\": \"hi\"}], \"rules\": {}, \"root\": 0}";
    LANGUAGE(premask_grammar_from_peg(premask_text(peg), false, NULL, &grammar), "hi", "ho");

    FILE *file = fopen("digits.regex", "w");
    CHECK(file && fputs("[0-9]+\r\n", file) >= 0 && fclose(file) == 0);
    LANGUAGE(premask_grammar_from_file("digits.regex", NULL, &grammar), "42", "42\r\n");
    LANGUAGE(premask_grammar_from_text(rules, &(PremaskReadOptions){.root = "b"}, &grammar), "1", "a1");
    LANGUAGE(premask_grammar_from_text(premask_text("b"), &(PremaskReadOptions){.kind = "regex"}, &grammar), "b", "c");

    FAILS(premask_grammar_from_gbnf(premask_text("root ::= other"), NULL, &grammar), GRAMMAR, "other");
    FAILS(premask_grammar_from_text(rules, &(PremaskReadOptions){.kind = "yacc"}, &grammar), ARGUMENT, "gbnf, schema");
}

static const char *find_document(void *document, const char *uri) {
    return strcmp(uri, "urn:flag") == 0 ? document : NULL;
}

#define SCHEMA(text, ...) \
    premask_grammar_from_json_schema(premask_text(text), &(PremaskSchemaOptions){__VA_ARGS__}, &grammar)

static void test_schema_options(void) {
    const char *pair = "{\"properties\": {\"a\": {}, \"b\": {}}}", *ab = "{\"a\":1,\"b\":2}", *ba = "{\"b\":2,\"a\":1}";
    LANGUAGE(premask_grammar_from_json_schema(premask_text(pair), NULL, &grammar), "{\"a\": 1}", "{\"c\":1}");
    LANGUAGE(SCHEMA(pair, .whitespace = "compact"), ab, "{\"a\": 1}");
    LANGUAGE(SCHEMA(pair, .additional_properties = true), "{\"c\":1}", ba);
    LANGUAGE(SCHEMA(pair, .key_order = "any"), ba, "{\"b\":2,\"b\":2}");
    LANGUAGE(SCHEMA(pair, .first_keys = &(PremaskText){"b", 1}, .first_key_count = 1), ba, ab);
    LANGUAGE(SCHEMA("{\"pattern\": \"^.$\"}", .dotall = true), "\"\\n\"", "\"ab\"");
    FAILS(SCHEMA(pair, .whitespace = "wide"), ARGUMENT, "`bounded`");

    const char *reference = "{\"$ref\": \"urn:flag\"}";
    LANGUAGE(SCHEMA(reference, .documents = find_document, .documents_context = "{\"const\": true}"), "true", "1");
    FAILS(SCHEMA(reference, .documents = find_document), GRAMMAR, "urn:flag");

    const char *unique = "{\"type\": \"array\", \"uniqueItems\": true}";
    FAILS(SCHEMA(unique, .lenient = false), GRAMMAR, "uniqueItems");
    OK(SCHEMA(unique, .lenient = true));
    CHECK(premask_grammar_warning_count(grammar) == 1);
    CHECK(premask_grammar_warning(grammar, 0).length > 0 && premask_grammar_warning(grammar, 1).length == 0);
    premask_grammar_free(grammar);
}

static void test_triggers(void) {
    PremaskGrammar *inner;
    OK(premask_grammar_from_regex(premask_text("<a>[0-9]"), &inner));
    const PremaskTriggers word = {.words = &(PremaskText){"<a>", 3}, .word_count = 1};
    const PremaskTriggers pattern = {.patterns = &(PremaskText){"<[a]", 4}, .pattern_count = 1};
    LANGUAGE(premask_grammar_lazy(inner, &word, &grammar), "so <a>1", "so <a>x");
    LANGUAGE(premask_grammar_lazy(inner, &pattern, &grammar), "so <a>1", "so <ax");
    FAILS(premask_grammar_lazy(inner, NULL, &grammar), ARGUMENT, "`triggers` is NULL");
    premask_grammar_free(inner);

    const PremaskTriggers tokens[] = {
        {.token_ids = (uint32_t[]){CALL}, .token_id_count = 1},
        {.token_spellings = &(PremaskText){"<call>", 6}, .token_spelling_count = 1},
    };
    OK(premask_grammar_from_gbnf(premask_text("root ::= <call> [0-9]"), NULL, &inner));
    for (size_t i = 0; i < COUNT(tokens); i++) {
        size_t count;
        OK(premask_grammar_lazy(inner, &tokens[i], &grammar));
        PremaskMatcher *matcher = matcher_of(grammar);
        OK(premask_matcher_validate_tokens(matcher, (uint32_t[]){'x', CALL, '1', 'x'}, 4, &count));
        CHECK(count == 3);
        premask_matcher_free(matcher);
    }
    premask_grammar_free(inner);
}

static void test_exports(void) {
    PremaskGrammar *original;
    PremaskBuffer gbnf;
    PremaskElements elements;
    OK(premask_grammar_from_regex(premask_text("(a|[x-z]0)+!"), &original));
    OK(premask_grammar_to_gbnf(original, &gbnf));
    OK(premask_grammar_to_elements(original, NULL, &elements));
    premask_grammar_free(original);
    LANGUAGE(premask_grammar_from_gbnf(premask_text(gbnf.data), NULL, &grammar), "ay0!", "ay!");
    LANGUAGE(premask_grammar_from_elements(elements.data, elements.length, 0, &grammar), "ay0!", "ay!");
    FAILS(premask_grammar_from_elements(elements.data, elements.length - 1, 0, &grammar), GRAMMAR, "");
    premask_buffer_free(&gbnf);
    premask_elements_free(&elements);
}

void test_grammars(void) {
    test_kinds();
    test_schema_options();
    test_triggers();
    test_exports();
}
