/* The routes that add a profile and remove one. */
#include "server/routes/uploads.h"

#include "core/base/text.h"
#include "server/profiles/entries.h"
#include "server/routes/handlers.h"

#include <errno.h>

bool upload_reserve(struct exchange *exchange, uint64_t size)
{
    struct upload_space *space = &exchange->site->uploads;
    struct error why;
    if (size <= exchange->reserved)
        return true;
    if (size > space->largest_bytes) {
        error_set(&why, 0,
                  "the file is larger than the %s that an upload may be; gzip it, convert it first "
                  "as `hearth push` does, or raise the server's --max-upload",
                  binary_size_text(space->largest_bytes).text);
        reply_error(exchange, 413, why.text);
    } else if (!space_take(&space->all, size - exchange->reserved)) {
        reply_error(exchange, 503,
                    "other uploads have all the room for now; send it again shortly");
        reply_header(exchange, "Retry-After", "5");
    } else {
        exchange->reserved = size;
    }
    return exchange->reserved == size;
}

void upload_release(struct exchange *exchange)
{
    close_fd(&exchange->upload_fd);
    space_give_back(&exchange->site->uploads.all, exchange->reserved);
    exchange->reserved = 0;
}

bool upload_admit(struct exchange *exchange, uint64_t size)
{
    struct error why;
    if (!upload_reserve(exchange, size))
        return false;
    if (store_check_room(exchange->site->catalogue.store, size, &why))
        return true;
    upload_release(exchange);
    reply_error(exchange, why.code == EDQUOT ? 507 : 500, why.text);
    return false;
}

static bool reply_created(struct exchange *exchange, struct short_id id, bool existed,
                          struct error *err)
{
    SCOPED(buffer_free) struct buffer url = { 0 };
    buffer_printf(&url, "%sp/%s/", site_base_url(exchange->site, exchange->host).text, id.text);
    struct json_writer json = { .sink = reply_begin(exchange, MEDIA_JSON) };
    exchange->reply.status = 201;
    reply_header(exchange, "Location", "profiles/%s", id.text);
    jw_object(&json, NULL);
    jw_string(&json, "id", id.text);
    jw_string(&json, "url", buffer_text(&url));
    jw_bool(&json, "existed", existed);
    jw_end_object(&json);
    sink_char(json.sink, '\n');
    return reply_finish(exchange, err);
}

/* Sets the entry's ID if the same token has uploaded this file. */
static bool look_for_twin(struct store *store, int fd, struct digest *digest, struct entry *entry,
                          bool *existed, struct error *err)
{
    return digest_of_file(digest, fd, err) && store_renew_twin(store, digest, entry, existed, err);
}

/* Sets the entry's ID. */
static bool keep_upload(struct exchange *exchange, struct entry *entry, bool *existed,
                        struct error *err)
{
    struct site *site = exchange->site;
    struct store *store = site->catalogue.store;
    struct digest digest;
    if (!look_for_twin(store, exchange->upload_fd, &digest, entry, existed, err))
        return false;
    if (*existed)
        return true;
    SCOPED(turn_end) struct turn turn = { 0 };
    if (!turn_take(&turn, &site->turns, LANE_UPLOAD, exchange->socket))
        return error_set(err, EBUSY, "the client left before its turn came");
    SCOPED(close_fd) int converted = store_spool(store, err);
    if (converted < 0 || !convert_upload(&site->converter, exchange->upload_fd, converted, err))
        return false;
    upload_release(exchange);
    /* Known by what it became, so that the page and `push` agree on one recording. */
    return look_for_twin(store, converted, &digest, entry, existed, err) &&
           (*existed ||
            catalogue_add_upload(&site->catalogue, entry, converted, &digest, existed, err));
}

/* A label without a value would be dropped, and `keep` would then not hold off retention. */
static bool require_label_values(const struct entry *entry, struct error *err)
{
    vec_each(label, &entry->labels)
        if (!label->value[0])
            return error_set(
                err, EINVAL,
                "the label '%s' has no value; write label=KEY=VALUE, as in label=keep=yes",
                label->key);
    return true;
}

bool post_profile(struct exchange *exchange, struct error *err)
{
    struct params *params = &exchange->params;
    SCOPED(entry_free) struct entry entry = { .upload_bytes = (int64_t)exchange->received };
    bool existed = false;
    if (!entry_take_name(&entry, params_text(params, "name", "upload"), err) ||
        !entry_take_notes(&entry, params_text(params, "notes", ""), err) ||
        !entry_set(&entry.added_by, exchange->token.name, err) ||
        !entry_take_labels(&entry, params, err) || !require_label_values(&entry, err) ||
        !params_refuse_rest(params, err))
        return false;
    if (exchange->upload_fd < 0)
        return error_set(err, EINVAL, "the file is empty; send a profile as the request's body");
    return keep_upload(exchange, &entry, &existed, err) &&
           reply_created(exchange, entry.id, existed, err);
}

bool delete_profile(struct exchange *exchange, struct error *err)
{
    if (!params_refuse_rest(&exchange->params, err) ||
        !catalogue_remove(&exchange->site->catalogue, exchange->captures[0], err))
        return false;
    return reply_no_content(exchange);
}
