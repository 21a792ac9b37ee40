#include "server/history/uploads.h"

#include "core/base/text.h"
#include "core/formats/import/load.h"
#include "core/profile/event_names.h"

#include <errno.h>

/* A profile that does not say when it began counts from when it was added. */
#define START                                                                       \
    "CASE WHEN start_unix_ns BETWEEN 1 AND 4102444800000000000 THEN start_unix_ns " \
    "ELSE added * 1000000000 END"
#define FROM_TIME START " + from_ns"
#define TO_TIME START " + to_ns"

/* Every recording gets labels from its facts. Those alone must not add it to what an agent saw on
 * the same host. */
#define TAKES_PART                                                                \
    "merged = 0 AND EXISTS (SELECT 1 FROM labels own WHERE own.profile = id AND " \
    "own.key <> 'keep' AND own.automatic = 0)"

static struct period extent_at(const struct statement *row, int column)
{
    return (struct period){ MAX(statement_int(row, column), 0), statement_int(row, column + 1) };
}

void uploads_list(struct session *session, struct period span, const struct label_pairs *filter,
                  piece_list *pieces)
{
    enum { ID, BEGINNING, EXTENT, BYTES = EXTENT + 2, REVISION, NUMBER, KEY, VALUE };
    SCOPED(statement_end)
    struct statement rows = statement_scan(
        session,
        "SELECT id, " START ", " FROM_TIME ", " TO_TIME ", bytes, revision, number, key, value "
        "FROM profiles JOIN labels ON profile = id WHERE " FROM_TIME " < ? AND " TO_TIME " > ? "
        "AND " TAKES_PART " ORDER BY 2, number",
        VALUES(sql_int(span.to), sql_int(span.from)));
    struct piece piece = { .type = PIECE_UPLOAD, .part = span };
    bool is_listed = false;
    while (statement_next(&rows)) {
        if (strcmp(piece.name, statement_text(&rows, ID)) != 0) {
            snprintf(piece.name, sizeof piece.name, "%s", statement_text(&rows, ID));
            piece.start = statement_int(&rows, BEGINNING);
            piece.extent = extent_at(&rows, EXTENT);
            piece.order = statement_int(&rows, NUMBER);
            piece.bytes = statement_int(&rows, BYTES);
            piece.added = statement_int(&rows, REVISION);
            is_listed = vec_push(pieces, piece) || error_no_memory(&session->failure);
        }
        struct label_pair label = { statement_text(&rows, KEY), statement_text(&rows, VALUE) };
        if (is_listed && filter_judge(filter, &label, 1) == LABELS_DIFFER) {
            pieces->count--;
            is_listed = false;
        }
    }
}

struct period uploads_extent(struct session *session)
{
    SCOPED(statement_end)
    struct statement row = statement_begin(
        session, "SELECT min(" FROM_TIME "), max(" TO_TIME ") FROM profiles WHERE " TAKES_PART,
        NULL);
    return statement_next(&row) ? extent_at(&row, 0) : (struct period){ 0 };
}

/* The automatic label `command` has the program's arguments, which are no name for a sender. */
static bool take_labels(struct label_pairs *labels, const struct entry *entry, struct error *err)
{
    vec_each(label, &entry->labels)
        if (!(label->is_automatic && strcmp(label->key, FACT_COMMAND) == 0) &&
            !label_pairs_set(labels, label->key, label->value, err))
            return false;
    return true;
}

/* A file that is lost or no longer whole fails with EBADMSG, as a segment's does. */
static struct profile *load_file(struct store *store, const struct entry *entry, struct error *err)
{
    SCOPED(close_fd) int fd = store_open_profile(store, entry->id.text, err);
    struct profile *profile = fd < 0 ? NULL : profile_load_fd(fd, NULL, err);
    if (!profile && (fd < 0 ? err->code == ENODATA : err->code != ENOMEM))
        err->code = EBADMSG;
    if (!profile || profile->ending == PROFILE_WHOLE ||
        profile->ending_offset >= (uint64_t)entry->bytes)
        return profile;
    profile_free(profile);
    error_set(err, EBADMSG, "it is cut short or damaged");
    return NULL;
}

bool upload_load(struct history *history, const struct piece *piece, struct loaded_piece *loaded,
                 struct error *err)
{
    SCOPED(entry_free) struct entry entry = { 0 };
    if (!store_get(history->store, piece->name, &entry, err) ||
        !take_labels(&loaded->segment.labels, &entry, err))
        return false;
    if ((uint64_t)entry.memory_bytes > history->options.merge_memory)
        return error_set(err, E2BIG, "the profile %s alone needs %s of memory", piece->name,
                         size_text((uint64_t)entry.memory_bytes).text);
    loaded->segment.start = piece->start;
    loaded->profile = load_file(history->store, &entry, err);
    if (!loaded->profile)
        return false;
    vec_each(event, &loaded->profile->events)
        if (event_is_running_total(loaded->profile, event))
            event->kind = EVENT_SNAPSHOT;
    return true;
}
