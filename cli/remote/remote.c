#include "cli/remote/remote.h"

#include "cli/base/command.h"
#include "cli/remote/config.h"
#include "core/base/io.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { DEFAULT_RETRIES = 5, MAX_RETRIES = 100 };

const struct option_spec remote_options[] = {
    { OPT_TOKEN, 0, "TOKEN",
      "The token to sign in with. Other users can see a command line, so prefer --token-file, "
      "HEARTH_TOKEN or ~/.config/hearth/config." },
    { OPT_TOKEN_FILE, 0, "FILE", "Read the token from this file." },
    { OPT_CA_FILE, 0, "FILE",
      "Trust the certificate authorities in this PEM file in place of the system's. The default is "
      "$HEARTH_CA_FILE." },
    { OPT_RETRIES, 0, "N", "Retry this many times after a transient failure (default 5)." },
    { 0 },
};

static const char *environment_token;

static const char *from_environment(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

void remote_save_environment(void)
{
    environment_token = from_environment("HEARTH_TOKEN");
}

/* The text is a URL, or a name in the config file. */
static bool find_server(struct address *address, const struct config *config, const char *text,
                        struct error *err)
{
    const struct configured_server *server = config_find(config, text);
    if (server)
        return address_parse(address, server->url, err);
    if (!is_url(text))
        return error_set(err, EINVAL,
                         "give a URL such as https://hearth.example.com, or a [NAME] from %s",
                         config->path);
    return address_parse(address, text, err);
}

/* The address's base stays empty if there is no default server. */
static bool find_default_server(struct address *address, const struct config *config,
                                struct error *err)
{
    const char *chosen = from_environment("HEARTH_SERVER");
    if (chosen)
        return find_server(address, config, chosen, err) || error_prefix(err, "HEARTH_SERVER");
    return !config->servers.count || address_parse(address, config->servers.items[0].url, err);
}

/* Two names may refer to one server, with different tokens. `name` may be NULL. */
static const struct configured_server *find_settings(const struct config *config, const char *base,
                                                     const char *name)
{
    const struct configured_server *named = name ? config_find(config, name) : NULL;
    if (named && strcmp(named->base, base) == 0)
        return named;
    vec_each(server, &config->servers)
        if (strcmp(server->base, base) == 0)
            return server;
    return NULL;
}

/* Uses the token unless one is set already. It may be NULL or empty. */
static bool offer_token(struct remote *remote, const char *token, const char *source,
                        struct error *err)
{
    if (remote->token[0] || !token || !token[0])
        return true;
    size_t length = 0;
    while (isgraph((unsigned char)token[length]))
        length++;
    /* A file, or a secret pasted into a CI system, often ends in a newline. */
    if (!length || length > MAX_CLIENT_TOKEN || token[length + strspn(token + length, " \r\n")])
        return error_set(err, EBADMSG,
                         "the token in %s must be one word of at most %d ASCII characters", source,
                         MAX_CLIENT_TOKEN);
    memcpy(remote->token, token, length);
    snprintf(remote->token_source, sizeof remote->token_source, "%s", source);
    return true;
}

static bool take_token_options(struct remote *remote, const struct args *args, struct error *err)
{
    const char *file = args_value(args, OPT_TOKEN_FILE, NULL);
    if (!file)
        return offer_token(remote, args_value(args, OPT_TOKEN, NULL), "--token", err);
    if (args_has(args, OPT_TOKEN))
        return error_set(err, EINVAL, "--token and --token-file both give the token; give one");
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!read_file(&text, "%s", file))
        return error_errno(err, "--token-file: cannot read %s", file);
    return text.size ? offer_token(remote, buffer_text(&text), file, err)
                     : error_set(err, EBADMSG, "--token-file: %s is empty", file);
}

void remote_reread_token(struct remote *remote, const struct args *args)
{
    struct remote fresh = { 0 };
    struct error ignored;
    if (args_has(args, OPT_TOKEN_FILE) && take_token_options(&fresh, args, &ignored))
        memcpy(remote->token, fresh.token, sizeof remote->token);
}

static bool choose_ca_file(struct remote *remote, const struct args *args, const char *configured,
                           struct error *err)
{
    const char *given = args_value(args, OPT_CA_FILE, from_environment("HEARTH_CA_FILE"));
    if (!given && !configured)
        return true;
    snprintf(remote->ca_file, PATH_MAX, "%s", given ? given : configured);
    return access(remote->ca_file, R_OK) == 0 ||
           error_errno(err, "cannot read the CA file %s", remote->ca_file);
}

/* The address is set. `chosen` is what --server gave, or NULL. */
static bool configure_remote(struct remote *remote, const struct args *args,
                             const struct config *config, const char *chosen, struct error *err)
{
    const char *base = remote->address.base, *named = from_environment("HEARTH_SERVER");
    const struct configured_server *settings = find_settings(config, base, chosen ? chosen : named);
    struct address preferred = { 0 };
    remote->retries = DEFAULT_RETRIES;
    if (!find_default_server(&preferred, config, err) ||
        !args_integer(args, OPT_RETRIES, 0, MAX_RETRIES, &remote->retries, err) ||
        !choose_ca_file(remote, args, settings ? settings->ca_file : NULL, err))
        return false;
    bool is_preferred = strcmp(preferred.base, base) == 0;
    if (!take_token_options(remote, args, err) ||
        !offer_token(remote, remote->address.token, "the URL", err) ||
        !offer_token(remote, is_preferred ? environment_token : NULL, "HEARTH_TOKEN", err) ||
        !offer_token(remote, is_preferred ? preferred.token : NULL, "HEARTH_SERVER", err) ||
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
    const char *chosen = args_value(args, OPT_SERVER, NULL);
    if (!config_read(&config, err))
        return false;
    if (chosen && !find_server(&remote->address, &config, chosen, err))
        return error_prefix(err, "--server");
    if (!chosen && !find_default_server(&remote->address, &config, err))
        return false;
    if (!remote->address.base[0])
        return error_set(
            err, EINVAL,
            "name the server with --server URL, HEARTH_SERVER%s or `server = URL` in %s",
            getenv("SUDO_USER") ? " (which sudo drops)" : "", config.path);
    if (!configure_remote(remote, args, &config, chosen, err))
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
        !configure_remote(remote, args, &config, NULL, err))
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
