#include "cli/base/command.h"
#include "cli/base/progress_line.h"
#include "cli/serve/store_location.h"
#include "core/base/text.h"
#include "server/store/copy.h"

#include <errno.h>

static const struct option_spec copy_options[] = {
    { OPT_STORE, 0, "URL", "The empty database to copy to, as in postgres://USER@HOST/DATABASE." },
    { 0 },
};

static bool copy_folder(const char *folder, struct store *to, struct error *err)
{
    SCOPED(store_release) struct store *from = NULL;
    if (become_store_owner(folder, err))
        from = store_open(&(struct store_options){ folder }, err);
    if (!from)
        return false;
    struct progress_line progress = progress_line_begin("copying");
    struct store_copy copy = { is_quiet ? NULL : progress_line_show, &progress };
    struct store_usage usage;
    bool copied = store_copy(from, to, &copy, err) && store_usage(from, &usage, err);
    progress_line_end(&progress);
    if (!copied)
        return err->code == EBUSY && error_append(err, "; repeat the command to continue");
    if (copy.was_copied)
        say("%s was copied there before, so nothing was changed", folder);
    else
        say("copied %s, with %s profile%s, its tokens and its links; sent %s of its %s files",
            folder, count_text(usage.profiles).text, usage.profiles == 1 ? "" : "s",
            count_text((int64_t)copy.objects_sent).text, count_text((int64_t)copy.objects).text);
    return true;
}

static int run_copy(const struct args *args, struct error *err)
{
    SCOPED(store_location_free) struct store_location target = { .options.creates = true };
    if (!store_location_parse(&target, args, NULL, err))
        return EXIT_USAGE;
    if (args->operand_count != 1 || strstr(args->operands[0], "://") || !target.options.objects) {
        error_set(
            err, EINVAL,
            "name one folder to copy, and where to with --store postgres://… --objects s3://…");
        return EXIT_USAGE;
    }
    /* It connects first, since the folder's owner may not be able to read ~/.pgpass. */
    SCOPED(store_release) struct store *to = store_open(&target.options, err);
    return to && copy_folder(args->operands[0], to, err) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int require_copy(const struct args *args, struct error *err)
{
    (void)args;
    error_set(err, EINVAL, "`hearth store` needs the subcommand copy");
    return EXIT_USAGE;
}

#define EXAMPLE                                                                        \
    "hearth store copy /var/lib/hearth --store postgres://hearth@db/hearth --objects " \
    "s3://profiles\n"

static const struct command copy_command = {
    .name = "store copy",
    .summary = "Copy a folder store to PostgreSQL and S3",
    .usage = "[OPTIONS] DIR",
    .details =
        "Stop the folder's server first. IDs, tokens and share links stay the same. After an "
        "interruption, repeat the command, which sends only what is missing.",
    .examples = EXAMPLE,
    .options = { .tables = { copy_options, shared_store_options } },
    .run = run_copy,
};

const struct command store_command = {
    .name = "store",
    .summary = "Move a team server's store to PostgreSQL and S3",
    .usage = "copy [OPTIONS] DIR",
    .examples = EXAMPLE,
    .run = require_copy,
    .subcommands = (const struct command *const[]){ &copy_command, NULL },
};
