#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/doctor/checks.h"
#include "collector/permissions/privileges.h"
#include "core/base/json_writer.h"
#include "core/base/text.h"

static void print_checks(const check_vec *checks)
{
    bool has_sysctl = false;
    vec_each(check, checks) {
        print_line(stdout, "%-8s %-14s %s", check->is_limited ? "limited" : "ok", check->name,
                   check->text);
        if (check->fix[0])
            print_line(stdout, "%24s$ %s", "", check->fix);
        has_sysctl |= strstr(check->fix, "sysctl ") != NULL;
    }
    if (has_sysctl)
        printf("\nA sysctl applies to every user until the next boot, and the lowest paranoid "
               "level above includes\nthe others. %sNothing was changed.\n",
               sudo_grants(CAP_SYS_ADMIN)
                   ? "With sudo, hearth needs no change to the paranoid level. "
                   : "");
}

static bool print_json(const check_vec *checks, struct error *err)
{
    struct sink out = sink_to_fd(STDOUT_FILENO);
    struct json_writer json = { .sink = &out };
    jw_object(&json, NULL);
    jw_array(&json, "checks");
    vec_each(check, checks) {
        jw_object(&json, NULL);
        jw_string(&json, "name", check->name);
        jw_bool(&json, "limited", check->is_limited);
        jw_string(&json, "text", check->text);
        jw_string(&json, "fix", check->fix);
        jw_end_object(&json);
    }
    jw_end_array(&json);
    jw_end_object(&json);
    sink_char(&out, '\n');
    return finish_stdout(&out, err);
}

static int run_doctor(const struct args *args, struct error *err)
{
    if (!args_refuse_operands(args, "doctor checks the machine as a whole", err))
        return EXIT_USAGE;
    SCOPED(vec_release) check_vec checks = { 0 };
    if (!check_machine(&checks, err))
        return EXIT_FAILURE;
    if (!args_has(args, OPT_JSON))
        print_checks(&checks);
    else if (!print_json(&checks, err))
        return EXIT_FAILURE;
    return checks.items[0].is_limited ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct option_spec doctor_options[] = { { OPT_JSON, 0, NULL, "Print JSON" }, { 0 } };

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check what this machine allows this user, and how to remove each limit",
    .usage = "[--json]",
    .details = "It changes nothing. The exit status is 1 if this user cannot record at all.",
    .examples = "hearth doctor\n"
                "sudo hearth doctor\n",
    .options = { .tables = { doctor_options } },
    .run = run_doctor,
};
