/* The names in this file's SQL come from the catalogue, so each is quoted. */
#include "server/store/copy_tables.h"

#include "core/base/buffer.h"
#include "core/base/map.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { BATCH_VALUES = 10000, BATCH_BYTES = 4 << 20 };

static bool is_listed(const table_list *tables, const char *name)
{
    vec_each(table, tables)
        if (strcmp(table->text, name) == 0)
            return true;
    return false;
}

static bool may_come_next(struct session *from, const table_list *tables, const char *name)
{
    SCOPED(statement_end)
    struct statement parents = statement_begin(
        from, "SELECT \"table\" FROM pragma_foreign_key_list(?1) WHERE \"table\" != ?1",
        VALUES(sql_text(name)));
    while (statement_next(&parents))
        if (!is_listed(tables, statement_text(&parents, 0)))
            return false;
    return true;
}

/* Adds the tables whose turn it is, and returns the number that must still wait. */
static size_t list_next(struct session *from, table_list *tables)
{
    size_t waiting = 0;
    SCOPED(statement_end)
    struct statement rows = statement_begin(
        from,
        "SELECT replace(name, '\"', '\"\"') FROM sqlite_master WHERE type = 'table' AND name NOT "
        "GLOB 'sqlite_*' AND name NOT IN ('settings', 'owner_tokens', 'loose_objects') ORDER BY 1",
        NULL);
    while (statement_next(&rows)) {
        struct table_name name;
        snprintf(name.text, sizeof name.text, "%s", statement_text(&rows, 0));
        if (is_listed(tables, name.text))
            continue;
        if (!may_come_next(from, tables, name.text))
            waiting++;
        else if (!vec_push(tables, name))
            error_no_memory(&from->failure);
    }
    return waiting;
}

void tables_list(struct session *from, table_list *tables)
{
    for (size_t before = 0; list_next(from, tables) && !from->failure.code; before = tables->count)
        if (tables->count == before)
            error_set(&from->failure, EIO, "the catalogue's tables refer to each other in a cycle");
}

const char *tables_first_in_use(struct session *session, const table_list *tables)
{
    vec_each(table, tables) {
        char sql[128];
        snprintf(sql, sizeof sql, "SELECT 1 FROM \"%s\" LIMIT 1", table->text);
        if (session_number(session, sql, NULL))
            return table->text;
    }
    return NULL;
}

struct table_reader {
    struct buffer names; /* of the columns, with commas */
    int column_count;
    struct statement rows; /* each column's type, and then its value */
};

static void table_reader_free(struct table_reader *reader)
{
    statement_end(&reader->rows);
    buffer_free(&reader->names);
}

static struct table_reader read_table(struct session *from, const char *table)
{
    struct table_reader reader = { 0 };
    SCOPED(buffer_free) struct buffer select = { 0 };
    SCOPED(statement_end)
    struct statement columns =
        statement_begin(from, "SELECT replace(name, '\"', '\"\"') FROM pragma_table_info(?)",
                        VALUES(sql_text(table)));
    for (; statement_next(&columns); reader.column_count++) {
        const char *name = statement_text(&columns, 0);
        buffer_printf(&reader.names, "%s\"%s\"", reader.column_count ? ", " : "", name);
        buffer_printf(&select, "%s typeof(\"%s\"), \"%s\"", reader.column_count ? "," : "SELECT",
                      name, name);
    }
    buffer_printf(&select, " FROM \"%s\"", table);
    select.failed |= reader.names.failed;
    reader.rows = statement_scan(from, session_sql(from, &select), NULL);
    return reader;
}

/* The number of a text is its length. */
static struct sql_value value_at(const struct statement *row, int column)
{
    const char *type = statement_text(row, 2 * column);
    if (strcmp(type, "integer") == 0)
        return sql_int(statement_int(row, 2 * column + 1));
    if (strcmp(type, "null") == 0)
        return (struct sql_value){ SQL_NULL };
    size_t size;
    if (strcmp(type, "blob") == 0) {
        const void *bytes = statement_blob(row, 2 * column + 1, &size);
        return sql_blob(bytes, size);
    }
    const char *text = statement_text(row, 2 * column + 1);
    return (struct sql_value){ SQL_TEXT, text, (int64_t)strlen(text) };
}

uint64_t tables_fingerprint(struct session *from, const table_list *tables)
{
    uint64_t hash = 0;
    vec_each(table, tables) {
        SCOPED(table_reader_free) struct table_reader reader = read_table(from, table->text);
        while (statement_next(&reader.rows))
            for (int column = 0; column < reader.column_count; column++) {
                struct sql_value value = value_at(&reader.rows, column);
                hash = hash_mix(hash, value.bytes ? hash_bytes(value.bytes, (size_t)value.number)
                                                  : (uint64_t)value.number);
            }
    }
    return hash;
}

/* Many rows in one INSERT, which is one round trip. */
struct batch {
    struct buffer sql;
    VEC(struct sql_value) values; /* owns their bytes */
    size_t bytes;
};

static void batch_free(struct batch *batch)
{
    vec_each(value, &batch->values)
        free((void *)value->bytes);
    vec_free(&batch->values);
    buffer_free(&batch->sql);
    batch->bytes = 0;
}

static void batch_add(struct batch *batch, struct sql_value value)
{
    char *copy = value.bytes ? calloc((size_t)value.number + 1, 1) : NULL;
    bool is_copied = copy || !value.bytes;
    if (copy) {
        value.bytes = memcpy(copy, value.bytes, (size_t)value.number);
        batch->bytes += (size_t)value.number;
    }
    if (!is_copied || !vec_push(&batch->values, value)) {
        free(copy);
        batch->sql.failed = true;
    }
}

static void batch_send(struct batch *batch, struct session *to)
{
    if (buffer_text(&batch->sql)[0])
        session_run(to, buffer_text(&batch->sql), batch->values.items);
    if (batch->sql.failed)
        error_no_memory(&to->failure);
    batch_free(batch);
}

static void copy_table(struct session *from, struct session *to, const char *table)
{
    SCOPED(table_reader_free) struct table_reader reader = read_table(from, table);
    struct batch batch = { 0 };
    while (!to->failure.code && statement_next(&reader.rows)) {
        if (batch.sql.size)
            buffer_add_text(&batch.sql, ",");
        else
            buffer_printf(&batch.sql, "INSERT INTO \"%s\" (%s) VALUES", table,
                          buffer_text(&reader.names));
        for (int column = 0; column < reader.column_count; column++) {
            buffer_add_text(&batch.sql, column ? ", ?" : " (?");
            batch_add(&batch, value_at(&reader.rows, column));
        }
        buffer_add_text(&batch.sql, ")");
        if (batch.values.count >= BATCH_VALUES || batch.bytes >= BATCH_BYTES)
            batch_send(&batch, to);
    }
    batch_send(&batch, to);
}

/* A key that numbers itself must go on after the copied numbers. */
static void continue_numbering(struct session *to)
{
    SCOPED(statement_end)
    struct statement statements = statement_begin(
        to,
        "SELECT format('SELECT setval(pg_get_serial_sequence(%1$L, %2$L), max(%2$I)) FROM %1$I "
        "WHERE %2$I > 0', table_name, column_name) FROM information_schema.columns "
        "WHERE table_schema = current_schema() AND is_identity = 'YES'",
        NULL);
    while (statement_next(&statements))
        session_script(to, statement_text(&statements, 0));
}

void tables_copy(struct session *from, struct session *to, const table_list *tables)
{
    vec_each(table, tables)
        copy_table(from, to, table->text);
    continue_numbering(to);
}
