/* measure FILE CMD...: runs CMD and writes to FILE, as JSON, its wall time, the CPU time and peak
 * memory of its own process, and the CPU time of it and all its descendants. wait4 cannot tell a
 * recorder from the program that it starts, so the process is read as it exits, under ptrace. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static long peak_kb(pid_t pid)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/status", pid);
    FILE *status = fopen(text, "r");
    long peak = 0;
    while (fgets(text, sizeof text, status))
        if (strncmp(text, "VmHWM:", 6) == 0)
            peak = strtol(text + 6, NULL, 10);
    fclose(status);
    return peak;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    double began = seconds(CLOCK_MONOTONIC), own_cpu = 0;
    pid_t pid = fork();
    if (pid == 0) {
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACEEXIT);
    long peak = 0;
    int status = 0;
    while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
        clockid_t clock;
        if (status >> 16 == PTRACE_EVENT_EXIT && clock_getcpuclockid(pid, &clock) == 0) {
            own_cpu = seconds(clock);
            peak = peak_kb(pid);
        }
        ptrace(PTRACE_CONT, pid, 0, status >> 16 ? 0 : WSTOPSIG(status));
    }
    double wall = seconds(CLOCK_MONOTONIC) - began;
    while (wait(NULL) > 0)
        continue;
    struct rusage all;
    getrusage(RUSAGE_CHILDREN, &all);
    struct timeval user = all.ru_utime, system = all.ru_stime;
    fprintf(fopen(argv[1], "w"), "{\"wall\":%f,\"ownCpu\":%f,\"peakKb\":%ld,\"allCpu\":%f}\n", wall,
            own_cpu, peak,
            (double)(user.tv_sec + system.tv_sec) + (double)(user.tv_usec + system.tv_usec) / 1e6);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
