#include "core/formats/import/text_reader.h"

#include <errno.h>
#include <inttypes.h>

bool looks_like_text(const void *bytes, size_t size)
{
    const uint8_t *text = bytes;
    size_t probed = MIN(size, (size_t)512), controls = 0;
    for (size_t i = 0; i < probed; i++)
        controls += text[i] < ' ' && !strchr("\t\n\r\033", text[i]);
    return size && !memchr(text, 0, probed) && controls <= probed / 16;
}

bool text_peek(struct text_reader *reader, const void *bytes, size_t size)
{
    if (!looks_like_text(bytes, size))
        return false;
    buffer_add(&reader->text, bytes, MIN(size, (size_t)SOURCE_FIRST_BYTES));
    return !reader->text.failed;
}

void text_close(struct text_reader *reader)
{
    buffer_free(&reader->text);
}

static bool has_more(const struct source *source)
{
    return source && (source->data.size || !source->ended);
}

static bool read_more(struct text_reader *reader, struct error *err)
{
    struct buffer *data = &reader->source->data;
    if (!source_read_at_least(reader->source, 1, err))
        return false;
    buffer_consume(&reader->text, reader->used);
    reader->used = 0;
    buffer_add(&reader->text, data->data, data->size);
    data->size = 0;
    return !reader->text.failed || error_no_memory(err);
}

/* Sets `length` to that of the next line, with any trailing blanks. */
static bool find_line(struct text_reader *reader, struct error *err)
{
    for (size_t searched = 0;;) {
        size_t unread = reader->text.size - reader->used;
        const uint8_t *start = unread ? reader->text.data + reader->used : NULL;
        const uint8_t *end = unread ? memchr(start + searched, '\n', unread - searched) : NULL;
        reader->length = end ? (size_t)(end - start) : unread;
        reader->unterminated = !end;
        if (reader->length > TEXT_MAX_LINE)
            return error_set(err, EFBIG,
                             "line %" PRIu64 ": longer than the limit of %d MiB; remove it",
                             reader->number + 1, TEXT_MAX_LINE >> 20);
        if (end || !has_more(reader->source))
            return true;
        searched = unread;
        if (!read_more(reader, err))
            return false;
    }
}

/* Each of these would silently become part of a name, or hide a line. Peeking accepts the last two,
 * so that the format is recognised and reading can name the line. */
static const char *find_defect(const struct text_reader *reader)
{
    const char *stop = strchrnul(reader->line, reader->source ? '\r' : '\0');
    if (stop < reader->line + reader->length)
        return *stop ? TEXT_HAS_BARE_CR : "binary data, so the file is damaged; copy it again";
    if (reader->source && reader->length && (reader->line[0] == CTRL_Z || stop[-1] == CTRL_Z))
        return TEXT_HAS_CTRL_Z;
    return NULL;
}

bool text_next_line(struct text_reader *reader, struct error *err)
{
    reader->failed = !find_line(reader, err);
    if (reader->failed || reader->used == reader->text.size)
        return false;
    char *line = (char *)reader->text.data + reader->used;
    size_t length = reader->length;
    if (reader->source)
        reader->offset = source_offset(reader->source) - (reader->text.size - reader->used);
    reader->used += length + !reader->unterminated;
    reader->number++;

    /* Files that were joined with cat can have a byte order mark on any line. */
    if (length >= strlen(UTF8_MARK) && memcmp(line, UTF8_MARK, strlen(UTF8_MARK)) == 0) {
        line += strlen(UTF8_MARK);
        length -= strlen(UTF8_MARK);
    }
    while (length && (is_blank(line[length - 1]) || line[length - 1] == '\r'))
        length--;
    line[length] = '\0';
    reader->line = line;
    reader->length = length;
    const char *defect = find_defect(reader);
    reader->failed = defect;
    return !defect || error_set(err, EBADMSG, "line %" PRIu64 ": %s", reader->number, defect);
}
