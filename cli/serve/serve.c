#include "cli/input/input.h"
#include "cli/input/selection_flags.h"
#include "cli/serve/serving.h"
#include "cli/serve/viewer_link.h"

#include <errno.h>

struct first_page {
    struct selection selection;
    struct buffer query;
};

static void first_page_free(struct first_page *page)
{
    selection_free(&page->selection);
    buffer_free(&page->query);
}

static bool link_to_selection(struct serving *serving, const struct profile *profile,
                              struct error *err)
{
    struct first_page *page = serving->context;
    if (!selection_fit(&page->selection, profile, err) ||
        !selection_event(&page->selection, profile, err))
        return false;
    buffer_add_text(&page->query, "?view=flame");
    link_add_time(&page->query, "time", &page->selection);
    link_add_selection(&page->query, &page->selection);
    serving->page_query = buffer_text(&page->query);
    return !page->query.failed || error_no_memory(err);
}

static int run_serve(const struct args *args, struct error *err)
{
    SCOPED(first_page_free) struct first_page page = { 0 };
    SCOPED(serving_free) struct serving serving = SERVING_EMPTY;
    if (!selection_from_flags(&page.selection, args, err))
        return EXIT_USAGE;
    vec_each(given, &args->given) {
        if (!given->spec->is_selector)
            continue;
        if (args->operand_count > 1 || args_has(args, OPT_STORE)) {
            error_set(err, EINVAL,
                      "--%s opens the viewer on one profile; name one, without --store",
                      option_name(given->spec->id));
            return EXIT_USAGE;
        }
        serving.on_load = link_to_selection;
    }
    serving.context = &page;
    serving.is_service = true;
    return serving_run(&serving, args, err);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Explore profiles in the browser",
    .usage = "[OPTIONS] [FILE... | DIR]",
    .details = "Serves the viewer and the REST API until Ctrl-C. The first line on standard output "
               "is the URL to open, with the token that signs you in. That token is random. "
               "One in HEARTH_TOKEN signs you in too, and is never printed. A file "
               "that is still being recorded is followed, and so is an agent's folder, which "
               "opens as one history. Filters and transforms set what the "
               "viewer shows first, and hide nothing from it.",
    .examples = "hearth serve\n"
                "hearth serve before.hearth after.hearth\n"
                "hearth serve /var/lib/hearth-agent\n"
                "hearth serve --no-open --listen 127.0.0.1:0 profile.hearth\n"
                "hearth serve --store /var/lib/hearth --listen 0.0.0.0:8642 --cert cert.pem --key "
                "key.pem\n",
    .options = { .tables = { serving_options, storage_options, shared_store_options,
                             history_options, service_options, input_options, search_options },
                 .selects = SELECTS_SAMPLES },
    .run = run_serve,
};
