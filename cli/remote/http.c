#include "cli/remote/http.h"

#include "cli/base/command.h"
#include "cli/base/progress_line.h"
#include "cli/remote/libcurl.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/formats/import/source.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

enum {
    CONNECT_SECONDS = 15,
    SILENT_SECONDS = 30,
    SILENT_SECONDS_OF_TRANSFER = 360, /* a server may parse an upload for 5 minutes */
    FIRST_PAUSE_MS = 250,
    MAX_PAUSE_MS = 60000,
    MAX_REPLY = 64 << 20,
    MAX_REDIRECTS = 5,
};

struct attempt {
    const struct libcurl *curl;
    const struct remote *remote;
    const struct http_request *request;
    struct http_reply *reply;
    CURL *handle;
    struct curl_slist *headers;
    struct progress_line progress;
    char detail[CURL_ERROR_SIZE];
};

static void attempt_free(struct attempt *a)
{
    a->curl->easy_cleanup(a->handle);
    a->curl->slist_free_all(a->headers);
}

static bool is_cancelled(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
            sigismember(&pending, SIGHUP));
}

static int on_progress(void *attempt, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    struct attempt *a = attempt;
    if (a->request->activity && !is_quiet)
        progress_line_show(&a->progress, (uint64_t)(a->request->body ? sent : received),
                           (uint64_t)(a->request->body ? to_send : to_receive));
    return a->request->is_cancelled ? *a->request->is_cancelled : is_cancelled();
}

static size_t on_bytes(char *bytes, size_t one, size_t size, void *attempt)
{
    struct attempt *a = attempt;
    struct buffer *body = &a->reply->body;
    if (body->size + size > (a->request->activity ? SOURCE_DEFAULT_LIMIT : MAX_REPLY))
        return 0;
    buffer_add(body, bytes, one * size);
    return body->failed ? 0 : size;
}

static bool add_header(struct attempt *a, const char *start, const char *value)
{
    char line[64 + MAX_CLIENT_TOKEN];
    snprintf(line, sizeof line, "%s%s", start, value);
    struct curl_slist *longer = a->curl->slist_append(a->headers, line);
    a->headers = longer ? longer : a->headers;
    return longer != NULL;
}

#define SET(option, value) (a->curl->easy_setopt(a->handle, CURLOPT_##option, value) == CURLE_OK)

static bool set_destination(struct attempt *a)
{
    const struct remote *remote = a->remote;
    bool is_full_url = is_url(a->request->path), sends_token = !is_full_url && remote->token[0];
    SCOPED(buffer_free) struct buffer url = { 0 };
    buffer_printf(&url, "%s%s", is_full_url ? "" : remote->address.base, a->request->path);
#if LIBCURL_VERSION_NUM >= 0x075500
    bool limited = SET(PROTOCOLS_STR, remote->address.is_secure ? "https" : "http,https");
#else
    bool limited =
        SET(PROTOCOLS, (long)(CURLPROTO_HTTPS | (remote->address.is_secure ? 0 : CURLPROTO_HTTP)));
#endif
    /* Loopback bypasses the proxy, where it would mean another machine. */
    return limited && SET(URL, buffer_text(&url)) && SET(FOLLOWLOCATION, (long)!sends_token) &&
           SET(MAXREDIRS, (long)MAX_REDIRECTS) &&
           (!remote->address.is_loopback || SET(PROXY, "")) &&
           (!remote->ca_file[0] || (SET(CAINFO, remote->ca_file) && SET(CAPATH, (char *)NULL))) &&
           (!sends_token || add_header(a, "Authorization: Bearer ", remote->token));
}

static bool set_up(struct attempt *a)
{
    const struct http_request *request = a->request;
    if (request->body && !(SET(POSTFIELDS, request->body->data) &&
                           SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body->size) &&
                           add_header(a, "Content-Type: ", request->body_type)))
        return false;
    return set_destination(a) && SET(CUSTOMREQUEST, request->method) &&
           SET(HTTPHEADER, a->headers) && SET(USERAGENT, "hearth/" HEARTH_VERSION) &&
           SET(ERRORBUFFER, a->detail) && SET(WRITEFUNCTION, on_bytes) && SET(WRITEDATA, a) &&
           SET(XFERINFOFUNCTION, on_progress) && SET(XFERINFODATA, a) && SET(NOPROGRESS, 0L) &&
           SET(CONNECTTIMEOUT, (long)CONNECT_SECONDS) && SET(LOW_SPEED_LIMIT, 1L) &&
           SET(LOW_SPEED_TIME,
               (long)(request->activity ? SILENT_SECONDS_OF_TRANSFER : SILENT_SECONDS));
}

/* In these two, the code EAGAIN marks a transient failure. */

static bool explain_curl_error(const struct attempt *a, CURLcode code, struct error *err)
{
    const char *base = a->remote->address.base;
    const char *detail = a->detail[0] ? a->detail : a->curl->easy_strerror(code);
    switch (code) {
    case CURLE_ABORTED_BY_CALLBACK:
        return error_set(err, ECANCELED, "interrupted");
    case CURLE_WRITE_ERROR:
        return error_set(err, EFBIG, "%s sent a reply that is too large; check the URL", base);
    case CURLE_PEER_FAILED_VERIFICATION:
        return error_set(
            err, EPROTO,
            "cannot trust %s (%s); if a private authority signed its certificate, name "
            "that with --ca-file, HEARTH_CA_FILE or `ca-file` in the config file",
            base, detail);
    case CURLE_SSL_CACERT_BADFILE:
        return error_set(err, EPROTO, "%s; the CA file must hold certificates as PEM", detail);
    case CURLE_SSL_CONNECT_ERROR:
        return error_set(err, EAGAIN, "no TLS with %s (%s); check that it serves https", base,
                         detail);
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
        return error_set(err, EAGAIN,
                         "cannot reach %s (%s); check the URL and that the server runs", base,
                         detail);
    case CURLE_GOT_NOTHING:
        return error_set(err, EAGAIN, "lost the connection to %s (%s)%s", base, detail,
                         a->remote->address.is_secure ? "" : "; if it serves TLS, write https://");
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return error_set(err, EAGAIN, "lost the connection to %s (%s)", base, detail);
    default:
        return error_set(err, EPROTO, "cannot send a request to %s (%s); check the URL", base,
                         detail);
    }
}

static bool explain_status(const struct attempt *a, struct error *err)
{
    const struct remote *remote = a->remote;
    long status = a->reply->status;
    char *target = NULL;
    if (a->curl->easy_getinfo(a->handle, CURLINFO_REDIRECT_URL, &target) == CURLE_OK && target)
        return error_set(err, EPROTO,
                         "%s redirects to %.300s and a token follows no redirect; use the server's "
                         "own URL",
                         remote->address.base, target);
    if (status == 401 && !is_url(a->request->path)) {
        error_set(err, EACCES, remote->token[0] ? "%s refuses the token" : "%s needs a token",
                  remote->address.base);
        return remote_advise_on_token(remote, err);
    }
    const struct json *answer = http_reply_json(a->reply);
    const char *reason = json_text(answer, "error");
    if (!reason[0] && status == 413)
        reason =
            "the profile is too large for a proxy on the way; raise its limit, such as nginx's "
            "client_max_body_size";
    bool is_transient = status == 408 || status == 429 || (status >= 502 && status <= 504);
    return error_set(err, is_transient ? EAGAIN : EPROTO, "%s answers %ld%s%.400s",
                     remote->address.base, status, reason[0] ? ": " : "", reason);
}

static bool try_once(struct attempt *a, struct error *err)
{
    if (!(a->handle = a->curl->easy_init()) || !set_up(a))
        return error_set(err, ENOTSUP,
                         "libcurl refuses the request; it may be older than the one that hearth "
                         "was built with");
    a->progress = progress_line_begin(a->request->activity);
    CURLcode code = a->curl->easy_perform(a->handle);
    progress_line_end(&a->progress);
    a->curl->easy_getinfo(a->handle, CURLINFO_RESPONSE_CODE, &a->reply->status);
    curl_off_t asked = 0;
    a->curl->easy_getinfo(a->handle, CURLINFO_RETRY_AFTER, &asked);
    a->reply->retry_after_ms = MIN(MAX(asked, 0), MAX_PAUSE_MS / 1000) * 1000;
    /* A server that rejects an upload may disconnect before the rest is sent. */
    if (code != CURLE_OK && a->reply->status < 400)
        return explain_curl_error(a, code, err);
    return a->reply->status / 100 == 2 || explain_status(a, err);
}

/* The delay doubles, with jitter so that clients that failed together do not retry together. */
static int64_t pause_ms(const struct attempt *a)
{
    int64_t ms = (int64_t)FIRST_PAUSE_MS << MIN(a->reply->tries - 1, 10);
    ms += monotonic_ns() / 1000 % (ms / 4);
    return MIN(MAX(ms, a->reply->retry_after_ms), MAX_PAUSE_MS);
}

static bool wait_ms(int64_t ms, struct error *err)
{
    enum { STEP_MS = 50 };
    for (; ms > 0 && !is_cancelled(); ms -= STEP_MS)
        poll(NULL, 0, STEP_MS);
    return !is_cancelled() || error_set(err, ECANCELED, "interrupted");
}

bool http_send(const struct remote *remote, const struct http_request *request,
               struct http_reply *reply, struct error *err)
{
    const struct libcurl *curl = libcurl_load(err);
    for (unsigned tries = 1; curl; tries++) {
        http_reply_free(reply);
        *reply = (struct http_reply){ .tries = tries };
        SCOPED(attempt_free)
        struct attempt attempt = {
            .curl = curl, .remote = remote, .request = request, .reply = reply
        };
        struct error failure;
        if (try_once(&attempt, &failure))
            return true;
        if (failure.code != EAGAIN || tries > remote->retries) {
            *err = failure;
            return false;
        }
        int64_t ms = pause_ms(&attempt);
        note("%.*s; trying again in %s", (int)strcspn(failure.text, ";"), failure.text,
             duration_text((double)(ms * NS_PER_MS)).text);
        if (!wait_ms(ms, err))
            return false;
    }
    return false;
}

void http_reply_free(struct http_reply *reply)
{
    buffer_free(&reply->body);
    buffer_free(&reply->json_values);
}

const struct json *http_reply_json(struct http_reply *reply)
{
    buffer_free(&reply->json_values);
    return json_parse(&reply->json_values, &reply->body);
}
