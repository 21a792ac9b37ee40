#include "cli/compare/runner.h"

#include "cli/base/command.h"
#include "cli/base/process_setup.h"
#include "cli/base/progress_line.h"
#include "cli/record/settings.h"
#include "cli/target/launch.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/formats/import/load.h"
#include "core/profile/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Small changes need many samples, and both sides pay for them alike. */
#define DEFAULT_FREQUENCY "3999"
#define SHELL_SYNTAX "|&;<>()$`\\\"'*?[#~!{\n"
#define BLANKS " \t"

enum { MIN_SAMPLES = 10, SHOWN_ERROR_BYTES = 2000 };

static const char *const side_names[SIDES] = { "base", "new" };

static bool needs_shell(const char *command)
{
    command += strspn(command, BLANKS);
    return strpbrk(command, SHELL_SYNTAX) || memchr(command, '=', strcspn(command, BLANKS));
}

static void add_word(struct buffer *words, const char *word)
{
    buffer_add(words, word, strlen(word) + 1);
}

static void add_recorder_options(struct buffer *words, const struct runner *runner)
{
    const struct args *args = runner->args;
    buffer_printf(words, "hearth%crecord%c--quiet%c--output=%s%c", 0, 0, 0, runner->path, 0);
    buffer_printf(words, "--duration=%s%c", decimal_text(runner->timeout_ns, 9).text, 0);
    vec_each(given, &args->given) {
        const struct option_spec *spec = given->spec;
        if (option_table_has(sampling_options, spec) || option_table_has(heap_options, spec) ||
            option_table_has(embed_options, spec) || option_table_has(symbol_options, spec))
            buffer_printf(words, "--%s%s%s%c", option_name(spec->id), spec->value ? "=" : "",
                          spec->value ? given->value : "", 0);
    }
    if (!args_has(args, OPT_FREQ) && !args_has(args, OPT_COUNT) && !args_has(args, OPT_EVENT))
        add_word(words, "--freq=" DEFAULT_FREQUENCY);
    add_word(words, "--");
}

static void add_command(struct buffer *words, const char *command, bool in_shell)
{
    if (in_shell) {
        add_word(words, "/bin/sh");
        add_word(words, "-c");
        add_word(words, command);
        return;
    }
    while (*(command += strspn(command, BLANKS))) {
        size_t length = strcspn(command, BLANKS);
        buffer_printf(words, "%.*s%c", (int)length, command, 0);
        command += length;
    }
}

bool runner_open(struct runner *runner, struct error *err)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/hearth-compare-XXXXXX", temp_folder());
    runner->errors_fd = temp_file_open(TEMP_ON_DISK);
    if (runner->errors_fd < 0 || !mkdtemp(folder))
        return error_errno(err, "cannot write in %s; set TMPDIR", temp_folder());
    memcpy(runner->folder, folder, sizeof folder);
    snprintf(runner->path, sizeof runner->path, "%s/run.hearth", folder);
    char *const *commands = runner->args->operands;
    /* If either needs a shell, both get one, so that its start is no difference. */
    bool in_shell = needs_shell(commands[BASE]) || needs_shell(commands[NEW]);
    for (int side = 0; side < SIDES; side++) {
        add_recorder_options(&runner->words[side], runner);
        add_command(&runner->words[side], commands[side], in_shell);
        if (runner->words[side].failed)
            return error_no_memory(err);
    }
    return true;
}

void runner_close(struct runner *runner)
{
    if (runner->folder[0]) {
        unlink(runner->path);
        rmdir(runner->folder);
    }
    runner->folder[0] = '\0';
    close_fd(&runner->errors_fd);
    buffer_free(&runner->words[BASE]);
    buffer_free(&runner->words[NEW]);
}

/* A process group of its own keeps Ctrl-C from it, and lets all that it started be ended. */
static _Noreturn void become_recorder(const struct runner *runner, char **argv)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDIN_FILENO);
    if (args_has(runner->args, OPT_SHOW_OUTPUT)) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
    } else {
        dup2(null, STDOUT_FILENO);
        dup2(runner->errors_fd, STDERR_FILENO);
    }
    restore_inherited_state();
    execv("/proc/self/exe", argv);
    say("cannot start the recorder: %s; mount /proc", strerror(errno));
    _exit(EXIT_CANNOT_RECORD);
}

static pid_t start_recorder(struct runner *runner, enum side_index side, struct error *err)
{
    SCOPED(vec_release) VEC(char *) argv = { 0 };
    const struct buffer *words = &runner->words[side];
    bool is_listed = true;
    for (char *word = (char *)words->data; word < (char *)words->data + words->size;
         word += strlen(word) + 1)
        is_listed &= vec_push(&argv, word);
    if (!is_listed || !vec_push(&argv, NULL)) {
        error_no_memory(err);
        return -1;
    }
    unlink(runner->path);
    pid_t pid = -1;
    if (ftruncate(runner->errors_fd, 0) == 0 && lseek(runner->errors_fd, 0, SEEK_SET) == 0)
        pid = fork();
    if (pid == 0)
        become_recorder(runner, argv.items);
    if (pid < 0)
        error_errno(err, "cannot start the recorder; check `ulimit -u`");
    else
        setpgid(pid, pid);
    return pid;
}

/* Returns the signal that interrupted the wait, or 0. The recorder is not reaped, so its group's
 * number stays reserved. */
static int wait_for_recorder(const struct runner *runner, pid_t pid, int64_t until)
{
    for (int64_t left; (left = until - monotonic_ns()) > 0;) {
        siginfo_t info = { 0 };
        if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid)
            return 0;
        int signal = signals_wait(runner->signals, MIN(left, NS_PER_SECOND)).number;
        if (signal)
            return signal;
    }
    return 0;
}

/* What a run leaves behind would compete with the next. */
static void end_group(const struct runner *runner, pid_t pid, bool is_running)
{
    /* The recorder passes this on to a command that has left the group. */
    if (is_running && kill(-pid, SIGTERM) == 0)
        wait_for_recorder(runner, pid, monotonic_ns() + NS_PER_SECOND);
    kill(-pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

static void show_errors(const struct runner *runner)
{
    char text[SHOWN_ERROR_BYTES + 1] = { 0 };
    off_t start = MAX(lseek(runner->errors_fd, 0, SEEK_END) - SHOWN_ERROR_BYTES, 0);
    if (pread(runner->errors_fd, text, SHOWN_ERROR_BYTES, start) <= 0)
        return;
    char *rest = text + (start ? strcspn(text, "\n") : 0);
    for (char *line; (line = strsep(&rest, "\n"));)
        if (line[0])
            print_line(stderr, "%s", line);
}

static int64_t count_samples(const struct profile *profile)
{
    int64_t count = 0;
    vec_each(event, &profile->events) {
        for (size_t row = 0; row < event->samples.rows; row++)
            count += samples_count_at(&event->samples, row);
        /* A wait is measured, however short the program's work is. */
        for (size_t row = 0; event->measure == MEASURES_OFF_CPU && row < event->samples.rows; row++)
            count += event->samples.weight[row] / NS_PER_MS;
    }
    return count;
}

static bool check_run(struct runner *runner, const struct profile *profile, struct error *err)
{
    if (!profile || !profile_run_count(profile) || profile->ending != PROFILE_WHOLE)
        return error_set(err, EIO, "could not be recorded, for the reason above");
    struct run run = profile_run(profile, 0);
    int signal = run_signal(run);
    if (run.flags & RUN_WAS_STOPPED)
        return error_set(err, ETIMEDOUT,
                         "was still running after %s, and was ended; if it needs longer, raise "
                         "--timeout",
                         duration_text((double)runner->timeout_ns).text);
    if (signal)
        return error_set(err, ECHILD, "was killed by signal %d (%s); fix that first", signal,
                         strsignal(signal));
    if (run.status && !args_has(runner->args, OPT_IGNORE_STATUS))
        return error_set(
            err, ECHILD,
            "exited with status %u; fix that, or add --ignore-status if it is expected",
            run.status);
    if (runner->has_status && run.status != runner->status)
        return error_set(err, ECHILD,
                         "exited with status %u, and an earlier run with %u, so they did not do "
                         "the same work",
                         run.status, runner->status);
    runner->has_status = true;
    runner->status = run.status;
    int64_t samples = count_samples(profile);
    if (samples >= MIN_SAMPLES || asks_for_heap(runner->args))
        return true;
    return error_set(err, ERANGE,
                     "is too short to sample: it used %s of CPU time in %s, which gave %d sample%s "
                     "of the %d that a run needs; give it more work, or add --wall if it waits",
                     duration_text((double)run.cpu_ns).text,
                     duration_text((double)run.wall_ns).text, (int)samples, samples == 1 ? "" : "s",
                     MIN_SAMPLES);
}

struct profile *runner_record(struct runner *runner, enum side_index side, int *signal,
                              struct error *err)
{
    pid_t pid = start_recorder(runner, side, err);
    if (pid < 0)
        return NULL;
    *signal = wait_for_recorder(runner, pid, INT64_MAX);
    end_group(runner, pid, *signal != 0);
    if (*signal)
        return NULL;
    struct error failure;
    struct profile *profile = profile_load(runner->path, NULL, &failure);
    if (check_run(runner, profile, &failure))
        return profile;
    profile_free(profile);
    if (isatty(STDERR_FILENO))
        fputs(ERASE_LINE, stderr);
    if (failure.code != ERANGE)
        show_errors(runner);
    error_set(err, failure.code, "the %s command %s", side_names[side], failure.text);
    return NULL;
}
