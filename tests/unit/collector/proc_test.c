#include "tests/unit/unit.h"

#include "collector/proc/id_list.h"
#include "collector/proc/maps.h"
#include "collector/proc/proc.h"

#include <sys/prctl.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

TEST(maps_keep_spaces_in_paths_and_skip_malformed_lines)
{
    SCOPED(maps_free) struct maps maps = { 0 };
    buffer_add_text(&maps.text, "1000-3000 r-xp 00002000 fd:01 42    /opt/my app (deleted)\n"
                                "5000-4000 r-xp 00000000 00:00 0\n"
                                "not a mapping\n"
                                "6000-7000 ---p 00000000 00:00 0\n"
                                "8000-9000 r");
    assert_true(maps_parse(&maps));
    assert_int_equal(maps.entries.count, 2);
    struct maps_entry code = maps.entries.items[0], guard = maps.entries.items[1];
    assert_true(code.readable && code.executable);
    assert_int_equal(code.mapping.start, 0x1000);
    assert_int_equal(code.mapping.size, 0x2000);
    assert_int_equal(code.mapping.file_offset, 0x2000);
    assert_int_equal(code.mapping.device, makedev(0xfd, 1));
    assert_int_equal(code.mapping.inode, 42);
    assert_int_equal(mapped_path_length(code.mapping.path), strlen("/opt/my app"));
    assert_false(guard.readable || guard.executable);
    assert_string_equal(guard.mapping.path, "");
}

TEST(a_name_that_imitates_the_fields_of_stat_is_only_a_name)
{
    static const char name[] = "a) Z 1 (b\nc";
    assert_int_equal(prctl(PR_SET_NAME, name), 0);
    uint32_t pid = (uint32_t)getpid();
    struct task_status status;
    assert_true(proc_task_status(pid, &status));
    assert_true(status.running);
    assert_int_equal(status.pid, pid);
    assert_int_equal(status.inner_pid, pid);
    assert_int_equal(status.parent, getppid());
    assert_int_equal(proc_thread_state(pid, pid), 'R');
    char found[TASK_NAME_SIZE];
    assert_true(proc_task_name(pid, found));
    assert_string_equal(found, name);
}

TEST(a_list_of_processes_has_no_credentials)
{
    assert_int_equal(prctl(PR_SET_NAME, "w token=hunter2"), 0);
    SCOPED(buffer_free) struct buffer text = { 0 };
    proc_describe_processes(&text, &(u32_vec){ &(uint32_t){ (uint32_t)getpid() }, 1 });
    assert_contains(buffer_text(&text), "w token=*** (pid ");
}

TEST(a_zombie_is_listed_but_not_running)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    uint32_t pid = (uint32_t)child;
    siginfo_t info;
    assert_int_equal(waitid(P_PID, pid, &info, WEXITED | WNOWAIT), 0);
    SCOPED(vec_release) u32_vec pids = { 0 };
    assert_true(proc_list_processes(&pids) && id_list_has(&pids, pid));
    struct task_status status;
    assert_true(proc_task_status(pid, &status));
    assert_false(status.running);
    assert_int_equal(proc_thread_state(pid, pid), 0);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_false(proc_task_status(pid, &status));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_keep_spaces_in_paths_and_skip_malformed_lines),
        cmocka_unit_test(a_name_that_imitates_the_fields_of_stat_is_only_a_name),
        cmocka_unit_test(a_list_of_processes_has_no_credentials),
        cmocka_unit_test(a_zombie_is_listed_but_not_running),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
