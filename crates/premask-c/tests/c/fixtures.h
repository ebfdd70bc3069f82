// What the test files share.

#ifndef FIXTURES_H
#define FIXTURES_H

#include "check.h"

// Each byte is the token of its own number, and these follow.
enum { END = 256, YES, NO, CALL, SIZE, WORDS = (SIZE + 31) / 32 };

extern PremaskVocabulary *vocabulary;

// A matcher for `grammar`, which is freed.
PremaskMatcher *matcher_of(PremaskGrammar *grammar);

// Whether the language of `grammar`, which is freed, has the one text and lacks the other.
bool tells_apart(PremaskGrammar *grammar, const char *member, const char *outsider);

void test_grammars(void);
void test_compiling(void);
void test_matcher(void);
void test_tools(void);
void test_bad_arguments(void);

#endif
