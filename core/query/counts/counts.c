#include "core/query/counts/counts.h"

#include <math.h>
#include <stdio.h>

static const double MIN_GOOD_IPC = 1, MAX_GOOD_MISS_PERCENT = 5;

struct count count_from_reading(const char *name, uint64_t value, uint64_t enabled_ns,
                                uint64_t running_ns)
{
    /* If the counter was never enabled, the target never ran, and the count is truly 0. */
    if (running_ns >= enabled_ns)
        return (struct count){ name, COUNT_KNOWN, (double)value, 1 };
    if (running_ns == 0)
        return (struct count){ name, COUNT_NOT_COUNTED };
    double share = (double)running_ns / (double)enabled_ns;
    return (struct count){ name, COUNT_KNOWN, round((double)value / share), share };
}

/* The name is PMU/EVENT/MODIFIERS or EVENT:MODIFIERS. */
struct name_parts {
    int pmu_length, event_length;
    const char *event, *modifiers;
};

static struct name_parts split_name(const char *name)
{
    const char *slash = strchr(name, '/');
    const char *event = slash ? slash + 1 : name;
    size_t length = strcspn(event, slash ? "/" : ":");
    return (struct name_parts){ (int)(event - name), (int)length, event,
                                event + length + strspn(event + length, "/:") };
}

/* `spellings` is as in "|cycles|cpu-cycles|". */
static bool is_one_of(const struct count *count, const char *spellings)
{
    struct name_parts parts = split_name(count->name);
    char word[64];
    snprintf(word, sizeof word, "|%.*s|", MIN(parts.event_length, 60), parts.event);
    return strstr(spellings, word) != NULL;
}

bool count_is_clock(const struct count *count)
{
    return is_one_of(count, "|task-clock|cpu-clock|");
}

static bool count_alike(const char *a, const char *b)
{
    struct name_parts first = split_name(a), second = split_name(b);
    for (const char *level = "ukhHGI"; *level; level++)
        if (!strchr(first.modifiers, *level) != !strchr(second.modifiers, *level))
            return false;
    return first.pmu_length == second.pmu_length && strncmp(a, b, (size_t)first.pmu_length) == 0;
}

#define CYCLES "|cycles|cpu-cycles|"

/* count_reading explains the first three in words. */
enum { RATIO_IPC, RATIO_CACHE, RATIO_BRANCH };
static const struct ratio {
    const char *part, *whole, *unit;
} ratios[] = {
    [RATIO_IPC] = { "|instructions|", CYCLES, "insn per cycle" },
    [RATIO_CACHE] = { "|cache-misses|", "|cache-references|", "of all cache refs" },
    [RATIO_BRANCH] = { "|branch-misses|", "|branches|branch-instructions|", "of all branches" },
    { "|stalled-cycles-frontend|idle-cycles-frontend|", CYCLES, "frontend cycles idle" },
    { "|stalled-cycles-backend|idle-cycles-backend|", CYCLES, "backend cycles idle" },
    { "|L1-dcache-load-misses|", "|L1-dcache-loads|", "of all L1-dcache accesses" },
    { "|L1-icache-load-misses|", "|L1-icache-loads|", "of all L1-icache accesses" },
    { "|LLC-load-misses|", "|LLC-loads|", "of all LL-cache accesses" },
    { "|dTLB-load-misses|", "|dTLB-loads|", "of all dTLB cache accesses" },
    { "|iTLB-load-misses|", "|iTLB-loads|", "of all iTLB cache accesses" },
};

static bool is_usable(const struct count *count)
{
    return count->state == COUNT_KNOWN && count->value > 0;
}

/* Returns the row of `ratios`, or -1. */
static int find_ratio(const struct counts *counts, const struct count *count, double *value)
{
    for (int row = 0; count->state == COUNT_KNOWN && row < (int)COUNT_OF(ratios); row++) {
        if (!is_one_of(count, ratios[row].part))
            continue;
        for (size_t i = 0; i < counts->count; i++) {
            const struct count *whole = &counts->items[i];
            if (is_usable(whole) && is_one_of(whole, ratios[row].whole) &&
                count_alike(count->name, whole->name)) {
                *value = count->value / whole->value * (row == RATIO_IPC ? 1 : 100);
                return row;
            }
        }
    }
    return -1;
}

static struct metric rate_metric(const struct count *count, double cpu_ns)
{
    static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
    if (is_one_of(count, CYCLES))
        return (struct metric){ "GHz", count->value / cpu_ns, .decimals = 3 };
    double rate = count->value / cpu_ns * 1e9;
    size_t unit = 0;
    for (; rate >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        rate /= 1000;
    return (struct metric){ units[unit], rate, .decimals = 3 };
}

struct metric count_metric(const struct counts *counts, const struct count *count)
{
    double value;
    int row = find_ratio(counts, count, &value);
    if (row >= 0)
        return (struct metric){ ratios[row].unit, value, row != RATIO_IPC, 2 };
    if (count->state != COUNT_KNOWN)
        return (struct metric){ 0 };
    if (count_is_clock(count))
        return counts->elapsed_ns > 0
                   ? (struct metric){ "CPUs utilized", count->value / counts->elapsed_ns,
                                      .decimals = 3 }
                   : (struct metric){ 0 };
    for (size_t i = 0; i < counts->count; i++)
        if (is_usable(&counts->items[i]) && count_is_clock(&counts->items[i]))
            return rate_metric(count, counts->items[i].value);
    return (struct metric){ 0 };
}

struct plain_reading count_reading(const struct counts *counts, const struct count *count)
{
    static const struct {
        const char *kind, *subject, *poor, *good;
    } words[] = {
        [RATIO_IPC] = { "ipc", " instructions a cycle",
                        "under 1, so the CPU is mostly stalled, probably on memory",
                        "the CPU is kept busy, so look for work to leave out" },
        [RATIO_CACHE] = { "cache_misses", "% of cache references miss",
                          "over 5%, so look at the layout of data and the order of access; "
                          "`hearth record -e cache-misses` shows where",
                          "the caches hold most of the data" },
        [RATIO_BRANCH] = { "branch_misses", "% of branches are mispredicted",
                           "over 5%, so look for conditions that depend on unordered data; "
                           "`hearth record -e branch-misses` shows where",
                           "branches are predicted well" },
    };
    double value;
    int row = find_ratio(counts, count, &value);
    if (row < 0 || row >= (int)COUNT_OF(words))
        return (struct plain_reading){ 0 };
    value = round(value * 100) / 100; /* so that the words agree with the figure */
    struct plain_reading reading = { words[row].kind };
    reading.is_poor = row == RATIO_IPC ? value < MIN_GOOD_IPC : value > MAX_GOOD_MISS_PERCENT;
    bool is_plain = !strpbrk(count->name, ":/");
    snprintf(reading.text, sizeof reading.text, "%.2f%s%s%.40s%s: %s.", value, words[row].subject,
             is_plain ? "" : " (", is_plain ? "" : count->name, is_plain ? "" : ")",
             reading.is_poor ? words[row].poor : words[row].good);
    return reading;
}

void count_write_members(struct json_writer *json, const struct counts *counts,
                         const struct count *count)
{
    static const char *const states[] = { "counted", "not counted", "not supported" };
    jw_string(json, "name", count->name);
    jw_string(json, "state", states[count->state]);
    if (count->state != COUNT_KNOWN)
        jw_literal(json, "value", "null");
    else if (count->value == floor(count->value) && count->value < 9e18)
        jw_int(json, "value", (int64_t)count->value);
    else
        jw_double(json, "value", count->value);
    jw_double(json, "running_share", count->running_share);
    struct metric metric = count_metric(counts, count);
    if (!metric.unit)
        return;
    char unit[64];
    snprintf(unit, sizeof unit, "%s%s", metric.is_percent ? "% " : "", metric.unit);
    jw_object(json, "metric");
    jw_double(json, "value", metric.value);
    jw_string(json, "unit", unit);
    jw_end_object(json);
}

void counts_write_readings(struct json_writer *json, const struct counts *counts)
{
    jw_array(json, "readings");
    for (size_t i = 0; i < counts->count; i++) {
        struct plain_reading reading = count_reading(counts, &counts->items[i]);
        if (!reading.kind)
            continue;
        jw_object(json, NULL);
        jw_string(json, "kind", reading.kind);
        jw_bool(json, "poor", reading.is_poor);
        jw_string(json, "text", reading.text);
        jw_end_object(json);
    }
    jw_end_array(json);
}
