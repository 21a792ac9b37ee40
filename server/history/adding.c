/* Stores a segment once, however often it is sent. */
#include "core/base/io.h"
#include "core/profile/display_names.h"
#include "core/profile/file/writer.h"
#include "server/history/bloom.h"
#include "server/history/internal.h"
#include "server/store/loose_objects.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

bool history_check_writable(const struct history *history, struct error *err)
{
    return store_is_persistent(history->store) ||
           error_set(err, EPERM,
                     "this server has no store to keep segments in; start it with --store");
}

static int64_t hash_of_sender(const struct label_pairs *labels)
{
    uint64_t hash = 0;
    vec_each(label, &labels->all)
        hash = hash_mix(hash, hash_of_label(label->key, label->value));
    return (int64_t)hash;
}

/* A segment's ID outlives its row. */
static bool find_deleted(struct session *session, const struct segment_info *segment, bool *existed,
                         struct error *err)
{
    SCOPED(statement_end)
    struct statement row =
        statement_begin(session, "SELECT ids FROM history_ids WHERE hour_ns = ? AND sender = ?",
                        VALUES(sql_int(round_down(segment->extent.from, NS_PER_HOUR)),
                               sql_int(hash_of_sender(&segment->labels))));
    *existed = statement_next(&row) && strstr(statement_text(&row, 0), kept_id(&segment->id).text);
    int64_t horizon = session_number(
        session, "SELECT value FROM history_state WHERE name = '" STATE_IDS_HORIZON "'", NULL);
    if (!*existed && segment->extent.from < horizon)
        return error_set(err, ERANGE,
                         "the segment is from before %s, so the server can no longer tell whether "
                         "it has counted it; check its sender's clock",
                         time_text(horizon).text);
    return session_check(session, err);
}

/* The insert comes first, since it waits for a session that is moving the same ID out. */
static bool publish(struct history *history, const struct segment_info *segment,
                    const struct profile *profile, struct short_id name, int64_t bytes,
                    bool *existed, struct error *err)
{
    const char *host = label_pairs_get(&segment->labels, HOST_LABEL);
    struct bloom bloom;
    bloom_make(&bloom, profile, &segment->labels);
    SCOPED(session_end) struct session session = session_to_append(history->database);
    *existed = !session_run(
        &session,
        "INSERT INTO history_segments (id, name, from_ns, to_ns, rolled_ns, shard, sender, labels, "
        "bytes, cost, added_ns) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        VALUES(sql_text(segment->id.text), sql_text(name.text), sql_int(segment->extent.from),
               sql_int(segment->extent.to),
               sql_int(round_down(segment->extent.from, NS_PER_MINUTE)),
               sql_int(host ? leaf_shard_of(host) : ROOT_SHARD),
               sql_int(hash_of_sender(&segment->labels)), sql_blob(bloom.bits, bloom.size),
               sql_int(bytes), sql_int(cost_of(profile)), sql_int(unix_ns_now())));
    if (!*existed && !find_deleted(&session, segment, existed, err))
        return false;
    if (*existed)
        return session_check(&session, err);
    session_keep_object(&session, history_key(name.text).text);
    return session_commit(&session, err);
}

/* A limit that has been reached since must not turn a retry into a refusal. */
static bool is_stored(struct history *history, const struct segment_info *segment)
{
    SCOPED(session_end) struct session session = session_to_read(history->database);
    bool existed = session_number(&session, "SELECT 1 FROM history_segments WHERE id = ?",
                                  VALUES(sql_text(segment->id.text)));
    return existed || (find_deleted(&session, segment, &existed, &(struct error){ 0 }) && existed);
}

static bool put_segment(struct history *history, const struct buffer *bytes, struct short_id *name,
                        struct error *err)
{
    SCOPED(close_fd) int fd = memory_file_with(bytes, err);
    return fd >= 0 && short_id_make(name, err) &&
           store_put_object(history->store, history_key(name->text).text, fd, (int64_t)bytes->size,
                            err);
}

static bool store_segment(struct history *history, const struct segment_info *segment,
                          const struct profile *profile, const struct buffer *bytes, bool *existed,
                          struct error *err)
{
    struct short_id name;
    if (!count_label_values(history, profile, &segment->labels, err) ||
        !put_segment(history, bytes, &name, err)) {
        *existed = err->code != EBUSY && is_stored(history, segment);
        return *existed;
    }
    bool is_published =
        publish(history, segment, profile, name, (int64_t)bytes->size, existed, err);
    if (!is_published || *existed)
        store_discard_object(history->store, history_key(name.text).text);
    return is_published;
}

static bool add_decoded(struct history *history, const struct profile *profile,
                        const struct buffer *bytes, struct segment_id *id, bool *existed,
                        struct error *err)
{
    SCOPED(segment_free) struct segment_info segment = { 0 };
    if (profile_has_notice(profile, INCOMPLETE_NOTICE))
        return error_set(err, EINVAL, "the segment is cut short or damaged; send a whole one");
    if (!history_check_writable(history, err) || !segment_describe(&segment, profile, err) ||
        !store_segment(history, &segment, profile, bytes, existed, err))
        return false;
    *id = segment.id;
    if (*existed) {
        history->duplicates++;
    } else {
        history->stored++;
        history->dropped +=
            (uint64_t)MAX(profile_fact_number(profile, FACT_SEGMENTS_DROPPED, 0), 0);
    }
    return true;
}

bool history_add_segment(struct history *history, const struct buffer *bytes, struct segment_id *id,
                         bool *existed, struct error *err)
{
    SCOPED(profile_release) struct profile *profile = history_decode(bytes, err);
    return profile && add_decoded(history, profile, bytes, id, existed, err);
}

static void release_writer(struct file_writer **writer)
{
    file_writer_free(*writer);
}

/* The profile gains an ID, which is a digest of all that comes before it in the file. */
static bool encode_with_id(struct builder *builder, struct buffer *bytes, struct error *err)
{
    SCOPED(release_writer) struct file_writer *writer = file_writer_new(builder->profile);
    struct digest digest;
    if (!(writer || error_no_memory(err)) || !builder_check(builder, err) ||
        !file_writer_flush(writer, bytes, err))
        return false;
    SCOPED(close_fd) int fd = memory_file_with(bytes, err);
    if (fd < 0 || !digest_of_file(&digest, fd, err))
        return false;
    digest.text[sizeof(struct segment_id) - 1] = '\0';
    builder_fact_text(builder, FACT_SEGMENT_ID, digest.text);
    return builder_check(builder, err) && file_writer_finish(writer, bytes, err);
}

bool history_add_profile(struct history *history, struct profile *profile,
                         const struct label_pairs *labels, struct period period, bool *existed,
                         struct error *err)
{
    SCOPED(builder_free) struct builder builder = { .profile = profile };
    SCOPED(buffer_free) struct buffer lines = { 0 };
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    profile_clear_display_names(profile);
    label_pairs_print(labels, &lines);
    builder_fact_text(&builder, FACT_SEGMENT_LABELS, buffer_text(&lines));
    builder_fact_number(&builder, FACT_START_UNIX_NS, period.from);
    builder_fact_number(&builder, FACT_DURATION_NS, period.to - period.from);
    builder.failed |= lines.failed;
    struct segment_id id;
    return encode_with_id(&builder, &bytes, err) &&
           add_decoded(history, profile, &bytes, &id, existed, err);
}
