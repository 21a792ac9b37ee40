#include "collector/events/names/generic_events.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#define HARDWARE(what) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##what
#define SOFTWARE(what) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##what

static const struct {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} named[] = {
    { "branch-instructions", "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
    { "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
    { "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
    { "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
    { "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
    { "cpu-cycles", "cycles", HARDWARE(CPU_CYCLES) },
    { "instructions", NULL, HARDWARE(INSTRUCTIONS) },
    { "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
    { "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
    { "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
    { "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
    { "cgroup-switches", NULL, PERF_TYPE_SOFTWARE, COUNT_SW_CGROUP_SWITCHES },
    { "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
    { "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
    { "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
    { "dummy", NULL, SOFTWARE(DUMMY) },
    { "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
    { "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
    { "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
    { "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
    { "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
};

/* A cache event's name is CACHE-OPERATION-RESULT. The rows follow the kernel's numbering, and each
 * contains the spellings of one word. */
enum { SPELLINGS = 4 };
typedef const char *const word[SPELLINGS];

static word caches[] = {
    { "L1-dcache", "l1-d", "l1d", "L1-data" },
    { "L1-icache", "l1-i", "l1i", "L1-instruction" },
    { "LLC", "L2" },
    { "dTLB", "d-tlb", "Data-TLB" },
    { "iTLB", "i-tlb", "Instruction-TLB" },
    { "branch", "bpu", "btb", "bpc" },
    { "node" },
};
static word operations[] = {
    { "load", "loads", "read" },
    { "store", "stores", "write" },
    { "prefetch", "prefetches", "speculative-read", "speculative-load" },
};
static word results[] = { { "refs", "Reference", "ops", "access" }, { "misses", "miss" } };

static bool cache_can(size_t cache, size_t operation)
{
    if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
        return operation == PERF_COUNT_HW_CACHE_OP_READ;
    return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* Skips a word, and also a following dash unless it ends the text. */
static bool take_word(const char **text, word *words, size_t count, size_t *row)
{
    for (size_t i = 0; i < count * SPELLINGS; i++) {
        const char *spelling = words[i / SPELLINGS][i % SPELLINGS];
        if (!spelling || strncasecmp(*text, spelling, strlen(spelling)) != 0)
            continue;
        const char *end = *text + strlen(spelling);
        if (*end && (*end != '-' || !end[1]))
            continue;
        *text = end + (*end == '-');
        *row = i / SPELLINGS;
        return true;
    }
    return false;
}

static bool find_cache_event(const char *name, struct generic_event *event)
{
    size_t cache, operation = 0, result = 0;
    if (!take_word(&name, caches, COUNT_OF(caches), &cache))
        return false;
    bool has_operation = take_word(&name, operations, COUNT_OF(operations), &operation);
    take_word(&name, results, COUNT_OF(results), &result);
    if (!has_operation)
        take_word(&name, operations, COUNT_OF(operations), &operation);
    *event = (struct generic_event){ PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16 };
    return !*name && cache_can(cache, operation);
}

bool generic_event_find(const char *name, struct generic_event *event)
{
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (strcmp(name, named[i].name) == 0 ||
            (named[i].alias && strcmp(name, named[i].alias) == 0)) {
            *event = (struct generic_event){ named[i].type, named[i].config };
            return true;
        }
    }
    return find_cache_event(name, event);
}

const char *generic_event_on_arm(struct generic_event event)
{
    /* This is the mapping of the kernel's PMUv3 driver. */
    static const char *const names[][2] = {
        { "cycles", "cpu_cycles" },
        { "instructions", "inst_retired" },
        { "cache-references", "l1d_cache" },
        { "cache-misses", "l1d_cache_refill" },
        { "branches", "br_retired" },
        { "branch-misses", "br_mis_pred" },
        { "bus-cycles", "bus_cycles" },
        { "stalled-cycles-frontend", "stall_frontend" },
        { "stalled-cycles-backend", "stall_backend" },
        { "L1-dcache-loads", "l1d_cache" },
        { "L1-dcache-load-misses", "l1d_cache_refill" },
        { "L1-icache-loads", "l1i_cache" },
        { "L1-icache-load-misses", "l1i_cache_refill" },
        { "dTLB-loads", "l1d_tlb" },
        { "dTLB-load-misses", "l1d_tlb_refill" },
        { "iTLB-loads", "l1i_tlb" },
        { "iTLB-load-misses", "l1i_tlb_refill" },
        { "LLC-loads", "ll_cache_rd" },
        { "LLC-load-misses", "ll_cache_miss_rd" },
        { "branch-loads", "br_pred" },
        { "branch-load-misses", "br_mis_pred" },
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct generic_event known;
        if (generic_event_find(names[i][0], &known) && known.type == event.type &&
            known.config == event.config)
            return names[i][1];
    }
    return NULL;
}

static void list_cache_events(const struct event_visitor *visitor)
{
    char name[64];
    struct listed_event event = { EVENT_CACHE, name };
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        for (size_t operation = 0; operation < COUNT_OF(operations); operation++) {
            if (!cache_can(cache, operation))
                continue;
            snprintf(name, sizeof name, "%s-%s", caches[cache][0], operations[operation][1]);
            visitor->visit(visitor->context, &event);
            snprintf(name, sizeof name, "%s-%s-misses", caches[cache][0], operations[operation][0]);
            visitor->visit(visitor->context, &event);
        }
    }
}

void generic_events_list(enum event_category kind, const struct event_visitor *visitor)
{
    if (kind == EVENT_CACHE) {
        list_cache_events(visitor);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if ((named[i].type == PERF_TYPE_SOFTWARE) == (kind == EVENT_SOFTWARE))
            visitor->visit(visitor->context,
                           &(struct listed_event){ kind, named[i].name, named[i].alias });
}
