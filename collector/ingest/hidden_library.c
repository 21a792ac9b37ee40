#include "collector/ingest/hidden_library.h"

#include "core/base/text.h"

#include <string.h>

static const char *linkage_name_at(const struct profile *profile, location_id location)
{
    function_id function = profile_physical_function(profile, location);
    return profile_string(profile, profile->functions.items[function].linkage_name);
}

/* Every allocation in C++ would otherwise be charged to one of these. */
static bool is_operator_new(const char *linkage_name)
{
    return starts_with(linkage_name, "_Znwm") || starts_with(linkage_name, "_Znam");
}

bool hidden_library_strip(struct hidden_library *library, const struct profile *profile,
                          enum hidden_use use, location_id *frames, size_t *count)
{
    for (; !library->module && library->modules_checked < profile->modules.count;
         library->modules_checked++) {
        const struct module *module = &profile->modules.items[library->modules_checked];
        if (strcmp(profile_string(profile, module->path), library->path) == 0)
            library->module = (module_id)library->modules_checked;
    }
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        bool is_own =
            library->module && profile->locations.items[frames[i]].module == library->module;
        if (is_own && use == HIDE_IN_SAMPLE &&
            (i == 0 || starts_with(linkage_name_at(profile, frames[i]), library->own_work_prefix)))
            return false;
        bool is_leaf = kept == 0 && use == HIDE_IN_ALLOCATION;
        if (!is_own && !(is_leaf && is_operator_new(linkage_name_at(profile, frames[i]))))
            frames[kept++] = frames[i];
    }
    *count = kept;
    return true;
}
