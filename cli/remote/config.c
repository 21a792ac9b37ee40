#include "cli/remote/config.h"

#include "cli/base/account.h"
#include "cli/base/command.h"
#include "core/base/io.h"
#include "core/formats/import/text_reader.h"

#include <errno.h>
#include <ini.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static void find_path(char path[PATH_MAX], const struct account *caller)
{
    const char *chosen = getenv("XDG_CONFIG_HOME"), *home = caller ? caller->home : getenv("HOME");
    if (chosen && chosen[0] == '/') {
        snprintf(path, PATH_MAX, "%s/hearth/config", chosen);
        return;
    }
    const struct passwd *entry = home && home[0] ? NULL : getpwuid(geteuid());
    snprintf(path, PATH_MAX, "%.4000s/.config/hearth/config",
             entry  ? entry->pw_dir
             : home ? home
                    : "");
}

struct parser {
    struct config *config;
    struct text_reader text;
    char *line;       /* the current line, without its indentation */
    const char *copy; /* as much of it as fits in inih's buffer */
    struct error *err;
    bool failed;
};

#define EXPECTED_LINE                                                                          \
    "a line is `server = URL`, `token = TOKEN`, `ca-file = FILE`, `[NAME]` or a comment that " \
    "begins with # or ;"

static bool begin_server(struct parser *p, const char *name)
{
    vec_each(server, &p->config->servers)
        if (server->name && strcmp(server->name, name) == 0)
            return error_set(p->err, EBADMSG, "line %" PRIu64 " has this name already",
                             server->line);
    struct configured_server server = { .name = name ? strdup(name) : NULL,
                                        .line = p->text.number };
    if ((!name || server.name) && vec_push(&p->config->servers, server))
        return true;
    free(server.name);
    return error_no_memory(p->err);
}

static char *trim(char *text, size_t length)
{
    while (length && is_blank(text[length - 1]))
        length--;
    text[length] = '\0';
    return (char *)skip_blanks(text);
}

/* A comment needs a blank before it, since tokens and URLs may contain both characters. */
static char *without_comment(char *text)
{
    size_t length = 0;
    while (text[length] && !(length && is_blank(text[length - 1]) && strchr("#;", text[length])))
        length++;
    return trim(text, length);
}

/* inih's reader. It removes the indentation, which inih takes for a continuation line, and starts
 * sections itself, because inih shortens their names to 49 bytes and does not report empty ones. */
static char *read_line(char *copy, int capacity, void *parser)
{
    struct parser *p = parser;
    if (p->failed || !text_next_line(&p->text, p->err))
        return NULL;
    p->line = (char *)skip_blanks(p->text.line);
    p->copy = copy;
    snprintf(copy, (size_t)capacity, "%.*s\n", capacity - 3, p->line);
    if (p->line[0] != '[')
        return copy;
    if (!ends_with(p->line, "]"))
        without_comment(p->line);
    if (ends_with(p->line, "]"))
        p->failed = !begin_server(p, trim(p->line + 1, strlen(p->line) - 2));
    else
        p->failed = !error_set(p->err, EBADMSG, EXPECTED_LINE);
    copy[0] = '\0';
    return copy;
}

/* The path is relative to the config file. It may itself contain what looks like a comment. */
static bool set_ca_file(struct parser *p, char **member, char *value)
{
    const char *folder = p->config->path;
    int folder_length = value[0] == '/' ? 0 : (int)(path_basename(folder) - folder);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", folder_length, folder, value);
    if (access(path, F_OK) != 0)
        snprintf(path, sizeof path, "%.*s%s", folder_length, folder, without_comment(value));
    *member = strdup(path);
    return *member || error_no_memory(p->err);
}

static bool set_value(struct parser *p, const char *key, char *value)
{
    if (!p->config->servers.count && !begin_server(p, NULL))
        return false;
    struct configured_server *server = &vec_last(&p->config->servers);
    char **member = NULL;
    if (strcasecmp(key, "server") == 0)
        member = &server->url;
    else if (strcasecmp(key, "token") == 0)
        member = &server->token;
    else if (strcasecmp(key, "ca-file") == 0)
        member = &server->ca_file;
    if (!member || !value[0])
        return error_set(p->err, EBADMSG, EXPECTED_LINE);
    if (*member)
        return error_set(p->err, EBADMSG, "a second %s; begin each further server with `[NAME]`",
                         key);
    if (member == &server->ca_file)
        return set_ca_file(p, member, value);
    *member = strdup(without_comment(value));
    return *member || error_no_memory(p->err);
}

/* inih's handler. The value is taken from the whole line, because inih's buffer has only 200 bytes
 * and it would take a token that starts with a semicolon for a comment. */
static int on_setting(void *parser, const char *section, const char *key, const char *value)
{
    (void)section;
    struct parser *p = parser;
    p->failed = !set_value(p, key, (char *)skip_blanks(p->line + (value - p->copy)));
    return !p->failed;
}

static bool check_server(struct configured_server *server, struct error *err)
{
    struct address address;
    if (!server->url)
        return error_set(err, EBADMSG,
                         "this needs a line `server = URL`, which names the server that it is for");
    if (!address_parse(&address, server->url, err))
        return false;
    if (address.token[0])
        return error_set(err, EBADMSG, "give the token a line of its own, as `token = TOKEN`");
    memcpy(server->base, address.base, sizeof server->base);
    return true;
}

static bool parse(struct config *config, int fd, struct error *err)
{
    SCOPED(source_free) struct source source = { .fd = fd };
    struct parser p = { .config = config, .text.source = &source, .err = err };
    if (!source_begin(&source, err))
        return error_prefix(err, "%s", config->path);
    int bad_line = ini_parse_stream(read_line, &p, on_setting, &p);
    text_close(&p.text);
    if (bad_line && (!p.failed || (uint64_t)bad_line < p.text.number))
        return error_set(err, EBADMSG, "%s:%d: " EXPECTED_LINE, config->path, bad_line);
    if (p.failed)
        return error_prefix(err, "%s:%" PRIu64, config->path, p.text.number);
    if (p.text.failed)
        return error_prefix(err, "%s", config->path);
    vec_each(server, &config->servers)
        if (!check_server(server, err))
            return error_prefix(err, "%s:%" PRIu64, config->path, server->line);
    return true;
}

static void warn_if_exposed(const struct config *config, int fd)
{
    struct stat status;
    bool has_token = false;
    vec_each(server, &config->servers)
        has_token |= server->token != NULL;
    if (has_token && fstat(fd, &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)))
        say("warning: other users can reach the tokens in %s; run `chmod 600` on it", config->path);
}

bool config_read(struct config *config, struct error *err)
{
    struct account caller;
    bool is_sudo = account_of_sudo_caller(&caller);
    find_path(config->path, is_sudo ? &caller : NULL);
    struct file_view view = is_sudo ? account_view(&caller) : (struct file_view){ .root = -1 };
    SCOPED(close_fd) int fd = file_view_open_as_program(&view, config->path);
    /* A service's HOME is often a folder that it cannot enter, which is no fault of the file's. */
    struct stat status;
    if (fd < 0 && stat(config->path, &status) != 0)
        return true;
    if (fd < 0)
        return error_errno(err, "cannot read %s", config->path);
    if (!parse(config, fd, err)) {
        err->code = EBADMSG; /* and not wrong usage */
        return false;
    }
    warn_if_exposed(config, fd);
    return true;
}

void config_free(struct config *config)
{
    vec_each(server, &config->servers) {
        free(server->name);
        free(server->url);
        free(server->token);
        free(server->ca_file);
    }
    vec_free(&config->servers);
}

const struct configured_server *config_find(const struct config *config, const char *name)
{
    const struct configured_server *found = NULL;
    vec_each(server, &config->servers)
        if (server->name && strcasecmp(server->name, name) == 0 &&
            (!found || strcmp(server->name, name) == 0))
            found = server;
    return found;
}
