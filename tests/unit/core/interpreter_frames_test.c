#include "tests/unit/core/every_query.h"

/* Each word is MODULE:FUNCTION, and functions in the module "python" are a script's. */
static void add_stack(struct builder *b, const char *text, int64_t weight)
{
    SCOPED(free_pointer) char *copy = strdup(text);
    stack_id stack = 0;
    for (char *rest = copy, *word; (word = strtok_r(rest, " ", &rest));) {
        const char *module_name = strsep(&word, ":");
        bool is_script = strcmp(module_name, "python") == 0;
        struct module module = { builder_string(b, module_name),
                                 .kind = is_script ? MODULE_JIT : MODULE_USER };
        string_id name = builder_string(b, word);
        struct function function = { .module = builder_module(b, module),
                                     .linkage_name = name,
                                     .name = name,
                                     .flags = is_script ? FUNCTION_SCRIPT : 0 };
        struct frame frame = { builder_function(b, function), builder_string(b, "app.py"), 7 };
        stack = call_frame(b, stack, builder_frame(b, frame));
    }
    add_sample(b, 0, stack, weight);
}

static void assert_reply_has(const struct builder *b, const char *name, const char *query,
                             const char *wanted)
{
    SCOPED(buffer_free) struct buffer reply = { 0 };
    struct error err;
    if (!query_into(b->profile, name, query, &reply, &err))
        fail_msg("%s: %s", name, err.text);
    assert_contains(buffer_text(&reply), wanted);
}

#define START "python3.11:_start libc.so.6:__libc_start_main python3.11:Py_BytesMain "
#define EVAL "python3.11:_PyEval_EvalFrameDefault "

TEST(a_script_has_its_own_self_time_and_keeps_its_native_callees)
{
    FIXTURE(b, 0);
    add_stack(&b, START EVAL "python:main " EVAL "python:work python3.11:PyNumber_Add", 1);
    add_stack(&b, START EVAL "python:main " EVAL "python:work", 2);
    add_stack(&b, START EVAL "python:main python3.11:cfunction_call libz.so.1:deflate", 4);
    add_stack(
        &b, START EVAL "python:main _json.so:scan python3.11:PyObject_Call " EVAL "python:hook", 8);
    add_stack(&b, START "python3.11:Py_InitializeFromConfig", 16);
    const char *const lines[] = { "main;work 3\n", "main;deflate 4\n", "main;scan;hook 8\n",
                                  "Py_BytesMain;Py_InitializeFromConfig 16\n" };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_reply_has(&b, "export/folded", "", lines[i]);
    assert_reply_has(&b, "export/folded", "show-interpreter",
                     "Py_BytesMain;_PyEval_EvalFrameDefault;main;_PyEval_EvalFrameDefault;work;"
                     "PyNumber_Add 1\n");
    assert_reply_has(&b, "annotate", "function=work", "\"self_weight\":3,");
    assert_reply_has(&b, "annotate", "function=work", "has lines, but no machine code");
}

TEST(a_program_that_embeds_the_interpreter_keeps_its_own_frames)
{
    FIXTURE(b, 0);
    add_stack(&b, "game:main game:run_level libpython3.11.so.1.0:PyRun_SimpleString python:level",
              1);
    assert_reply_has(&b, "export/folded", "", "main;run_level;level 1\n");
}

TEST(nothing_is_hidden_where_no_script_was_read)
{
    FIXTURE(b, 0);
    add_stack(&b, START EVAL "python3.11:PyNumber_Add", 1);
    assert_reply_has(&b, "export/folded", "", "_PyEval_EvalFrameDefault;PyNumber_Add 1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_script_has_its_own_self_time_and_keeps_its_native_callees),
        cmocka_unit_test(a_program_that_embeds_the_interpreter_keeps_its_own_frames),
        cmocka_unit_test(nothing_is_hidden_where_no_script_was_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
