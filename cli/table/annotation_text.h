/* An annotation as lines of text, for `annotate` and for the screens of `report` and `top`. */
#pragma once

#include "core/query/views/annotate/annotation.h"

enum annotation_layout {
    LAYOUT_INTERLEAVED, /* instructions, each run of them under its source line */
    LAYOUT_ASSEMBLY,
    LAYOUT_SOURCE,
};

enum text_row_kind {
    ROW_HEADING, /* a file, or a piece of code */
    ROW_NOTE,    /* what is missing, doubtful or skipped */
    ROW_SOURCE,
    ROW_INSTRUCTION,
};

struct text_row {
    enum text_row_kind kind;
    uint32_t text;           /* an offset in `texts` */
    const struct hits *hits; /* NULL without samples, and for source between instructions */
    uint64_t address;        /* of an instruction */
    uint64_t target;         /* where it calls or jumps to, or 0 */
    function_id callee;      /* the function there, or 0 */
};

/* Zero-initialise it. It borrows from the annotation. The texts have no tabs, but are otherwise as
 * the profile has them, so print them through core/base/text.h. */
struct annotation_text {
    VEC(struct text_row) rows;
    struct buffer texts;
};

/* False when memory runs out. */
bool annotation_text_build(struct annotation_text *text, const struct annotation *annotation,
                           enum annotation_layout layout) MUST_CHECK;
void annotation_text_free(struct annotation_text *text);

static inline const char *text_of_row(const struct annotation_text *text,
                                      const struct text_row *row)
{
    return (const char *)text->texts.data + row->text;
}
