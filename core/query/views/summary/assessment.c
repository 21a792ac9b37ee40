#include "core/query/views/summary/assessment.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void append_text(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    vsnprintf(text + used, size - used, format, args);
    va_end(args);
}

struct finding *add_finding(struct assessment *a, const char *kind, double share)
{
    struct finding *finding = &a->quality->findings[a->quality->finding_count++];
    *finding = (struct finding){ kind, fmin(share, 1), share >= SIGNIFICANT_SHARE };
    return finding;
}

bool add_notice(struct quality *quality, const char *kind, const char *text, const char *remedy)
{
    if (!vec_push(&quality->notices, (struct quality_notice){ .kind = kind }))
        return false;
    struct quality_notice *notice = &vec_last(&quality->notices);
    notice->text = strdup(text);
    notice->remedy = strdup(remedy);
    return notice->text && notice->remedy;
}

const char *privilege_advice(const struct profile *profile)
{
    const char *recorded = profile_fact_text(profile, FACT_RIGHTS_REMEDY);
    return recorded[0] ? recorded : "record as root (sudo)";
}

bool has_fixed_period(const struct profile *profile)
{
    vec_each(event, &profile->events)
        if (event->period)
            return true;
    return false;
}

const struct counter *counter_of(const struct profile *profile, const char *name)
{
    size_t length = strlen(name);
    vec_each(counter, &profile->counters) {
        const char *own = profile_string(profile, counter->name);
        if (strncmp(own, name, length) == 0 && (!own[length] || strcmp(own + length, ":u") == 0))
            return counter;
    }
    return NULL;
}
