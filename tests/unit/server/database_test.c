/* The dialect and the sessions, on SQLite, or on the empty PostgreSQL database whose URL is the
 * argument. */
#include "tests/unit/unit.h"

#include "server/store/database.h"

#include <errno.h>

static const char *url;
static struct database *database;
static struct error err;

static const struct migration steps[] = {
    { "CREATE TABLE things (number INTEGER PRIMARY KEY, name TEXT NOT NULL DEFAULT 'a TEXT?',"
      "  amount INTEGER, data BLOB);" },
    { "CREATE TABLE pairs (key TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;" },
};

static struct database *open_database(void)
{
    struct database *opened = url ? database_open_postgres(url, 60 * NS_PER_SECOND, &err)
                                  : database_open_sqlite(NULL, &err);
    assert_non_null(opened);
    return opened;
}

TEST(migrations_are_applied_once_and_all_or_none)
{
    const struct migration broken[] = { steps[0], steps[1], { "CREATE nonsense" } };
    assert_true(database_migrate(database, steps, 1, true, &err));
    assert_false(database_migrate(database, broken, 3, true, &err));
    assert_true(database_check_health(database, 1, &err));
    assert_true(database_migrate(database, steps, 2, true, &err));
    assert_false(database_migrate(database, steps, 1, true, &err));
    assert_contains(err.text, "upgrade hearth");
}

TEST(values_come_back_as_they_were_given)
{
    char bytes[257] = "";
    for (int i = 0; i < 256; i++)
        bytes[i] = (char)i;
    SCOPED(session_end) struct session session = session_to_write(database);
    session_run(&session, "INSERT INTO things (name, amount, data) VALUES (?, ?, ?)",
                VALUES(sql_text(bytes + 1), sql_int(INT64_MIN), sql_blob(bytes, 256)));
    session_run(&session, "INSERT INTO things (amount) VALUES (?)", VALUES({ SQL_NULL }));
    SCOPED(statement_end)
    struct statement rows = statement_begin(
        &session,
        "SELECT name, amount, data, amount IS NULL, '?', ?2 FROM things WHERE number > ?1 "
        "ORDER BY number",
        VALUES(sql_int(0), sql_text("$1")));
    size_t size;
    assert_true(statement_next(&rows));
    assert_string_equal(statement_text(&rows, 0), bytes + 1);
    assert_true(statement_int(&rows, 1) == INT64_MIN);
    assert_memory_equal(statement_blob(&rows, 2, &size), bytes, 256);
    assert_int_equal(size, 256);
    assert_string_equal(statement_text(&rows, 4), "?");
    assert_string_equal(statement_text(&rows, 5), "$1");
    assert_true(statement_next(&rows));
    assert_string_equal(statement_text(&rows, 0), "a TEXT?");
    statement_blob(&rows, 2, &size);
    assert_int_equal(size, 0);
    assert_int_equal(statement_int(&rows, 3), 1);
    assert_false(statement_next(&rows));
    assert_true(session_check(&session, &err));
}

static bool add_pairs(const char *first, const char *second)
{
    SCOPED(session_end) struct session session = session_to_append(database);
    session_run(&session, "INSERT INTO pairs VALUES (?, 1)", VALUES(sql_text(first)));
    session_run(&session, "INSERT INTO pairs VALUES (?, 2)", VALUES(sql_text(second)));
    return session_commit(&session, &err);
}

TEST(a_session_that_fails_changes_nothing)
{
    assert_false(add_pairs("a", "a"));
    assert_int_equal(err.code, EIO);
    assert_true(add_pairs("a", "b"));
    SCOPED(session_end) struct session session = session_to_read(database);
    assert_int_equal(session_number(&session, "SELECT sum(value) FROM pairs", NULL), 3);
}

TEST(a_scan_returns_every_row_while_other_statements_run)
{
    SCOPED(session_end) struct session session = session_to_read(database);
    for (int64_t count = 3999; count <= 4001; count++) {
        SCOPED(statement_end)
        struct statement rows = statement_scan(
            &session,
            "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
            "SELECT i FROM n",
            VALUES(sql_int(count)));
        int64_t seen = 0;
        while (statement_next(&rows)) {
            assert_int_equal(statement_int(&rows, 0), ++seen);
            if (seen % 1000 == 0)
                assert_int_equal(session_number(&session, "SELECT 7", NULL), 7);
        }
        assert_int_equal(seen, count);
    }
}

static bool can_lock(struct database *through, const char *name)
{
    SCOPED(named_lock_release) struct named_lock lock = { 0 };
    assert_true(named_lock_try(&lock, through, name, &err));
    return lock.is_held;
}

TEST(a_named_lock_has_one_holder)
{
    struct database *replica = url ? open_database() : database;
    struct named_lock lock = { 0 };
    assert_true(named_lock_try(&lock, database, "job", &err) && lock.is_held);
    assert_false(can_lock(database, "job"));
    assert_false(can_lock(replica, "job"));
    assert_true(can_lock(replica, "other job"));
    assert_true(add_pairs("c", "d"));
    named_lock_release(&lock);
    assert_true(can_lock(replica, "job"));
    if (url)
        database_close(replica);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(migrations_are_applied_once_and_all_or_none),
        cmocka_unit_test(values_come_back_as_they_were_given),
        cmocka_unit_test(a_session_that_fails_changes_nothing),
        cmocka_unit_test(a_scan_returns_every_row_while_other_statements_run),
        cmocka_unit_test(a_named_lock_has_one_holder),
    };
    url = argc > 1 ? argv[1] : NULL;
    database = open_database();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    database_close(database);
    return failures;
}
