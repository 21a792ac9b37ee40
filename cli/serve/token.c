#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/serve/store_location.h"
#include "core/base/json_writer.h"
#include "core/base/text.h"
#include "server/access/access.h"
#include "server/store/store.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <time.h>

static const struct option_spec store_option[] = {
    { OPT_STORE, 0, "DIR|URL",
      "The folder or the database of `hearth serve --store`. The default is $HEARTH_STORE." },
    { 0 },
};

static const struct option_spec create_options[] = {
    { OPT_ROLE, 0, "ROLE",
      "read, write (also upload, edit, share and delete) or admin. The default is read." },
    { 0 },
};

static const struct option_spec list_options[] = {
    { OPT_JSON, 0, NULL, "Print JSON." },
    { 0 },
};

static const struct option_spec revoke_options[] = {
    { OPT_LINKS, 0, NULL,
      "Also end the share links that it made, as for a token that has leaked. This works after "
      "the token is gone too." },
    { 0 },
};

/* Returns an exit status. */
static int open_store(struct store **store, const struct args *args, bool creates,
                      struct error *err)
{
    SCOPED(store_location_free)
    struct store_location where = { .options = { .creates = creates, .only_tokens = true } };
    if (!store_location_parse(&where, args, getenv("HEARTH_STORE"), err))
        return EXIT_USAGE;
    const char *location = where.options.location;
    if (!location || !location[0]) {
        error_set(err, EINVAL, "name the server's folder or database with --store");
        return EXIT_USAGE;
    }
    if (is_database_url(location) || become_store_owner(location, err))
        *store = store_open(&where.options, err);
    return *store ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool take_name(struct token *token, const struct args *args, struct error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.@";
    const char *name = args->operand_count == 1 ? args->operands[0] : "";
    if (!name[0] || name[strspn(name, allowed)] || strlen(name) > MAX_TOKEN_NAME)
        return error_set(err, EINVAL,
                         "give one name for the token, of up to %d letters, digits and _-.@",
                         MAX_TOKEN_NAME);
    snprintf(token->name, sizeof token->name, "%s", name);
    return true;
}

static bool take_role(struct token *token, const struct args *args, struct error *err)
{
    const char *role = args_value(args, OPT_ROLE, privilege_names[PRIVILEGE_READ]);
    for (token->privilege = PRIVILEGE_READ; privilege_names[token->privilege]; token->privilege++)
        if (strcmp(role, privilege_names[token->privilege]) == 0)
            return true;
    return error_set(err, EINVAL, "--role takes read, write or admin, not '%s'", role);
}

static int create_token(const struct args *args, struct error *err)
{
    struct token token = { .created = time(NULL) };
    SCOPED(store_release) struct store *store = NULL;
    struct secret random;
    char secret[sizeof NAMED_TOKEN_PREFIX + sizeof random.text];
    if (!take_name(&token, args, err) || !take_role(&token, args, err))
        return EXIT_USAGE;
    int status = open_store(&store, args, true, err);
    if (status || !secret_make(&random, err))
        return status ? status : EXIT_FAILURE;
    snprintf(secret, sizeof secret, NAMED_TOKEN_PREFIX "%s", random.text);
    if (!store_add_token(store, &token, secret, err))
        return EXIT_FAILURE;
    signal(SIGPIPE, SIG_IGN);
    if (dprintf(STDOUT_FILENO, "%s\n", secret) < 0) {
        /* A token that was not printed is unusable, and would still occupy its name. */
        error_set(err, errno, "%s", strerror(errno));
        explain_stdout_failure(err);
        if (!store_revoke_token(store, &(struct revocation){ token.name }, &(struct error){ 0 }))
            error_append(err, ", after `hearth token revoke %s`", token.name);
        return EXIT_FAILURE;
    }
    say("made the %s token %s. Only its hash is kept, so it cannot be shown again",
        privilege_names[token.privilege], token.name);
    return EXIT_SUCCESS;
}

static bool print_json(const token_list *tokens, struct error *err)
{
    SCOPED(sink_free) struct sink out = sink_to_fd(STDOUT_FILENO);
    struct json_writer json = { .sink = &out };
    jw_object(&json, NULL);
    jw_array(&json, "tokens");
    vec_each(token, tokens) {
        jw_object(&json, NULL);
        jw_string(&json, "name", token->name);
        jw_string(&json, "role", privilege_names[token->privilege]);
        jw_int(&json, "created_unix", token->created);
        jw_end_object(&json);
    }
    jw_end_array(&json);
    jw_end_object(&json);
    sink_char(&out, '\n');
    return finish_stdout(&out, err);
}

static void print_table(const token_list *tokens)
{
    if (!tokens->count)
        say("the store has no tokens; `hearth token create NAME` makes one");
    else
        printf("%-5s  %-16s  %s\n", "Role", "Created", "Name");
    vec_each(token, tokens) {
        char created[32] = "";
        struct tm parts;
        if (localtime_r(&(time_t){ token->created }, &parts))
            strftime(created, sizeof created, "%F %R", &parts);
        print_line(stdout, "%-5s  %-16s  %s", privilege_names[token->privilege], created,
                   token->name);
    }
}

static int list_tokens(const struct args *args, struct error *err)
{
    SCOPED(store_release) struct store *store = NULL;
    SCOPED(vec_release) token_list tokens = { 0 };
    if (!args_refuse_operands(args, "name the folder with --store", err))
        return EXIT_USAGE;
    int status = open_store(&store, args, false, err);
    if (status || !store_list_tokens(store, &tokens, err))
        return status ? status : EXIT_FAILURE;
    if (args_has(args, OPT_JSON))
        return print_json(&tokens, err) ? EXIT_SUCCESS : EXIT_FAILURE;
    print_table(&tokens);
    return EXIT_SUCCESS;
}

static void describe_revocation(const struct revocation *done)
{
    struct short_text count = count_text(done->links);
    const char *links = done->links == 1 ? "share link" : "share links";
    if (!done->links)
        say("revoked %s, which has no share links", done->name);
    else if (!done->ends_links)
        say("revoked %s, but not its %s %s; for that, repeat the command with --links", done->name,
            count.text, links);
    else if (done->had_token)
        say("revoked %s and its %s %s", done->name, count.text, links);
    else
        say("revoked the %s %s that %s left", count.text, links, done->name);
}

static int revoke_token(const struct args *args, struct error *err)
{
    struct token token;
    SCOPED(store_release) struct store *store = NULL;
    if (!take_name(&token, args, err))
        return EXIT_USAGE;
    int status = open_store(&store, args, false, err);
    struct revocation revocation = { token.name, args_has(args, OPT_LINKS), time(NULL) };
    if (status || !store_revoke_token(store, &revocation, err))
        return status ? status : EXIT_FAILURE;
    describe_revocation(&revocation);
    return EXIT_SUCCESS;
}

static int ask_for_subcommand(const struct args *args, struct error *err)
{
    (void)args;
    error_set(err, EINVAL, "`hearth token` needs one of create, list and revoke");
    return EXIT_USAGE;
}

static const struct command create_command = {
    .name = "token create",
    .summary = "Make a named token, and print it once",
    .usage = "[OPTIONS] NAME",
    .examples = "hearth token create --store /var/lib/hearth --role write ci\n",
    .options = { .tables = { store_option, create_options, shared_store_options } },
    .run = create_token,
};

static const struct command list_command = {
    .name = "token list",
    .summary = "List the tokens' names and roles",
    .usage = "[OPTIONS]",
    .examples = "hearth token list --store /var/lib/hearth\n",
    .options = { .tables = { store_option, list_options, shared_store_options } },
    .run = list_tokens,
};

static const struct command revoke_command = {
    .name = "token revoke",
    .summary = "End a token",
    .usage = "[OPTIONS] NAME",
    .examples = "hearth token revoke --store /var/lib/hearth ci\n"
                "hearth token revoke --store /var/lib/hearth --links leaked\n",
    .options = { .tables = { store_option, revoke_options, shared_store_options } },
    .run = revoke_token,
};

const struct command token_command = {
    .name = "token",
    .summary = "Manage the tokens of a team server",
    .usage = "create|list|revoke [OPTIONS]",
    .details =
        "For a folder, run it on the server's machine, as the store's owner or root. A server "
        "that is running sees each change at once.",
    .examples = "hearth token create --store /var/lib/hearth --role write ci\n"
                "hearth token list --store /var/lib/hearth\n"
                "hearth token revoke --store /var/lib/hearth ci\n",
    .run = ask_for_subcommand,
    .subcommands =
        (const struct command *const[]){ &create_command, &list_command, &revoke_command, NULL },
};
