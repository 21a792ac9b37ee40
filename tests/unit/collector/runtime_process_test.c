/* What a runtime concludes from its process's command line and environment. */
#include "tests/unit/unit.h"

#include "collector/runtimes/process.h"

/* A host with one process. In both texts, a line break represents the kernel's NUL. */
struct fake_host {
    struct host host;
    const char *command_line, *environment; /* the second is NULL if it cannot be read */
};

static bool process_info(struct host *host, uint32_t pid, struct process_info *info)
{
    (void)host;
    *info = (struct process_info){ .running = true, .inner_pid = pid, .start_ticks = 1 };
    return true;
}

static bool read_text(struct host *host, uint32_t tid, enum process_text which, struct buffer *out)
{
    (void)tid;
    const struct fake_host *fake = (const struct fake_host *)host;
    const char *text = which == PROCESS_COMMAND_LINE ? fake->command_line : fake->environment;
    out->size = 0;
    for (const char *at = text; at && *at; at++)
        buffer_add(out, *at == '\n' ? "" : at, 1);
    return text != NULL;
}

static const struct file_view *file_view(struct host *host, uint32_t tid)
{
    static const struct file_view view = { .root = -1 };
    (void)host;
    (void)tid;
    return &view;
}

struct conclusions {
    bool keeps_frame_pointers, writes_names_at_exit;
    size_t notices;
};

/* The process is seen before its runtime is, as when JIT code is mapped below the runtime's file.
 */
static struct conclusions conclude(const char *file, const char *command_line,
                                   const char *environment)
{
    static const struct host_ops ops = { .process_info = process_info,
                                         .read_text = read_text,
                                         .file_view = file_view };
    struct fake_host fake = { { &ops }, command_line, environment };
    SCOPED(runtime_process_free)
    struct runtime_process process = runtime_process_init(&fake.host, 12, 12, 0, NULL);
    runtime_process_refresh(&process);
    const struct runtime *runtime = runtime_of_file(file);
    runtime_process_detect(&process, runtime);

    SCOPED(profile_release) struct profile *profile = profile_new();
    SCOPED(builder_free) struct builder builder = { .profile = profile };
    size_t notices_before = profile->notices.count;
    runtime->advise(&process, JIT_NAMED, &builder);
    return (struct conclusions){
        runtime->keeps_frame_pointers(&process, &arch_x86_64),
        runtime->writes_names_at_exit && runtime->writes_names_at_exit(&process),
        profile->notices.count - notices_before,
    };
}

TEST(a_jvm_keeps_frame_pointers_only_with_its_own_flag)
{
    static const struct {
        const char *command_line, *environment;
        bool keeps;
    } cases[] = {
        { "java\nMain\n", "", false },
        { "java\n-XX:+PreserveFramePointer\nMain\n", "", true },
        { "javac\n-J-XX:+PreserveFramePointer\n", "", true },
        { "java\n", "A=1\nJAVA_TOOL_OPTIONS=-Xmx1g \"-XX:+PreserveFramePointer\"\n", true },
        { "java\n", "JAVA_TOOL_OPTIONS_OLD=-XX:+PreserveFramePointer\n", false },
        { "java\n-XX:-PreserveFramePointer\n", "_JAVA_OPTIONS=-XX:+PreserveFramePointer\n", false },
        { "java\n", "NODE_OPTIONS=--interpreted-frames-native-stack\n", false },
        { "java\n", NULL, true }, /* The flag may be in the unreadable environment. */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct conclusions found =
            conclude("libjvm.so", cases[i].command_line, cases[i].environment);
        assert_int_equal(found.keeps_frame_pointers, cases[i].keeps);
        assert_int_equal(found.notices, !cases[i].keeps);
    }
}

TEST(only_a_jvm_is_awaited_for_its_map)
{
    const char *environment = "JAVA_TOOL_OPTIONS=-XX:+DumpPerfMapAtExit\n";
    assert_true(conclude("libjvm.so", "java\n", environment).writes_names_at_exit);
    assert_false(conclude("libjvm.so", "java\n", "").writes_names_at_exit);
    assert_false(conclude("node", "node\n", environment).writes_names_at_exit);
}

TEST(node_gets_advice_unless_it_has_its_own_flag)
{
    assert_int_equal(conclude("node", "node\n--interpreted_frames_native_stack\n", "").notices, 0);
    assert_int_equal(
        conclude("node", "node\n", "NODE_OPTIONS=--interpreted-frames-native-stack\n").notices, 0);
    assert_int_equal(conclude("node", "node\n--interpreted\n", "").notices, 1);
    assert_int_equal(
        conclude("node", "node\n", "JAVA_TOOL_OPTIONS=-XX:+PreserveFramePointer\n").notices, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_jvm_keeps_frame_pointers_only_with_its_own_flag),
        cmocka_unit_test(only_a_jvm_is_awaited_for_its_map),
        cmocka_unit_test(node_gets_advice_unless_it_has_its_own_flag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
