/* Writes to the file named by its argument all that a program inherits from whoever started it. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void copy_lines(FILE *out, const char *path, const char *prefix)
{
    char line[512];
    FILE *in = fopen(path, "r");
    while (in && fgets(line, sizeof line, in))
        if (strncmp(line, prefix, strlen(prefix)) == 0)
            fputs(line, out);
    if (in)
        fclose(in);
}

int main(int argc, char **argv)
{
    enum { DESCRIPTORS = 1024 };
    static int flags[DESCRIPTORS];
    for (int fd = 0; fd < DESCRIPTORS; fd++)
        flags[fd] = fcntl(fd, F_GETFL);
    FILE *out = argc == 2 ? fopen(argv[1], "a") : NULL;
    if (!out)
        return 2;
    for (int fd = 0; fd < DESCRIPTORS; fd++)
        if (flags[fd] >= 0)
            fprintf(out, "descriptor %d: %o\n", fd, flags[fd]);
    for (char **variable = environ; *variable; variable++)
        fprintf(out, "variable %s\n", *variable);
    static const char *const settings[] = { "Umask",      "Uid",     "Gid",          "Groups",
                                            "SigBlk",     "SigIgn",  "SigPnd",       "Cap",
                                            "NoNewPrivs", "Seccomp", "Cpus_allowed", "THP",
                                            "TracerPid" };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        copy_lines(out, "/proc/self/status", settings[i]);
    copy_lines(out, "/proc/self/limits", "");
    copy_lines(out, "/proc/self/cgroup", "");
    copy_lines(out, "/proc/self/oom_score_adj", "");
    copy_lines(out, "/proc/self/sched", "se.slice");
    char folder[4096];
    fprintf(out, "folder %s\n", getcwd(folder, sizeof folder));
    fprintf(out, "nice %d, policy %d, timer slack %d\n", getpriority(PRIO_PROCESS, 0),
            sched_getscheduler(0), prctl(PR_GET_TIMERSLACK));
    fprintf(out, "group %d, session %d, personality %x\n", getpgrp(), getsid(0),
            personality(0xffffffff));
    return fclose(out) != 0;
}
