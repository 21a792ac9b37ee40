#include "core/formats/import/source.h"

#include "core/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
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
    if (source->fd < 0
            ? !source_read_at(source, source->taken, PIECE, into, err)
            : read_some(source->fd, into, PIECE) < 0 && !error_errno(err, "cannot be read"))
        return false;
    source->taken += into->size - before;
    source->ended = into->size == before;
    source->cut |= source->ended && source->gzip && !source->between_members;
    if (!source->gzip)
        source->delivered = source->taken;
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
    source->delivered += produced;
    buffer_consume(&source->packed, source->packed.size - gzip->avail_in);
    if (source->delivered > SUSPECT_SIZE &&
        source->delivered / SUSPECT_RATIO > source->taken - source->packed.size)
        return error_set(err, EFBIG,
                         "it unpacks to more than %d times its size; if you trust it, unpack it "
                         "with gunzip first",
                         SUSPECT_RATIO);
    if (source->delivered > source->inflation_limit)
        return error_set(err, EFBIG,
                         "it unpacks to more than %" PRIu64 " MiB; if you trust it, unpack it with "
                         "gunzip first",
                         source->inflation_limit >> 20);
    return produced || source->packed.size || read_piece(source, &source->packed, err);
}

bool source_read_more(struct source *source, struct error *err)
{
    for (size_t before = source->data.size; !source->ended && source->data.size == before;)
        if (!(source->gzip ? inflate_piece(source, err) : read_piece(source, &source->data, err)))
            return false;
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
    return source_read_at_least(source, SOURCE_FIRST_BYTES, err);
}

static int open_nameless_file(const char *folder)
{
    SCOPED(free_pointer) char *path = NULL;
    if (asprintf(&path, "%s/hearth-XXXXXX", folder) < 0) {
        path = NULL;
        return -1;
    }
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

bool source_make_seekable(struct source *source, struct error *err)
{
    if (source->seekable)
        return true;
    const char *folder = getenv("TMPDIR");
    folder = folder && folder[0] ? folder : "/tmp";
    SCOPED(close_fd) int copy = open_nameless_file(folder);
    while (copy >= 0 && write_all(copy, source->data.data, source->data.size)) {
        source->data.size = 0;
        if (source->ended && lseek(copy, 0, SEEK_SET) == 0) {
            struct source plain = { take_fd(&copy), source->inflation_limit,
                                    .progress = source->progress, .cut = source->cut,
                                    .owns_fd = true };
            source_free(source);
            *source = plain;
            measure(source);
            return source_read_at_least(source, SOURCE_FIRST_BYTES, err);
        }
        if (!source_read_more(source, err))
            return false;
    }
    error_errno(err, "cannot be copied to %s, which its format needs", folder);
    return error_append(err, "; set TMPDIR to a folder with room, or name a plain file");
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
}
