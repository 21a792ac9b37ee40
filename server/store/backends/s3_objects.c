/* Objects in a bucket of S3, whose keys follow a prefix. */
#include "core/base/io.h"
#include "core/base/text.h"
#include "server/store/backends/s3_client.h"
#include "server/store/objects.h"

#include <errno.h>

enum { MAX_BUCKET = 63, MAX_PREFIX = 512 };

struct s3_objects {
    struct objects objects;
    struct s3_client *client;
    char prefix[MAX_PREFIX + 2]; /* empty, or with a final slash */
};

struct full_key {
    char text[MAX_PREFIX + 2 + sizeof(struct object_key)];
};

static void close_bucket(struct objects *objects)
{
    s3_client_free(((struct s3_objects *)objects)->client);
    free(objects);
}

static bool send_for_key(struct objects *objects, const char *key, struct s3_request request,
                         struct error *err)
{
    struct s3_objects *s3 = (struct s3_objects *)objects;
    struct full_key path;
    snprintf(path.text, sizeof path.text, "%s%s", s3->prefix, key);
    request.path = path.text;
    bool sent = s3_send(s3->client, &request, err);
    buffer_free(&request.reply);
    return sent;
}

static bool upload(struct objects *objects, const char *key, int fd, int64_t size,
                   struct error *err)
{
    return send_for_key(objects, key, (struct s3_request){ S3_PUT, .fd = fd, .size = size }, err);
}

static int download(struct objects *objects, const char *key, struct error *err)
{
    SCOPED(close_fd) int fd = temp_file_open(TEMP_ON_DISK_OR_IN_MEMORY);
    if (fd >= 0 && !send_for_key(objects, key, (struct s3_request){ S3_GET, .fd = fd }, err))
        return -1;
    if (fd >= 0 && lseek(fd, 0, SEEK_SET) == 0)
        return take_fd(&fd);
    error_errno(err, "cannot use a temporary file for S3");
    err->code = EIO; /* ENOENT would mean that the object is missing */
    return -1;
}

static bool remove_object(struct objects *objects, const char *key, struct error *err)
{
    struct error failure;
    if (send_for_key(objects, key, (struct s3_request){ S3_DELETE, .fd = -1 }, &failure) ||
        failure.code == ENOENT)
        return true;
    *err = failure;
    return false;
}

static void add_query_value(struct buffer *query, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        buffer_printf(query, strchr(OBJECT_NAME_CHARACTERS, *at) ? "%c" : "%%%02X", *at);
}

/* Adds a page of the listing, and replaces the token that led to it by that of the next, or "". */
static bool list_page(struct s3_objects *s3, const char *folder, char *token, size_t token_size,
                      object_list *list, struct error *err)
{
    SCOPED(buffer_free) struct buffer query = { 0 };
    struct full_key prefix, key;
    snprintf(prefix.text, sizeof prefix.text, "%s%s/", s3->prefix, folder);
    buffer_add_text(&query, token[0] ? "?continuation-token=" : "?");
    add_query_value(&query, token);
    buffer_add_text(&query, token[0] ? "&list-type=2&prefix=" : "list-type=2&prefix=");
    add_query_value(&query, prefix.text);
    struct s3_request request = { S3_GET, buffer_text(&query), -1 };
    bool sent = query.failed ? error_no_memory(err) : s3_send(s3->client, &request, err);
    SCOPED(buffer_free) struct buffer reply = request.reply;
    if (!sent)
        return false;
    for (const char *at = buffer_text(&reply); (at = strstr(at, "<Contents>")); at++) {
        char size[24];
        s3_element(at, "Key", key.text, sizeof key.text);
        s3_element(at, "Size", size, sizeof size);
        const char *name = after_prefix(key.text, prefix.text);
        if (name && !object_list_add(list, folder, name, strtoll(size, NULL, 10), err))
            return false;
    }
    s3_element(buffer_text(&reply), "NextContinuationToken", token, token_size);
    if (!token[0] && !strstr(buffer_text(&reply), "<IsTruncated>false<"))
        return error_set(err, EIO, "S3 sent a listing that is not whole; check AWS_ENDPOINT_URL");
    return true;
}

static bool list_folder(struct objects *objects, const char *folder, object_list *list,
                        struct error *err)
{
    char token[4096] = "";
    do {
        if (!list_page((struct s3_objects *)objects, folder, token, sizeof token, list, err))
            return false;
    } while (token[0]);
    return true;
}

/* Other characters would need encoding, which versions of libcurl sign differently. */
static bool parse_url(const char *url, char *bucket, char *prefix, struct error *err)
{
    const char *path = after_prefix(url, "s3://");
    size_t length = path ? strcspn(path, "/") : 0;
    if (!length || length > MAX_BUCKET || path[strspn(path, OBJECT_NAME_CHARACTERS "/")] ||
        strlen(path) - length > MAX_PREFIX || strstr(path, "//") || strstr(path, "/."))
        return error_set(err, EINVAL,
                         "--objects takes s3://BUCKET or s3://BUCKET/PREFIX, with only letters, "
                         "digits and ._-/ in the names");
    *(char *)mempcpy(bucket, path, length) = '\0';
    const char *rest = path + length + (path[length] == '/');
    snprintf(prefix, MAX_PREFIX + 2, "%s%s", rest, !rest[0] || ends_with(rest, "/") ? "" : "/");
    return true;
}

struct objects *objects_in_s3(const char *url, int64_t timeout_ns, struct error *err)
{
    char bucket[MAX_BUCKET + 1];
    struct s3_objects *s3 = calloc(1, sizeof *s3);
    if (!s3) {
        error_no_memory(err);
        return NULL;
    }
    s3->objects = (struct objects){ .close = close_bucket,
                                    .put = upload,
                                    .open = download,
                                    .remove = remove_object,
                                    .list = list_folder };
    if (parse_url(url, bucket, s3->prefix, err))
        s3->client = s3_client_new(bucket, timeout_ns, err);
    if (s3->client)
        return &s3->objects;
    free(s3);
    return NULL;
}
