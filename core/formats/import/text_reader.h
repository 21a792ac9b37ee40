/* Splits an input into lines that end in LF or CRLF. The text is bytes, and need not be UTF-8. */
#pragma once

#include "core/base/text.h"
#include "core/formats/import/source.h"

enum { TEXT_MAX_LINE = 16 << 20, CTRL_Z = 0x1a };

#define TEXT_HAS_BARE_CR "a line ends in a carriage return alone; convert it with `tr '\\r' '\\n'`"
#define TEXT_HAS_CTRL_Z \
    "it ends in Ctrl-Z, the end-of-file mark of DOS; remove that with `tr -d '\\032'`"

/* Start from { .source = source }, or from zero for text_peek. */
struct text_reader {
    struct source *source;

    /* The current line, without its ending and trailing blanks. The caller may change it. */
    char *line;
    size_t length;
    uint64_t number, offset; /* its number from 1, and where it starts in the input */
    bool unterminated;       /* the input ends inside it, so it may be truncated */
    bool failed;

    struct buffer text; /* the first `used` bytes have been returned as lines */
    size_t used;
};

/* Whether the first bytes of a file are text and not binary data. */
bool looks_like_text(const void *bytes, size_t size);

/* Opens only the first bytes of a file, to detect its format. Returns false if they are not text.
 */
bool text_peek(struct text_reader *reader, const void *bytes, size_t size) MUST_CHECK;
void text_close(struct text_reader *reader);

/* Returns false at the end, and on a failure, which sets `failed`. */
bool text_next_line(struct text_reader *reader, struct error *err) MUST_CHECK;

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline const char *skip_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}
