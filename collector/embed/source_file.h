/* Reads a source file to embed. The profiled program chooses the paths and profiles get shared, so
 * a file is read with that program's rights, and only if it is named like source both as given and
 * after following links. */
#pragma once

#include "collector/proc/file_view.h"
#include "core/base/buffer.h"
#include "core/profile/builder.h"

/* Zero-initialised means empty. */
struct source_file {
    struct buffer text;
    u32_vec line_starts; /* with one more for the end */
    time_t modified;
};

/* The suffixes end with NULL, and are those of compiled languages if they are NULL. Returns false
 * if the file is missing or not allowed. */
bool source_file_read(struct source_file *file, const struct file_view *view, const char *path,
                      const char *const *suffixes);
void source_file_free(struct source_file *file);

/* The lines on which a function has code. */
struct line_span {
    uint32_t declaration_line, first_line, last_line;
};

/* Adds the function's head and the lines around it. */
struct line_span line_span_with_context(struct line_span span);

/* Returns a row without its file. It has no text if that would exceed `max_size`. */
struct source_text source_file_excerpt(const struct source_file *file, struct line_span span,
                                       uint64_t max_size, struct builder *builder);

/* Packages and checkouts write their files moments apart, in any order. */
static inline bool source_file_is_newer(const struct source_file *file, time_t time)
{
    enum { SAME_MOMENT_SECONDS = 2 };
    return file->modified > time + SAME_MOMENT_SECONDS;
}

/* What a profile has embedded so far. Zero-initialise it, and free `present`. */
struct embedded_source {
    struct map present; /* by file and declaration line */
    uint64_t size;
};

bool embedded_source_measure(struct embedded_source *embedded, const struct profile *profile)
    MUST_CHECK;
