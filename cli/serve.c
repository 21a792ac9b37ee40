#include "cli/input.h"
#include "cli/serving.h"

#include <errno.h>

static int run_serve(const struct args *args, struct error *err)
{
    SCOPED(serving_free) struct serving serving = SERVING_EMPTY;
    if (!serving_prepare(&serving, args, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    if (args_has(args, "input") &&
        !args_refuse_operands(args, "give several files without -i", err))
        return EXIT_USAGE;
    if (!serving_load(&serving, (const char *const *)args->operands, args->operand_count, err) ||
        !serving_start(&serving, stdout, err))
        return EXIT_FAILURE;
    say("serving until Ctrl-C");
    serving_wait(&serving, -1);
    return EXIT_SUCCESS;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Explore profiles in the browser",
    .usage = "[OPTIONS] [FILE...]",
    .details = "Serves the viewer and the REST API until Ctrl-C. The first line on standard output "
               "is the URL to open, with the token that signs you in. The token is random unless "
               "HEARTH_TOKEN sets it. A file that is still being recorded is followed.",
    .examples = "hearth serve\n"
                "hearth serve before.hearth after.hearth\n"
                "hearth serve --no-open --listen 127.0.0.1:0 profile.hearth\n",
    .options = { .tables = { serving_options, input_options, search_options } },
    .run = run_serve,
};
