/* Searching, sorting and paging the profiles. */
#include "core/base/buffer.h"
#include "core/base/map.h"
#include "server/store/internal.h"
#include "server/store/store.h"

#include <stdio.h>
#include <time.h>

static const struct {
    const char *name;
    bool is_text;
} order_columns[] = {
    [BY_ADDED] = { "added" },         [BY_NAME] = { "name", true },
    [BY_START] = { "start_unix_ns" }, [BY_DURATION] = { "duration_ns" },
    [BY_SAMPLES] = { "samples" },     [BY_BYTES] = { "bytes" },
    [BY_HOST] = { "host", true },     [BY_COMMAND] = { "command", true },
};

/* Fills an empty entry, but for its labels. */
static void entry_read(struct entry *entry, const struct statement *row)
{
    char **texts[] = { &entry->name, &entry->notes, &entry->command, &entry->host,
                       &entry->added_by };
    int64_t *numbers[] = { &entry->start_unix_ns, &entry->duration_ns, &entry->samples,
                           &entry->bytes,         &entry->added,       &entry->memory_bytes,
                           &entry->upload_bytes,  &entry->renewed,     &entry->from_ns,
                           &entry->to_ns };
    int column = 0;
    snprintf(entry->id.text, sizeof entry->id.text, "%s", statement_text(row, column++));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!entry_set(texts[i], statement_text(row, column++), &row->session->failure))
            return;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = statement_int(row, column++);
    entry->is_temporary = statement_int(row, column++);
    entry->is_masked = statement_int(row, column++);
    entry->is_merge = statement_int(row, column++);
    entry->added_order = statement_int(row, column++);
    entry->revision = statement_int(row, column);
}

/* One statement for all, since each is a round trip to PostgreSQL. */
static void labels_read(struct session *session, entry_list *entries)
{
    SCOPED(map_free) struct map index_by_number = { 0 };
    SCOPED(buffer_free) struct buffer sql = { 0 };
    buffer_add_text(
        &sql, "SELECT number, key, value, automatic FROM profiles JOIN labels ON profile = id "
              "WHERE number IN (NULL");
    for (uint32_t i = 0; i < entries->count; i++) {
        int64_t number = entries->items[i].added_order;
        buffer_printf(&sql, ", %lld", (long long)number);
        sql.failed |= !map_put(&index_by_number, (uint64_t)number, i);
    }
    buffer_add_text(&sql, ") ORDER BY key");
    SCOPED(statement_end)
    struct statement rows = statement_begin(session, session_sql(session, &sql), NULL);
    while (statement_next(&rows)) {
        uint32_t index = map_get(&index_by_number, (uint64_t)statement_int(&rows, 0));
        if (!entry_label(&entries->items[index], statement_text(&rows, 1), statement_text(&rows, 2),
                         &session->failure))
            return;
        vec_last(&entries->items[index].labels).is_automatic = statement_int(&rows, 3);
    }
}

void entries_read(struct session *session, const char *clauses, const struct sql_value *values,
                  entry_list *entries)
{
    SCOPED(buffer_free) struct buffer sql = { 0 };
    buffer_printf(&sql, "SELECT " ENTRY_COLUMNS ", number, revision FROM profiles %s", clauses);
    SCOPED(statement_end)
    struct statement rows = statement_begin(session, session_sql(session, &sql), values);
    while (statement_next(&rows)) {
        if (vec_push(entries, (struct entry){ 0 }))
            entry_read(&vec_last(entries), &rows);
        else
            error_no_memory(&session->failure);
    }
    if (entries->count)
        labels_read(session, entries);
}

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

static void describe(struct condition *condition, const struct list_query *query)
{
    require(condition, query->unshared_merges ? "merged = 1 AND " IS_UNSHARED : "merged = 0");
    for (int i = 0; query->unshared_merges && i < 2; i++)
        supply(condition, sql_int(time(NULL)));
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
}

static struct statement select_where(struct session *session, const char *start,
                                     struct condition *condition, const char *rest)
{
    SCOPED(buffer_free) struct buffer sql = { 0 };
    buffer_printf(&sql, "%s%s %s", start, buffer_text(&condition->sql), rest);
    sql.failed |= condition->sql.failed;
    return statement_scan(session, session_sql(session, &sql), condition->values.items);
}

static int64_t count_where(struct session *session, struct condition *condition)
{
    SCOPED(statement_end)
    struct statement count = select_where(session, "SELECT count(*) FROM profiles", condition, "");
    return statement_next(&count) ? statement_int(&count, 0) : 0;
}

/* Both counts come from an index, unlike one with a condition. */
int64_t count_listed(struct session *session)
{
    return session_number(session,
                          "SELECT (SELECT count(*) FROM profiles) - "
                          "(SELECT count(*) FROM profiles WHERE merged = 1)",
                          NULL);
}

bool query_selects(struct session *session, const struct list_query *query, const char *id)
{
    SCOPED(condition_free) struct condition condition = { 0 };
    describe(&condition, query);
    require(&condition, "id = ?");
    supply(&condition, sql_text(id));
    return count_where(session, &condition) > 0;
}

struct order {
    char sql[96];
};

/* Text ignores the case of ASCII letters only, in both databases. */
static struct order order_of(const struct store *store, const struct list_query *query)
{
    struct order order;
    const char *direction = query->descending ? "DESC" : "ASC", *before = "", *after = "";
    if (order_columns[query->order].is_text && database_is_shared(store->database)) {
        before = "lower(";
        after = ")";
    } else if (order_columns[query->order].is_text) {
        after = " COLLATE NOCASE";
    }
    snprintf(order.sql, sizeof order.sql, "ORDER BY %s%s%s %s, number %s", before,
             order_columns[query->order].name, after, direction, direction);
    return order;
}

static void search_labels(struct session *session, struct search *search,
                          struct condition *condition, struct map *found)
{
    SCOPED(statement_end)
    struct statement rows = select_where(
        session, "SELECT number, key || '=' || value FROM profiles JOIN labels ON profile = id",
        condition, "");
    while (statement_next(&rows)) {
        uint64_t number = (uint64_t)statement_int(&rows, 0);
        if (map_get(found, number) == MAP_ABSENT &&
            search_matches(search, statement_text(&rows, 1)) && !map_put(found, number, 0))
            error_no_memory(&session->failure);
    }
}

/* Matching is done here, because the databases' patterns differ from hearth's. Adds the condition
 * for the page's profiles, and returns the number on all pages. */
static int64_t search_profiles(struct session *session, const struct list_query *query,
                               struct condition *condition, const char *order, struct buffer *where)
{
    enum { LAST_TEXT = 4 };
    SCOPED(map_free) struct map labelled = { 0 };
    search_labels(session, query->search, condition, &labelled);
    SCOPED(statement_end)
    struct statement rows = select_where(
        session, "SELECT number, name, notes, command, host FROM profiles", condition, order);
    int64_t total = 0;
    buffer_add_text(where, "WHERE number IN (NULL");
    while (statement_next(&rows)) {
        int64_t number = statement_int(&rows, 0);
        bool found = map_get(&labelled, (uint64_t)number) != MAP_ABSENT;
        for (int column = 1; column <= LAST_TEXT && !found; column++)
            found = search_matches(query->search, statement_text(&rows, column));
        if (found && total >= query->offset && total - query->offset < query->limit)
            buffer_printf(where, ", %lld", (long long)number);
        total += found;
    }
    buffer_add_text(where, ")");
    return total;
}

bool store_list(struct store *store, const struct list_query *query, struct entry_page *page,
                struct error *err)
{
    SCOPED(condition_free) struct condition condition = { 0 };
    SCOPED(buffer_free) struct buffer clauses = { 0 };
    const struct order order = order_of(store, query);
    describe(&condition, query);
    SCOPED(session_end) struct session session = session_to_read(store->database);
    if (query->search) {
        page->total = search_profiles(&session, query, &condition, order.sql, &clauses);
        buffer_printf(&clauses, " %s", order.sql);
    } else {
        page->total =
            condition.values.count ? count_where(&session, &condition) : count_listed(&session);
        buffer_printf(&clauses, "%s %s LIMIT %u OFFSET %u", buffer_text(&condition.sql), order.sql,
                      query->limit, query->offset);
    }
    entries_read(&session, session_sql(&session, &clauses), condition.values.items, &page->entries);
    return session_check(&session, err) && search_check(query->search, err);
}

void entry_page_free(struct entry_page *page)
{
    vec_each(entry, &page->entries)
        entry_free(entry);
    vec_free(&page->entries);
}
