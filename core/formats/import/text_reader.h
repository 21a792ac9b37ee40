/* Text as people save it: UTF-8 or UTF-16, with or without a byte order mark, with any line ending.
 * It comes out as UTF-8, or as the bytes that it was. */
#pragma once

#include "core/formats/import/source.h"

#include <iconv.h>

enum { TEXT_MAX_LINE = 16 << 20 };

/* Zero-initialise it. */
struct text_reader {
    /* The current line, without its ending or the blanks before that. A reader may change it. */
    char *line;
    size_t length;
    uint64_t number, offset; /* its number from 1, and where it begins in the input */
    bool unterminated;       /* the input ends in it, so it may be cut */
    bool failed;

    struct buffer text; /* decoded; the first `used` bytes have been given as lines */
    size_t used;
    uint64_t next_offset;
    struct source *source; /* NULL when peeking */
    iconv_t from_utf16;
    char terminator;
};

/* Whether the first bytes of a file are text and not binary data. */
bool looks_like_text(const void *bytes, size_t size);

bool text_open(struct text_reader *reader, struct source *source, struct error *err) MUST_CHECK;
/* Opens only the first bytes of a file, to tell its format or layout. False if they are not text.
 */
bool text_peek(struct text_reader *reader, const void *bytes, size_t size) MUST_CHECK;
void text_close(struct text_reader *reader);

/* False at the end, and on a failure, which sets `failed`. */
bool text_next_line(struct text_reader *reader, struct error *err) MUST_CHECK;
/* In place of lines: leaves the whole input in `text`. */
bool text_read_all(struct text_reader *reader, size_t limit, struct error *err) MUST_CHECK;
/* How many bytes of the input some of the text was. */
uint64_t text_stored_size(const struct text_reader *reader, const char *text, size_t size);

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

bool starts_with_text(const char *text, const char *prefix);
bool ends_with_text(const char *text, const char *suffix);
