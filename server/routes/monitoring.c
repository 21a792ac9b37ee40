/* The monitoring routes: /healthz, and /metrics in Prometheus's text format. */
#include "core/base/io.h"
#include "core/base/json_writer.h"
#include "server/routes/handlers.h"

#include <inttypes.h>
#include <sys/resource.h>

bool get_health(struct exchange *exchange, struct error *err)
{
    if (!store_check_health(exchange->site->catalogue.store, err)) {
        reply_error(exchange, 503, err->text);
        return true;
    }
    struct json_writer json = reply_begin_object(exchange);
    jw_string(&json, "status", "ok");
    return reply_end_object(exchange, &json, err);
}

/* By Prometheus's convention, the name determines the type. */
static void declare(struct buffer *out, const char *name, const char *help)
{
    const char *type = strstr(name, "_total")      ? "counter"
                       : strstr(name, "_duration") ? "histogram"
                                                   : "gauge";
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void metric(struct buffer *out, const char *name, uint64_t value, const char *help)
{
    declare(out, name, help);
    buffer_printf(out, "%s %" PRIu64 "\n", name, value);
}

static void write_traffic(struct buffer *out, struct traffic *traffic)
{
    declare(out, "hearth_requests_total", "Requests that have ended, by status.");
    for (unsigned status = 0; status < STATUS_COUNT; status++)
        if (traffic->by_status[status])
            buffer_printf(out, "hearth_requests_total{code=\"%u\"} %" PRIu64 "\n", status,
                          (uint64_t)traffic->by_status[status]);
    static const char name[] = "hearth_request_duration_seconds";
    uint64_t count = 0;
    declare(out, name, "From a request's headers to the end of its reply.");
    for (size_t i = 0; i < DURATION_BOUND_COUNT; i++)
        buffer_printf(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name, duration_bounds[i],
                      count += traffic->by_duration[i]);
    count += traffic->by_duration[DURATION_BOUND_COUNT];
    buffer_printf(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n%s_sum %.6f\n%s_count %" PRIu64 "\n",
                  name, count, name, (double)traffic->duration_us / 1e6, name, count);
}

static void write_queues(struct buffer *out, struct work_queues *queues)
{
    static const char *const metrics[][2] = {
        { "hearth_work_running", "Queries and uploads being worked on." },
        { "hearth_work_waiting", "Queries and uploads that are waiting in a queue." },
        { "hearth_work_dropped_total", "Queued work whose client disconnected." },
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        declare(out, metrics[i][0], metrics[i][1]);
        for (enum work_queue queue = 0; queue < QUEUE_COUNT; queue++) {
            struct queue_counts counts = work_queue_counts(queues, queue);
            uint64_t values[] = { counts.running, counts.waiting, counts.dropped };
            buffer_printf(out, "%s{lane=\"%s\"} %" PRIu64 "\n", metrics[i][0], queue_names[queue],
                          values[i]);
        }
    }
}

static void write_clients(struct buffer *out, struct site *site)
{
    struct connection_counts counts = connections_count(site->connections);
    metric(out, "hearth_connections", counts.open, "Open connections.");
    metric(out, "hearth_connections_timed_out_total", counts.timed_out,
           "Connections ended for being idle or slow.");
    metric(out, "hearth_connections_displaced_total", counts.displaced,
           "Connections evicted for new ones.");
    metric(out, "hearth_upload_space_used_bytes", site->uploads.all.used_bytes,
           "Disk space that uploads in progress take.");
    metric(out, "hearth_download_space_used_bytes", site->downloads.all.used_bytes,
           "What large replies hold while they wait for their clients.");
    metric(out, "hearth_access_log_lost_lines_total", site->log.lost_lines,
           "Lines that the access log could not take.");
}

static void write_catalogue(struct buffer *out, struct catalogue *catalogue)
{
    struct store_usage usage;
    struct error why;
    struct cache_counts cache = cache_count(&catalogue->cache);
    int64_t free_disk = store_free_disk(catalogue->store);
    metric(out, "hearth_store_healthy", store_check_health(catalogue->store, &why),
           "Whether /healthz would pass.");
    if (store_usage(catalogue->store, &usage, &why)) {
        metric(out, "hearth_store_profiles", (uint64_t)usage.profiles, "Profiles in the store.");
        metric(out, "hearth_store_bytes", (uint64_t)usage.bytes, "The size of their files.");
        metric(out, "hearth_store_quota_bytes", (uint64_t)usage.quota_bytes, "0 if there is none.");
    }
    if (free_disk >= 0)
        metric(out, "hearth_store_disk_free_bytes", (uint64_t)free_disk, "Free space on its disk.");
    metric(out, "hearth_cache_profiles", cache.profiles, "Profiles in memory.");
    metric(out, "hearth_cache_bytes", cache.bytes, "The memory that they take.");
    metric(out, "hearth_cache_limit_bytes", catalogue->cache.limit_bytes, "As --cache sets it.");
    metric(out, "hearth_cache_hits_total", cache.hits, "Uses of a profile that was in memory.");
    metric(out, "hearth_cache_misses_total", cache.misses, "Uses of one that had to be loaded.");
}

static void write_history(struct buffer *out, struct history *history)
{
    struct history_counts counts = history_count(history);
    metric(out, "hearth_segments_stored_total", counts.stored, "Segments that this server stored.");
    metric(out, "hearth_segments_repeated_total", counts.duplicates,
           "Segments that were sent to it again.");
    metric(out, "hearth_segments_dropped_total", counts.dropped,
           "Segments that agents say they dropped unsent.");
    metric(out, "hearth_segments_pending", counts.pending, "Segments not rolled up yet.");
}

static void write_process(struct buffer *out)
{
    SCOPED(buffer_free) struct buffer sizes = { 0 };
    const char *resident =
        read_file(&sizes, "/proc/self/statm") ? strchr(buffer_text(&sizes), ' ') : NULL;
    if (resident)
        metric(out, "process_resident_memory_bytes",
               strtoull(resident, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE), "Resident memory.");
    struct rusage usage = { 0 };
    getrusage(RUSAGE_SELF, &usage);
    declare(out, "process_cpu_seconds_total", "User and system CPU time.");
    buffer_printf(out, "process_cpu_seconds_total %.3f\n",
                  (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                      (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    declare(out, "hearth_build_info", "The version.");
    buffer_add_text(out, "hearth_build_info{version=\"" HEARTH_VERSION "\"} 1\n");
}

bool get_metrics(struct exchange *exchange, struct error *err)
{
    struct site *site = exchange->site;
    SCOPED(buffer_free) struct buffer text = { 0 };
    write_traffic(&text, &site->traffic);
    write_queues(&text, &site->queues);
    write_clients(&text, site);
    write_catalogue(&text, &site->catalogue);
    write_history(&text, site->history);
    write_process(&text);
    if (text.failed)
        return error_no_memory(err);
    sink_write(reply_begin(exchange, "text/plain; version=0.0.4; charset=utf-8"), text.data,
               text.size);
    return reply_finish(exchange, err);
}
