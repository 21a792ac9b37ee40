#include "cli/input/embed_options.h"
#include "cli/input/input.h"
#include "cli/team/upload.h"

#include <errno.h>

static const struct option_spec result_options[] = {
    { OPT_JSON, 0, NULL, "Print the link, and what was sent, as JSON." },
    { OPT_QUIET, 'q', NULL, "Print nothing but the link, warnings and errors." },
    { 0 },
};

static int push(const struct args *args, struct error *err)
{
    SCOPED(push_plan_free) struct push_plan plan = { 0 };
    if (args->operand_count + args_has(args, OPT_INPUT) > 1) {
        error_set(err, EINVAL, "name one profile; `hearth import` merges several");
        return EXIT_USAGE;
    }
    if (!embed_options_parse(&(struct embed_limits){ 0 }, args, err))
        return EXIT_USAGE;
    if (!push_plan_make(&plan, args, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    const char *path = args->operand_count ? args->operands[0] : input_path(args);
    return push_file(&plan, path, err) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command push_command = {
    .name = "push",
    .summary = "Send a profile to a team server, and print its link",
    .usage = "[FILE] [OPTIONS]",
    .details = "Takes any format that hearth reads, and converts it here, where the binaries are. "
               "It says which command line and source files go with it. Pushing the same profile "
               "again only applies the name, notes and labels that are given. The token comes "
               "from HEARTH_TOKEN or ~/.config/hearth/config, and must have the role write.",
    .examples = "hearth push profile.hearth --server https://hearth.example.com\n"
                "hearth push perf.data --name 'slow checkout' --label env=prod --no-source\n"
                "hearth push --share --expires 7d\n",
    .options = { .tables = { input_options, push_options, remote_options, result_options,
                             embed_options, search_options } },
    .run = push,
};
