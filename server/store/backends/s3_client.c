#include "server/store/backends/s3_client.h"

#include "core/base/io.h"
#include "core/base/libcurl.h"
#include "core/base/text.h"
#include "server/base/secrets.h"
#include "server/store/backends/s3_settings.h"
#include "server/store/outage.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#if LIBCURL_VERSION_NUM < 0x074b00
#define CURLOPT_AWS_SIGV4 (CURLOPTTYPE_STRINGPOINT + 305)
#endif

/* The first libcurl that signs the payload hash that it is given. */
enum { OLDEST_LIBCURL = 0x075700 };
enum { MAX_IDLE = 16, TRIES = 3, FIRST_PAUSE_MS = 50, MAX_REPLY = 16 << 20 };
enum { MIN_BYTES_PER_SECOND = 64 << 10 };

struct s3_client {
    struct libcurl curl;
    struct s3_settings settings;
    int64_t timeout_ns;
    struct outage outage;
    pthread_mutex_t lock; /* guards the handles, which keep their connections open */
    CURL *idle[MAX_IDLE];
    size_t idle_count;
};

static bool load_libcurl(struct libcurl *curl, struct error *err)
{
    if (!libcurl_open(curl, err))
        return false;
    const curl_version_info_data *version = curl->version_info(CURLVERSION_NOW);
    return version->version_num >= OLDEST_LIBCURL ||
           error_set(err, ENOTSUP, "S3 needs libcurl 7.87 or later, and this is %s; upgrade it",
                     version->version);
}

struct s3_client *s3_client_new(const char *bucket, int64_t timeout_ns, struct error *err)
{
    struct s3_client *client = calloc(1, sizeof *client);
    if (!client) {
        error_no_memory(err);
        return NULL;
    }
    client->timeout_ns = timeout_ns;
    if (s3_settings_read(&client->settings, bucket, err) && load_libcurl(&client->curl, err))
        return client;
    s3_client_free(client);
    return NULL;
}

void s3_client_free(struct s3_client *client)
{
    if (!client)
        return;
    while (client->idle_count)
        client->curl.easy_cleanup(client->idle[--client->idle_count]);
    s3_settings_free(&client->settings);
    free(client);
}

const char *s3_element(const char *xml, const char *name, char *text, size_t size)
{
    char tag[32];
    int tag_length = snprintf(tag, sizeof tag, "<%s>", name);
    const char *start = strstr(xml, tag);
    text[0] = '\0';
    if (!start)
        return NULL;
    start += tag_length;
    size_t length = strcspn(start, "<");
    if (length < size)
        *(char *)mempcpy(text, start, length) = '\0';
    return start + length;
}

struct attempt {
    struct s3_client *client;
    struct s3_request *request;
    CURL *handle;
    struct curl_slist *headers;
    int64_t deadline, moved, offset;
    int file_errno;
    bool may_repeat, timed_out;
    char detail[CURL_ERROR_SIZE];
};

static CURL *take_handle(struct s3_client *client)
{
    pthread_mutex_lock(&client->lock);
    CURL *handle = client->idle_count ? client->idle[--client->idle_count] : NULL;
    pthread_mutex_unlock(&client->lock);
    return handle ? handle : client->curl.easy_init();
}

static void attempt_free(struct attempt *a)
{
    struct s3_client *client = a->client;
    if (!a->handle)
        return;
    client->curl.easy_reset(a->handle);
    client->curl.slist_free_all(a->headers);
    pthread_mutex_lock(&client->lock);
    bool is_kept = client->idle_count < MAX_IDLE;
    if (is_kept)
        client->idle[client->idle_count++] = a->handle;
    pthread_mutex_unlock(&client->lock);
    if (!is_kept)
        client->curl.easy_cleanup(a->handle);
}

static long status_of(const struct attempt *a)
{
    long status = 0;
    a->client->curl.easy_getinfo(a->handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* A transfer may fall as far as the timeout behind the lowest rate. */
static int check_pace(void *attempt, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                      curl_off_t sent)
{
    (void)to_receive, (void)to_send;
    struct attempt *a = attempt;
    int64_t now = monotonic_ns(), more = MAX(received + sent - a->moved, 0);
    a->moved = received + sent;
    a->deadline = MIN(a->deadline + more * (NS_PER_SECOND / MIN_BYTES_PER_SECOND),
                      now + a->client->timeout_ns);
    return now > a->deadline;
}

static size_t read_body(char *bytes, size_t one, size_t size, void *attempt)
{
    struct attempt *a = attempt;
    size_t wanted = MIN(one * size, (size_t)(a->request->size - a->offset));
    ssize_t got = TEMP_FAILURE_RETRY(pread(a->request->fd, bytes, wanted, a->offset));
    if (got < 0 || (!got && wanted)) {
        a->file_errno = got ? errno : EIO;
        return CURL_READFUNC_ABORT;
    }
    a->offset += got;
    return (size_t)got;
}

/* libcurl starts over when a connection that it kept turns out to be closed. */
static int seek_body(void *attempt, curl_off_t offset, int origin)
{
    ((struct attempt *)attempt)->offset = offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static size_t write_body(char *bytes, size_t one, size_t size, void *attempt)
{
    struct attempt *a = attempt;
    struct s3_request *request = a->request;
    if (request->method == S3_GET && request->fd >= 0 && status_of(a) == 200) {
        a->file_errno = write_all(request->fd, bytes, one * size) ? 0 : errno;
        return a->file_errno ? 0 : size;
    }
    buffer_add(&request->reply, bytes, one * size);
    return request->reply.failed || request->reply.size > MAX_REPLY ? 0 : size;
}

/* The process that parses an upload must not inherit a connection. */
static int open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)context, (void)purpose;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static bool append_header(struct attempt *a, const char *line)
{
    struct curl_slist *longer = a->client->curl.slist_append(a->headers, line);
    if (longer)
        a->headers = longer;
    return longer != NULL;
}

#define SET(option, value) \
    (a->client->curl.easy_setopt(a->handle, CURLOPT_##option, value) == CURLE_OK)

static bool set_signature(struct attempt *a, const struct digest *payload)
{
    const struct s3_client *client = a->client;
    char hash_header[128];
    snprintf(hash_header, sizeof hash_header, "x-amz-content-sha256: %s", payload->text);
    return append_header(a, hash_header) &&
           (!client->settings.token_header || append_header(a, client->settings.token_header)) &&
           SET(HTTPHEADER, a->headers) && SET(AWS_SIGV4, client->settings.provider) &&
           SET(USERNAME, client->settings.key_id) && SET(PASSWORD, client->settings.secret);
}

static bool set_method(struct attempt *a)
{
    if (a->request->method != S3_PUT)
        return a->request->method == S3_GET || SET(CUSTOMREQUEST, "DELETE");
    /* Not waiting for "100 Continue" saves a round trip. */
    return SET(UPLOAD, 1L) && SET(INFILESIZE_LARGE, (curl_off_t)a->request->size) &&
           SET(READFUNCTION, read_body) && SET(READDATA, a) && SET(SEEKFUNCTION, seek_body) &&
           SET(SEEKDATA, a) && SET(EXPECT_100_TIMEOUT_MS, 0L);
}

static bool set_transport(struct attempt *a, const char *url)
{
    const struct s3_client *client = a->client;
    /* Loopback bypasses the proxy, where it would mean another machine. */
    return SET(URL, url) && (!client->settings.is_loopback || SET(PROXY, "")) &&
           (!client->settings.ca_file || SET(CAINFO, client->settings.ca_file)) &&
           SET(NOSIGNAL, 1L) && SET(OPENSOCKETFUNCTION, open_socket) &&
           SET(ERRORBUFFER, a->detail) && SET(WRITEFUNCTION, write_body) && SET(WRITEDATA, a) &&
           SET(NOPROGRESS, 0L) && SET(XFERINFOFUNCTION, check_pace) && SET(XFERINFODATA, a) &&
           SET(CONNECTTIMEOUT_MS, (long)(client->timeout_ns / NS_PER_MS));
}

static bool explain_transfer(struct attempt *a, CURLcode code, struct error *err)
{
    if (a->file_errno) {
        errno = a->file_errno;
        return error_errno(err, "cannot use a temporary file for S3");
    }
    if (a->request->reply.failed || code == CURLE_OUT_OF_MEMORY)
        return error_no_memory(err);
    a->timed_out = code == CURLE_ABORTED_BY_CALLBACK || code == CURLE_OPERATION_TIMEDOUT;
    a->may_repeat = !a->timed_out;
    if (a->timed_out)
        snprintf(a->detail, sizeof a->detail, "it has stalled for %s",
                 duration_text((double)a->client->timeout_ns).text);
    return refuse_unavailable(err, "object storage",
                              a->detail[0] ? a->detail : a->client->curl.easy_strerror(code));
}

/* Only the error's code is shown, because its other parts may repeat the request's keys. */
static bool explain_status(struct attempt *a, long status, struct error *err)
{
    static const char *const advice[][2] = {
        { "NoSuchBucket", "create the bucket" },
        { "InvalidAccessKeyId", "check AWS_ACCESS_KEY_ID" },
        { "SignatureDoesNotMatch", "check AWS_SECRET_ACCESS_KEY" },
        { "ExpiredToken", "restart with a new AWS_SESSION_TOKEN" },
        { "InvalidTokenId", "check AWS_SESSION_TOKEN" },
        { "AccessDenied", "let the key get, put, delete and list objects" },
        { "AuthorizationHeaderMalformed", "check AWS_REGION" },
        { "PermanentRedirect", "check AWS_REGION" },
        { "RequestTimeTooSkewed", "set this machine's clock" },
    };
    char code[64];
    s3_element(buffer_text(&a->request->reply), "Code", code, sizeof code);
    if (status == 404 && strcmp(code, "NoSuchKey") == 0)
        return error_set(err, ENOENT, "the store's bucket has no object %s", a->request->path);
    if (status == 507)
        return error_set(err, ENOSPC, "the store's object storage is full; free some space in it");
    if (strcmp(code, "EntityTooLarge") == 0)
        return error_set(err, EFBIG, "the file is larger than the 5 GB that S3 takes at once");
    struct error detail;
    error_set(&detail, 0, "it answers %ld%s%s", status, code[0] ? " " : "", code);
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (strcmp(code, advice[i][0]) == 0)
            error_append(&detail, "; %s", advice[i][1]);
    a->may_repeat = status >= 500 || status == 429;
    return refuse_unavailable(err, "object storage", detail.text);
}

static bool try_once(struct attempt *a, const char *url, const struct digest *payload,
                     struct error *err)
{
    struct s3_request *request = a->request;
    request->reply.size = 0;
    if (request->method == S3_GET && request->fd >= 0 &&
        (ftruncate(request->fd, 0) != 0 || lseek(request->fd, 0, SEEK_SET) != 0))
        return error_errno(err, "cannot use a temporary file for S3");
    a->handle = take_handle(a->client);
    if (!a->handle || !set_transport(a, url) || !set_method(a) || !set_signature(a, payload))
        return error_no_memory(err);
    CURLcode code = a->client->curl.easy_perform(a->handle);
    long status = status_of(a);
    /* A server that refuses an upload may disconnect before the rest is sent. */
    if (code != CURLE_OK && (status < 300 || code == CURLE_ABORTED_BY_CALLBACK))
        return explain_transfer(a, code, err);
    return status / 100 == 2 || explain_status(a, status, err);
}

bool s3_send(struct s3_client *client, struct s3_request *request, struct error *err)
{
    SCOPED(buffer_free) struct buffer url = { 0 };
    struct digest payload;
    buffer_printf(&url, "%s%s", client->settings.base, request->path);
    if (!buffer_text(&url)[0])
        return error_no_memory(err);
    if (!outage_admit(&client->outage, client->timeout_ns, err) ||
        !digest_of_start(&payload, request->fd, request->size, err))
        return false;
    int64_t deadline = monotonic_ns() + client->timeout_ns;
    for (int tries = 1;; tries++) {
        SCOPED(attempt_free) struct attempt a = { client, request, .deadline = deadline };
        struct error failure;
        bool sent = try_once(&a, buffer_text(&url), &payload, &failure);
        bool is_late = a.timed_out || (a.may_repeat && monotonic_ns() > deadline);
        if (is_late)
            outage_begin(&client->outage, &failure);
        else
            outage_end(&client->outage);
        if (sent)
            return true;
        if (is_late || !a.may_repeat || tries == TRIES) {
            *err = failure;
            return false;
        }
        poll(NULL, 0, FIRST_PAUSE_MS * tries * tries);
    }
}
