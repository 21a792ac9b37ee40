#include "tests/unit/core/every_query.h"

#include "core/query/memo.h"
#include "core/query/views/flame/flame.h"

static const char *const queries[] = {
    "",
    "event=other",
    "event=spans&time=3.00001,20",
    "tid=10",
    "tid=11",
    "cpu=1",
    "focus=walk&drop=peek",
    "drop=walk&focus=peek",
    "no-inline",
    "split=thread",
    "split=process&inverted=1",
    "sort=srcline",
    "sort=tid,symbol",
    "function=walk",
};

/* Every view and export with every query, and the errors of those that do not go together. */
static void ask_everything(const struct profile *profile, struct buffer *replies)
{
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        for (const char *const *name = query_names(); *name; name++) {
            SCOPED(sink_free) struct sink out = sink_to_memory(replies);
            struct error err;
            if (!run_query(profile, *name, queries[i], &out, &err))
                buffer_add_text(replies, err.text);
        }
}

static void kept_trees_give_the_same_replies(void **state)
{
    (void)state;
    FIXTURE(b, USUAL_COLUMNS);
    struct plain_sample plain[40];
    add_random_samples(&b, &(unsigned){ 1 }, false, plain, COUNT_OF(plain));
    SCOPED(buffer_free) struct buffer expected = { 0 };
    ask_everything(b.profile, &expected);
    const uint64_t limits[] = { 1 << 30, 20000, 1 }; /* for all trees, a few and none */
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        SCOPED(memo_free) struct memo memo = MEMO_EMPTY;
        memo.limit_bytes = limits[i];
        memo_attach(b.profile, &memo);
        for (int round = 0; round < 2; round++) {
            SCOPED(buffer_free) struct buffer replies = { 0 };
            ask_everything(b.profile, &replies);
            assert_int_equal(replies.size, expected.size);
            assert_memory_equal(replies.data, expected.data, expected.size);
        }
        assert_in_range(memo_bytes(&memo), limits[i] > 1, limits[i]);
        memo_attach(b.profile, NULL);
        assert_int_equal(memo_bytes(&memo), 0);
    }
}

static json_int_t total_weight(const struct builder *b, const char *query)
{
    json_t *reply = ask(flame_reply, b, query);
    json_int_t weight = json_integer_value(member(reply, "total", "weight"));
    json_decref(reply);
    return weight;
}

static void a_tree_is_kept_until_the_profile_is_attached_again(void **state)
{
    (void)state;
    FIXTURE(b, USUAL_COLUMNS);
    SCOPED(memo_free) struct memo memo = MEMO_EMPTY;
    memo.limit_bytes = 1 << 20;
    add_usual_samples(&b);
    memo_attach(b.profile, &memo);
    assert_int_equal(total_weight(&b, ""), 31);
    b.profile->events.items[0].samples.weight[0] += 100;
    assert_int_equal(total_weight(&b, "search=walk&inverted=1"), 31);
    memo_attach(b.profile, &memo);
    assert_int_equal(total_weight(&b, ""), 131);
    memo_attach(b.profile, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kept_trees_give_the_same_replies),
        cmocka_unit_test(a_tree_is_kept_until_the_profile_is_attached_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
