/* Lines of a text profile that are not data: comments, perf's messages, and a title above the
 * data. */
#pragma once

#include "core/formats/import/text_reader.h"
#include "core/profile/builder.h"

/* Whether the line is one that perf writes to standard error, which 2>&1 mixes with the data. */
bool is_perf_message(const char *line);
/* Keeps such a message as a warning if it reports lost data. */
void keep_perf_message(struct builder *builder, const char *line);

/* The lines above the data that were skipped. Zero-initialise it. */
struct preamble {
    uint64_t count, first_number;
    char first[64];
};

void preamble_add(struct preamble *preamble, uint64_t number, const char *line);
/* Warns of them, if there were any. */
void preamble_report(const struct preamble *preamble, struct builder *builder);

/* Fails, quoting the current line. `expected` completes "expected ...". */
bool refuse_line(const struct text_reader *reader, const char *expected, struct error *err);
