// Assertions for the C tests. The first one that fails ends the program.

#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "premask.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define CHECK(condition) check_that(condition, #condition, __FILE__, __LINE__)
// The call succeeds.
#define OK(call) check_error(call, PREMASK_ERROR_KIND_NONE, "", __FILE__, __LINE__)
// The call gives an error of this kind, with `part` in its message.
#define FAILS(call, kind, part) check_error(call, PREMASK_ERROR_KIND_##kind, part, __FILE__, __LINE__)

static inline void check_that(bool holds, const char *message, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: %s\n", file, line, message);
        exit(EXIT_FAILURE);
    }
}

static inline void check_error(PremaskError *error, PremaskErrorKind kind, const char *part, const char *file,
                               int line) {
    const char *message = premask_error_message(error);
    check_that(premask_error_kind(error) == kind && strstr(message, part), error ? message : "no error", file, line);
    premask_error_free(error);
}

// Whether a buffer holds `part`. The buffer is freed.
static inline bool holds(PremaskBuffer *buffer, const char *part) {
    const bool is_found = strlen(buffer->data) == buffer->length && strstr(buffer->data, part);
    premask_buffer_free(buffer);
    return is_found;
}

#endif
