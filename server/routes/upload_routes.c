/* The routes that add a profile and remove one. */

#include "server/profiles/entries.h"
#include "server/routes/handlers.h"

#include <errno.h>
#include <string.h>

static bool has_own_label(const struct entry *entry, const struct label *wanted)
{
    vec_each(label, &entry->labels)
        if (strcmp(label->key, wanted->key) == 0)
            return !label->is_automatic && strcmp(label->value, wanted->value) == 0;
    return false;
}

/* A repeated upload keeps its first labels, so a merge by the new ones would not find it. */
static void write_ignored_labels(const struct entry *sent, const struct entry *stored,
                                 struct json_writer *json)
{
    size_t count = 0;
    vec_each(label, &sent->labels) {
        if (label->is_automatic || has_own_label(stored, label))
            continue;
        if (!count++)
            jw_array(json, "ignored_labels");
        jw_string(json, NULL, label->key);
    }
    if (count)
        jw_end_array(json);
}

static bool reply_created(struct exchange *exchange, const struct entry *entry, bool existed,
                          struct error *err)
{
    SCOPED(entry_free) struct entry stored = { 0 };
    if (existed && !store_get(exchange->site->catalogue.store, entry->id.text, &stored, err))
        return false;
    struct json_writer json = reply_begin_created(exchange, entry->id);
    jw_bool(&json, "existed", existed);
    if (existed)
        write_ignored_labels(entry, &stored, &json);
    return reply_end_object(exchange, &json, err);
}

/* Sets the entry's ID if the same token has uploaded this file. */
static bool look_for_duplicate(struct store *store, int fd, struct digest *digest,
                               struct entry *entry, bool *existed, struct error *err)
{
    return digest_of_file(digest, fd, err) &&
           store_renew_duplicate(store, digest, entry, existed, err);
}

/* Sets the entry's ID. */
static bool keep_upload(struct exchange *exchange, struct entry *entry, bool *existed,
                        struct error *err)
{
    struct site *site = exchange->site;
    struct store *store = site->catalogue.store;
    struct digest digest;
    if (!look_for_duplicate(store, exchange->upload_fd, &digest, entry, existed, err))
        return false;
    if (*existed)
        return true;
    SCOPED(slot_release) struct work_slot slot = { 0 };
    if (!exchange_wait_for_slot(exchange, &slot, QUEUE_UPLOAD, err))
        return false;
    SCOPED(close_fd) int converted = store_temp_file(store, err);
    if (converted < 0 || !convert_upload(&site->converter, exchange->upload_fd, converted, err))
        return false;
    exchange_drop_upload(exchange);
    /* Duplicates are also detected after conversion, so that the page and `push` agree on one
     * recording. */
    return look_for_duplicate(store, converted, &digest, entry, existed, err) &&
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
           reply_created(exchange, &entry, existed, err);
}

bool delete_profile(struct exchange *exchange, struct error *err)
{
    if (!params_refuse_rest(&exchange->params, err) ||
        !catalogue_remove(&exchange->site->catalogue, exchange->captures[0], NULL, err))
        return false;
    return reply_no_content(exchange);
}
