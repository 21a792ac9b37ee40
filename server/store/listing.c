/* Searching, sorting and paging the profiles. */
#include "core/base/buffer.h"
#include "server/store/internal.h"
#include "server/store/store.h"

static const char *const order_columns[] = {
    [BY_ADDED] = "added",
    [BY_NAME] = "name COLLATE NOCASE",
    [BY_START] = "start_unix_ns",
    [BY_DURATION] = "duration_ns",
    [BY_SAMPLES] = "samples",
    [BY_BYTES] = "bytes",
    [BY_HOST] = "host COLLATE NOCASE",
    [BY_COMMAND] = "command COLLATE NOCASE",
};

struct condition {
    struct buffer sql;
    VEC(struct sql_value) values;
};

static void condition_free(struct condition *condition)
{
    buffer_free(&condition->sql);
    vec_free(&condition->values);
}

static void require(struct condition *condition, const char *sql)
{
    buffer_printf(&condition->sql, " %s %s", condition->sql.size ? "AND" : "WHERE", sql);
}

static void supply(struct condition *condition, struct sql_value value)
{
    condition->sql.failed |= !vec_push(&condition->values, value);
}

static void any_matches(sqlite3_context *call, int count, sqlite3_value **texts)
{
    bool found = false;
    for (int i = 0; i < count && !found; i++) {
        const char *text = (const char *)sqlite3_value_text(texts[i]);
        if (!text && sqlite3_value_type(texts[i]) != SQLITE_NULL) {
            sqlite3_result_error_nomem(call);
            return;
        }
        found = text && search_matches(sqlite3_user_data(call), text);
    }
    sqlite3_result_int(call, found);
}

static void describe(struct condition *condition, const struct list_query *query)
{
    vec_each(label, &query->labels) {
        require(condition, label->value[0]
                               ? "id IN (SELECT profile FROM labels WHERE key = ? AND value = ?)"
                               : "id IN (SELECT profile FROM labels WHERE key = ?)");
        supply(condition, sql_text(label->key));
        if (label->value[0])
            supply(condition, sql_text(label->value));
    }
    if (query->without_label) {
        require(condition, "id NOT IN (SELECT profile FROM labels WHERE key = ?)");
        supply(condition, sql_text(query->without_label));
    }
    if (query->added_before) {
        require(condition, "added < ? AND renewed < ?");
        supply(condition, sql_int(query->added_before));
        supply(condition, sql_int(query->added_before));
    }
    if (query->search)
        require(condition,
                "(any_matches(name, notes, command, host) OR EXISTS (SELECT 1 FROM labels "
                "WHERE profile = id AND any_matches(key || '=' || value)))");
}

bool store_list(struct store *store, const struct list_query *query, struct entry_page *page,
                struct error *err)
{
    SCOPED(condition_free) struct condition condition = { 0 };
    SCOPED(buffer_free) struct buffer count = { 0 };
    SCOPED(buffer_free) struct buffer select = { 0 };
    const char *direction = query->descending ? "DESC" : "ASC";
    describe(&condition, query);
    buffer_printf(&count, "SELECT count(*) FROM profiles%s", buffer_text(&condition.sql));
    buffer_printf(&select, SELECT_ENTRIES "%s ORDER BY %s %s, number %s LIMIT %u OFFSET %u",
                  buffer_text(&condition.sql), order_columns[query->order], direction, direction,
                  query->limit, query->offset);
    if (condition.sql.failed || !buffer_text(&count)[0] || !buffer_text(&select)[0])
        return error_no_memory(err);

    SCOPED(session_end) struct session session = session_to_read(store->database);
    if (query->search && session.connection &&
        sqlite3_create_function(session.connection, "any_matches", -1, SQLITE_UTF8, query->search,
                                any_matches, NULL, NULL) != SQLITE_OK)
        return error_no_memory(err);
    page->total = session_number(&session, buffer_text(&count), condition.values.items);
    SCOPED(statement_end)
    struct statement rows = statement_begin(&session, buffer_text(&select), condition.values.items);
    while (statement_next(&rows)) {
        if (!vec_push(&page->entries, (struct entry){ 0 }))
            return error_no_memory(err);
        entry_read(&vec_last(&page->entries), &rows);
    }
    return session_check(&session, err) && search_check(query->search, err);
}

void entry_page_free(struct entry_page *page)
{
    vec_each(entry, &page->entries)
        entry_free(entry);
    vec_free(&page->entries);
}
