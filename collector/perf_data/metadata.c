#include "collector/perf_data/metadata.h"

#include "collector/symbols/elf/elf_file.h"
#include "core/base/io.h"
#include "core/commands/credentials.h"
#include "core/formats/import/importer.h"

#include <stdio.h>
#include <sys/utsname.h>

/* Reads a length, and then that many bytes of zero-padded text. */
static const char *read_text(struct wire *in)
{
    struct wire bytes = wire_slice(in, wire_u32(in));
    const char *text = bytes.in.size ? cursor_string(&bytes.in) : "";
    in->in.overrun |= bytes.in.overrun;
    return text;
}

void metadata_take_thread_map(struct perf_metadata *metadata, struct wire body)
{
    uint64_t count = wire_u64(&body);
    uint32_t first = (uint32_t)wire_u64(&body);
    if (count && !body.in.overrun)
        metadata->scope = first == UINT32_MAX ? SCOPE_CPUS : SCOPE_TASKS;
}

void metadata_take_tracing_data(struct perf_metadata *metadata, struct cursor bytes)
{
    struct tracing_data *tracing = &metadata->tracing;
    tracing_data_free(tracing);
    buffer_add(&tracing->bytes, bytes.data, bytes.size);
    metadata->builder->failed |= tracing->bytes.failed || !tracing_data_index(tracing);
}

static void take_tracing_data(struct perf_metadata *metadata, struct wire *in)
{
    metadata_take_tracing_data(metadata, cursor_slice(&in->in, cursor_left(&in->in)));
}

bool metadata_take_build_id(struct perf_metadata *metadata, uint16_t misc, struct wire body)
{
    enum { MISC_HAS_SIZE = 1 << 15, ID_FIELD_SIZE = 24 };
    wire_u32(&body); /* the pid of a guest */
    const uint8_t *bytes = cursor_bytes(&body.in, ID_FIELD_SIZE);
    const char *path = cursor_string(&body.in);
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (body.in.overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return !body.in.overrun;
    struct build_id id =
        build_id_of_bytes(bytes, misc & MISC_HAS_SIZE ? bytes[BUILD_ID_MAX] : BUILD_ID_MAX);
    /* Before perf 5.10 a shorter one was filled up with zeros. */
    while (!(misc & MISC_HAS_SIZE) && id.size && memcmp(id.bytes + id.size - 4, "\0\0\0", 4) == 0)
        id.size -= 4;
    bool is_kernel =
        mode == PERF_RECORD_MISC_KERNEL && strncmp(path_basename(path), "vmlinux", 7) == 0;
    if (id.size)
        metadata->builder->failed |=
            !saved_host_add_build_id(&metadata->saved, is_kernel ? KERNEL_PATH : path, id);
    return true;
}

static void take_build_ids(struct perf_metadata *metadata, struct wire *in)
{
    while (cursor_left(&in->in)) {
        wire_u32(in);
        uint16_t misc = wire_u16(in);
        struct wire body = wire_slice(in, wire_u16(in) - sizeof(struct perf_event_header));
        in->in.overrun |= !metadata_take_build_id(metadata, misc, body);
    }
}

static void compare_system(struct perf_metadata *metadata)
{
    const struct profile *profile = metadata->builder->profile;
    struct utsname own;
    metadata->saved.is_this_system =
        uname(&own) == 0 && strcmp(own.nodename, profile_fact_text(profile, FACT_HOST)) == 0 &&
        strcmp(own.release, profile_fact_text(profile, FACT_KERNEL)) == 0;
}

static void take_host(struct perf_metadata *metadata, struct wire *in)
{
    builder_fact_text(metadata->builder, FACT_HOST, read_text(in));
    compare_system(metadata);
}

static void take_release(struct perf_metadata *metadata, struct wire *in)
{
    builder_fact_text(metadata->builder, FACT_KERNEL, read_text(in));
    compare_system(metadata);
}

static void take_version(struct perf_metadata *metadata, struct wire *in)
{
    char text[128];
    const char *version = read_text(in);
    snprintf(text, sizeof text, PERF_RECORDER "%s%s", version[0] ? " " : "", version);
    builder_fact_text(metadata->builder, FACT_RECORDER, text);
}

static void take_arch(struct perf_metadata *metadata, struct wire *in)
{
    builder_fact_text(metadata->builder, FACT_ARCH, read_text(in));
}

static void take_cpus(struct perf_metadata *metadata, struct wire *in)
{
    uint32_t available = wire_u32(in), online = wire_u32(in);
    builder_fact_number(metadata->builder, FACT_CPUS, MIN(available, online));
}

static bool is_task_filter(const char *word)
{
    return strncmp(word, "-G", 2) == 0 || strncmp(word, "--cgroup", 8) == 0 ||
           strncmp(word, "--filter", 8) == 0;
}

/* Keeps the profiled command if it follows `--`, and otherwise perf's whole command line. */
static void take_command(struct perf_metadata *metadata, struct wire *in)
{
    SCOPED(buffer_free) struct buffer command = { 0 };
    SCOPED(vec_release) VEC(const char *) words = { 0 };
    bool set_apart = false;
    for (uint32_t i = 0, count = wire_u32(in); i < count && !in->in.overrun; i++) {
        const char *word = read_text(in);
        metadata->filters_tasks |= !set_apart && is_task_filter(word);
        if (!set_apart && i + 1 < count && strcmp(word, "--") == 0) {
            set_apart = true;
            words.count = 0;
        } else {
            command.failed |= !vec_push(&words, i ? word : path_basename(word));
        }
    }
    add_masked_arguments(&command, words.items, words.count, ' ');
    metadata->builder->failed |= command.failed;
    builder_fact_text(metadata->builder, FACT_COMMAND, buffer_text(&command));
}

static void take_event_names(struct perf_metadata *metadata, struct wire *in)
{
    uint32_t count = wire_u32(in), attr_size = wire_u32(in);
    for (uint32_t i = 0; i < count && !in->in.overrun; i++) {
        cursor_bytes(&in->in, attr_size);
        uint64_t id_count = wire_u32(in);
        const char *name = read_text(in);
        struct wire ids = wire_slice(in, id_count * sizeof(uint64_t));
        uint32_t index = id_count ? map_get(&metadata->events.index_by_id, wire_u64(&ids)) : i;
        metadata->builder->failed |= !event_table_name(&metadata->events, index, name);
    }
}

static void take_folder_version(struct perf_metadata *metadata, struct wire *in)
{
    if (wire_u64(in) > 0)
        builder_notice(
            metadata->builder, IMPORT_WARNING "folder",
            "This is only the head of a recording made with --threads, whose samples are "
            "in the files beside it.",
            "Open the output of `perf script -i FOLDER` instead.");
}

static void take_clock_reference(struct perf_metadata *metadata, struct wire *in)
{
    uint32_t version = wire_u32(in);
    wire_u32(in); /* which clock */
    uint64_t unix_ns = wire_u64(in);
    metadata->unix_minus_record_ns = (int64_t)(unix_ns - wire_u64(in));
    metadata->has_clock_reference = version == 1 && !in->in.overrun;
}

static void (*const feature_readers[])(struct perf_metadata *, struct wire *) = {
    [1] = take_tracing_data,
    [2] = take_build_ids,
    [FEATURE_HOSTNAME] = take_host,
    [4] = take_release,
    [5] = take_version,
    [6] = take_arch,
    [7] = take_cpus,
    [11] = take_command,
    [12] = take_event_names,
    [24] = take_folder_version,
    [29] = take_clock_reference,
};

bool feature_is_wanted(uint64_t feature)
{
    return feature < COUNT_OF(feature_readers) && feature_readers[feature];
}

bool metadata_take_feature(struct perf_metadata *metadata, uint64_t feature, struct wire in)
{
    if (!feature_is_wanted(feature) || !cursor_left(&in.in) ||
        metadata->features_read >> feature & 1)
        return !in.in.overrun;
    metadata->features_read |= UINT64_C(1) << feature;
    feature_readers[feature](metadata, &in);
    return !in.in.overrun;
}

bool metadata_take_event_update(struct perf_metadata *metadata, struct wire body)
{
    enum { UPDATE_NAME = 2 };
    uint64_t what = wire_u64(&body);
    uint32_t index = map_get(&metadata->events.index_by_id, wire_u64(&body));
    if (what == UPDATE_NAME)
        metadata->builder->failed |=
            !event_table_name(&metadata->events, index, cursor_string(&body.in));
    return !body.in.overrun;
}

bool metadata_take_event_type(struct perf_metadata *metadata, struct wire *in)
{
    enum { NAME_SIZE = 64 };
    uint64_t config = wire_u64(in);
    struct cursor bytes = cursor_slice(&in->in, MIN(cursor_left(&in->in), (size_t)NAME_SIZE));
    string_id name = builder_string(metadata->builder, cursor_string(&bytes));
    metadata->builder->failed |= !map_put(&metadata->old_name_by_config, config, name);
    return !in->in.overrun;
}

void metadata_free(struct perf_metadata *metadata)
{
    event_table_free(&metadata->events);
    tracing_data_free(&metadata->tracing);
    map_free(&metadata->old_name_by_config);
    saved_host_free(&metadata->saved);
}
