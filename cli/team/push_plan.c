#include "cli/team/push_plan.h"

#include "cli/base/command.h"
#include "cli/remote/http.h"
#include "core/profile/redact.h"
#include "server/profiles/entries.h"

#include <errno.h>

const struct option_spec push_options[] = {
    { OPT_SERVER, 0, "URL",
      "The team server, or its name in ~/.config/hearth/config. The default is $HEARTH_SERVER, or "
      "else the first in that file." },
    { OPT_NAME, 0, "NAME", "The profile's name in the list. The default is the file's." },
    { OPT_LABEL, 0, "KEY=VALUE",
      "A label to find it by. May be repeated. host, command and commit are filled in unless "
      "given." },
    { OPT_NOTES, 0, "TEXT", "Notes to show with it." },
    { OPT_NO_COMMANDS, 0, NULL,
      "Keep the command's arguments, and the fields of tracepoints, off the server." },
    { OPT_SHARE, 0, NULL, "Print a read-only link that needs no token." },
    { OPT_SHOW_ARGUMENTS, 0, NULL,
      "Let that link show the command's arguments, and not only its program." },
    { OPT_EXPIRES, 0, "TIME",
      "End that link after this long, as in 7d or 12h. By default it lasts as long as the "
      "profile." },
    { OPT_OMIT, 0, "PARTS", "Hide some of source,code,commands from those who have that link." },
    { 0 },
};

static bool take_label(struct entry *metadata, const char *text, struct error *err)
{
    size_t length = strcspn(text, "=");
    if (!text[length] || !text[length + 1])
        return error_set(err, EINVAL, "'%s' has no value; write KEY=VALUE, as in keep=yes", text);
    SCOPED(free_pointer) char *key = strndup(text, length);
    return key ? entry_take_label(metadata, key, text + length + 1, err) : error_no_memory(err);
}

static bool parse_metadata(struct entry *metadata, const struct args *args, struct error *err)
{
    static const struct {
        enum option_id option;
        bool (*take)(struct entry *, const char *, struct error *);
    } takers[] = { { OPT_NAME, entry_take_name },
                   { OPT_NOTES, entry_take_notes },
                   { OPT_LABEL, take_label } };
    vec_each(given, &args->given)
        for (size_t i = 0; i < COUNT_OF(takers); i++)
            if (given->spec->id == takers[i].option && !takers[i].take(metadata, given->value, err))
                return error_prefix(err, "--%s", option_name(takers[i].option));
    return true;
}

static bool write_omissions(struct json_writer *json, const char *list, struct error *err)
{
    for (const char *at = list;; at++) {
        size_t length = strcspn(at, ",");
        const char *const *part = omission_names;
        while (*part && (strlen(*part) != length || strncmp(*part, at, length) != 0))
            part++;
        if (!*part)
            return error_set(err, EINVAL, "--omit takes some of source,code,commands, not '%s'",
                             list);
        jw_string(json, NULL, *part);
        if (!*(at += length))
            return true;
    }
}

static bool omits_commands(const struct args *args)
{
    vec_each(given, &args->given)
        if (given->spec->id == OPT_OMIT && strstr(given->value, "commands"))
            return true;
    return false;
}

static bool check_share_options(const struct args *args, struct error *err)
{
    static const enum option_id options[] = { OPT_EXPIRES, OPT_OMIT, OPT_SHOW_ARGUMENTS };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (args_has(args, options[i]) && !args_has(args, OPT_SHARE))
            return error_set(err, EINVAL, "--%s is about a share link; add --share",
                             option_name(options[i]));
    if (args_has(args, OPT_SHOW_ARGUMENTS) &&
        (args_has(args, OPT_NO_COMMANDS) || omits_commands(args)))
        return error_set(err, EINVAL, "--show-arguments and %s contradict each other; give one",
                         omits_commands(args) ? "--omit commands" : "--no-commands");
    return true;
}

bool share_request_write(struct buffer *request, const struct args *args, const char *base_id,
                         struct error *err)
{
    const char *expiry = args_value(args, OPT_EXPIRES, NULL);
    if (!check_share_options(args, err))
        return false;
    if (!args_has(args, OPT_SHARE))
        return true;
    int64_t ns = 0;
    if (expiry && (!expiry[strspn(expiry, "0123456789.")] ||
                   !args_duration(args, OPT_EXPIRES, &ns, err) || ns < NS_PER_SECOND))
        return error_set(err, EINVAL,
                         "--expires needs a unit and a second or more, as in 7d or 12h");
    SCOPED(sink_free) struct sink out = sink_to_memory(request);
    struct json_writer json = { .sink = &out };
    jw_object(&json, NULL);
    if (base_id)
        jw_string(&json, "base", base_id);
    if (expiry)
        jw_int(&json, "expires_in", ns / NS_PER_SECOND);
    if (args_has(args, OPT_SHOW_ARGUMENTS))
        jw_bool(&json, "arguments", true);
    jw_array(&json, "omit");
    vec_each(given, &args->given)
        if (given->spec->id == OPT_OMIT && !write_omissions(&json, given->value, err))
            return false;
    jw_end_array(&json);
    jw_end_object(&json);
    return sink_finish(&out, err);
}

static bool check_server(const struct remote *remote, struct error *err)
{
    const char *base = remote->address.base;
    SCOPED(http_reply_free) struct http_reply reply = { 0 };
    if (!http_send(remote, &(struct http_request){ "GET", "/api/v1/session" }, &reply, err) &&
        reply.status != 404)
        return false;
    const struct json *session = http_reply_json(&reply);
    const char *role = json_text(session, "role");
    if (!role[0])
        return error_set(err, EPROTO,
                         "%s is not a hearth server, or is too old; check the "
                         "URL, with its path if it is behind a proxy",
                         base);
    if (strcmp(role, privilege_names[PRIVILEGE_READ]) == 0)
        return error_set(err, EACCES,
                         "the token in %s may only read from %s; ask for one from "
                         "`hearth token create --role write`",
                         remote->token_source, base);
    if (json_kind(json_get(session, "lasting")) == JSON_KIND_FALSE)
        note("%s has no --store, so it keeps the profile only until it stops", base);
    return true;
}

bool push_plan_make(struct push_plan *plan, const struct args *args, struct error *err)
{
    plan->args = args;
    return parse_metadata(&plan->metadata, args, err) &&
           share_request_write(&plan->share_request, args, NULL, err) &&
           remote_of_team(&plan->remote, args, err) && check_server(&plan->remote, err);
}

void push_plan_free(struct push_plan *plan)
{
    entry_free(&plan->metadata);
    buffer_free(&plan->share_request);
}
