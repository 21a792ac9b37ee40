#include "collector/proc/proc.h"

#include "collector/proc/id_list.h"
#include "core/base/io.h"
#include "core/base/map.h"
#include "core/base/oom.h"
#include "core/commands/credentials.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

struct proc_path {
    char text[64];
};

static struct proc_path path_of(uint32_t tid, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%u/%s", tid, name);
    return path;
}

bool proc_read(struct buffer *text, uint32_t tid, const char *name)
{
    return read_file(text, "/proc/%u/%s", tid, name);
}

bool proc_read_thread(struct buffer *text, uint32_t pid, uint32_t tid, const char *name)
{
    return read_file(text, "/proc/%u/task/%u/%s", pid, tid, name);
}

int proc_open_thread(uint32_t pid, uint32_t tid, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%u/task/%u/%s", pid, tid, name);
    return open(path.text, O_RDONLY | O_CLOEXEC);
}

bool proc_read_link(uint32_t tid, const char *name, char *target, size_t size)
{
    ssize_t length = readlink(path_of(tid, name).text, target, size);
    if (length <= 0 || (size_t)length == size)
        return false;
    target[length] = '\0';
    return true;
}

bool proc_list_processes(u32_vec *pids)
{
    return id_list_read_folder(pids, "/proc");
}

bool proc_list_threads(u32_vec *tids, uint32_t pid)
{
    return id_list_read_folder(tids, path_of(pid, "task").text);
}

/* In /proc/TID/stat the name comes second and may contain anything, so fields are counted from its
 * end. Returns the text from the state, the third field, or NULL. */
static char *stat_fields(struct buffer *text)
{
    char *name_end = strrchr(buffer_text(text), ')');
    return name_end && strlen(name_end) >= 4 ? name_end + 2 : NULL;
}

static bool has_exited(char state)
{
    return state == 'Z' || state == 'X';
}

static bool parse_stat(struct buffer *text, struct task_status *status)
{
    enum { PARENT = 4, USER = 14, SYSTEM, CHILD_USER, CHILD_SYSTEM, THREADS = 20, START = 22 };
    char *rest = stat_fields(text);
    if (!rest)
        return false;
    status->thread_running = !has_exited(*rest++);
    int64_t fields[START + 1] = { 0 }, tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    for (size_t i = PARENT; i <= START; i++)
        fields[i] = (int64_t)strtoull(rest, &rest, 10);
    status->parent = (uint32_t)fields[PARENT];
    status->running = status->thread_running || fields[THREADS] > 1;
    status->start_ticks = (uint64_t)fields[START];
    status->own = (struct cpu_times){ fields[USER] * tick_ns, fields[SYSTEM] * tick_ns };
    status->waited_for =
        (struct cpu_times){ fields[CHILD_USER] * tick_ns, fields[CHILD_SYSTEM] * tick_ns };
    return true;
}

/* Parses the numbers on one line of /proc/TID/status, and returns how many there were. */
static size_t status_numbers(struct buffer *status, const char *label, uint32_t *numbers,
                             size_t capacity)
{
    const char *line = strstr(buffer_text(status), label);
    const char *text = line ? line + strlen(label) : "";
    size_t count = 0;
    for (char *end; count < capacity; text = end) {
        text += strspn(text, " \t");
        if (*text < '0' || *text > '9')
            break;
        numbers[count++] = (uint32_t)strtoul(text, &end, 10);
    }
    return count;
}

/* A task has an id in each namespace that it is in, and the innermost is listed last. */
static uint32_t innermost_id(struct buffer *status, const char *label, uint32_t outer)
{
    enum { MAX_PID_NAMESPACES = 33 };
    uint32_t ids[MAX_PID_NAMESPACES];
    size_t count = status_numbers(status, label, ids, COUNT_OF(ids));
    return count ? ids[count - 1] : outer;
}

static bool read_pids(uint32_t tid, struct buffer *text, struct task_status *status)
{
    if (!proc_read(text, tid, "status") || !status_numbers(text, "\nTgid:", &status->pid, 1))
        return false;
    status->inner_pid = innermost_id(text, "\nNStgid:", status->pid);
    return true;
}

uint32_t proc_inner_tid(uint32_t tid)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    return proc_read(&text, tid, "status") ? innermost_id(&text, "\nNSpid:", tid) : 0;
}

bool proc_task_status(uint32_t tid, struct task_status *status)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    return read_pids(tid, &text, status) && proc_read(&text, tid, "stat") &&
           parse_stat(&text, status);
}

/* /proc/TID/stat sums over the whole process, even for a thread that is not the main one. */
bool proc_thread_status(uint32_t tid, struct task_status *status)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    return read_pids(tid, &text, status) && proc_read_thread(&text, tid, tid, "stat") &&
           parse_stat(&text, status);
}

char proc_thread_state(uint32_t pid, uint32_t tid)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    const char *fields = proc_read_thread(&text, pid, tid, "stat") ? stat_fields(&text) : NULL;
    if (!fields || has_exited(fields[0]))
        return 0;
    return fields[0];
}

/* Each process's children as a linked list of indexes into `pids`. */
struct family_tree {
    u32_vec pids, next_sibling;
    struct map first_child;
};

static void family_tree_free(struct family_tree *tree)
{
    vec_free(&tree->pids);
    vec_free(&tree->next_sibling);
    map_free(&tree->first_child);
}

static bool family_tree_read(struct family_tree *tree)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!proc_list_processes(&tree->pids) || !vec_resize(&tree->next_sibling, tree->pids.count))
        return false;
    for (uint32_t i = (uint32_t)tree->pids.count; i-- > 0;) {
        struct task_status status;
        if (!proc_read(&text, tree->pids.items[i], "stat") || !parse_stat(&text, &status))
            continue;
        tree->next_sibling.items[i] = map_get(&tree->first_child, status.parent);
        if (!map_put(&tree->first_child, status.parent, i))
            return false;
    }
    return true;
}

bool proc_add_descendants(u32_vec *list, const u32_vec *roots)
{
    SCOPED(family_tree_free) struct family_tree tree = { 0 };
    SCOPED(map_free) struct map seen = { 0 };
    bool ok = family_tree_read(&tree) && map_put(&seen, (uint32_t)getpid(), 0);
    vec_each(pid, roots)
        ok &= map_put(&seen, *pid, 0);
    vec_each(pid, list)
        ok &= map_put(&seen, *pid, 0);
    for (size_t i = 0; ok && i < roots->count + list->count; i++) {
        uint32_t parent = i < roots->count ? roots->items[i] : list->items[i - roots->count];
        for (uint32_t child = map_get(&tree.first_child, parent); ok && child != MAP_ABSENT;
             child = tree.next_sibling.items[child]) {
            uint32_t pid = tree.pids.items[child];
            if (map_get(&seen, pid) == MAP_ABSENT)
                ok = map_put(&seen, pid, 0) && vec_push(list, pid);
        }
    }
    return ok;
}

bool proc_task_name(uint32_t tid, char name[TASK_NAME_SIZE])
{
    SCOPED(buffer_free) struct buffer line = { 0 };
    memset(name, 0, TASK_NAME_SIZE);
    if (!proc_read(&line, tid, "comm") || line.size == 0)
        return false;
    memcpy(name, line.data, MIN(line.size, TASK_NAME_SIZE) - 1);
    return true;
}

void proc_describe_processes(struct buffer *out, const u32_vec *pids)
{
    enum { MAX_NAMED = 3 };
    for (size_t i = 0; i < MIN(pids->count, (size_t)MAX_NAMED); i++) {
        char name[TASK_NAME_SIZE];
        proc_task_name(pids->items[i], name);
        SCOPED(free_pointer) char *masked = oom_check(mask_task_name(name));
        buffer_printf(out, "%s%s (pid %u)", i ? ", " : "", masked ? masked : "", pids->items[i]);
    }
    if (pids->count > MAX_NAMED)
        buffer_printf(out, " and %zu more", pids->count - MAX_NAMED);
}

/* Two mount namespaces can share a root folder and still differ below it. */
static bool identify_root(const char *root_link, const char *mounts_link, uint64_t *identity)
{
    struct stat root, mounts = { 0 };
    if (stat(root_link, &root) != 0)
        return false;
    stat(mounts_link, &mounts);
    *identity = hash_mix(hash_mix(root.st_dev, root.st_ino), mounts.st_ino);
    return true;
}

static bool read_rights(uint32_t tid, struct file_view *view)
{
    enum { FILE_SYSTEM_ID = 3, ID_COUNT };
    SCOPED(buffer_free) struct buffer status = { 0 };
    uint32_t uids[ID_COUNT], gids[ID_COUNT];
    if (!proc_read(&status, tid, "status") ||
        status_numbers(&status, "\nUid:", uids, ID_COUNT) != ID_COUNT ||
        status_numbers(&status, "\nGid:", gids, ID_COUNT) != ID_COUNT)
        return false;
    view->uid = uids[FILE_SYSTEM_ID];
    view->gid = gids[FILE_SYSTEM_ID];
    view->group_count = status_numbers(&status, "\nGroups:", view->groups, VIEW_MAX_GROUPS);
    return true;
}

bool proc_file_view(uint32_t tid, struct file_view *view)
{
    *view = (struct file_view){ .root = -1 };
    struct proc_path root = path_of(tid, "root");
    uint64_t own_identity;
    if (!identify_root(root.text, path_of(tid, "ns/mnt").text, &view->root_identity) ||
        !identify_root("/proc/self/root", "/proc/self/ns/mnt", &own_identity) ||
        !read_rights(tid, view))
        return false;
    if (view->root_identity == own_identity)
        return true;
    view->root = open(root.text, O_PATH | O_CLOEXEC);
    return view->root >= 0;
}

int proc_open_machine_root(void)
{
    int root = open(path_of(1, "root").text, O_PATH | O_CLOEXEC);
    return root >= 0 ? root : open("/", O_PATH | O_CLOEXEC);
}

size_t proc_read_ranges(uint32_t tid, const struct iovec *ranges, size_t count, void *bytes)
{
    struct iovec local = { bytes, 0 };
    for (size_t i = 0; i < count; i++)
        local.iov_len += ranges[i].iov_len;
    ssize_t got = process_vm_readv((pid_t)tid, &local, 1, ranges, count, 0);
    return got > 0 ? (size_t)got : 0;
}

size_t proc_read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    return proc_read_ranges(tid, &(struct iovec){ (void *)(uintptr_t)address, size }, 1, bytes);
}
