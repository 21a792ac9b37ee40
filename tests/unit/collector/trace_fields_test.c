#include "tests/unit/unit.h"

#include "collector/records/trace_fields.h"

#include <endian.h>

static const char format[] =
    "name: renamed\nID: 7\nformat:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
    "\tfield:char oldcomm[16];\toffset:4;\tsize:16;\tsigned:0;\n"
    "\tfield:__data_loc char[] comm;\toffset:20;\tsize:4;\tsigned:0;\n\n"
    "print fmt: \"oldcomm=%s comm=%s end\", REC->oldcomm, __get_str(comm)\n";

struct renamed {
    uint32_t type;
    char oldcomm[16];
    uint32_t comm_place;
    char comm[16];
};

TEST(task_names_are_masked_in_fixed_and_dynamic_fields)
{
    static const char *const cases[][2] = {
        { "kworker/0:1", "oldcomm=kworker/0:1 comm=kworker/0:1 end" },
        { "w token=hunter2", "oldcomm=w token=*** comm=w token=*** end" },
        { "amqp://me:hunte", "oldcomm=amqp://me:*** comm=amqp://me:*** end" },
        { "token=z", "oldcomm=token=*** comm=token=* end" }, /* The mask must fit the field. */
    };
    struct trace_fields *fields = trace_fields_new(NULL, NULL);
    trace_fields_describe(fields, 0, (struct trace_format){ format, strlen(format) });
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t size = (uint32_t)strlen(cases[i][0]) + 1;
        struct renamed raw = { .type = htole32(7),
                               .comm_place = htole32(size << 16 | offsetof(struct renamed, comm)) };
        memcpy(raw.oldcomm, cases[i][0], size);
        memcpy(raw.comm, cases[i][0], size);
        for (int repeat = 0; repeat < 2; repeat++) /* The second text is from the cache. */
            assert_string_equal(trace_fields_text(fields, 0, (uint8_t *)&raw, sizeof raw),
                                cases[i][1]);
    }
    trace_fields_free(fields);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(task_names_are_masked_in_fixed_and_dynamic_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
