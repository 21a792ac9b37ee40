#include "server/store/backends/postgres_link.h"

#include "core/base/io.h"
#include "core/base/text.h"

#include <errno.h>
#include <poll.h>

/* From PostgreSQL's pg_type.dat. */
enum { TYPE_BYTEA = 17, TYPE_INT8 = 20, TYPE_TEXT = 25 };

/* libpq's own complaints quote the URL. With a bare @ or / in a password, it would also take a part
 * of that for the host or the port. */
static bool check_url(const struct libpq *pq, const char *url, struct error *err)
{
    const char *authority = strstr(url, "//") + 2, *at = strchr(authority, '@');
    bool is_ambiguous =
        at && (strchr(at + 1, '@') || memchr(authority, '/', (size_t)(at - authority)));
    PQconninfoOption *options = is_ambiguous ? NULL : pq->conninfoParse(url, NULL);
    if (options)
        pq->conninfoFree(options);
    return options || error_set(err, EINVAL,
                                "the database's URL is not valid; write "
                                "postgres://USER@HOST:PORT/DATABASE with libpq's parameters, and "
                                "percent-encode any @, / or %% in its parts");
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

void postgres_disconnect(struct postgres_link *link)
{
    if (link->connection)
        link->pq.finish(link->connection);
    link->connection = NULL;
    link->is_broken = true;
}

bool postgres_connect(struct postgres_link *link, struct error *err)
{
    const struct libpq *pq = &link->pq;
    struct database *database = link->database;
    postgres_disconnect(link);
    link->was_closed = false;
    if (!check_url(pq, database->address, err))
        return false;
    /* The URL overrides what comes before it. Names from profiles need not be UTF-8, and LATIN1 is
     * the one encoding in which any bytes are valid, come back unchanged and keep their order. */
    struct short_text seconds = decimal_text(MAX(database->timeout_ns / NS_PER_SECOND, 2), 0);
    const char *keys[] = { "connect_timeout", "target_session_attrs", "fallback_application_name",
                           "dbname",          "client_encoding",      NULL };
    const char *values[] = {
        seconds.text, "read-write", "hearth", database->address, "LATIN1", NULL
    };
    int64_t began = monotonic_ns();
    link->connection = pq->connectdbParams(keys, values, true);
    if (!link->connection)
        return error_no_memory(err);
    link->is_broken = pq->status(link->connection) != CONNECTION_OK ||
                      pq->setnonblocking(link->connection, true) != 0;
    pq->setNoticeProcessor(link->connection, ignore_notice, NULL);
    if (link->is_broken)
        refuse_unavailable(err, "database", pq->errorMessage(link->connection));
    if (link->is_broken && monotonic_ns() - began >= NS_PER_SECOND)
        outage_begin(&database->outage, err);
    else
        outage_end(&database->outage);
    return !link->is_broken;
}

static bool send_with_values(struct postgres_link *link, const char *sql,
                             const struct sql_value *values, int count, bool *sent,
                             struct error *err)
{
    size_t room = (size_t)count + 1;
    SCOPED(free_pointer) struct short_text *digits = calloc(room, sizeof *digits);
    SCOPED(free_pointer) const char **texts = calloc(room, sizeof *texts);
    SCOPED(free_pointer) Oid *types = calloc(room, sizeof *types);
    SCOPED(free_pointer) int *sizes = calloc(room, sizeof *sizes);
    SCOPED(free_pointer) int *is_binary = calloc(room, sizeof *is_binary);
    if (!digits || !texts || !types || !sizes || !is_binary)
        return error_no_memory(err);
    for (int i = 0; i < count; i++) {
        texts[i] = values[i].bytes;
        if (values[i].type == SQL_INTEGER) {
            snprintf(digits[i].text, sizeof digits[i].text, "%lld", (long long)values[i].number);
            texts[i] = digits[i].text;
            types[i] = TYPE_INT8;
        } else if (values[i].type == SQL_TEXT) {
            types[i] = TYPE_TEXT;
        } else if (values[i].type == SQL_BLOB) {
            types[i] = TYPE_BYTEA;
            sizes[i] = (int)values[i].number;
            is_binary[i] = true;
        }
    }
    *sent =
        link->pq.sendQueryParams(link->connection, sql, count, types, texts, sizes, is_binary, 0);
    return true;
}

static bool refuse_closed(struct postgres_link *link, struct error *err)
{
    link->is_broken = link->was_closed = true;
    return refuse_unavailable(err, "database", link->pq.errorMessage(link->connection));
}

static bool refuse_silent(struct postgres_link *link, struct error *err)
{
    char detail[96];
    snprintf(detail, sizeof detail, "it has not answered for %s",
             duration_text((double)link->timeout_ns).text);
    link->is_broken = true;
    refuse_unavailable(err, "database", detail);
    outage_begin(&link->database->outage, err);
    return false;
}

/* Sends what is pending, and waits until getResult would not. */
static bool await_result(struct postgres_link *link, int64_t deadline, struct error *err)
{
    const struct libpq *pq = &link->pq;
    for (;;) {
        int unsent = pq->flush(link->connection);
        if (unsent < 0)
            return refuse_closed(link, err);
        if (!unsent && !pq->isBusy(link->connection))
            return true;
        int64_t left_ms = deadline ? (deadline - monotonic_ns()) / NS_PER_MS : -1;
        struct pollfd socket = { pq->socket(link->connection), unsent ? POLLIN | POLLOUT : POLLIN };
        if (poll(&socket, 1, deadline ? (int)MAX(left_ms, 0) : -1) == 0)
            return refuse_silent(link, err);
        if (!pq->consumeInput(link->connection))
            return refuse_closed(link, err);
    }
}

static bool explain(struct postgres_link *link, const PGresult *result, struct error *err)
{
    /* Lost connections, read-only and aborted transactions, deadlocks, exhausted resources, held
     * locks, timeouts and shutdowns, and I/O errors. */
    static const char *const transient[] = { "08", "25", "40", "53", "55P03", "57", "58" };
    const char *state = link->pq.resultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = link->pq.resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || !message)
        return refuse_closed(link, err);
    if (strcmp(state, "53100") == 0)
        return error_set(err, ENOSPC, "the disk of the store's database is full; free some space");
    /* After a failover, this server may have become a standby. */
    if (strcmp(state, "25006") == 0 || starts_with(state, "57P"))
        link->is_broken = link->was_closed = true;
    for (size_t i = 0; i < COUNT_OF(transient); i++)
        if (starts_with(state, transient[i]))
            return refuse_unavailable(err, "database", message);
    error_set(err, EIO, "the store's database: %s", message);
    make_printable(err->text);
    return false;
}

PGresult *postgres_run(struct postgres_link *link, const char *sql, const struct sql_value *values,
                       int count, struct error *err)
{
    const struct libpq *pq = &link->pq;
    bool sent = count < 0 && pq->sendQuery(link->connection, sql);
    if (count >= 0 && !send_with_values(link, sql, values, count, &sent, err))
        return NULL;
    /* The server's own timeout comes first, and leaves the connection usable. */
    int64_t deadline = link->timeout_ns ? monotonic_ns() + link->timeout_ns * 9 / 8 : 0;
    bool is_well = sent || refuse_closed(link, err);
    PGresult *last = NULL;
    while (!link->is_broken) {
        if (!await_result(link, deadline, err)) {
            is_well = false;
            break;
        }
        PGresult *result = pq->getResult(link->connection);
        if (!result) {
            outage_end(&link->database->outage);
            break;
        }
        pq->clear(last);
        last = result;
        ExecStatusType status = pq->resultStatus(result);
        if (is_well && status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
            is_well = explain(link, result, err);
    }
    if (is_well && last)
        return last;
    if (is_well)
        refuse_closed(link, err);
    pq->clear(last);
    return NULL;
}
