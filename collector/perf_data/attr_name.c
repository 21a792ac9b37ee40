#include "collector/perf_data/attr_name.h"

#include <inttypes.h>

static void add_cache_name(struct buffer *name, uint64_t config)
{
    static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
                                          "iTLB",      "branch",    "node" };
    static const char *const accesses[] = { "loads", "stores", "prefetches" };
    static const char *const misses[] = { "load-misses", "store-misses", "prefetch-misses" };
    uint8_t cache = (uint8_t)config, operation = (uint8_t)(config >> 8),
            missed = (uint8_t)(config >> 16);
    if (cache < COUNT_OF(caches) && operation < COUNT_OF(accesses))
        buffer_printf(name, "%s-%s", caches[cache], (missed ? misses : accesses)[operation]);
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

void add_attr_name(struct buffer *name, const struct perf_event_attr *attr,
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
