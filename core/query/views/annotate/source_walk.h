/* Iterates over an annotation's source, file by file, merging the lines that have text with those
 * that have hits. */
#pragma once

#include "core/query/views/annotate/annotation.h"

/* Start from { annotation }. */
struct source_walk {
    const struct annotation *annotation;

    string_id file;                   /* 0 for the hits without a known line */
    const struct source_text *source; /* NULL if it is not embedded */

    int64_t line;
    const char *text;        /* up to a newline or the end; NULL if the line has none */
    const struct hits *hits; /* NULL if it has none */

    size_t next_hit, end_of_file;
    const char *rest;
    int64_t line_of_rest;
};

/* Each sets its group of fields, or returns false at the end. */
bool source_walk_next_file(struct source_walk *walk);
bool source_walk_next_line(struct source_walk *walk);

/* Returns the embedded text that covers the line's function, or NULL. */
const struct source_text *source_of_line(const struct profile *profile,
                                         const struct annotated_line *line);
