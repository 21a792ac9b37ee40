/* The route to which Pyroscope's SDKs upload. */
#include "core/base/io.h"
#include "server/pyroscope/upload.h"
#include "server/routes/handlers.h"

#include <errno.h>

/* Returns the file with the profile, or -1 on failure. */
static int find_profile(struct exchange *exchange, struct pyroscope_upload *upload,
                        struct error *err)
{
    if (!request_has_form(exchange->connection))
        return exchange->upload_fd;
    upload->profile_fd = exchange_temp_file(exchange, err);
    if (upload->profile_fd < 0 ||
        !form_read(exchange->connection, exchange->upload_fd, pyroscope_take_part, upload, err))
        return -1;
    if (upload->has_profile)
        return upload->profile_fd;
    error_set(err, EINVAL, "the form has no part named profile");
    return -1;
}

static bool store_upload(struct exchange *exchange, struct pyroscope_upload *upload, bool *existed,
                         struct error *err)
{
    struct site *site = exchange->site;
    SCOPED(slot_release) struct work_slot slot = { 0 };
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    SCOPED(label_pairs_free) struct label_pairs labels = { 0 };
    struct period period;
    if (!exchange_wait_for_slot(exchange, &slot, QUEUE_SEGMENT, err))
        return false;
    int fd = find_profile(exchange, upload, err);
    if (fd < 0)
        return false;
    if (lseek(fd, 0, SEEK_END) == 0)
        return true;
    if (!convert_to_memory(&site->converter, fd, &bytes, err))
        return false;
    SCOPED(profile_release) struct profile *profile = history_decode(&bytes, err);
    if (!profile || !pyroscope_interpret(upload, profile, &labels, &period, err))
        return false;
    /* The store may be slow, and must not hold up other conversions. */
    slot_release(&slot);
    exchange_drop_upload(exchange);
    return history_add_profile(site->history, profile, &labels, period, existed, err);
}

/* An idle program sends an empty profile. Some SDKs take any status but 200 for a failure. */
bool post_ingest(struct exchange *exchange, struct error *err)
{
    SCOPED(pyroscope_upload_free)
    struct pyroscope_upload upload = { .client = exchange->client, .profile_fd = -1 };
    bool existed = false;
    if (!history_check_writable(exchange->site->history, err) ||
        !pyroscope_take_params(&upload, &exchange->params, err) ||
        (exchange->upload_fd >= 0 && !store_upload(exchange, &upload, &existed, err)))
        return false;
    struct json_writer json = reply_begin_object(exchange);
    jw_bool(&json, "existed", existed);
    return reply_end_object(exchange, &json, err);
}
