#include "core/formats/import/text_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
enum { MARK_SIZE = sizeof BYTE_ORDER_MARK - 1 };

bool starts_with_text(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with_text(const char *text, const char *suffix)
{
    size_t length = strlen(text), size = strlen(suffix);
    return length >= size && memcmp(text + length - size, suffix, size) == 0;
}

/* Without a mark, UTF-16 shows by the zero halves of its first characters. */
static const char *utf16_encoding(const uint8_t *bytes, size_t size)
{
    enum { PROBED = 8 };
    if (size < PROBED)
        return NULL;
    bool little = true, big = true;
    for (size_t i = 0; i < PROBED; i += 2) {
        little &= bytes[i] && !bytes[i + 1];
        big &= !bytes[i] && bytes[i + 1];
    }
    if (little || (bytes[0] == 0xff && bytes[1] == 0xfe && (bytes[2] || bytes[3])))
        return "UTF-16LE";
    return big || (bytes[0] == 0xfe && bytes[1] == 0xff) ? "UTF-16BE" : NULL;
}

bool looks_like_text(const void *bytes, size_t size)
{
    if (utf16_encoding(bytes, size))
        return true;
    const uint8_t *text = bytes;
    size_t probed = MIN(size, (size_t)512), controls = 0;
    for (size_t i = 0; i < probed; i++)
        controls += text[i] < ' ' && !strchr("\t\n\r\033", text[i]);
    return size && !memchr(text, 0, probed) && controls <= probed / 16;
}

/* Gives how many of the bytes it took. Half a character waits for the rest. */
static size_t decode(struct text_reader *reader, const uint8_t *bytes, size_t size)
{
    if (!reader->from_utf16) {
        buffer_add(&reader->text, bytes, size);
        return size;
    }
    size_t left = size, room = size * 2;
    char *in = (char *)bytes, *out = (char *)buffer_room(&reader->text, room);
    if (!out)
        return 0;
    reader->failed |=
        iconv(reader->from_utf16, &in, &left, &out, &room) == (size_t)-1 && errno == EILSEQ;
    reader->text.size += size * 2 - room;
    return size - left;
}

static bool choose_encoding(struct text_reader *reader, const void *bytes, size_t size)
{
    const char *encoding = utf16_encoding(bytes, size);
    iconv_t converter = encoding ? iconv_open("UTF-8", encoding) : NULL;
    reader->from_utf16 = (intptr_t)converter == -1 ? NULL : converter;
    bool only_returns = size && !memchr(bytes, '\n', size) && memchr(bytes, '\r', size);
    reader->terminator = only_returns ? '\r' : '\n';
    return !encoding || reader->from_utf16;
}

static bool decode_source(struct text_reader *reader, struct error *err)
{
    struct source *source = reader->source;
    if (source->data.size)
        buffer_consume(&source->data, decode(reader, source->data.data, source->data.size));
    if (reader->failed)
        return error_set(err, EBADMSG, "byte %" PRIu64 ": not valid UTF-16; save the file as UTF-8",
                         source_offset(source));
    source->cut |= source->ended && source->data.size;
    return !reader->text.failed || error_no_memory(err);
}

bool text_open(struct text_reader *reader, struct source *source, struct error *err)
{
    reader->source = source;
    if (!choose_encoding(reader, source->data.data, source->data.size))
        return error_set(err, ENOTSUP, "this system cannot convert UTF-16; save the file as UTF-8");
    return decode_source(reader, err);
}

bool text_peek(struct text_reader *reader, const void *bytes, size_t size)
{
    if (!looks_like_text(bytes, size) || !choose_encoding(reader, bytes, size))
        return false;
    decode(reader, bytes, MIN(size, (size_t)SOURCE_FIRST_BYTES));
    reader->failed = false; /* reading will say where */
    return reader->text.size && buffer_room(&reader->text, 1);
}

void text_close(struct text_reader *reader)
{
    if (reader->from_utf16)
        iconv_close(reader->from_utf16);
    buffer_free(&reader->text);
}

uint64_t text_stored_size(const struct text_reader *reader, const char *text, size_t size)
{
    if (!reader->from_utf16)
        return size;
    uint64_t units = 0;
    for (const uint8_t *byte = (const uint8_t *)text; size--; byte++)
        units += ((*byte & 0xc0) != 0x80) + (*byte >= 0xf0);
    return 2 * units;
}

static bool has_more(const struct text_reader *reader)
{
    return reader->source && !reader->source->ended;
}

static bool read_more(struct text_reader *reader, struct error *err)
{
    return source_read_more(reader->source, err) && decode_source(reader, err);
}

/* Sets `length` to that of the next line as it stands. */
static bool find_line(struct text_reader *reader, struct error *err)
{
    for (size_t searched = 0;;) {
        size_t held = reader->text.size - reader->used;
        const uint8_t *start = held ? reader->text.data + reader->used : NULL;
        const uint8_t *end =
            held ? memchr(start + searched, reader->terminator, held - searched) : NULL;
        reader->length = end ? (size_t)(end - start) : held;
        reader->unterminated = !end;
        if (reader->length > TEXT_MAX_LINE)
            return error_set(err, EFBIG,
                             "line %" PRIu64 ": longer than the limit of %d MiB; remove it",
                             reader->number + 1, TEXT_MAX_LINE >> 20);
        if (end)
            return true;
        if (!has_more(reader))
            return buffer_room(&reader->text, 1) || error_no_memory(err);
        searched = held;
        buffer_consume(&reader->text, reader->used);
        reader->used = 0;
        if (!read_more(reader, err))
            return false;
    }
}

bool text_next_line(struct text_reader *reader, struct error *err)
{
    reader->failed = !find_line(reader, err);
    if (reader->failed || reader->used == reader->text.size)
        return false;
    char *line = (char *)reader->text.data + reader->used;
    size_t length = reader->length, taken = length + !reader->unterminated;
    reader->used += taken;
    reader->number++;
    reader->offset = reader->next_offset;
    reader->next_offset += text_stored_size(reader, line, taken);

    /* Files that were joined have a mark in the middle, and DOS ends a file with Ctrl-Z. */
    if (length >= MARK_SIZE && memcmp(line, BYTE_ORDER_MARK, MARK_SIZE) == 0) {
        line += MARK_SIZE;
        length -= MARK_SIZE;
    }
    while (length &&
           (is_blank(line[length - 1]) || line[length - 1] == '\r' || line[length - 1] == '\032'))
        length--;
    reader->failed = memchr(line, 0, length);
    line[length] = 0;
    reader->line = line;
    reader->length = length;
    return !reader->failed ||
           error_set(err, EBADMSG,
                     "line %" PRIu64 ": binary data, so the file is damaged; copy it again",
                     reader->number);
}

bool text_read_all(struct text_reader *reader, size_t limit, struct error *err)
{
    bool too_large = reader->source->seekable && reader->source->size > limit;
    while (!too_large && has_more(reader)) {
        if (!read_more(reader, err))
            return false;
        too_large = reader->text.size > limit;
    }
    if (too_large)
        return error_set(err, EFBIG,
                         "larger than the limit of %zu MiB; record for a shorter time, or save it "
                         "as folded stacks or pprof",
                         limit >> 20);
    return buffer_room(&reader->text, 1) || error_no_memory(err);
}
