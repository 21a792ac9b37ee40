/* Detects which fields a text from `perf script` has, from its first lines. */
#pragma once

#include "core/formats/import/perf_script/lines.h"

struct layout {
    bool is_perf_script;
    bool is_bare; /* it has neither times nor events, so almost any line could begin a sample */
    bool has_times;
    bool lacks_tids; /* so a small number belongs to the thread's name */
};

struct layout detect_layout(const void *first_bytes, size_t size);
/* Whether the line begins a sample, or is a record, in a file with that layout. */
bool layout_accepts(const struct layout *layout, const struct sample_line *line);
