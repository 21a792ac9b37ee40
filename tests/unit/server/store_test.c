#include "tests/unit/unit.h"

#include "core/base/io.h"
#include "server/store/backends/s3_settings.h"
#include "server/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/mman.h>

struct bench {
    char folder[32];
    struct store *store;
    struct error err;
};

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void bench_free(struct bench *b)
{
    store_close(b->store);
    assert_int_equal(nftw(b->folder, remove_one, 4, FTW_DEPTH | FTW_PHYS), 0);
}

static void reopen(struct bench *b, uint64_t quota)
{
    store_close(b->store);
    b->store =
        store_open(&(struct store_options){ b->folder, true, .quota_bytes = quota }, &b->err);
}

#define BENCH(name)                                                        \
    SCOPED(bench_free) struct bench name = { "/tmp/hearth-store-XXXXXX" }; \
    assert_non_null(mkdtemp(name.folder));                                 \
    reopen(&name, 0)

/* The file's bytes are its name. Returns an empty ID on failure. */
static struct short_id add(struct bench *b, const char *name, const char *team)
{
    SCOPED(close_fd) int fd = memfd_create("profile", MFD_CLOEXEC);
    SCOPED(entry_free) struct entry entry = { 0 };
    struct digest digest;
    bool existed;
    assert_true(write_all(fd, name, strlen(name)) && digest_of_file(&digest, fd, &b->err) &&
                entry_set(&entry.name, name, &b->err) &&
                entry_label(&entry, "team", team, &b->err));
    return store_add(b->store, &entry, fd, &digest, &existed, &b->err) ? entry.id
                                                                       : (struct short_id){ "" };
}

static void expect_list(struct bench *b, struct list_query query, const char *names, int total)
{
    SCOPED(entry_page_free) struct entry_page page = { 0 };
    SCOPED(buffer_free) struct buffer text = { 0 };
    query.limit = query.limit ? query.limit : 100;
    assert_true(store_list(b->store, &query, &page, &b->err));
    vec_each(entry, &page.entries)
        buffer_printf(&text, "%s%s", text.size ? " " : "", entry->name);
    assert_string_equal(buffer_text(&text), names);
    assert_int_equal(page.total, total);
}

static void run_sql(struct bench *b, const char *sql)
{
    char path[64];
    sqlite3 *db;
    snprintf(path, sizeof path, "%s/catalogue.db", b->folder);
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

TEST(profiles_are_kept_once_and_listed_as_asked)
{
    BENCH(b);
    struct short_id pear = add(&b, "pear", "db");
    add(&b, "Quince", "web");
    add(&b, "apple", "db");
    assert_string_equal(add(&b, "pear", "other").text, pear.text);
    reopen(&b, 0);

    expect_list(&b, (struct list_query){ 0 }, "pear Quince apple", 3);
    expect_list(&b, (struct list_query){ .order = BY_NAME, .descending = true },
                "Quince pear apple", 3);
    expect_list(&b, (struct list_query){ .order = BY_BYTES, .offset = 1, .limit = 1 }, "apple", 3);
    struct label db = { (char[]){ "team" }, (char[]){ "db" } };
    expect_list(&b, (struct list_query){ .labels = { &db, 1 } }, "pear apple", 2);
    SCOPED(params_free) struct params params = { 0 };
    SCOPED(search_release) struct search *search = NULL;
    assert_true(params_add(&params, "search", "team=w") && search_parse(&search, &params, &b.err));
    expect_list(&b, (struct list_query){ search }, "Quince", 1);

    SCOPED(buffer_free) struct buffer bytes = { 0 };
    SCOPED(close_fd) int fd = store_open_profile(b.store, pear.text, &b.err);
    assert_true(read_all(fd, &bytes));
    assert_string_equal(buffer_text(&bytes), "pear");
}

TEST(the_quota_counts_what_is_kept)
{
    BENCH(b);
    reopen(&b, 10);
    struct short_id first = add(&b, "123456", "");
    assert_string_equal(add(&b, "abcde", "").text, "");
    assert_int_equal(b.err.code, EDQUOT);
    assert_true(store_remove_if(b.store, first.text, NULL, &b.err));
    add(&b, "abcdefghij", "");
    expect_list(&b, (struct list_query){ 0 }, "abcdefghij", 1);
}

TEST(a_start_clears_loose_files_and_no_others)
{
    BENCH(b);
    char loose[80], foreign[80];
    snprintf(loose, sizeof loose, "%s/profiles/00000000000000aa.hearth", b.folder);
    snprintf(foreign, sizeof foreign, "%s/profiles/00000000000000bb.hearth", b.folder);
    close(creat(loose, 0600));
    close(creat(foreign, 0600));
    run_sql(
        &b,
        "INSERT INTO loose_objects VALUES ('profiles/00000000000000aa.hearth', 5, 9999999999, 0)");
    reopen(&b, 0);
    assert_int_equal(access(loose, F_OK), -1);
    assert_int_equal(access(foreign, F_OK), 0);
}

TEST(a_link_ends_with_its_time_and_with_its_profile)
{
    BENCH(b);
    struct share share = { .profile = add(&b, "pear", ""), .created = 100, .expires = 200 }, found;
    assert_true(store_add_share(b.store, &share, "secret", &b.err));
    assert_true(store_find_share(b.store, "secret", 199, &found, &b.err));
    assert_string_equal(found.id.text, share.id.text);
    assert_false(store_find_share(b.store, "secret", 200, &found, &b.err));
    assert_false(store_find_share(b.store, "secre", 199, &found, &b.err));
    assert_true(store_remove_if(b.store, share.profile.text, NULL, &b.err));
    assert_false(store_find_share(b.store, "secret", 199, &found, &b.err));
}

TEST(a_revocation_counts_living_links_and_admits_no_more)
{
    BENCH(b);
    struct share share = { .profile = add(&b, "pear", ""), .created_by = "ci", .created = 100 };
    assert_true(store_add_token(b.store, &(struct token){ "ci", PRIVILEGE_WRITE }, "t", &b.err));
    assert_true(store_add_share(b.store, &share, "lasting", &b.err));
    share.expires = 200;
    assert_true(store_add_share(b.store, &share, "expired", &b.err));
    struct revocation revocation = { "ci", .ends_links = true, .now = 200 };
    assert_true(store_revoke_token(b.store, &revocation, &b.err));
    assert_int_equal(revocation.links, 1);
    assert_false(store_add_share(b.store, &share, "late", &b.err));
    assert_int_equal(b.err.code, EACCES);
}

TEST(a_second_server_and_a_newer_store_are_refused)
{
    BENCH(b);
    assert_null(store_open(&(struct store_options){ b.folder }, &b.err));
    assert_contains(b.err.text, "another server has it");
    run_sql(&b, "PRAGMA user_version = 99");
    reopen(&b, 0);
    assert_null(b.store);
    assert_contains(b.err.text, "version 99");
}

static bool bypasses_proxy(const char *endpoint)
{
    SCOPED(s3_settings_free) struct s3_settings settings = { 0 };
    setenv("AWS_ACCESS_KEY_ID", "id", true);
    setenv("AWS_SECRET_ACCESS_KEY", "secret", true);
    setenv("AWS_ENDPOINT_URL_S3", endpoint, true);
    assert_true(s3_settings_read(&settings, "bucket", &(struct error){ 0 }));
    return settings.is_loopback;
}

TEST(only_an_endpoint_on_this_machine_bypasses_the_proxy)
{
    assert_true(bypasses_proxy("http://127.0.0.1:9000"));
    assert_true(bypasses_proxy("http://s3.localhost:9000"));
    assert_false(bypasses_proxy("https://localhost-s3.example"));
    assert_false(bypasses_proxy("https://127.s3.example"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(profiles_are_kept_once_and_listed_as_asked),
        cmocka_unit_test(the_quota_counts_what_is_kept),
        cmocka_unit_test(a_start_clears_loose_files_and_no_others),
        cmocka_unit_test(a_link_ends_with_its_time_and_with_its_profile),
        cmocka_unit_test(a_revocation_counts_living_links_and_admits_no_more),
        cmocka_unit_test(a_second_server_and_a_newer_store_are_refused),
        cmocka_unit_test(only_an_endpoint_on_this_machine_bypasses_the_proxy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
