#include "cli/agent/sender.h"

#include "cli/base/command.h"
#include "cli/remote/http.h"
#include "core/base/io.h"
#include "core/base/text.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

enum { FIRST_PAUSE_MS = 250, MAX_PAUSE_MS = 30000, LAST_TRIES = 3, MAX_TITLE = 80 };

struct sender {
    struct spool *spool;
    struct remote *remote;
    const struct args *args;
    pthread_t thread;
    int segment_fd, finish_fd; /* eventfds; the second is never read */
    atomic_bool finishes, is_cancelled, has_ended;

    /* Only the thread uses these. */
    struct complaint about_outage, about_refusals;
    unsigned failures; /* in a row */
};

static bool is_hearth_error(const struct json *answer)
{
    return json_text(answer, "error")[0] &&
           json_has_only(answer, (const char *const[]){ "error", NULL });
}

/* A web server or a proxy may answer anything, so only hearth's own words settle a segment. */
static enum delivery judge_reply(struct http_reply *reply, const struct segment_file *file)
{
    const struct json *answer = http_reply_json(reply);
    long status = reply->status;
    if ((status == 200 || status == 201) && strcmp(json_text(answer, "id"), file->id.text) == 0)
        return DELIVERED;
    bool is_final = status == 400 || status == 413 || status == 422;
    return is_final && is_hearth_error(answer) ? DELIVERY_REFUSED : DELIVERY_FAILED;
}

/* The rest of a body stays out of the log, since it may echo the token. */
static void describe_stranger(struct http_reply *reply, struct error *err)
{
    const char *kind = http_reply_json(reply) ? "other JSON"
                       : reply->body.size     ? "text"
                                              : "no text";
    const char *title = strcasestr(buffer_text(&reply->body), "<title>");
    if (title) {
        title += strlen("<title>");
        char shown[MAX_TITLE];
        snprintf(shown, sizeof shown, "%.*s", (int)strcspn(title, "<"), title);
        make_printable(shown);
        error_append(err, " (a page titled '%s')", shown);
    } else {
        error_append(err, " (%s)", kind);
    }
    error_append(err, ", which is not hearth's reply; check --server and any proxy on the way");
}

static void explain_failure(struct sender *sender, struct http_reply *reply, struct error *err)
{
    long status = reply->status;
    if (status && err->code == EPROTO && !is_hearth_error(http_reply_json(reply)))
        describe_stranger(reply, err);
    if (status == 401 || status == 403)
        remote_reread_token(sender->remote, sender->args);
    if (status == 403)
        error_append(err, "; the agent needs a token that may upload");
    else if (status == 404 || status == 405)
        error_append(err, "; check that --server names a team server of this version or later");
    if (err->code != ECANCELED && complaint_is_due(&sender->about_outage, status))
        say("%s. Segments wait, and are sent when that is over", err->text);
}

static enum delivery deliver(struct sender *sender, const struct segment_file *file,
                             const struct buffer *bytes, int64_t *retry_after_ms)
{
    struct http_request request = { .method = "POST",
                                    .path = "/api/v1/segments",
                                    .body = bytes,
                                    .body_type = "application/octet-stream",
                                    .is_cancelled = &sender->is_cancelled };
    SCOPED(http_reply_free) struct http_reply reply = { 0 };
    struct error err;
    if (http_send(sender->remote, &request, &reply, &err))
        error_set(&err, EPROTO, "%s answers %ld", sender->remote->address.base, reply.status);
    enum delivery result = judge_reply(&reply, file);
    if (result == DELIVERED) {
        if (complaint_end(&sender->about_outage))
            say("sending to %s again", sender->remote->address.base);
        return DELIVERED;
    }
    if (result == DELIVERY_REFUSED) {
        if (complaint_is_due(&sender->about_refusals, reply.status))
            say("the segment of %s is refused for good, and counts as dropped: %s",
                time_text(file->start / NS_PER_SECOND * NS_PER_SECOND).text, err.text);
        return DELIVERY_REFUSED;
    }
    explain_failure(sender, &reply, &err);
    *retry_after_ms = reply.retry_after_ms;
    return DELIVERY_FAILED;
}

/* The pause doubles. Half of it is random, so that a fleet does not come back all at once. */
static int pause_ms(unsigned failures, int64_t asked_ms)
{
    int64_t ms = MIN((int64_t)FIRST_PAUSE_MS << MIN(failures - 1, 10U), MAX_PAUSE_MS);
    uint64_t random = hash_mix((uint64_t)monotonic_ns(), (uint64_t)getpid());
    return (int)(MAX(ms / 2, asked_ms) + (int64_t)(random % (uint64_t)(ms / 2)));
}

static void wait_for_segment(struct sender *sender)
{
    struct pollfd fds[] = { { sender->segment_fd, POLLIN }, { sender->finish_fd, POLLIN } };
    eventfd_t count;
    poll(fds, COUNT_OF(fds), -1);
    eventfd_read(sender->segment_fd, &count);
}

static void *run_sender(void *context)
{
    struct sender *sender = context;
    pthread_setname_np(pthread_self(), "hearth-send");
    for (unsigned last_tries = 0; last_tries < LAST_TRIES && !sender->is_cancelled;) {
        bool finishes = sender->finishes; /* If it is set, the last segment is in the spool. */
        SCOPED(buffer_free) struct buffer bytes = { 0 };
        struct segment_file file;
        if (!spool_begin_delivery(sender->spool, &file, &bytes)) {
            if (finishes)
                break;
            wait_for_segment(sender);
            continue;
        }
        int64_t asked_ms = 0;
        enum delivery result = deliver(sender, &file, &bytes, &asked_ms);
        spool_end_delivery(sender->spool, result);
        sender->failures = result == DELIVERY_FAILED ? sender->failures + 1 : 0;
        if (sender->failures && !finishes)
            poll(&(struct pollfd){ sender->finish_fd, POLLIN }, 1,
                 pause_ms(sender->failures, asked_ms));
        else if (sender->failures && ++last_tries < LAST_TRIES)
            poll(NULL, 0, pause_ms(1, 0));
    }
    sender->has_ended = true;
    return NULL;
}

static void release(struct sender *sender)
{
    close_fd(&sender->segment_fd);
    close_fd(&sender->finish_fd);
    free(sender);
}

struct sender *sender_start(struct spool *spool, struct remote *remote, const struct args *args,
                            struct error *err)
{
    struct sender *sender = malloc(sizeof *sender);
    if (!sender) {
        error_no_memory(err);
        return NULL;
    }
    *sender = (struct sender){ .spool = spool,
                               .remote = remote,
                               .args = args,
                               .segment_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                               .finish_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
    if (sender->segment_fd >= 0 && sender->finish_fd >= 0)
        errno = pthread_create(&sender->thread, NULL, run_sender, sender);
    if (errno == 0)
        return sender;
    error_errno(err, "cannot start a thread; check `ulimit -u` and `ulimit -n`");
    release(sender);
    return NULL;
}

void sender_wake(struct sender *sender)
{
    eventfd_write(sender->segment_fd, 1);
}

void sender_finish(struct sender *sender)
{
    sender->finishes = true;
    eventfd_write(sender->finish_fd, 1);
}

bool sender_has_ended(const struct sender *sender)
{
    return sender->has_ended;
}

void sender_free(struct sender *sender)
{
    if (!sender)
        return;
    sender->is_cancelled = true;
    sender_finish(sender);
    pthread_join(sender->thread, NULL);
    release(sender);
}
