#include "cli/recording/then_push.h"

#include "cli/base/command.h"
#include "cli/push/pushing.h"
#include "cli/recording/launch.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

const struct option_spec then_push_options[] = {
    { "push", 0, NULL,
      "Then send the profile to a team server, as `hearth push` does with the options below, and "
      "print its link" },
    { NULL },
};

static bool is_in(const struct option_spec *table, const struct option_spec *spec)
{
    while (table->name && table != spec)
        table++;
    return table->name != NULL;
}

static bool is_about_pushing(const struct option_spec *spec)
{
    return is_in(push_options, spec) || is_in(remote_options, spec);
}

static bool check_request(const struct args *args, const char *output, struct error *err)
{
    struct stat info;
    if (args_has(args, "push"))
        return (strcmp(output, "-") != 0 && (stat(output, &info) != 0 || S_ISREG(info.st_mode))) ||
               error_set(err, EINVAL,
                         "--push sends the file that is recorded, so -o must name a file");
    vec_each(given, &args->given)
        if (is_about_pushing(given->spec))
            return error_set(err, EINVAL, "--%s is about pushing; add --push", given->spec->name);
    return true;
}

int then_push_plan(struct push_plan *plan, const struct args *args,
                   const struct record_settings *settings, struct error *err)
{
    if (!check_request(args, settings->output, err))
        return EXIT_USAGE;
    if (!args_has(args, "push"))
        return 0;
    if (!push_plan_make(plan, args, err)) {
        if (err->code == EINVAL)
            return EXIT_USAGE;
        error_prefix(err, "nothing was recorded");
        return EXIT_CANNOT_RECORD;
    }
    /* It is the team's, whatever its form, so `run` must not make it its own server's. */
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
        const char *name = given->spec->name;
        bool hides_url = strcmp(name, "server") == 0 && is_url(given->value);
        buffer_printf(&line, " --%s", name);
        if (given->spec->value)
            add_shell_word(&line, strcmp(name, "token") == 0 ? "TOKEN"
                                  : hides_url                ? plan->remote.address.base
                                                             : given->value);
    }
    say("the profile is safe in %s. To try again:", path);
    fprintf(stderr, "  %s\n", buffer_text(&line));
}

int then_push(const struct push_plan *plan, struct session_result result)
{
    struct error err = { 0 };
    if (!plan->args || !result.finished || push_file(plan, result.path, &err))
        return result.status;
    say("cannot push: %s", err.text);
    say_how_to_retry(plan, result.path);
    return result.status ? result.status : EXIT_CANNOT_RECORD;
}
