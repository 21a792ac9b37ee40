#include "server/history/uploads.h"

#include "core/base/text.h"
#include "core/formats/import/load.h"

#include <errno.h>

/* A profile that does not say when it began counts from when it was added. */
#define START                                                                       \
    "CASE WHEN start_unix_ns BETWEEN 1 AND 4102444800000000000 THEN start_unix_ns " \
    "ELSE added * 1000000000 END"
#define LENGTH "CASE WHEN duration_ns BETWEEN 1 AND 1000000000000000000 THEN duration_ns ELSE 1 END"

/* Every recording gets the labels host, command and commit from its facts. Those alone must not add
 * it to what an agent saw on the same host. */
#define TAKES_PART                                                                           \
    "merged = 0 AND EXISTS (SELECT 1 FROM labels own WHERE own.profile = id AND own.key <> " \
    "'keep' AND (own.key NOT IN ('host', 'command', 'commit') OR "                           \
    "(own.key = 'host' AND own.value <> host) OR (own.key <> 'host' AND command = '')))"

void uploads_list(struct session *session, struct period span, const struct label_pairs *filter,
                  piece_list *pieces)
{
    enum { ID, FROM, DURATION, BYTES, REVISION, KEY, VALUE };
    SCOPED(statement_end)
    struct statement rows = statement_scan(
        session,
        "SELECT id, " START ", " LENGTH ", bytes, revision, key, value FROM profiles "
        "JOIN labels ON profile = id WHERE " START " < ? AND " START " + " LENGTH " > ? "
        "AND " TAKES_PART " ORDER BY 2, id",
        VALUES(sql_int(span.to), sql_int(span.from)));
    struct piece piece = { .type = PIECE_UPLOAD, .part = span };
    bool is_listed = false;
    while (statement_next(&rows)) {
        if (strcmp(piece.name, statement_text(&rows, ID)) != 0) {
            snprintf(piece.name, sizeof piece.name, "%s", statement_text(&rows, ID));
            piece.extent.from = statement_int(&rows, FROM);
            piece.extent.to = piece.extent.from + statement_int(&rows, DURATION);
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
        session,
        "SELECT min(" START "), max(" START " + " LENGTH ") FROM profiles WHERE " TAKES_PART, NULL);
    if (!statement_next(&row))
        return (struct period){ 0 };
    return (struct period){ statement_int(&row, 0), statement_int(&row, 1) };
}

/* The label `command` has the program's arguments, which a share link leaves out. */
static bool take_labels(struct label_pairs *labels, const struct entry *entry, struct error *err)
{
    vec_each(label, &entry->labels)
        if (strcmp(label->key, FACT_COMMAND) != 0 &&
            !label_pairs_set(labels, label->key, label->value, err))
            return false;
    return true;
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
    SCOPED(close_fd) int fd = store_open_profile(history->store, piece->name, err);
    loaded->segment.start = piece->extent.from;
    loaded->profile = fd < 0 ? NULL : profile_load_fd(fd, NULL, err);
    return loaded->profile;
}
