#include "cli/input/input.h"
#include "cli/serving/serving.h"

static int run_serve(const struct args *args, struct error *err)
{
    SCOPED(serving_free) struct serving serving = SERVING_EMPTY;
    serving.is_hosted = true;
    return serving_run(&serving, args, err);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Explore profiles in the browser",
    .usage = "[OPTIONS] [FILE...]",
    .details = "Serves the viewer and the REST API until Ctrl-C. The first line on standard output "
               "is the URL to open, with the token that signs you in. That token is random. "
               "One in HEARTH_TOKEN signs you in too, and is never printed. A file "
               "that is still being recorded is followed.",
    .examples = "hearth serve\n"
                "hearth serve before.hearth after.hearth\n"
                "hearth serve --no-open --listen 127.0.0.1:0 profile.hearth\n"
                "hearth serve --store /var/lib/hearth --listen 0.0.0.0:8642 --cert cert.pem --key "
                "key.pem\n",
    .options = { .tables = { serving_options, storing_options, hosting_options, input_options,
                             search_options } },
    .run = run_serve,
};
