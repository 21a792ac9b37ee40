#include "cli/diff/browse.h"

#include "cli/base/command.h"
#include "cli/remote/address.h"
#include "cli/serving/serving.h"
#include "core/query/transform.h"

#include <errno.h>
#include <string.h>

static const struct transform_spec *transform_named(const char *key)
{
    for (size_t kind = 0; kind < TRANSFORM_KINDS; kind++)
        if (strcmp(transform_specs[kind].name, key) == 0)
            return &transform_specs[kind];
    return NULL;
}

/* The page has them in one list, as in focus:parse,no-inline. */
static void add_transforms(struct buffer *query, const struct params *params)
{
    const char *before = "&transforms=";
    vec_each(param, &params->given) {
        const struct transform_spec *spec = transform_named(param->key);
        if (!spec)
            continue;
        buffer_printf(query, "%s%s%s", before, spec->name, spec->operand ? ":" : "");
        before = ",";
        for (const char *at = param->value; spec->operand && *at; at++)
            add_url_escaped(query, *at == '%' ? "%25" : *at == ',' ? "%2C" : (char[]){ *at, 0 });
    }
}

static bool add_choices(struct buffer *query, const struct params *params, struct error *err)
{
    static const char *const keys[][2] = {
        { "by", "by" },     { "base-time", "base_time" },
        { "time", "time" }, { "event", "event" },
        { "pid", "pid" },   { "tid", "tid" },
        { "cpu", "cpu" },   { "search", "change_filter" },
    };
    vec_each(param, &params->given) {
        size_t i = 0;
        while (i < COUNT_OF(keys) && strcmp(keys[i][0], param->key) != 0)
            i++;
        if (i < COUNT_OF(keys)) {
            buffer_printf(query, "&%s=", keys[i][1]);
            add_url_escaped(query, param->value);
        } else if (!transform_named(param->key)) {
            return error_set(err, EINVAL,
                             "the viewer's link cannot hold %s; leave that out, or --open",
                             param->key);
        }
    }
    add_transforms(query, params);
    return true;
}

/* One file named twice is listed once, and the URL then leads to its page already. */
static bool add_page(struct buffer *query, struct store *store, struct error *err)
{
    SCOPED(entry_page_free) struct entry_page page = { 0 };
    if (!store_list(store, &(struct list_query){ .order = BY_ADDED, .limit = SIDES }, &page, err))
        return false;
    if (page.entries.count == SIDES)
        buffer_printf(query, "p/%s/?view=diff&base=%s", page.entries.items[NEW].id.text,
                      page.entries.items[BASE].id.text);
    else
        buffer_add_text(query, "?view=diff");
    return true;
}

int diff_browse(const char *const paths[SIDES], const struct params *params,
                const struct args *args, struct error *err)
{
    SCOPED(buffer_free) struct buffer choices = { 0 };
    SCOPED(buffer_free) struct buffer query = { 0 };
    SCOPED(serving_free) struct serving serving = SERVING_EMPTY;
    if (!add_choices(&choices, params, err) || !serving_prepare(&serving, args, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    if (!serving_load(&serving, paths, strcmp(paths[BASE], paths[NEW]) == 0 ? 1 : SIDES, err) ||
        !add_page(&query, serving.site.catalogue.store, err))
        return EXIT_FAILURE;
    buffer_add_text(&query, buffer_text(&choices));
    serving.page_query = buffer_text(&query);
    if (!serving_start(&serving, stdout, err))
        return EXIT_FAILURE;
    say("serving until Ctrl-C");
    serving_wait(&serving, -1);
    return EXIT_SUCCESS;
}
