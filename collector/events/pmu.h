/* The performance monitoring units that sysfs describes, with the terms and events of each. As in
 * perf, the variable SYSFS_PATH stands in for /sys. */
#pragma once

#include "collector/events/event_listing.h"
#include "collector/events/event_spec.h"
#include "core/base/error.h"

struct pmu {
    char name[PMU_NAME_SIZE];
    uint32_t type;
    u32_vec cpus; /* empty: all */
    bool is_core; /* the processor's own counters */
    bool whole_cpus_only;
};

struct pmu_list {
    struct pmu *items;
    size_t count, capacity;
    size_t core_types; /* more than 1 on a hybrid CPU */
};

/* The list must be zero-initialised. False when memory runs out. */
bool pmu_list_read(struct pmu_list *list) MUST_CHECK;
void pmu_list_free(struct pmu_list *list);

/* `uncore_imc` and `imc` also name uncore_imc_0 and its like. The name may be a glob. */
bool pmu_is_named(const struct pmu *pmu, const char *name);
bool pmu_has_event(const struct pmu *pmu, const char *name);
/* Applies one term to the config: `name=value`, a bare name for the value 1, rNNN, or the name of
 * one of the PMU's events, which also gives the spec its scale and unit. */
bool pmu_apply_term(const struct pmu *pmu, const char *term, uint64_t config[CONFIG_WORDS],
                    struct event_spec *spec, struct error *err) MUST_CHECK;
void pmu_list_events(const struct pmu *pmu, const struct event_visitor *visitor);

/* Decimal, or hexadecimal after 0x. */
bool parse_term_value(const char *text, uint64_t *value);
/* As in r1a8. */
bool parse_raw_event(const char *text, uint64_t *config);
