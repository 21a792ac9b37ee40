#include "core/formats/import/source.h"

#include "core/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

/* Profiles shrink to a hundredth at best, and a bomb to a thousandth. */
enum { SUSPECT_SIZE = 128 << 20, SUSPECT_RATIO = 500 };
enum { PIECE = 1 << 18, GZIP_WRAPPER = 16 };
static const uint8_t GZIP_MAGIC[] = { 0x1f, 0x8b };

void source_report_progress(const struct source *source, uint64_t done)
{
    if (source->progress.report)
        source->progress.report(source->progress.context, done, source->size);
}

bool source_read_at(const struct source *source, uint64_t offset, uint64_t size,
                    struct buffer *into, struct error *err)
{
    size = offset < source->size ? MIN(size, source->size - offset) : 0;
    if (size && source->fd < 0)
        buffer_add(into, source->memory + offset, size);
    while (size && source->fd >= 0 && buffer_room(into, size)) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(source->fd, into->data + into->size, size, (off_t)(source->start + offset)));
        if (got <= 0)
            return got == 0 || error_errno(err, "cannot be read");
        into->size += (size_t)got;
        offset += (size_t)got;
        size -= (size_t)got;
    }
    return !into->failed || error_no_memory(err);
}

static bool read_piece(struct source *source, struct buffer *into, struct error *err)
{
    size_t before = into->size;
    if (source->fd < 0 && !source_read_at(source, source->taken, PIECE, into, err))
        return false;
    if (source->fd >= 0 && read_some(source->fd, into, PIECE) < 0)
        return error_errno(err, "cannot be read");
    source->taken += into->size - before;
    source->ended = into->size == before;
    source->truncated |= source->ended && source->gzip && !source->between_members;
    source_report_progress(source, source->taken);
    return true;
}

static bool inflate_piece(struct source *source, struct error *err)
{
    z_stream *gzip = source->gzip;
    if (source->between_members && source->packed.size) {
        /* As gzip does, ignore padding after the last member. */
        source->ended = source->packed.data[0] != GZIP_MAGIC[0];
        source->between_members = false;
        if (source->ended)
            return true;
        inflateReset(gzip);
    }
    gzip->next_in = source->packed.data;
    gzip->avail_in = (uInt)source->packed.size;
    gzip->next_out = buffer_room(&source->data, PIECE);
    gzip->avail_out = PIECE;
    int status = gzip->next_out ? inflate(gzip, Z_NO_FLUSH) : Z_MEM_ERROR;
    if (status == Z_MEM_ERROR)
        return error_no_memory(err);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        return error_set(err, EBADMSG,
                         "its gzip data is damaged at or before byte %" PRIu64
                         " (%s); copy the file again",
                         source->taken - gzip->avail_in, gzip->msg ? gzip->msg : "unreadable");
    size_t produced = PIECE - gzip->avail_out;
    source->between_members |= status == Z_STREAM_END;
    source->data.size += produced;
    source->inflated += produced;
    buffer_consume(&source->packed, source->packed.size - gzip->avail_in);
    if (source->inflated > SUSPECT_SIZE &&
        source->inflated / SUSPECT_RATIO > source->taken - source->packed.size)
        return error_set(err, EFBIG,
                         "it unpacks to more than %d times its size; if you trust it, unpack it "
                         "with gunzip first",
                         SUSPECT_RATIO);
    if (source->inflated > source->inflation_limit)
        return error_set(err, EFBIG,
                         "it unpacks to more than %" PRIu64 " MiB; if you trust it, unpack it with "
                         "gunzip first",
                         source->inflation_limit >> 20);
    return produced || source->packed.size || read_piece(source, &source->packed, err);
}

/* Converts the bytes of `data` from `start` on. Part of a character waits for the next piece. */
static bool convert_to_utf8(struct source *source, size_t start, struct error *err)
{
    struct buffer *data = &source->data, *encoded = &source->encoded;
    buffer_add(encoded, data->data + start, data->size - start);
    data->size = start;
    size_t left = encoded->size, capacity = 2 * left;
    char *in = (char *)encoded->data, *out = (char *)buffer_room(data, capacity);
    if (!out || encoded->failed)
        return error_no_memory(err);
    if (iconv(source->to_utf8, &in, &left, &out, &capacity) == (size_t)-1 && errno == EILSEQ)
        return error_set(err, EBADMSG,
                         "byte %" PRIu64 ": not valid in the encoding that its byte order mark "
                         "names; save the file as UTF-8",
                         (source->gzip ? source->inflated : source->taken) - left);
    data->size = (size_t)(out - (char *)data->data);
    buffer_consume(encoded, encoded->size - left);
    source->truncated |= source->ended && left;
    return true;
}

bool source_read_more(struct source *source, struct error *err)
{
    size_t before = source->data.size;
    while (!source->ended && source->data.size == before) {
        bool ok =
            source->gzip ? inflate_piece(source, err) : read_piece(source, &source->data, err);
        if (!ok || (source->to_utf8 && !convert_to_utf8(source, before, err)))
            return false;
    }
    source->delivered += source->data.size - before;
    return true;
}

bool source_read_at_least(struct source *source, size_t size, struct error *err)
{
    while (!source->ended && source->data.size < size)
        if (!source_read_more(source, err))
            return false;
    return true;
}

static void measure(struct source *source)
{
    struct stat status;
    off_t start = source->fd < 0 ? -1 : lseek(source->fd, 0, SEEK_CUR);
    source->seekable = source->fd < 0;
    if (start < 0 || fstat(source->fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size <= start)
        return;
    source->seekable = true;
    source->start = (uint64_t)start;
    source->size = (uint64_t)(status.st_size - start);
}

static bool read_byte_order_mark(struct source *source, struct error *err)
{
    static const struct {
        const char *mark;
        size_t size;
        const char *encoding;
    } marks[] = {
        { UTF8_MARK, 3, NULL },
        { "\xff\xfe\0\0", 4, "UTF-32LE" },
        { "\0\0\xfe\xff", 4, "UTF-32BE" },
        { "\xff\xfe", 2, "UTF-16LE" },
        { "\xfe\xff", 2, "UTF-16BE" },
    };
    if (!source_read_at_least(source, marks[1].size, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (source->data.size < marks[i].size ||
            memcmp(source->data.data, marks[i].mark, marks[i].size) != 0)
            continue;
        buffer_consume(&source->data, marks[i].size);
        source->seekable = false;
        if (!marks[i].encoding)
            return true;
        iconv_t converter = iconv_open("UTF-8", marks[i].encoding);
        if ((intptr_t)converter == -1)
            return error_set(err, ENOTSUP, "this system cannot convert %s; save the file as UTF-8",
                             marks[i].encoding);
        source->to_utf8 = converter;
        bool converted = convert_to_utf8(source, 0, err);
        source->delivered = source->data.size;
        return converted;
    }
    return true;
}

bool source_begin(struct source *source, struct error *err)
{
    measure(source);
    if (!source_read_at_least(source, sizeof GZIP_MAGIC, err))
        return false;
    if (!source->ended && source->data.data[0] == GZIP_MAGIC[0] &&
        source->data.data[1] == GZIP_MAGIC[1]) {
        source->packed = source->data;
        source->data = (struct buffer){ 0 };
        source->delivered = 0;
        source->seekable = false;
        source->gzip = calloc(1, sizeof *source->gzip);
        if (!source->gzip || inflateInit2(source->gzip, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
            return error_no_memory(err);
    }
    return read_byte_order_mark(source, err) &&
           source_read_at_least(source, SOURCE_FIRST_BYTES, err);
}

bool source_make_seekable(struct source *source, struct error *err)
{
    if (source->seekable)
        return true;
    SCOPED(close_fd) int copy = temp_file_open(TEMP_ON_DISK);
    while (copy >= 0 && write_all(copy, source->data.data, source->data.size)) {
        source->data.size = 0;
        if (source->ended && lseek(copy, 0, SEEK_SET) == 0) {
            struct source plain = { .fd = take_fd(&copy),
                                    .inflation_limit = source->inflation_limit,
                                    .progress = source->progress,
                                    .only_states = source->only_states,
                                    .truncated = source->truncated,
                                    .owns_fd = true };
            source_free(source);
            *source = plain;
            measure(source);
            return source_read_at_least(source, SOURCE_FIRST_BYTES, err);
        }
        if (!source_read_more(source, err))
            return false;
    }
    error_errno(err, "cannot be copied to %s, which its format needs", temp_folder());
    return error_append(err, "; set TMPDIR to a folder with free space, or name a plain file");
}

void source_free(struct source *source)
{
    if (source->owns_fd)
        close_fd(&source->fd);
    if (source->gzip)
        inflateEnd(source->gzip);
    free(source->gzip);
    buffer_free(&source->data);
    buffer_free(&source->packed);
    buffer_free(&source->encoded);
    if (source->to_utf8)
        iconv_close(source->to_utf8);
}
