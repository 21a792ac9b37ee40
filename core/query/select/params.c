#include "core/query/select/params.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

bool params_add(struct params *params, const char *key, const char *value)
{
    return vec_push(&params->given, (struct param){ key, value ? value : "1", false });
}

void params_free(struct params *params)
{
    vec_free(&params->given);
}

const char *params_next(struct params *params, const char *key)
{
    bool listed = params->known_count && strcmp(params->known[params->known_count - 1], key) == 0;
    if (!listed && params->known_count < COUNT_OF(params->known))
        params->known[params->known_count++] = key;
    vec_each(param, &params->given) {
        if (param->taken || strcmp(param->key, key) != 0)
            continue;
        param->taken = true;
        if (param->value[0])
            return param->value;
    }
    return NULL;
}

const char *params_text(struct params *params, const char *key, const char *absent)
{
    const char *last = absent;
    for (const char *value; (value = params_next(params, key));)
        last = value;
    return last;
}

bool params_flag(struct params *params, const char *key, bool *flag, struct error *err)
{
    unsigned index = *flag;
    if (!params_choice(params, key, (const char *[]){ "0", "1", "false", "true", NULL }, &index,
                       err))
        return false;
    *flag = index % 2;
    return true;
}

bool parse_u32(const char **text, uint32_t *value)
{
    uint64_t parsed = 0;
    const char *start = *text;
    for (; isdigit((unsigned char)**text) && parsed <= UINT32_MAX; ++*text)
        parsed = parsed * 10 + (uint64_t)(**text - '0');
    *value = (uint32_t)parsed;
    return *text > start && parsed <= UINT32_MAX;
}

bool params_integer(struct params *params, const char *key, uint32_t min, uint32_t max,
                    uint32_t *value, struct error *err)
{
    const char *text = params_text(params, key, NULL), *rest = text;
    if (!text || (parse_u32(&rest, value) && !*rest && *value >= min && *value <= max))
        return true;
    return error_set(err, EINVAL, "%s takes a whole number from %u to %u, not '%.100s'", key, min,
                     max, text);
}

bool params_choice(struct params *params, const char *key, const char *const *choices,
                   unsigned *index, struct error *err)
{
    const char *text = params_text(params, key, NULL);
    if (!text)
        return true;
    for (*index = 0; choices[*index]; ++*index)
        if (strcmp(choices[*index], text) == 0)
            return true;
    error_set(err, EINVAL, "%s takes ", key);
    for (size_t i = 0; choices[i]; i++)
        error_append(err, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    return error_append(err, ", not '%.100s'", text);
}

/* Reads a number, if there is one, and returns whether `end` follows. */
static bool parse_bound(const char **text, char end, double *bound)
{
    char *rest = NULL;
    if (**text != end)
        *bound = strtod(*text, &rest);
    *text = rest ? rest : *text;
    return *(*text)++ == end;
}

bool params_range(struct params *params, const char *key, double max, const char *hint,
                  double range[2], struct error *err)
{
    const char *text = params_text(params, key, NULL), *rest = text;
    if (!text)
        return true;
    range[0] = 0;
    range[1] = max;
    if (parse_bound(&rest, ',', &range[0]) && parse_bound(&rest, '\0', &range[1]) &&
        range[0] >= 0 && range[0] < range[1] && range[1] <= max)
        return true;
    return error_set(err, EINVAL, "%s takes FROM,TO with FROM below TO, %s, not '%.100s'", key,
                     hint, text);
}

bool params_refuse_rest(const struct params *params, struct error *err)
{
    vec_each(param, &params->given) {
        if (param->taken)
            continue;
        error_set(err, EINVAL, "unknown parameter '%.100s'; this takes ", param->key);
        for (size_t i = 0; i < params->known_count; i++)
            error_append(err, "%s%s", i ? ", " : "", params->known[i]);
        return error_append(err, "%s", params->known_count ? "" : "none");
    }
    return true;
}
