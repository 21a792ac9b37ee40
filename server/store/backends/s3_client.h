/* Signed requests to one bucket of S3, or of a server with its API. Any thread may send them. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

struct s3_client;

/* Takes the endpoint, the region and the keys from AWS's environment variables. A request fails if
 * it stalls for the timeout. Returns NULL on failure. */
struct s3_client *s3_client_new(const char *bucket, int64_t timeout_ns, struct error *err);
void s3_client_free(struct s3_client *client); /* accepts NULL */

struct s3_request {
    enum { S3_GET, S3_PUT, S3_DELETE } method;
    /* What follows the bucket and its slash. It is encoded, and its query is sorted by name, since
     * libcurl before 8.3 signs it as it is. */
    const char *path;
    int fd;              /* the body of a PUT, or where that of a GET goes; or -1 */
    int64_t size;        /* of a PUT */
    struct buffer reply; /* any other body, for the caller to free */
};

/* Repeats a request that fails quickly. A missing key fails with ENOENT, and anything that the
 * server's operator must fix with EBUSY. No error shows a key. */
bool s3_send(struct s3_client *client, struct s3_request *request, struct error *err) MUST_CHECK;

/* Copies the text of the first such element, if it fits, and returns what follows it, or NULL. The
 * few elements that are read have neither attributes nor, for valid keys, entities. */
const char *s3_element(const char *xml, const char *name, char *text, size_t size);
