/* Records in, and the process tree out. Times are small numbers of nanoseconds. */
#include "tests/unit/unit.h"

#include "collector/tasks/tasks.h"
#include "core/profile/process_tree.h"

enum { MAKE = 5000000, CHILD, OTHER };

struct scene {
    struct tasks tasks;
    struct builder builder;
    struct host host;
};

static void execute(struct scene *s, uint32_t pid, uint64_t time, const char *name)
{
    struct record record = { RECORD_NAME, pid, pid, .time = time, .name.by_exec = true };
    snprintf(record.name.text, sizeof record.name.text, "%s", name);
    tasks_apply_name(&s->tasks, &record);
    assert_true(
        address_space_map(&tasks_find_process(&s->tasks, pid)->mappings, (struct mapping){ 1, 2 }));
}

static void spawn(struct scene *s, uint32_t pid, uint64_t time)
{
    tasks_apply_fork(&s->tasks, &(struct record){ RECORD_FORK, pid, pid, .time = time,
                                                  .parent = { MAKE, MAKE } });
}

static void end(struct scene *s, uint32_t pid, uint64_t time)
{
    tasks_apply_exit(&s->tasks, &(struct record){ RECORD_EXIT, pid, pid, .time = time });
}

static void take(struct scene *s, uint32_t pid, struct process_reading reading)
{
    tasks_apply_reading(&s->tasks,
                        &(struct record){ RECORD_PROCESS, pid, pid, .time = reading.began + 1,
                                          .reading = reading });
}

#define READING(why, time, text, ...)                                                            \
    (struct process_reading)                                                                     \
    {                                                                                            \
        .occasion = (why), .began = (time), .arguments = (text), .argument_bytes = sizeof(text), \
        __VA_ARGS__                                                                              \
    }

static const struct process_node *node_of(struct scene *s, uint32_t pid, uint32_t reuse)
{
    assert_true(process_tree_build(s->builder.profile));
    uint32_t index = process_tree_find(s->builder.profile, pid, reuse);
    assert_int_not_equal(index, 0);
    return &s->builder.profile->process_tree.nodes.items[index];
}

static const char *command_of(struct scene *s, uint32_t pid, uint32_t reuse)
{
    return process_command(s->builder.profile, node_of(s, pid, reuse)->last_row);
}

static int set_up(void **state)
{
    static const struct host_ops no_processes;
    struct scene *s = *state = calloc(1, sizeof *s);
    s->builder.profile = profile_new();
    s->host.ops = &no_processes;
    s->tasks = (struct tasks){ &s->builder, &s->host, .log.builder = &s->builder };
    execute(s, MAKE, 1, "make");
    take(s, MAKE, READING(READ_AT_EXEC, 2, "make\0-j"));
    spawn(s, CHILD, 10);
    return 0;
}

static int tear_down(void **state)
{
    struct scene *s = *state;
    tasks_free(&s->tasks);
    profile_free(s->builder.profile);
    builder_free(&s->builder);
    free(s);
    return 0;
}

static void a_fork_and_its_exec_are_one_row_with_a_masked_command(void **state)
{
    struct scene *s = *state;
    execute(s, CHILD, 20, "curl");
    take(s, CHILD, READING(READ_AT_EXEC, 21, "curl\0--password\0hunter2\0it's here"));
    end(s, CHILD, 30);
    const struct process_node *node = node_of(s, CHILD, 0);
    assert_int_equal(node->first_row, node->last_row);
    assert_int_equal(node->start, 10);
    assert_int_equal(node->end, 30);
    assert_int_equal(node->parent, process_tree_find(s->builder.profile, MAKE, 0));
    assert_string_equal(command_of(s, CHILD, 0), "curl --password *** 'it'\\''s here'");
}

static void a_reading_that_began_before_the_exec_is_not_used(void **state)
{
    struct scene *s = *state;
    execute(s, CHILD, 20, "cc1");
    take(s, CHILD, READING(READ_AFTER_EXEC, 19, "make\0-j"));
    end(s, CHILD, 30);
    assert_string_equal(command_of(s, CHILD, 0), "cc1 [arguments unknown]");
}

static void a_reading_of_another_process_or_name_is_not_used(void **state)
{
    struct scene *s = *state;
    execute(s, CHILD, 20, "cc1");
    take(s, CHILD, READING(READ_IN_TURN, 25, "as\0a.s", .name = "as"));
    end(s, CHILD, 30);
    take(s, CHILD, READING(READ_IN_TURN, 31, "cc1\0foreign.c", .name = "cc1"));
    spawn(s, CHILD, 40);
    execute(s, CHILD, 41, "cc1");
    take(s, CHILD, READING(READ_AFTER_EXEC, 29, "cc1\0first.c"));
    take(s, CHILD, READING(READ_AFTER_EXEC, 42, "cc1\0second.c"));
    end(s, CHILD, 50);
    assert_string_equal(command_of(s, CHILD, 0), "cc1 [arguments unknown]");
    assert_string_equal(command_of(s, CHILD, 1), "cc1 second.c");
}

static void only_a_new_first_string_is_a_title(void **state)
{
    struct scene *s = *state;
    execute(s, CHILD, 20, "db");
    take(s, CHILD, READING(READ_AT_EXEC, 21, "/opt/db\0--token\0abc123"));
    take(s, CHILD, READING(READ_IN_TURN, 22, "/opt/db\0--token\0xxxxxx", .peak_rss = 1));
    take(s, CHILD, READING(READ_IN_TURN, 23, "/opt\0db\0--token\0xxxxxx"));
    assert_string_equal(command_of(s, CHILD, 0), "/opt/db --token ***");
    take(s, CHILD, READING(READ_IN_TURN, 24, "db: writer \0ken\0abc123"));
    assert_string_equal(command_of(s, CHILD, 0), "db: writer");
}

static void a_cut_command_loses_its_partial_word(void **state)
{
    struct scene *s = *state;
    execute(s, CHILD, 20, "git");
    struct process_reading reading = READING(READ_AT_EXEC, 21, "git\0clone\0https://me:hunt");
    reading.argument_bytes--;
    reading.arguments_are_cut = true;
    take(s, CHILD, reading);
    end(s, CHILD, 30);
    assert_string_equal(command_of(s, CHILD, 0), "git clone …");
}

static void a_peak_leaves_out_the_pages_of_the_parent(void **state)
{
    struct scene *s = *state;
    spawn(s, OTHER, 11);
    for (uint32_t pid = CHILD; pid <= OTHER; pid++) {
        take(s, pid, READING(READ_IN_TURN, 12, "", .rss = 900, .peak_rss = 900));
        execute(s, pid, 20, "as");
        take(s, pid, READING(READ_AT_EXEC, 21, "as", .peak_of_all_images = 900));
        take(s, pid, READING(READ_IN_TURN, 22, "", .rss = 30, .peak_rss = 40));
        take(s, pid, READING(READ_AT_EXIT, 29, "", .peak_of_all_images = pid == CHILD ? 900 : 950));
        end(s, pid, 30);
    }
    assert_int_equal(node_of(s, CHILD, 0)->peak_rss, 40);
    assert_false(node_of(s, CHILD, 0)->peak_is_exact);
    assert_int_equal(node_of(s, OTHER, 0)->peak_rss, 950);
    assert_true(node_of(s, OTHER, 0)->peak_is_exact);
    assert_int_equal(vec_last(&s->builder.profile->gauges).value, 0);
}

static void outside_the_target_nothing_reaches_the_strings(void **state)
{
    struct scene *s = *state;
    size_t strings = s->builder.profile->strings.entries.count;
    s->tasks.log.only_sampled = true;
    execute(s, CHILD, 20, "foreign");
    take(s, CHILD, READING(READ_AT_EXEC, 21, "foreign\0private"));
    take(s, CHILD, READING(READ_AT_EXIT, 29, "a title", .peak_rss = 1));
    end(s, CHILD, 30);
    assert_int_equal(s->builder.profile->strings.entries.count, strings);
}

static void a_running_process_gets_its_parent_after_an_exec_but_never_the_idle_task(void **state)
{
    struct scene *s = *state;
    tasks_thread_row(&s->tasks, tasks_get(&s->tasks, 0, 0));
    tasks_thread_row(&s->tasks, tasks_get(&s->tasks, OTHER, OTHER));
    take(s, OTHER, READING(READ_IN_TURN, 5, "", .parent = 0));
    assert_int_equal(node_of(s, OTHER, 0)->parent, 0);
    execute(s, OTHER, 20, "sleep");
    take(s, OTHER, READING(READ_IN_TURN, 21, "", .parent = MAKE, .peak_rss = 1));
    uint32_t parent = node_of(s, OTHER, 0)->parent;
    assert_int_equal(s->builder.profile->process_tree.nodes.items[parent].pid, MAKE);
    assert_int_equal(node_of(s, OTHER, 0)->origin, PROCESS_FOUND);
}

static void the_first_reading_of_a_segment_replaces_the_carried_title(void **state)
{
    struct scene *s = *state;
    struct history_log *log = &s->tasks.log;
    struct process_history *h = &tasks_find_process(&s->tasks, CHILD)->history;
    log->only_sampled = true;
    take(s, CHILD, READING(READ_IN_TURN, 20, "job one"));
    process_history_begin_segment(log, h);
    process_history_row(log, h);
    uint64_t request = h->request;
    assert_true(request > 0);
    size_t facts = s->builder.profile->process_facts.count;
    take(s, CHILD, READING(READ_IN_TURN, 9000000, "job two"));
    assert_int_equal(s->builder.profile->process_facts.count, facts);
    assert_string_equal(command_of(s, CHILD, 0), "job two");
    tasks_apply_name(&s->tasks, &(struct record){ RECORD_NAME, CHILD, CHILD, .name.text = "job" });
    assert_true(h->request > request);
    take(s, CHILD, READING(READ_IN_TURN, 9000002, "job three"));
    assert_int_equal(s->builder.profile->process_facts.count, facts + 1);
}

static void a_secret_in_a_name_reaches_no_string(void **state)
{
    struct scene *s = *state;
    const struct profile *profile = s->builder.profile;
    static const char *const names[][2] = { { "w token=hunter2", "w token=***" },
                                            { "db://me:hunter2", "db://me:***" } };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        execute(s, CHILD, 20 + i, names[i][0]);
        thread_id id = tasks_thread_row(&s->tasks, tasks_find_tid(&s->tasks, CHILD));
        assert_string_equal(profile_string(profile, profile->threads.items[id].name), names[i][1]);
    }
    for (string_id id = 0; id < profile->strings.entries.count; id++)
        assert_null(strstr(profile_string(profile, id), "hunter"));
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE(a_fork_and_its_exec_are_one_row_with_a_masked_command),
        SCENE(a_reading_that_began_before_the_exec_is_not_used),
        SCENE(a_reading_of_another_process_or_name_is_not_used),
        SCENE(only_a_new_first_string_is_a_title),
        SCENE(the_first_reading_of_a_segment_replaces_the_carried_title),
        SCENE(a_secret_in_a_name_reaches_no_string),
        SCENE(a_cut_command_loses_its_partial_word),
        SCENE(a_peak_leaves_out_the_pages_of_the_parent),
        SCENE(outside_the_target_nothing_reaches_the_strings),
        SCENE(a_running_process_gets_its_parent_after_an_exec_but_never_the_idle_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
