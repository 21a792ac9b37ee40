#include "tests/unit/unit.h"

#include "server/exchange.h"

TEST(only_the_whole_token_is_the_owner)
{
    static const char *const refused[] = {
        NULL, "", "Bearer ", "Bearer secre", "Bearer secrets", "Basic secret", "secret"
    };
    struct error err;
    struct access *access = access_new("secret", &err);
    assert_int_equal(access_privilege(access, "bearer  secret"), PRIVILEGE_OWNER);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_int_equal(access_privilege(access, refused[i]), PRIVILEGE_NONE);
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
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        assert_true(access_allows_host(&listener, allowed[i]));
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(access_allows_host(&listener, refused[i]));
    listener.loopback = false;
    assert_true(access_allows_host(&listener, "site.example"));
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
        cmocka_unit_test(gzip_is_used_only_where_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
