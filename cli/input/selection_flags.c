#include "cli/input/selection_flags.h"

#include "core/base/suggest.h"
#include "core/profile/process_tree.h"
#include "core/query/select/name_list.h"
#include "core/query/select/time_range.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

bool params_add_selectors(struct params *params, const struct args *args, struct error *err)
{
    vec_each(given, &args->given) {
        if (!given->spec->is_selector)
            continue;
        /* In a URL an empty value selects everything. Here it is probably an unset variable. */
        if (given->value && !given->value[0])
            return error_set(err, EINVAL,
                             "--%s has an empty value; give one, or leave the option out",
                             option_name(given->spec->id));
        if (!params_add(params, option_name(given->spec->id), given->value))
            return error_no_memory(err);
    }
    return true;
}

bool params_add_option(struct params *params, const char *key, const struct args *args,
                       enum option_id id, struct error *err)
{
    return !args_has(args, id) || params_add(params, key, args_value(args, id, NULL)) ||
           error_no_memory(err);
}

bool selection_from_flags(struct selection *selection, const struct args *args, struct error *err)
{
    SCOPED(params_free) struct params params = { 0 };
    return params_add_selectors(&params, args, err) &&
           params_add_option(&params, selectors[SELECT_CPU].name, args, OPT_CPU_UPPER, err) &&
           selection_parse(selection, &params, err);
}

/* A thread's name may itself contain commas, so it may be several of the list's names in a row. */
static bool check_comms(const char *list, const struct profile *profile, struct error *err)
{
    for (; *list; list += *list == ',') {
        size_t matched = 0;
        vec_each(thread, &profile->threads) {
            const char *name = profile_string(profile, thread->name);
            size_t length = strlen(name);
            if (strncmp(list, name, length) == 0 && (list[length] == ',' || !list[length]))
                matched = MAX(matched, length);
        }
        if (!matched && *list != ',') {
            char wanted[201];
            snprintf(wanted, sizeof wanted, "%.*s", (int)name_list_first(list), list);
            struct nearest_names nearest = { wanted };
            vec_each(thread, &profile->threads)
                nearest_names_offer(&nearest, profile_string(profile, thread->name));
            error_set(err, EINVAL, "the profile has no thread named '%s'", wanted);
            if (!nearest_names_append(&nearest, "", err))
                error_append(err, "; `hearth report --sort comm` lists them");
            return false;
        }
        list += matched;
    }
    return true;
}

static bool check_time(const struct selection *selection, const struct profile *profile,
                       struct error *err)
{
    int64_t last = profile_last_time(profile);
    int64_t end = MAX(last, profile_fact_number(profile, FACT_DURATION_NS, 0));
    /* Where samples have no times at all, selection_event says so. */
    if (!last || (selection->to > 0 && selection->from <= end))
        return true;
    double origin = (double)profile_clock_origin(profile) / 1e9, seconds = (double)last / 1e9;
    return error_set(err, EINVAL,
                     "--time %.100s is outside the recording; the samples are from 0 to %.6f "
                     "seconds, or from @%.6f to @%.6f",
                     selection->time, seconds, origin, origin + seconds);
}

bool selection_fit(struct selection *selection, const struct profile *profile, struct error *err)
{
    vec_each(list, &selection->comms)
        if (profile->threads.count > 1 && !check_comms(*list, profile, err))
            return false;
    vec_each(id, &selection->processes)
        if (!process_tree_find(profile, id->pid, id->reuse))
            return error_set(err, EINVAL,
                             "the profile has no process %s; `hearth processes` lists them",
                             process_id_text(id->pid, id->reuse).text);
    return selection_resolve(selection, profile, err) &&
           (!selection->timed || check_time(selection, profile, err));
}
