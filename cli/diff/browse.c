#include "cli/diff/browse.h"

#include "cli/base/command.h"
#include "cli/serve/viewer_link.h"
#include "core/query/select/selection_params.h"

#include <string.h>

struct loading {
    struct comparison *comparison;
    size_t loaded;
};

/* The last profile to be loaded is the new side's, also if it is the only one. */
static bool resolve_sides(struct serving *serving, const struct profile *profile, struct error *err)
{
    struct loading *loading = serving->context;
    struct side *sides = loading->comparison->sides;
    return (loading->loaded++ > 0 || selection_resolve(&sides[BASE].selection, profile, err)) &&
           selection_resolve(&sides[NEW].selection, profile, err);
}

static void add_choices(struct buffer *query, const struct comparison *comparison,
                        const struct args *args)
{
    const struct selection *base = &comparison->sides[BASE].selection;
    const struct selection *new = &comparison->sides[NEW].selection;
    link_add_text(query, "by", args_value(args, OPT_BY, NULL));
    link_add_text(query, "counts", args_has(args, OPT_COUNTS) ? "1" : NULL);
    link_add_text(query, "change_filter", args_value(args, OPT_SEARCH, NULL));
    link_add_time(query, "base_time", base);
    /* Without a range of its own, the base would take the new side's. */
    if (new->timed && !base->timed)
        link_add_text(query, "base_time", "0,");
    link_add_time(query, "time", new);
    link_add_selection(query, new);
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

int diff_browse(struct serving *serving, const char *const paths[SIDES],
                struct comparison *comparison, struct error *err)
{
    SCOPED(buffer_free) struct buffer query = { 0 };
    struct loading loading = { comparison };
    serving->on_load = resolve_sides;
    serving->context = &loading;
    bool is_loaded =
        serving_load(serving, paths, strcmp(paths[BASE], paths[NEW]) == 0 ? 1 : SIDES, err);
    serving->context = NULL;
    if (!is_loaded || !add_page(&query, serving->site.catalogue.store, err))
        return EXIT_FAILURE;
    add_choices(&query, comparison, serving->args);
    serving->page_query = buffer_text(&query);
    if (!serving_start(serving, stdout, err))
        return EXIT_FAILURE;
    note("serving until Ctrl-C");
    serving_wait(serving, -1);
    return EXIT_SUCCESS;
}
