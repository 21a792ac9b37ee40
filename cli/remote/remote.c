#include "cli/remote/remote.h"

#include "cli/base/command.h"
#include "cli/remote/config.h"
#include "core/base/io.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { USUAL_RETRIES = 5, MOST_RETRIES = 100 };

const struct option_spec remote_options[] = {
    { "token", 0, "TOKEN",
      "The token to sign in with. Other users can see a command line, so prefer --token-file, "
      "HEARTH_TOKEN or ~/.config/hearth/config." },
    { "token-file", 0, "FILE", "Read the token from this file." },
    { "ca-file", 0, "FILE",
      "Trust the certificate authorities in this PEM file in place of the system's. The default is "
      "$HEARTH_CA_FILE." },
    { "retries", 0, "N", "Try again this often after a fault that may pass (default 5)." },
    { NULL },
};

static const char *environment_token;

static const char *from_environment(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

void remote_note_environment(void)
{
    environment_token = from_environment("HEARTH_TOKEN");
}

/* The text is a URL, or a name in the config file. */
static bool find_server(struct address *address, const struct config *config, const char *text,
                        struct error *err)
{
    vec_each(server, &config->servers)
        if (server->name && strcmp(server->name, text) == 0)
            return address_parse(address, server->url, err);
    if (!is_url(text))
        return error_set(err, EINVAL,
                         "give a URL such as https://hearth.example.com, or a [NAME] from %s",
                         config->path);
    return address_parse(address, text, err);
}

/* Its base stays empty if there is none. */
static bool find_usual_server(struct address *address, const struct config *config,
                              struct error *err)
{
    const char *chosen = from_environment("HEARTH_SERVER");
    if (chosen)
        return find_server(address, config, chosen, err) || error_prefix(err, "HEARTH_SERVER");
    return !config->servers.count || address_parse(address, config->servers.items[0].url, err);
}

/* Two names may stand for one server, with different tokens. `name` may be NULL. */
static const struct configured_server *find_settings(const struct config *config, const char *base,
                                                     const char *name)
{
    const struct configured_server *first = NULL;
    vec_each(server, &config->servers) {
        if (strcmp(server->base, base) != 0)
            continue;
        if (name && server->name && strcmp(server->name, name) == 0)
            return server;
        first = first ? first : server;
    }
    return first;
}

/* Unless there is one already. The token may be NULL or empty. */
static bool offer_token(struct remote *remote, const char *token, const char *source,
                        struct error *err)
{
    if (remote->token[0] || !token || !token[0])
        return true;
    size_t length = 0;
    while (isgraph((unsigned char)token[length]))
        length++;
    /* A file, or a secret pasted into a CI system, often ends in a newline. */
    if (!length || length > LONGEST_CLIENT_TOKEN || token[length + strspn(token + length, " \r\n")])
        return error_set(err, EBADMSG,
                         "the token in %s must be one word of at most %d ASCII characters", source,
                         LONGEST_CLIENT_TOKEN);
    memcpy(remote->token, token, length);
    snprintf(remote->token_source, sizeof remote->token_source, "%s", source);
    return true;
}

static bool take_token_options(struct remote *remote, const struct args *args, struct error *err)
{
    const char *file = args_value(args, "token-file", NULL);
    if (!file)
        return offer_token(remote, args_value(args, "token", NULL), "--token", err);
    if (args_has(args, "token"))
        return error_set(err, EINVAL, "--token and --token-file both give the token; give one");
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!read_file(&text, "%s", file))
        return error_errno(err, "--token-file: cannot read %s", file);
    return text.size ? offer_token(remote, buffer_text(&text), file, err)
                     : error_set(err, EBADMSG, "--token-file: %s is empty", file);
}

static bool choose_ca_file(struct remote *remote, const struct args *args, const char *configured,
                           const char *config_path, struct error *err)
{
    const char *given = args_value(args, "ca-file", from_environment("HEARTH_CA_FILE"));
    if (!given && !configured)
        return true;
    int folder =
        given || configured[0] == '/' ? 0 : (int)(path_basename(config_path) - config_path);
    snprintf(remote->ca_file, PATH_MAX, "%.*s%s", folder, config_path, given ? given : configured);
    return access(remote->ca_file, R_OK) == 0 ||
           error_errno(err, "cannot read the CA file %s", remote->ca_file);
}

/* The address is set. `chosen` is what --server gave, or NULL. */
static bool equip(struct remote *remote, const struct args *args, const struct config *config,
                  const char *chosen, struct error *err)
{
    const char *base = remote->address.base, *named = from_environment("HEARTH_SERVER");
    const struct configured_server *settings = find_settings(config, base, chosen ? chosen : named);
    struct address usual = { 0 };
    remote->retries = USUAL_RETRIES;
    remote->quiet = args_has(args, "quiet");
    if (!find_usual_server(&usual, config, err) ||
        !args_integer(args, "retries", 0, MOST_RETRIES, &remote->retries, err) ||
        !choose_ca_file(remote, args, settings ? settings->ca_file : NULL, config->path, err))
        return false;
    bool is_usual = strcmp(usual.base, base) == 0;
    if (!take_token_options(remote, args, err) ||
        !offer_token(remote, remote->address.token, "the URL", err) ||
        !offer_token(remote, is_usual ? environment_token : NULL, "HEARTH_TOKEN", err) ||
        !offer_token(remote, is_usual ? usual.token : NULL, "HEARTH_SERVER", err) ||
        !offer_token(remote, settings ? settings->token : NULL, config->path, err) ||
        !offer_token(remote, chosen && !named ? environment_token : NULL, "HEARTH_TOKEN", err))
        return false;
    remote->withheld_token = environment_token && !remote->token[0];
    return true;
}

static void warn_if_plain(const struct remote *remote)
{
    if (!remote->address.is_secure && !remote->address.is_loopback)
        say("warning: %s is plain HTTP, so the network can read the profile%s; use https",
            remote->address.base, remote->token[0] ? " and the token" : "");
}

bool remote_of_team(struct remote *remote, const struct args *args, struct error *err)
{
    *remote = (struct remote){ 0 };
    SCOPED(config_free) struct config config = { 0 };
    const char *chosen = args_value(args, "server", NULL);
    if (!config_read(&config, err))
        return false;
    if (chosen && !find_server(&remote->address, &config, chosen, err))
        return error_prefix(err, "--server");
    if (!chosen && !find_usual_server(&remote->address, &config, err))
        return false;
    if (!remote->address.base[0])
        return error_set(
            err, EINVAL,
            "name the server with --server URL, HEARTH_SERVER%s or `server = URL` in %s",
            getenv("SUDO_USER") ? " (which sudo drops)" : "", config.path);
    if (!equip(remote, args, &config, chosen, err))
        return false;
    if (!remote->token[0]) {
        error_set(err, EACCES, "there is no token for %s", remote->address.base);
        return remote_advise_on_token(remote, err);
    }
    warn_if_plain(remote);
    return true;
}

bool remote_of_url(struct remote *remote, const struct args *args, const char *url,
                   struct error *err)
{
    *remote = (struct remote){ 0 };
    SCOPED(config_free) struct config config = { 0 };
    if (!address_parse(&remote->address, url, err) || !config_read(&config, err) ||
        !equip(remote, args, &config, NULL, err))
        return false;
    if (remote->address.kind != ADDRESS_PROFILE)
        remote->token[0] = '\0';
    warn_if_plain(remote);
    return true;
}

bool remote_advise_on_token(const struct remote *remote, struct error *err)
{
    if (remote->token[0])
        return error_append(err,
                            "; check the one in %s, or ask for a new one from `hearth token "
                            "create`",
                            remote->token_source);
    if (remote->withheld_token)
        return error_append(err,
                            "; HEARTH_TOKEN goes only to the server that it is for, so if that is "
                            "this one, set HEARTH_SERVER=%s",
                            remote->address.base);
    return error_append(
        err,
        "; set HEARTH_SERVER=%s and HEARTH_TOKEN%s, or give `server` and `token` in "
        "~/.config/hearth/config",
        remote->address.base,
        getenv("SUDO_USER") ? " (and keep them with sudo --preserve-env)" : "");
}
