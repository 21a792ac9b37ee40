#include "tests/unit/unit.h"

#include "server/access/origins.h"
#include "server/net/host_name.h"
#include "server/routes/exchange.h"

#include <errno.h>

TEST(only_the_whole_token_is_the_owner)
{
    static const char *const refused[] = {
        NULL, "", "Bearer ", "Bearer secre", "Bearer secrets", "Basic secret", "secret"
    };
    struct error err;
    struct token token;
    struct access *access = access_new("secret", &err);
    SCOPED(store_release) struct store *store = store_open(&(struct store_options){ 0 }, &err);
    assert_true(access_find_token(access, store, "bearer  secret", &token, &err));
    assert_int_equal(token.privilege, PRIVILEGE_ADMIN);
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(access_find_token(access, store, refused[i], &token, &err));
        assert_int_equal(err.code, EACCES);
    }
    access_free(access);
    assert_null(access_new("two words", &err));
}

TEST(a_code_works_once_and_expires)
{
    struct error err;
    struct secret code;
    struct access *access = access_new(NULL, &err);
    assert_false(access_redeem_code(access, -1, ""));
    assert_true(access_issue_code(access, 0, &code, &err));
    assert_false(access_redeem_code(access, 1, access_owner_token(access)));
    assert_false(access_redeem_code(access, LOGIN_CODE_LIFETIME_NS, code.text));
    assert_true(access_redeem_code(access, 1, code.text));
    assert_false(access_redeem_code(access, 1, code.text));
    assert_false(access_redeem_code(access, 1, ""));
    access_free(access);
}

TEST(loopback_answers_only_to_names_that_dns_cannot_move)
{
    static const char *const allowed[] = { "localhost", "LOCALHOST:9", "a.localhost:1",
                                           "127.0.0.1:9000", "[::1]:80" };
    static const char *const refused[] = {
        "", "site.example:8642", "localhost.example", "127.0.0.1.example", "notlocalhost", "["
    };
    struct listener listener = { .host = "127.0.0.1", .loopback = true };
    struct public_url url = { 0 };
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        assert_true(host_is_own(&listener, &url, allowed[i]));
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(host_is_own(&listener, &url, refused[i]));
    listener.loopback = false;
    assert_true(host_is_own(&listener, &url, "site.example"));
}

TEST(a_link_is_local_if_its_host_is)
{
    static const char *const local[] = { "http://localhost/", "http://a.localhost:1/",
                                         "http://127.1.2.3:80/", "https://[::1]:1/x/" };
    static const char *const distant[] = { "http://10.0.0.1:80/", "http://[fd00::1]/",
                                           "https://team.example/localhost" };
    for (size_t i = 0; i < COUNT_OF(local); i++)
        assert_true(url_is_local(local[i]));
    for (size_t i = 0; i < COUNT_OF(distant); i++)
        assert_false(url_is_local(distant[i]));
}

TEST(a_logged_path_has_no_secret)
{
    static const char *const cases[][2] = {
        { "/s/0123456789abcdef0123456789abcdef/flame", "/s/-/flame" },
        { "/other/s/0123%0Acut", "/other/s/-" },
        { "/S//0123456789abcdef0123456789abcdef", "/S//-" },
        { "/hearth_0123456789abcdef0123456789abcdef", "/hearth_-" },
        { "/api/v1/profiles/0123456789abcdef/a b\n\"", "/api/v1/profiles/0123456789abcdef/a?b??" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct loggable_path safe = loggable_path(cases[i][0]);
        assert_string_equal(safe.text, cases[i][1]);
    }
}

TEST(gzip_is_used_only_where_accepted)
{
    assert_true(accepts_gzip("br, GZIP;q=0.5"));
    assert_false(accepts_gzip("gzip; q=0, br"));
    assert_false(accepts_gzip("gzipped,"));
    assert_false(accepts_gzip(NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_whole_token_is_the_owner),
        cmocka_unit_test(a_code_works_once_and_expires),
        cmocka_unit_test(loopback_answers_only_to_names_that_dns_cannot_move),
        cmocka_unit_test(a_link_is_local_if_its_host_is),
        cmocka_unit_test(a_logged_path_has_no_secret),
        cmocka_unit_test(gzip_is_used_only_where_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
