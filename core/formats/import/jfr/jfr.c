/* A Java Flight Recorder file, from the JDK or async-profiler, is a series of chunks. One at a time
 * is held in memory. */
#include "core/formats/import/jfr/events.h"
#include "core/formats/import/jfr/records.h"

#include <errno.h>
#include <inttypes.h>

#define MAGIC "FLR" /* with its NUL */
enum { MAX_CHUNK_SIZE = 1 << 30, OLDEST_VERSION = 1, NEWEST_VERSION = 2 };

struct header {
    uint16_t version, minor_version;
    uint64_t size, metadata_offset;
    int64_t start_unix_ns, duration_ns, start_ticks, ticks_per_second;
    bool is_being_written;
};

struct reader {
    struct source *source;
    size_t used; /* of the source's data */
    struct builder builder;
    struct jfr_events events;
    size_t chunks;
    int64_t origin_unix_ns;   /* when the first chunk began */
    int64_t start_ns, end_ns; /* of all chunks, from the origin */
};

static void reader_free(struct reader *r)
{
    jfr_events_free(&r->events);
    builder_free(&r->builder);
}

static bool recognise_jfr(const void *bytes, size_t size)
{
    return size >= sizeof MAGIC && memcmp(bytes, MAGIC, sizeof MAGIC) == 0;
}

static uint64_t offset_of(const struct reader *r)
{
    return source_offset(r->source) + r->used;
}

static size_t bytes_left(const struct reader *r)
{
    return r->source->data.size - r->used;
}

/* Reads until `size` bytes are left, or the input ends. */
static bool fill(struct reader *r, size_t size, struct error *err)
{
    if (bytes_left(r) >= size)
        return true;
    buffer_consume(&r->source->data, r->used);
    r->used = 0;
    return source_read_at_least(r->source, size, err);
}

static int64_t next_long(struct cursor *in)
{
    return (int64_t)__builtin_bswap64(cursor_u64(in));
}

static struct header parse_header(const uint8_t *bytes)
{
    struct cursor in = cursor_over(bytes, JFR_HEADER_SIZE);
    struct header header;
    cursor_bytes(&in, sizeof MAGIC);
    header.version = __builtin_bswap16(cursor_u16(&in));
    header.minor_version = __builtin_bswap16(cursor_u16(&in));
    header.size = (uint64_t)next_long(&in);
    next_long(&in); /* the offset of the last checkpoint */
    header.metadata_offset = (uint64_t)next_long(&in);
    header.start_unix_ns = next_long(&in);
    header.duration_ns = next_long(&in);
    header.start_ticks = next_long(&in);
    header.ticks_per_second = next_long(&in);
    header.is_being_written = cursor_u8(&in) != 0;
    return header;
}

static bool check_header(const struct header *header, uint64_t offset, struct error *err)
{
    if (header->version < OLDEST_VERSION)
        return error_set(err, EBADMSG,
                         "version 0.%u, from Oracle's JDK 7 or 8, which hearth does not read; open "
                         "it in JDK Mission Control, or record with OpenJDK 8u262 or later",
                         header->minor_version);
    if (header->version > NEWEST_VERSION)
        return error_set(err, EBADMSG,
                         "version %u.%u is newer than this hearth reads; update hearth",
                         header->version, header->minor_version);
    if (header->size > MAX_CHUNK_SIZE)
        return error_set(err, EFBIG,
                         "the chunk at byte %" PRIu64 " is larger than the limit of %d MiB; record "
                         "with a smaller maxchunksize, or async-profiler's --chunksize",
                         offset, MAX_CHUNK_SIZE >> 20);
    if (header->ticks_per_second <= 0 ||
        (header->metadata_offset && header->size < JFR_HEADER_SIZE))
        return error_set(err, EBADMSG,
                         "the header at byte %" PRIu64 " is damaged; copy or record it again",
                         offset);
    return true;
}

static struct jfr_clock clock_of(struct reader *r, const struct header *header)
{
    if (!r->chunks++)
        r->origin_unix_ns = header->start_unix_ns;
    int64_t start = import_time((long double)header->start_unix_ns - r->origin_unix_ns);
    r->start_ns = MIN(r->start_ns, start);
    r->end_ns = MAX(r->end_ns, start + import_time(header->duration_ns));
    return (struct jfr_clock){ start, header->start_ticks,
                               (long double)NS_PER_SECOND / header->ticks_per_second };
}

static bool read_chunk(struct reader *r, const struct header *header, struct error *err)
{
    /* Until a chunk is first flushed, its header has neither its metadata nor its true size. */
    size_t size = header->metadata_offset ? header->size : MAX_CHUNK_SIZE;
    if (!fill(r, size, err))
        return false;
    SCOPED(jfr_chunk_free)
    struct jfr_chunk chunk = { .data = r->source->data.data + r->used,
                               .size = MIN(size, bytes_left(r)),
                               .file_offset = offset_of(r) };
    chunk.is_truncated = chunk.size < size || header->is_being_written;
    struct jfr_clock clock = clock_of(r, header);
    jfr_chunk_open(&chunk);
    if (!chunk.failed && chunk.types.count && !jfr_add_events(&r->events, &chunk, &clock, err))
        return false;
    if (chunk.failed) {
        *err = chunk.failure;
        return false;
    }
    r->used += chunk.size;
    if (chunk.is_truncated)
        import_mark_truncated(r->builder.profile, offset_of(r));
    return true;
}

static bool read_chunks(struct reader *r, struct error *err)
{
    struct profile *profile = r->builder.profile;
    while (fill(r, JFR_HEADER_SIZE, err)) {
        const uint8_t *bytes = r->source->data.data + r->used;
        if (!bytes_left(r))
            return true;
        /* A chunk that is being written has records past the size in its header. */
        if (memcmp(bytes, MAGIC, MIN(bytes_left(r), sizeof MAGIC)) != 0)
            return profile->ending_offset == offset_of(r) ||
                   error_set(err, EBADMSG,
                             "byte %" PRIu64 " should begin a chunk; keep what precedes it with "
                             "`head -c %" PRIu64 "`",
                             offset_of(r), offset_of(r));
        if (bytes_left(r) < JFR_HEADER_SIZE) {
            import_mark_truncated(profile, offset_of(r));
            return true;
        }
        struct header header = parse_header(bytes);
        if (!check_header(&header, offset_of(r), err) || !read_chunk(r, &header, err))
            return false;
    }
    return false;
}

/* Makes the times count from the earliest chunk or sample. */
static void set_times(struct reader *r)
{
    struct profile *profile = r->builder.profile;
    import_widen_to_samples(profile, &r->start_ns, &r->end_ns);
    import_shift_times(profile, r->start_ns);
    vec_each(loss, &profile->losses)
        loss->time = MAX(loss->time - r->start_ns, 0);
    builder_fact_number(&r->builder, FACT_DURATION_NS, r->end_ns - r->start_ns);
    if (r->origin_unix_ns > 0 && r->origin_unix_ns + r->start_ns > 0)
        builder_fact_number(&r->builder, FACT_START_UNIX_NS, r->origin_unix_ns + r->start_ns);
}

static bool read_jfr(struct source *source, struct profile *profile, void *context,
                     struct error *err)
{
    (void)context;
    SCOPED(reader_free)
    struct reader r = { source, .builder = { profile }, .events.maker.builder = &r.builder };
    if (!read_chunks(&r, err))
        return false;
    if (!profile->events.count && profile->ending != PROFILE_WHOLE)
        return error_set(err, EBADMSG,
                         "truncated at byte %" PRIu64 ", before the stacks of any sample; stop or "
                         "dump the recording, and copy it again",
                         profile->ending_offset);
    set_times(&r);
    return jfr_finish_events(&r.events, err);
}

const struct importer jfr_importer = { "Java Flight Recorder", recognise_jfr, read_jfr };
