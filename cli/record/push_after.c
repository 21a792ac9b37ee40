#include "cli/record/push_after.h"

#include "cli/base/command.h"
#include "cli/record/destination.h"
#include "cli/team/upload.h"
#include "core/commands/command_line.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

const struct option_spec push_after_options[] = {
    { OPT_PUSH, 0, NULL,
      "Then send the profile to a team server, as `hearth push` does with the options below, and "
      "print its link" },
    { 0 },
};

static bool is_about_pushing(const struct option_spec *spec)
{
    return option_table_has(push_options, spec) || option_table_has(remote_options, spec);
}

static bool check_request(const struct args *args, const char *output, struct error *err)
{
    if (args_has(args, OPT_PUSH) && !destination_is_file(output))
        return error_set(err, EINVAL,
                         "--push sends the file that is recorded, so -o must name a file");
    if (args_has(args, OPT_PUSH))
        return true;
    vec_each(given, &args->given)
        if (is_about_pushing(given->spec))
            return error_set(err, EINVAL, "--%s applies only to pushing; add --push",
                             option_name(given->spec->id));
    return true;
}

int push_after_plan(struct push_plan *plan, const struct args *args,
                    const struct record_settings *settings, struct error *err)
{
    if (!check_request(args, settings->output, err))
        return EXIT_USAGE;
    if (!args_has(args, OPT_PUSH))
        return 0;
    if (!push_plan_make(plan, args, err)) {
        if (err->code == EINVAL)
            return EXIT_USAGE;
        error_prefix(err, "nothing was recorded");
        return EXIT_CANNOT_RECORD;
    }
    /* This token belongs to the team server, so `run` must not use it for its own server. */
    unsetenv("HEARTH_TOKEN");
    const char *typed = getenv("SUDO_COMMAND");
    if (typed && strstr(typed, plan->remote.token))
        unsetenv("SUDO_COMMAND");
    return 0;
}

static void say_how_to_retry(const struct push_plan *plan, const char *path)
{
    SCOPED(buffer_free) struct buffer line = { 0 };
    buffer_add_text(&line, "hearth push -i");
    add_shell_word(&line, path);
    vec_each(given, &plan->args->given) {
        if (!is_about_pushing(given->spec))
            continue;
        enum option_id id = given->spec->id;
        bool hides_url = id == OPT_SERVER && is_url(given->value);
        buffer_printf(&line, " --%s", option_name(id));
        if (given->spec->value)
            add_shell_word(&line, id == OPT_TOKEN ? "TOKEN"
                                  : hides_url     ? plan->remote.address.base
                                                  : given->value);
    }
    say("the profile is safe in %s. To try again:", path);
    fprintf(stderr, "  %s\n", buffer_text(&line));
}

int push_after(const struct push_plan *plan, struct session_result result)
{
    struct error err = { 0 };
    if (!plan->args || !result.finished || push_file(plan, result.path, &err))
        return result.status;
    say("cannot push: %s", err.text);
    say_how_to_retry(plan, result.path);
    return result.status ? result.status : EXIT_CANNOT_RECORD;
}
