#include "collector/perf_data/file_header.h"

#include "core/formats/import/importer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum { OLDEST_HEADER_SIZE = 72, HEADER_SIZE = 104 };
enum { SECTION_SIZE = 16, FEATURE_WORDS = 4, MAX_ATTR_SIZE = 4096 };

struct section {
    uint64_t offset, size;
};

struct sections {
    struct source *source;
    struct perf_metadata *metadata;
    bool big_endian;
    uint64_t bytes_read;
};

bool perf_magic_matches(const void *first_bytes, size_t size)
{
    static const char *const magics[] = { "PERFILE2", "2ELIFREP", "PERFFILE" };
    for (size_t i = 0; size >= PERF_MAGIC_SIZE && i < COUNT_OF(magics); i++)
        if (memcmp(first_bytes, magics[i], PERF_MAGIC_SIZE) == 0)
            return true;
    return false;
}

static struct section read_section(struct wire *in)
{
    uint64_t offset = wire_u64(in);
    return (struct section){ offset, wire_u64(in) };
}

static bool is_complete(const struct sections *file, struct section section)
{
    return !section.size || (section.offset <= file->source->size &&
                             section.size <= file->source->size - section.offset);
}

/* `wire` points into the buffer. It is shorter than the section if the file is truncated. */
static bool load(struct sections *file, struct section section, struct buffer *bytes,
                 struct wire *wire, struct error *err)
{
    uint64_t present =
        MIN(section.size, file->source->size - MIN(section.offset, file->source->size));
    file->bytes_read += present;
    if (file->bytes_read > MAX_PERF_SECTION_SIZE)
        return error_set(err, EFBIG, "byte %" PRIu64 ": its header takes more than %d MiB",
                         section.offset, MAX_PERF_SECTION_SIZE >> 20);
    bytes->size = 0;
    bool loaded = source_read_at(file->source, section.offset, present, bytes, err);
    *wire = wire_over(bytes->data, bytes->size, file->big_endian);
    return loaded;
}

static bool header_error(struct error *err, uint64_t offset, const char *what)
{
    return error_set(err, EBADMSG, "byte %" PRIu64 ": %s; copy or record the file again", offset,
                     what);
}

static bool read_attrs(struct sections *file, struct section section, uint64_t entry_size,
                       struct error *err)
{
    SCOPED(buffer_free) struct buffer entries = { 0 }, id_bytes = { 0 };
    struct wire in = { 0 }, ids = { 0 };
    if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || entry_size > MAX_ATTR_SIZE)
        return header_error(err, PIPE_HEADER_SIZE,
                            "the size of an event's description is impossible");
    if (!is_complete(file, section))
        return header_error(err, file->source->size, "it ends before its list of events does");
    if (!load(file, section, &entries, &in, err))
        return false;
    while (cursor_left(&in.in) >= entry_size) {
        uint64_t offset = section.offset + in.in.pos;
        struct wire entry = wire_slice(&in, entry_size - SECTION_SIZE);
        struct section id_section = read_section(&in);
        struct perf_event_attr attr = read_attr(&entry);
        if (entry.in.overrun || !is_complete(file, id_section))
            return header_error(err, offset, "an event's description is malformed");
        if (!load(file, id_section, &id_bytes, &ids, err) ||
            !event_table_add(&file->metadata->events, &attr, ids, err))
            return false;
    }
    return true;
}

static bool read_event_types(struct sections *file, struct section section, struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    struct wire in = { 0 };
    if (!load(file, section, &bytes, &in, err))
        return false;
    while (metadata_take_event_type(file->metadata, &in))
        continue;
    return true;
}

static void note_unfinished(struct sections *file, uint64_t offset)
{
    struct profile *profile = file->metadata->builder->profile;
    if (profile->ending == PROFILE_WHOLE)
        profile->ending_offset = MIN(offset, file->source->size);
    profile->ending = PROFILE_UNFINISHED;
}

static void note_malformed(struct sections *file, uint64_t offset)
{
    char text[160];
    snprintf(text, sizeof text,
             "The perf.data header section at byte %" PRIu64
             " is malformed, so some names or facts may be missing.",
             offset);
    builder_notice(file->metadata->builder, IMPORT_WARNING "header", text,
                   "Copy or record the file again.");
}

/* The bitmap is an array of longs, so a 32-bit big-endian machine swaps the halves of each word. */
static void read_feature_bits(struct wire *header, uint64_t bits[FEATURE_WORDS])
{
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        bits[i] = wire_u64(header);
    bool in_halves = header->big_endian && !(bits[0] >> FEATURE_HOSTNAME & 1) &&
                     (bits[0] >> (32 + FEATURE_HOSTNAME) & 1 || (uint32_t)bits[0] == 0);
    for (size_t i = 0; in_halves && i < FEATURE_WORDS; i++)
        bits[i] = bits[i] << 32 | bits[i] >> 32;
}

/* Right after the records is a table with a section for each feature that the header lists. */
static bool read_features(struct sections *file, struct wire *header, uint64_t table_offset,
                          struct error *err)
{
    SCOPED(buffer_free) struct buffer table_bytes = { 0 }, bytes = { 0 };
    uint64_t bits[FEATURE_WORDS];
    struct wire table = { 0 }, in = { 0 };
    read_feature_bits(header, bits);
    if (!load(file, (struct section){ table_offset, FEATURE_WORDS * 64 * SECTION_SIZE },
              &table_bytes, &table, err))
        return false;
    for (unsigned feature = 1; feature < FEATURE_WORDS * 64; feature++) {
        if (!(bits[feature / 64] >> feature % 64 & 1))
            continue;
        struct section section = read_section(&table);
        bool complete = !table.in.overrun && is_complete(file, section);
        if (!complete)
            note_unfinished(file, table.in.overrun ? table_offset : section.offset);
        if (!complete || !feature_is_wanted(feature))
            continue;
        if (!load(file, section, &bytes, &in, err))
            return false;
        if (!metadata_take_feature(file->metadata, feature, in))
            note_malformed(file, section.offset);
    }
    return true;
}

static bool read_sections(struct sections *file, uint64_t header_size, struct perf_layout *layout,
                          struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    struct wire header = { 0 };
    if (!load(file, (struct section){ 0, MIN(header_size, (uint64_t)HEADER_SIZE) }, &bytes, &header,
              err))
        return false;
    if (file->source->size < header_size)
        return header_error(err, file->source->size, "it ends inside its header");
    cursor_seek(&header.in, PIPE_HEADER_SIZE);
    uint64_t entry_size = wire_u64(&header);
    struct section attrs = read_section(&header), records = read_section(&header);
    struct section event_types = read_section(&header);
    if (records.offset < header_size || records.size >= UINT64_MAX - records.offset)
        return header_error(err, PIPE_HEADER_SIZE + sizeof entry_size + SECTION_SIZE,
                            "the header puts the records in an impossible place");
    /* perf fills in the size, and writes the features, only when it ends. */
    layout->records_start = records.offset;
    layout->records_end = records.size ? records.offset + records.size : UINT64_MAX;
    return read_attrs(file, attrs, entry_size, err) && read_event_types(file, event_types, err) &&
           (!records.size || read_features(file, &header, layout->records_end, err));
}

bool read_file_header(struct source *source, struct perf_layout *layout,
                      struct perf_metadata *metadata, struct error *err)
{
    struct wire in = wire_over(source->data.data, source->data.size, false);
    cursor_bytes(&in.in, PERF_MAGIC_SIZE);
    uint64_t size = wire_u64(&in);
    if (in.in.overrun)
        return header_error(err, source->data.size, "it ends inside its header");
    /* The first version's magic is the same in both byte orders, but no header is this large. */
    bool big_endian = size > UINT32_MAX;
    size = big_endian ? __builtin_bswap64(size) : size;
    *layout = (struct perf_layout){ .big_endian = big_endian,
                                    .piped = size == PIPE_HEADER_SIZE,
                                    .records_start = size,
                                    .records_end = UINT64_MAX };
    if (layout->piped)
        return true;
    if (size < OLDEST_HEADER_SIZE || size > MAX_ATTR_SIZE)
        return header_error(err, PERF_MAGIC_SIZE, "the size of the header is impossible");
    return source_make_seekable(source, err) &&
           read_sections(&(struct sections){ source, metadata, big_endian }, size, layout, err);
}
