#include "fixtures.h"

static const char *const DEFINITIONS =
    "[{\"type\": \"function\", \"function\": {\"name\": \"add\", \"parameters\":"
    " {\"type\": \"object\", \"properties\": {\"n\": {\"type\": \"integer\"}}, \"required\": [\"n\"]}}}]";

#define CALL_TEXT "<tool_call>\n{\"name\": \"add\", \"arguments\": {\"n\": 2}}\n</tool_call>"

static bool equals(PremaskText text, const char *expected) {
    return text.length == strlen(expected) && memcmp(text.data, expected, text.length) == 0;
}

static PremaskTools *new_tools(PremaskToolOptions options) {
    PremaskTools *tools;
    OK(premask_tools_new(premask_text(DEFINITIONS), &options, NULL, &tools));
    return tools;
}

static void test_tool_grammars(void) {
    PremaskGrammar *grammar;
    PremaskTools *tools = new_tools((PremaskToolOptions){.choice = "required"});
    OK(premask_tools_grammar(tools, &grammar));
    CHECK(tells_apart(grammar, CALL_TEXT "\n" CALL_TEXT, "No."));
    premask_tools_free(tools);

    const PremaskReadOptions options = {.kind = "tools", .tools = &(PremaskToolOptions){.single = true}};
    OK(premask_grammar_from_text(premask_text(DEFINITIONS), &options, &grammar));
    CHECK(tells_apart(grammar, CALL_TEXT, CALL_TEXT "\n" CALL_TEXT));

    const PremaskToolOptions unknown = {.format = "x"};
    FAILS(premask_tools_new(premask_text("[]"), &unknown, NULL, &tools), ARGUMENT, "hermes");
    FAILS(premask_tools_new(premask_text("[1]"), NULL, NULL, &tools), GRAMMAR, "");
}

static void test_parsing(void) {
    PremaskMessage *message;
    PremaskTools *tools = new_tools((PremaskToolOptions){.reasoning = "open"});
    OK(premask_tools_parse(tools, premask_text("Hm.</think>Adding.\n" CALL_TEXT), &message));
    premask_tools_free(tools);

    const PremaskCall call = premask_message_call(message, 0);
    CHECK(equals(premask_message_reasoning(message), "Hm.") && equals(premask_message_content(message), "Adding."));
    CHECK(premask_message_call_count(message) == 1 && !premask_message_is_partial(message));
    CHECK(call.id.length > 0 && equals(call.name, "add") && equals(call.arguments, "{\"n\": 2}") && !call.is_partial);
    CHECK(premask_message_call(message, 1).name.length == 0);
    premask_message_free(message);
}

static void test_streaming(void) {
    PremaskToolStream *stream;
    PremaskBuffer deltas;
    PremaskTools *tools = new_tools((PremaskToolOptions){0});
    OK(premask_tools_stream(tools, &stream));
    premask_tools_free(tools);

    OK(premask_tool_stream_feed(stream, premask_text("Caf\xc3"), &deltas));
    CHECK(holds(&deltas, "[{\"content\":\"Caf\"}]"));
    OK(premask_tool_stream_feed(stream, premask_text("\xa9" CALL_TEXT), &deltas));
    CHECK(holds(&deltas, "\"name\":\"add\""));
    OK(premask_tool_stream_finish(stream, &deltas));
    CHECK(holds(&deltas, "[]"));
    premask_tool_stream_free(stream);
}

void test_tools(void) {
    test_tool_grammars();
    test_parsing();
    test_streaming();
}
