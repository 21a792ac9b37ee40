#include "collector/events/names/vendor_events.h"

#ifdef HEARTH_HAVE_LIBPFM

#include <ctype.h>
#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <string.h>

#define FUNCTION(name) __typeof__(name) *name
#define LOAD(name) (vendor->name = dlsym(library, #name))

struct vendor_events {
    FUNCTION(pfm_initialize);
    FUNCTION(pfm_terminate);
    FUNCTION(pfm_get_pmu_info);
    FUNCTION(pfm_get_event_info);
    FUNCTION(pfm_get_event_attr_info);
    FUNCTION(pfm_get_event_next);
    FUNCTION(pfm_get_os_event_encoding);
};

struct vendor_events *vendor_events_open(void)
{
    void *library = dlopen("libpfm.so.4", RTLD_NOW);
    struct vendor_events *vendor = library ? calloc(1, sizeof *vendor) : NULL;
    if (vendor && LOAD(pfm_initialize) && LOAD(pfm_terminate) && LOAD(pfm_get_pmu_info) &&
        LOAD(pfm_get_event_info) && LOAD(pfm_get_event_attr_info) && LOAD(pfm_get_event_next) &&
        LOAD(pfm_get_os_event_encoding) && vendor->pfm_initialize() == PFM_SUCCESS)
        return vendor;
    free(vendor);
    return NULL;
}

void vendor_events_close(struct vendor_events *vendor)
{
    if (vendor)
        vendor->pfm_terminate();
    free(vendor);
}

/* The installed library may know more PMUs than the header did. */
enum { PMU_NUMBERS = 4 * PFM_PMU_MAX };

static bool is_present(const struct vendor_events *vendor, int number, pfm_pmu_info_t *pmu)
{
    *pmu = (pfm_pmu_info_t){ .size = sizeof *pmu };
    return vendor->pfm_get_pmu_info((pfm_pmu_t)number, pmu) == PFM_SUCCESS && pmu->is_present &&
           pmu->type != PFM_PMU_TYPE_OS_GENERIC;
}

static bool add_encoding(const struct vendor_events *vendor, const char *name,
                         struct event_spec *spec)
{
    struct perf_event_attr attr = { .size = sizeof attr };
    pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof request };
    if (vendor->pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) !=
        PFM_SUCCESS)
        return true;
    /* One PMU may have two tables, such as the architectural events and those of one model. */
    vec_each(part, &spec->parts)
        if (part->type == attr.type)
            return true;
    spec->modifiers.user |= attr.exclude_kernel && !attr.exclude_user;
    spec->modifiers.kernel |= attr.exclude_user && !attr.exclude_kernel;
    uint64_t config[CONFIG_WORDS] = { attr.config, attr.config1, attr.config2 };
    return event_add_part(spec, attr.type, config, NULL);
}

bool vendor_event_find(const struct vendor_events *vendor, const char *name,
                       struct event_spec *spec)
{
    if (strstr(name, "::"))
        return add_encoding(vendor, name, spec);
    for (int number = 0; number < PMU_NUMBERS; number++) {
        pfm_pmu_info_t pmu;
        char qualified[2 * EVENT_NAME_SIZE];
        if (!is_present(vendor, number, &pmu))
            continue;
        snprintf(qualified, sizeof qualified, "%s::%s", pmu.name, name);
        if (!add_encoding(vendor, qualified, spec))
            return false;
    }
    return true;
}

static void visit(const struct event_visitor *visitor, const char *event, const char *mask,
                  const char *description)
{
    char name[EVENT_NAME_SIZE];
    snprintf(name, sizeof name, "%s%s%s", event, mask[0] ? "." : "", mask);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    visitor->visit(visitor->context,
                   &(struct listed_event){ EVENT_VENDOR, name, .description = description });
}

static void list_masks(const struct vendor_events *vendor, int index,
                       const struct event_visitor *visitor)
{
    pfm_event_info_t event = { .size = sizeof event };
    if (vendor->pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
        return;
    bool has_masks = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = { .size = sizeof mask };
        if (vendor->pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        has_masks = true;
        visit(visitor, event.name, mask.name, mask.desc);
    }
    if (!has_masks)
        visit(visitor, event.name, "", event.desc);
}

void vendor_events_list(const struct vendor_events *vendor, const struct event_visitor *visitor)
{
    for (int number = 0; number < PMU_NUMBERS; number++) {
        pfm_pmu_info_t pmu;
        if (is_present(vendor, number, &pmu))
            for (int i = pmu.first_event; i != -1; i = vendor->pfm_get_event_next(i))
                list_masks(vendor, i, visitor);
    }
}

#else

struct vendor_events *vendor_events_open(void)
{
    return NULL;
}

void vendor_events_close(struct vendor_events *vendor)
{
    (void)vendor;
}

bool vendor_event_find(const struct vendor_events *vendor, const char *name,
                       struct event_spec *spec)
{
    (void)vendor, (void)name, (void)spec;
    return true;
}

void vendor_events_list(const struct vendor_events *vendor, const struct event_visitor *visitor)
{
    (void)vendor, (void)visitor;
}

#endif
