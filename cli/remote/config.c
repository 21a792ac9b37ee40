#include "cli/remote/config.h"

#include "cli/base/account.h"
#include "cli/base/command.h"
#include "core/base/io.h"

#include <ctype.h>
#include <errno.h>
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

static char *trim(char *text)
{
    for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]);)
        text[--end] = '\0';
    return text + strspn(text, " \t");
}

static bool begin_server(struct config *config, const char *name, int line, struct error *err)
{
    vec_each(server, &config->servers)
        if (server->name && strcmp(server->name, name) == 0)
            return error_set(err, EBADMSG, "line %d has this name already", server->line);
    return vec_push(&config->servers, (struct configured_server){ name, .line = line }) ||
           error_no_memory(err);
}

static bool parse_line(struct config *config, char *text, int line, struct error *err)
{
    if (!text[0] || text[0] == '#')
        return true;
    char *last = text + strlen(text) - 1, *value = text;
    if (text[0] == '[' && *last == ']') {
        *last = '\0';
        return begin_server(config, trim(text + 1), line, err);
    }
    if (!config->servers.count && !begin_server(config, NULL, line, err))
        return false;
    struct configured_server *server = &vec_last(&config->servers);
    const char *key = trim(strsep(&value, "="));
    const char **member = strcmp(key, "server") == 0    ? &server->url
                          : strcmp(key, "token") == 0   ? &server->token
                          : strcmp(key, "ca-file") == 0 ? &server->ca_file
                                                        : NULL;
    if (!member || !value || !*(value = trim(value)))
        return error_set(err, EBADMSG,
                         "a line is `server = URL`, `token = TOKEN`, `ca-file = FILE`, `[NAME]` or "
                         "a comment that begins with #");
    if (*member)
        return error_set(err, EBADMSG, "a second %s; begin each further server with `[NAME]`", key);
    *member = value;
    return true;
}

static bool place_server(struct configured_server *server, struct error *err)
{
    struct address address;
    if (!server->url)
        return error_set(err, EBADMSG,
                         "this needs a line `server = URL`, which says whom it is for");
    if (!address_parse(&address, server->url, err))
        return false;
    if (address.token[0])
        return error_set(err, EBADMSG, "give the token a line of its own, as `token = TOKEN`");
    memcpy(server->base, address.base, sizeof server->base);
    return true;
}

static bool parse(struct config *config, struct error *err)
{
    char *rest = (char *)buffer_text(&config->text);
    if (config->text.failed)
        return error_no_memory(err);
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(rest, byte_order_mark, strlen(byte_order_mark)) == 0)
        rest += strlen(byte_order_mark);
    for (int line = 1; rest && config->text.size; line++)
        if (!parse_line(config, trim(strsep(&rest, "\n")), line, err))
            return error_prefix(err, "%s:%d", config->path, line);
    vec_each(server, &config->servers)
        if (!place_server(server, err))
            return error_prefix(err, "%s:%d", config->path, server->line);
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
    if (fd < 0 || !read_all(fd, &config->text))
        return error_errno(err, "cannot read %s", config->path);
    if (!parse(config, err)) {
        err->code = EBADMSG; /* and not wrong usage */
        return false;
    }
    warn_if_exposed(config, fd);
    return true;
}

void config_free(struct config *config)
{
    buffer_free(&config->text);
    vec_free(&config->servers);
}
