#include "collector/runtimes/jit/file.h"

#include "core/base/io.h"

#include <sys/stat.h>
#include <time.h>

enum { READ_SIZE = 256 << 10, BOOKMARK_BYTES = 512 };

/* A file's times come from a clock that lags by up to a tick. */
static const int64_t file_clock_lag_ns = 12 * NS_PER_MS;

static struct jit_bookmark bookmark_at(int fd, uint64_t offset)
{
    uint8_t tail[BOOKMARK_BYTES];
    size_t size = MIN(offset, sizeof tail);
    bool is_read = pread(fd, tail, size, (off_t)(offset - size)) == (ssize_t)size;
    return (struct jit_bookmark){ offset, is_read && size ? hash_bytes(tail, size) : 0 };
}

struct jit_clock jit_clock_now(void)
{
    struct jit_clock clock = { .ns = (uint64_t)monotonic_ns() };
#if defined(__x86_64__)
    clock.ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(clock.ticks));
#endif
    return clock;
}

static int64_t written_at(const struct stat *info)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age = (double)now.tv_sec - (double)info->st_mtim.tv_sec +
                 (double)(now.tv_nsec - info->st_mtim.tv_nsec) / 1e9;
    return monotonic_ns() - (int64_t)(MIN(MAX(age, 0), 1e9) * 1e9);
}

static void parse_up_to(struct jit_file *file, uint64_t end)
{
    uint64_t offset = file->bookmark.offset;
    struct buffer *bytes = &file->unparsed;
    if (lseek(file->fd, (off_t)offset, SEEK_SET) < 0)
        return;
    while (offset < end && !file->parser.lost) {
        ssize_t got = read_some(file->fd, bytes, MIN(end - offset, (uint64_t)READ_SIZE));
        if (got <= 0)
            break;
        offset += (uint64_t)got;
        buffer_consume(bytes, file->format->parse(&file->parser, bytes->data, bytes->size));
        file->used = true;
    }
    file->bookmark = bookmark_at(file->fd, offset);
}

void jit_file_read(struct jit_file *file, int64_t born, const struct jit_clock *origin)
{
    struct jit_parser *parser = &file->parser;
    if (parser->lost)
        return;
    parser->earliest = file->read_time;
    file->read_time = (uint64_t)monotonic_ns();
    struct stat info;
    if (file->fd < 0 || fstat(file->fd, &info) != 0)
        return;
    int64_t written = written_at(&info);
    file->written = written;
    if (!file->format->has_times && !file->used && written < born - file_clock_lag_ns) {
        file->bookmark = bookmark_at(file->fd, (uint64_t)info.st_size);
        return;
    }
    if (bookmark_at(file->fd, file->bookmark.offset).hash != file->bookmark.hash) {
        file->bookmark = (struct jit_bookmark){ 0 };
        file->unparsed.size = 0;
        parser->past_header = false;
    }
    struct jit_clock *clock = &parser->clock;
    *clock = jit_clock_now();
    if (clock->ticks > origin->ticks)
        clock->ns_per_tick =
            (double)(clock->ns - origin->ns) / (double)(clock->ticks - origin->ticks);

    size_t known = parser->table.symbols.count;
    parse_up_to(file, (uint64_t)info.st_size);
    /* A perf map has no times, but the file's modification time is that of its last line. */
    if (!file->format->has_times && parser->table.symbols.count > known &&
        written > (int64_t)parser->earliest)
        vec_last(&parser->table.symbols).time = MIN((uint64_t)written, file->read_time);
    if (parser->lost)
        file->read_time = MAX(parser->earliest, (uint64_t)MAX(written, 0));
}

void jit_file_read_untimed(struct jit_file *file)
{
    struct stat info;
    file->read_time = UINT64_MAX;
    if (file->fd >= 0 && fstat(file->fd, &info) == 0)
        parse_up_to(file, (uint64_t)info.st_size);
}

void jit_file_close(struct jit_file *file, bool writer_ended)
{
    if (writer_ended && file->unparsed.size && !file->parser.fault)
        file->parser.fault = "it is truncated";
    buffer_free(&file->unparsed);
    close_fd(&file->fd);
}

void jit_file_free(struct jit_file *file)
{
    jit_file_close(file, false);
    jit_parser_free(&file->parser);
}

const char *jit_file_first_name(const struct jit_file *file)
{
    const struct jit_table *table = &file->parser.table;
    return table->texts.entries.count ? jit_table_string(table, 0) : "";
}

const struct jit_symbol *jit_file_find(const struct jit_file *file, uint64_t address, uint64_t time)
{
    /* Other code may have taken any address since. */
    if (file->parser.lost && time > file->read_time)
        return NULL;
    return jit_table_find(&file->parser.table, address, time, file->format->max_delay_ns);
}
