#include "collector/perf_data/description.h"

#include "collector/records/event_kind.h"
#include "core/formats/import/importer.h"
#include <inttypes.h>

#include <time.h>

/* For a file without features: perf asks for a different set of registers on each machine. */
static const struct arch *arch_by_registers(const struct event_table *events)
{
    enum { X86_64_NUMBERED = 0xff0000, X86_GENERAL = 0x1ff, X86_SEGMENTS = 0xf000 };
    vec_each(event, &events->all) {
        uint64_t mask = event->attr.sample_regs_user, aarch64 = arch_sample_mask(&arch_aarch64);
        if ((mask & aarch64) == aarch64 && !(mask >> arch_aarch64.register_count & 1))
            return &arch_aarch64;
        if (mask >> 24 == 0 && !(mask & X86_SEGMENTS) && (mask & X86_GENERAL) == X86_GENERAL &&
            mask & X86_64_NUMBERED)
            return &arch_x86_64;
    }
    return NULL;
}

const struct arch *recording_arch(const struct perf_metadata *metadata)
{
    const char *name = profile_fact_text(metadata->builder->profile, FACT_ARCH);
    if (!name[0])
        return arch_by_registers(&metadata->events);
    if (strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0)
        return &arch_aarch64;
    /* 32-bit x86 numbers its registers the same way, and each sample states its ABI. */
    bool is_x86 =
        strncmp(name, "x86", 3) == 0 || (name[0] == 'i' && name[1] && strcmp(name + 2, "86") == 0);
    return is_x86 ? &arch_x86_64 : NULL;
}

static void add_cache_name(struct buffer *name, uint64_t config)
{
    static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
                                          "iTLB",      "branch",    "node" };
    static const char *const accesses[] = { "loads", "stores", "prefetches" };
    static const char *const misses[] = { "load-misses", "store-misses", "prefetch-misses" };
    uint8_t cache = (uint8_t)config, operation = (uint8_t)(config >> 8),
            missed = (uint8_t)(config >> 16);
    if (cache < COUNT_OF(caches) && operation < COUNT_OF(accesses))
        buffer_printf(name, "%s-%s", caches[cache],
                      missed ? misses[operation] : accesses[operation]);
    else
        buffer_printf(name, "cache 0x%" PRIx64, config);
}

static void add_modifiers(struct buffer *name, const struct perf_event_attr *attr)
{
    bool limited = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    bool shows_world = attr->exclude_host || attr->exclude_guest == (limited || attr->precise_ip);
    buffer_printf(name, ":%s%s%s%.*s%s%s", limited && !attr->exclude_kernel ? "k" : "",
                  limited && !attr->exclude_user ? "u" : "",
                  limited && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
                  shows_world && !attr->exclude_host ? "H" : "",
                  shows_world && !attr->exclude_guest ? "G" : "");
    name->size -= !name->failed && name->data[name->size - 1] == ':';
}

/* Appends the name that perf uses for an event whose file has none for it. */
static void add_attr_name(struct buffer *name, const struct perf_event_attr *attr,
                          const struct tracing_data *tracing)
{
    static const char *const hardware[] = { "cycles",
                                            "instructions",
                                            "cache-references",
                                            "cache-misses",
                                            "branches",
                                            "branch-misses",
                                            "bus-cycles",
                                            "stalled-cycles-frontend",
                                            "stalled-cycles-backend",
                                            "ref-cycles" };
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"
    };
    uint64_t config = attr->config;
    uint32_t generic = (uint32_t)config, pmu = (uint32_t)(config >> 32); /* of a hybrid CPU */
    if (attr->type == PERF_TYPE_TRACEPOINT) {
        const struct tracepoint *point = tracing_data_find(tracing, config);
        if (point)
            buffer_printf(name, "%.200s:%.*s", point->system, (int)MIN(point->name.size, 200u),
                          (const char *)point->name.data);
        else
            buffer_printf(name, "tracepoint %" PRIu64, config);
        return;
    }
    if (pmu && (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE))
        buffer_printf(name, "pmu%u/", pmu);
    if (attr->type == PERF_TYPE_HARDWARE && generic < COUNT_OF(hardware))
        buffer_add_text(name, hardware[generic]);
    else if (attr->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software))
        buffer_add_text(name, software[config]);
    else if (attr->type == PERF_TYPE_HW_CACHE)
        add_cache_name(name, generic);
    else if (attr->type == PERF_TYPE_RAW)
        buffer_printf(name, "raw 0x%" PRIx64, config);
    else
        buffer_printf(name, "type %u config 0x%" PRIx64, attr->type, config);
    add_modifiers(name, attr);
}

/* Events are chosen by name, so a repeated one is numbered. */
static string_id unique_name(struct perf_metadata *metadata, const struct perf_event *event,
                             struct map *uses)
{
    struct builder *builder = metadata->builder;
    SCOPED(buffer_free) struct buffer name = { 0 };
    string_id old_name = map_get(&metadata->old_name_by_config, event->attr.config);
    if (event->name)
        buffer_add_text(&name, event->name);
    else if (event->attr.type == PERF_TYPE_TRACEPOINT && old_name && old_name != MAP_ABSENT)
        buffer_add_text(&name, profile_string(builder->profile, old_name));
    else
        add_attr_name(&name, &event->attr, &metadata->tracing);
    string_id plain = builder_string(builder, buffer_text(&name));
    uint32_t earlier = map_get(uses, plain) + 1;
    if (earlier)
        buffer_printf(&name, "#%u", earlier + 1);
    builder->failed |= !map_put(uses, plain, earlier) || name.failed;
    return builder_string(builder, buffer_text(&name));
}

static void notice_stack_source(struct perf_metadata *metadata, const struct perf_event_attr *attr)
{
    struct builder *builder = metadata->builder;
    if (!(attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))) {
        builder_notice(builder, "no_stacks", "Samples were recorded without their callers.",
                       "Record with `hearth record`, or with `perf record --call-graph dwarf`.");
    } else if (!(attr->sample_type & PERF_SAMPLE_STACK_USER)) {
        if (!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
            builder_notice(builder, "frame_pointers",
                           "perf followed frame pointers, so stacks lack callers or end early "
                           "wherever code keeps none.",
                           "Build with -fno-omit-frame-pointer, or record with `hearth record`.");
    } else if (!saved_host_opens_files(&metadata->saved)) {
        builder_notice(
            builder, IMPORT_WARNING "needs_binaries",
            "This perf.data contains copies of stacks, which only the recorded binaries can turn "
            "into callers, so each sample shows just where it was.",
            "Where the binaries are, run `hearth import perf.data -o profile.hearth` and use that "
            "file, or send it to a server with `hearth push perf.data`.");
    } else if (!recording_arch(metadata)) {
        builder_notice(
            builder, IMPORT_WARNING "architecture",
            "This perf.data contains copies of stacks, and hearth unwinds only those of x86 "
            "and AArch64, so each sample shows just where it was.",
            "Open the output of `perf script`, or record with `perf record --call-graph fp`.");
    }
}

static void describe_sampling(struct perf_metadata *metadata, const struct perf_event_attr *attr,
                              uint64_t first_time)
{
    struct builder *builder = metadata->builder;
    builder_fact_number(builder, FACT_KERNEL_SAMPLED, !attr->exclude_kernel);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        builder_fact_number(builder, FACT_STACK_COPY_BYTES, attr->sample_stack_user);
    if (!first_time)
        return;
    builder_fact_number(builder, FACT_START_TIMESTAMP_NS, (int64_t)first_time);
    if (attr->use_clockid && attr->clockid == CLOCK_MONOTONIC)
        builder_fact_number(builder, FACT_START_MONOTONIC_NS, (int64_t)first_time);
    if (metadata->has_clock_reference)
        builder_fact_number(builder, FACT_START_UNIX_NS,
                            (int64_t)(first_time + (uint64_t)metadata->unix_minus_record_ns));
}

/* Returns the first event with samples, or else the first that could have had some. */
static size_t main_event(const struct perf_metadata *metadata)
{
    const struct profile *profile = metadata->builder->profile;
    size_t chosen = 0;
    for (size_t i = metadata->events.all.count; i-- > 0;)
        if (profile->events.items[i].samples.rows ||
            (!profile->events.items[chosen].samples.rows &&
             !event_is_dummy(&metadata->events.all.items[i].attr)))
            chosen = i;
    return chosen;
}

void describe_recording(struct perf_metadata *metadata, uint64_t first_time, uint64_t last_time)
{
    struct builder *builder = metadata->builder;
    struct profile *profile = builder->profile;
    SCOPED(map_free) struct map uses = { 0 };
    size_t main_index = main_event(metadata), kept = 0;
    for (size_t i = 0; i < metadata->events.all.count; i++) {
        const struct perf_event *described = &metadata->events.all.items[i];
        const struct perf_event_attr *attr = &described->attr;
        struct event event = profile->events.items[i];
        if (!event.samples.rows && i != main_index)
            continue;
        event.name = unique_name(metadata, described, &uses);
        event.unit =
            builder_string(builder, event_counts_nanoseconds(attr) ? UNIT_NANOSECONDS : UNIT_COUNT);
        event.frequency = attr->freq ? (uint32_t)attr->sample_freq : 0;
        event.period = attr->freq ? 0 : attr->sample_period;
        event_classify_by_attr(profile, &event, attr);
        profile->events.items[kept++] = event;
        if (event.samples.rows)
            notice_stack_source(metadata, attr);
        if (i == main_index)
            describe_sampling(metadata, attr, first_time);
    }
    /* The events of wall time follow the file's own. */
    for (size_t i = metadata->events.all.count; i < profile->events.count; i++)
        profile->events.items[kept++] = profile->events.items[i];
    profile->events.count = kept;
    if (!profile_fact(profile, FACT_RECORDER))
        builder_fact_text(builder, FACT_RECORDER, PERF_RECORDER);
    if (last_time > first_time)
        builder_fact_number(builder, FACT_DURATION_NS, (int64_t)(last_time - first_time));
    if (!saved_host_opens_files(&metadata->saved) && profile->locations.count > 1)
        builder_notice(
            builder, "no_binaries",
            "A perf.data file contains addresses, and the binaries that name them were not "
            "looked for.",
            "Run `hearth import perf.data -o profile.hearth` where the binaries are, "
            "and use that file.");
}
