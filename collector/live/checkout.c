#include "collector/live/checkout.h"

#include "collector/proc/proc.h"
#include "core/base/io.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MAX_LINKS = 5, MAX_ARGUMENTS = 8, LARGEST_PACKED_REFS = 256 << 20 };

typedef char path_text[PATH_MAX];

static int open_in(const struct file_view *view, const char *folder, const char *name)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return file_view_open_as_program(view, path);
}

static bool read_line(path_text line, const struct file_view *view, const char *folder,
                      const char *name)
{
    SCOPED(close_fd) int fd = open_in(view, folder, name);
    ssize_t got = fd < 0 ? -1 : read(fd, line, PATH_MAX - 1);
    line[MAX(got, 0)] = '\0';
    line[strcspn(line, "\r\n")] = '\0';
    return got > 0;
}

static bool resolve(path_text result, const char *folder, const char *path)
{
    bool is_whole = path[0] == '/';
    return snprintf(result, PATH_MAX, "%s%s%s", is_whole ? "" : folder, is_whole ? "" : "/", path) <
           PATH_MAX;
}

/* Only a hash gets into the profile, whatever the files contain. */
static struct commit hash_in(const char *text)
{
    struct commit commit = { 0 };
    size_t length = strspn(text, "0123456789abcdef");
    if ((length == 40 || length == 64) && (!text[length] || text[length] == ' '))
        memcpy(commit.text, text, length);
    return commit;
}

static struct commit packed_ref(const struct file_view *view, const char *folder, const char *ref)
{
    SCOPED(close_fd) int fd = open_in(view, folder, "packed-refs");
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    struct commit commit = { 0 };
    if (!file)
        return commit;
    take_fd(&fd);
    path_text line;
    while (!commit.text[0] && fgets(line, sizeof line, file) && ftell(file) < LARGEST_PACKED_REFS) {
        line[strcspn(line, "\r\n")] = '\0';
        const char *space = strchr(line, ' ');
        if (space && strcmp(space + 1, ref) == 0)
            commit = hash_in(line);
    }
    fclose(file);
    return commit;
}

/* A linked worktree has its own HEAD, and shares the branches of the folder in `commondir`. */
static struct commit head_of(const struct file_view *view, const char *git_folder)
{
    path_text line, common, ref;
    if (!resolve(common, git_folder, read_line(line, view, git_folder, "commondir") ? line : "."))
        return (struct commit){ 0 };
    read_line(line, view, git_folder, "HEAD");
    for (int links = 0; links < MAX_LINKS && strncmp(line, "ref: refs/", 10) == 0; links++) {
        snprintf(ref, sizeof ref, "%s", line + strlen("ref: "));
        if (!read_line(line, view, common, ref))
            return packed_ref(view, common, ref);
    }
    return hash_in(line);
}

/* Returns true if the path, which must be absolute, is in a checkout, even one without a commit. */
static bool find_around(struct commit *commit, const struct file_view *view, const char *path)
{
    path_text folder, line, git_folder;
    snprintf(folder, sizeof folder, "%s", path);
    for (char *end = folder + strlen(folder); end; end = strrchr(folder, '/')) {
        *end = '\0';
        bool is_link = read_line(line, view, folder, ".git") && strncmp(line, "gitdir: ", 8) == 0;
        if (!resolve(git_folder, folder, is_link ? line + 8 : ".git") ||
            !(is_link || read_line(line, view, git_folder, "HEAD")))
            continue;
        /* ~/.nvm and ~/.pyenv are checkouts, but not of the programs that their interpreters
         * run. */
        if (path_basename(folder)[0] == '.')
            return false;
        *commit = head_of(view, git_folder);
        return true;
    }
    return false;
}

static bool is_file(const struct file_view *view, const char *path)
{
    SCOPED(close_fd) int fd = file_view_open_as_program(view, path);
    return fd >= 0;
}

static bool find_around_file(struct commit *commit, const struct file_view *view, const char *path)
{
    path_text real;
    bool is_elsewhere = view && view->root >= 0;
    if (!is_elsewhere)
        return realpath(path, real) && find_around(commit, view, real);
    return !strstr(path, "/../") && find_around(commit, view, path);
}

static struct commit commit_of(const struct file_view *view, const char *executable,
                               const char *working_folder, char *const *arguments)
{
    struct commit commit = { 0 };
    if (executable[0] && find_around_file(&commit, view, executable))
        return commit;
    for (size_t i = 0; i < MAX_ARGUMENTS && arguments[i]; i++) {
        path_text path;
        if (!resolve(path, working_folder, arguments[i]) || !is_file(view, path))
            continue;
        if (find_around_file(&commit, view, path))
            return commit;
        break;
    }
    if (working_folder[0] == '/')
        find_around(&commit, view, working_folder);
    return commit;
}

static void find_executable(path_text path, const char *name)
{
    snprintf(path, PATH_MAX, "%s", name);
    if (strchr(name, '/'))
        return;
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        int length = (int)strcspn(folder, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", name);
        if (access(path, X_OK) == 0)
            return;
        folder += length + (folder[length] == ':');
    }
    path[0] = '\0';
}

struct commit commit_of_command(const struct file_view *view, char *const *argv)
{
    path_text executable, folder;
    find_executable(executable, argv[0]);
    return commit_of(view, executable, getcwd(folder, sizeof folder) ? folder : ".", argv + 1);
}

struct commit commit_of_task(uint32_t tid)
{
    struct file_view view;
    if (!proc_file_view(tid, &view))
        return (struct commit){ 0 };
    SCOPED(close_fd) __attribute__((unused)) int root = view.root;
    SCOPED(buffer_free) struct buffer words = { 0 };
    path_text executable, folder;
    if (!proc_read_link(tid, "exe", executable, sizeof executable) ||
        !proc_read_link(tid, "cwd", folder, sizeof folder) || !proc_read(&words, tid, "cmdline"))
        return (struct commit){ 0 };
    /* If the program has been rebuilt, the checkout has probably moved on from what is running. */
    if (strstr(executable, " (deleted)"))
        return (struct commit){ 0 };
    char *argv[MAX_ARGUMENTS + 2] = { 0 }, *text = (char *)buffer_text(&words);
    for (size_t count = 0, at = 0; count <= MAX_ARGUMENTS && at < words.size && !words.failed;
         at += strlen(text + at) + 1)
        argv[count++] = text + at;
    return commit_of(&view, executable, folder, argv + 1);
}
