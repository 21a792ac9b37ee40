#include "server/access/access_log.h"

#include "core/base/io.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { MAX_WAIT_MS = 200 };

void log_record_set_client(struct log_record *log_record, const struct sockaddr *peer,
                           const char *forwarded_for)
{
    if (peer && peer->sa_family == AF_INET)
        inet_ntop(AF_INET, &((const struct sockaddr_in *)peer)->sin_addr, log_record->peer,
                  sizeof log_record->peer);
    else if (peer && peer->sa_family == AF_INET6)
        inet_ntop(AF_INET6, &((const struct sockaddr_in6 *)peer)->sin6_addr, log_record->peer,
                  sizeof log_record->peer);
    if (!forwarded_for)
        return;
    /* The last address is the one that the nearest proxy added. */
    const char *comma = strrchr(forwarded_for, ','), *last = comma ? comma + 1 : forwarded_for;
    int family = strchr(last, ':') ? AF_INET6 : AF_INET;
    struct in6_addr address;
    if (inet_pton(family, last + strspn(last, " "), &address) == 1)
        inet_ntop(family, &address, log_record->forwarded_for, sizeof log_record->forwarded_for);
}

void log_record_set_request(struct log_record *log_record, const char *method, const char *path,
                            const struct access *access)
{
    static const char *const methods[] = { "GET",   "HEAD",   "POST",   "PUT",
                                           "PATCH", "DELETE", "OPTIONS" };
    log_record->method = "-";
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (strcmp(method, methods[i]) == 0)
            log_record->method = methods[i];
    /* HEARTH_TOKEN need not look like a secret. */
    log_record->path = loggable_path(!path[0] || text_has_owner_token(access, path) ? "-" : path);
}

static void add_quoted(struct buffer *line, const char *key, const char *text)
{
    if (!text[0])
        return;
    buffer_printf(line, " %s=\"", key);
    for (; *text; text++)
        buffer_add(line, *text >= ' ' && *text <= '~' && !strchr("\"\\", *text) ? text : "?", 1);
    buffer_add_text(line, "\"");
}

static void compose(struct buffer *line, const struct log_record *log_record)
{
    char when[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){ time(NULL) }, &parts))
        strftime(when, sizeof when, "%FT%TZ", &parts);
    buffer_printf(line, "time=%s peer=%s", when, log_record->peer);
    if (log_record->forwarded_for[0])
        buffer_printf(line, " for=%s", log_record->forwarded_for);
    add_quoted(line, "who", log_record->user);
    buffer_printf(line, " method=%s path=%s status=%u in=%" PRIu64 " out=%" PRIu64 " ms=%.1f",
                  log_record->method, log_record->path.text, log_record->status,
                  log_record->bytes_in, log_record->bytes_out,
                  (double)log_record->duration_ns / 1e6);
    add_quoted(line, "error", log_record->failure);
    buffer_add_text(line, "\n");
}

void access_log_write(struct access_log *log, const struct log_record *log_record)
{
    if (log->fd < 0)
        return;
    SCOPED(buffer_free) struct buffer line = { 0 };
    compose(&line, log_record);
    pthread_mutex_lock(&log->lock);
    log->is_stuck =
        poll(&(struct pollfd){ log->fd, POLLOUT }, 1, log->is_stuck ? 0 : MAX_WAIT_MS) != 1;
    if (line.failed || log->is_stuck || !write_all(log->fd, line.data, line.size))
        log->lost_lines++;
    pthread_mutex_unlock(&log->lock);
}
