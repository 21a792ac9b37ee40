#include "tests/unit/unit.h"

#include "collector/tasks/tasks.h"

#include <stdio.h>

/* Above the kernel's limit, so that /proc knows none of them. */
enum { SHELL = 5000000, CHILD, WORKER };
enum { SHELL_CODE = 0x1000, CHILD_CODE = 0x8000, CODE_SIZE = 0x1000 };

static void name(struct tasks *tasks, uint32_t pid, uint32_t tid, const char *text, bool by_exec)
{
    struct record record = { RECORD_NAME, pid, tid, .time = 1, .name.by_exec = by_exec };
    snprintf(record.name.text, sizeof record.name.text, "%s", text);
    tasks_apply_name(tasks, &record);
}

static void spawn(struct tasks *tasks, uint32_t parent, uint32_t pid, uint32_t tid)
{
    tasks_apply_fork(tasks,
                     &(struct record){ RECORD_FORK, pid, tid, .parent = { parent, parent } });
}

static void end(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    tasks_apply_exit(tasks, &(struct record){ RECORD_EXIT, pid, tid, .time = 1 });
}

static void map_code(struct tasks *tasks, uint32_t pid, uint64_t start)
{
    struct mapping mapping = { start, start + CODE_SIZE };
    assert_true(address_space_map(&tasks_find_process(tasks, pid)->mappings, mapping));
}

static bool has_code(struct tasks *tasks, uint32_t pid, uint32_t tid, uint64_t address)
{
    return address_space_find(&tasks_get(tasks, pid, tid)->process->mappings, address) != NULL;
}

/* The row of a sample taken now, which must have this name. */
static struct thread sample_in(struct tasks *tasks, uint32_t pid, uint32_t tid, const char *text)
{
    const struct profile *profile = tasks->builder->profile;
    thread_id row = tasks_thread_row(tasks, tasks_get(tasks, pid, tid));
    assert_string_equal(profile_string(profile, profile->threads.items[row].name), text);
    return profile->threads.items[row];
}

struct scene {
    struct tasks tasks;
    struct builder builder;
    struct host host;
};

/* A shell has started the program "child". */
static int set_up(void **state)
{
    struct scene *scene = *state = calloc(1, sizeof *scene);
    struct tasks *tasks = &scene->tasks;
    scene->builder.profile = profile_new();
    static const struct host_ops no_processes;
    scene->host.ops = &no_processes;
    tasks->builder = tasks->log.builder = &scene->builder;
    tasks->host = &scene->host;
    name(tasks, SHELL, SHELL, "shell", true);
    map_code(tasks, SHELL, SHELL_CODE);
    spawn(tasks, SHELL, CHILD, CHILD);
    name(tasks, CHILD, CHILD, "child", true);
    map_code(tasks, CHILD, CHILD_CODE);
    return 0;
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    bool failed = scene->builder.failed;
    tasks_free(&scene->tasks);
    builder_free(&scene->builder);
    profile_free(scene->builder.profile);
    free(scene);
    return failed;
}

TEST(a_reused_pid_is_another_process)
{
    struct tasks *tasks = *state;
    assert_false(has_code(tasks, CHILD, CHILD, SHELL_CODE));
    struct thread first = sample_in(tasks, CHILD, CHILD, "child");
    end(tasks, CHILD, CHILD);
    spawn(tasks, SHELL, CHILD, CHILD);
    tasks_forget_exited(tasks, UINT64_MAX);
    assert_int_not_equal(sample_in(tasks, CHILD, CHILD, "shell").process, first.process);
    assert_true(has_code(tasks, CHILD, CHILD, SHELL_CODE));
    assert_false(has_code(tasks, CHILD, CHILD, CHILD_CODE));
}

TEST(a_process_id_may_be_reused_for_a_thread)
{
    struct tasks *tasks = *state;
    end(tasks, CHILD, CHILD);
    spawn(tasks, SHELL, SHELL, CHILD);
    assert_int_equal(sample_in(tasks, SHELL, CHILD, "shell").process,
                     sample_in(tasks, SHELL, SHELL, "shell").process);
    assert_null(tasks_find_process(tasks, CHILD));
}

TEST(a_process_outlives_its_main_thread)
{
    struct tasks *tasks = *state;
    spawn(tasks, CHILD, CHILD, WORKER);
    name(tasks, CHILD, WORKER, "worker", false);
    end(tasks, CHILD, CHILD);
    tasks_forget_exited(tasks, UINT64_MAX);
    sample_in(tasks, CHILD, WORKER, "worker");
    assert_true(has_code(tasks, CHILD, WORKER, CHILD_CODE));
    assert_string_equal(tasks_find_process(tasks, CHILD)->history.name, "child");
}

TEST(an_exec_from_another_thread_leaves_nothing_behind)
{
    struct tasks *tasks = *state;
    spawn(tasks, CHILD, CHILD, WORKER);
    end(tasks, CHILD, CHILD);
    name(tasks, CHILD, CHILD, "next", true);
    sample_in(tasks, CHILD, CHILD, "next");
    assert_false(has_code(tasks, CHILD, CHILD, CHILD_CODE));
    end(tasks, CHILD, CHILD);
    tasks_forget_exited(tasks, UINT64_MAX);
    assert_null(tasks_find_process(tasks, CHILD));
    assert_int_equal(tasks->threads.count, 1);
}

TEST(a_mapping_replaces_only_what_it_overlaps)
{
    SCOPED(address_space_clear) address_space space = { 0 };
    assert_true(address_space_map(&space, (struct mapping){ 100, 200, 1000 }));
    assert_true(address_space_map(&space, (struct mapping){ 120, 150, 7 }));
    assert_int_equal(address_space_find(&space, 119)->file_offset, 1000);
    assert_int_equal(address_space_find(&space, 120)->file_offset, 7);
    assert_int_equal(address_space_find(&space, 150)->file_offset, 1050);
    assert_null(address_space_find(&space, 200));
    assert_true(address_space_map(&space, (struct mapping){ 90, 200, 3 }));
    assert_int_equal(space.count, 1);
}

int main(void)
{
#define WITH_TASKS(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        WITH_TASKS(a_reused_pid_is_another_process),
        WITH_TASKS(a_process_id_may_be_reused_for_a_thread),
        WITH_TASKS(a_process_outlives_its_main_thread),
        WITH_TASKS(an_exec_from_another_thread_leaves_nothing_behind),
        cmocka_unit_test(a_mapping_replaces_only_what_it_overlaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
