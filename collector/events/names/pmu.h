/* The performance monitoring units that sysfs describes, with the terms and events of each. As in
 * perf, the variable SYSFS_PATH replaces /sys. */
#pragma once

#include "collector/events/names/event_listing.h"
#include "collector/events/names/event_spec.h"
#include "core/base/error.h"

struct pmu {
    char name[PMU_NAME_SIZE];
    uint32_t type;
    u32_vec cpus; /* empty means all CPUs */
    bool is_core; /* the processor's own counters */
    bool whole_cpus_only;
};

struct pmu_list {
    struct pmu *items;
    size_t count, capacity;
    size_t core_types; /* more than 1 on a hybrid CPU */
};

/* The list must be zeroed. Returns false if memory runs out. */
bool pmu_list_read(struct pmu_list *list) MUST_CHECK;
void pmu_list_free(struct pmu_list *list);

/* `uncore_imc` and `imc` also match uncore_imc_0, uncore_imc_1 and so on. The name may be a
 * glob. */
bool pmu_is_named(const struct pmu *pmu, const char *name);
bool pmu_has_event(const struct pmu *pmu, const char *name);
/* Applies one term to the config: `name=value`, a bare name for the value 1, rNNN, or the name of
 * one of the PMU's events, which also sets the spec's scale and unit. */
bool pmu_apply_term(const struct pmu *pmu, const char *term, uint64_t config[CONFIG_WORDS],
                    struct event_spec *spec, struct error *err) MUST_CHECK;
void pmu_list_events(const struct pmu *pmu, const struct event_visitor *visitor);

/* Parses a decimal number, or a hexadecimal one after 0x. */
bool parse_term_value(const char *text, uint64_t *value);
/* Parses a raw event, such as r1a8. */
bool parse_raw_event(const char *text, uint64_t *config);
