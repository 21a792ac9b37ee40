#include "collector/host/live_host.h"

#include "collector/host/loaded_image.h"
#include "collector/permissions/perf_access.h"
#include "collector/permissions/privileges.h"
#include "collector/permissions/yama.h"
#include "collector/proc/proc.h"
#include "collector/symbols/kernel_cache.h"
#include "core/base/io.h"
#include "core/base/oom.h"
#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>

enum { MAX_VIEWS = 1024 };

struct live_host {
    struct host host;
    VEC(struct file_view *) views; /* shared by all tasks with the same root and rights */
};

static int64_t monotonic_time_of(uint64_t ticks_since_boot)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    int64_t suspended = now.tv_sec * NS_PER_SECOND + now.tv_nsec - monotonic_ns();
    return (int64_t)ticks_since_boot * (NS_PER_SECOND / sysconf(_SC_CLK_TCK)) - suspended;
}

static bool process_info(struct host *host, uint32_t pid, struct process_info *info)
{
    (void)host;
    struct task_status status;
    if (!proc_task_status(pid, &status))
        return false;
    *info = (struct process_info){ .running = status.running,
                                   .inner_pid = status.inner_pid,
                                   .start_ticks = status.start_ticks,
                                   .start_ns = monotonic_time_of(status.start_ticks) };
    return true;
}

/* The link's target is a path from hearth's root, which a chroot makes longer than the process's.
 */
static bool read_working_folder(uint32_t tid, struct buffer *text)
{
    char folder[PATH_MAX], root[PATH_MAX];
    if (!proc_read_link(tid, "cwd", folder, sizeof folder) ||
        !proc_read_link(tid, "root", root, sizeof root))
        return false;
    const char *inside = after_prefix(folder, root);
    buffer_add_text(text, inside && inside[0] == '/' ? inside : folder);
    return true;
}

static bool read_text(struct host *host, uint32_t tid, enum process_text which, struct buffer *text)
{
    (void)host;
    if (which == PROCESS_WORKING_FOLDER)
        return read_working_folder(tid, text);
    static const char *const names[] = { [PROCESS_COMMAND_LINE] = "cmdline",
                                         [PROCESS_ENVIRONMENT] = "environ",
                                         [PROCESS_MAPS] = "maps" };
    return proc_read(text, tid, names[which]);
}

static size_t read_memory(struct host *host, uint32_t tid, uint64_t address, void *bytes,
                          size_t size)
{
    (void)host;
    return proc_read_memory(tid, address, bytes, size);
}

static void explain_denied_memory(struct host *host, uint32_t tid, struct buffer *advice)
{
    (void)host;
    /* The kernel checks the rights before the address. */
    uint8_t byte;
    if (proc_read_memory(tid, 0, &byte, 1) || (errno != EPERM && errno != ENOSYS))
        return;
    bool is_filtered = proc_read_memory((uint32_t)getpid(), (uintptr_t)&byte, &byte, 1) == 0;
    int scope = yama_scope();
    struct remedy remedy = remedy_for_capability(CAP_SYS_PTRACE);
    if (is_filtered)
        remedy = remedy_for_seccomp("process_vm_readv", CAP_SYS_PTRACE);
    else if (scope > 0)
        remedy = remedy_for_yama(scope);
    bool may_launch = !is_filtered && scope == YAMA_DESCENDANTS;
    buffer_printf(advice, "To read them, %s%s.",
                  may_launch ? "start the program under hearth, or " : "", remedy.text);
}

static void notice_maps_denied(struct builder *builder)
{
    if (has_capability(CAP_SYS_PTRACE))
        return;
    char advice[sizeof(struct remedy)];
    snprintf(advice, sizeof advice, "To read them, %s.",
             remedy_for_capability(CAP_SYS_PTRACE).text);
    builder_notice(builder, "maps_denied",
                   "hearth may not read /proc/PID/maps of other users' processes, so the code that "
                   "they had loaded before the recording has no names and no callers.",
                   advice);
}

static void pass_on_code(const struct maps *maps, struct record record, record_sink *sink,
                         void *context)
{
    char program[PATH_MAX];
    if (!proc_read_link(record.tid, "exe", program, sizeof program))
        program[0] = '\0';
    for (int wants_program = 1; wants_program >= 0; wants_program--) {
        vec_each(entry, &maps->entries) {
            record.mapping = entry->mapping;
            if (entry->executable && (strcmp(entry->mapping.path, program) == 0) == wants_program)
                sink(context, &record);
        }
    }
}

static void scan_process(struct host *host, uint32_t pid, struct builder *builder,
                         record_sink *sink, void *context)
{
    SCOPED(vec_release) u32_vec tids = { 0 };
    if (!proc_list_threads(&tids, pid))
        return;
    vec_each(tid, &tids) {
        struct record record = { .kind = RECORD_NAME, .pid = pid, .tid = *tid };
        if (proc_task_name(*tid, record.name.text))
            sink(context, &record);
    }
    /* Once the main thread has exited its maps are empty, but those of the others are not. */
    SCOPED(maps_free) struct maps maps = { 0 };
    vec_each(tid, &tids) {
        errno = 0;
        if (host_read_maps(host, *tid, &maps)) {
            pass_on_code(&maps, (struct record){ RECORD_MAPPING, pid, *tid }, sink, context);
            return;
        }
        if (errno == EACCES) {
            notice_maps_denied(builder);
            return;
        }
    }
}

static bool same_view(const struct file_view *a, const struct file_view *b)
{
    return a->root_identity == b->root_identity && a->uid == b->uid && a->gid == b->gid &&
           memcmp(a->groups, b->groups, sizeof a->groups) == 0;
}

static const struct file_view *file_view(struct host *host, uint32_t tid)
{
    struct live_host *live = (struct live_host *)host;
    struct file_view found;
    if (!proc_file_view(tid, &found))
        return NULL;
    SCOPED(close_fd) int root = found.root;
    vec_each(view, &live->views)
        if (same_view(*view, &found))
            return *view;
    if (live->views.count == MAX_VIEWS)
        return NULL;
    struct file_view *view = oom_check(malloc(sizeof *view));
    if (!view || !vec_push(&live->views, view)) {
        free(view);
        return NULL;
    }
    *view = found;
    view->root = take_fd(&root);
    return view;
}

static void release_views(struct host *host, const struct map *used)
{
    struct live_host *live = (struct live_host *)host;
    size_t kept = 0;
    vec_each(view, &live->views) {
        if (map_get(used, (uintptr_t)*view) != MAP_ABSENT) {
            live->views.items[kept++] = *view;
            continue;
        }
        close_fd(&(*view)->root);
        free(*view);
    }
    live->views.count = kept;
}

static int open_file(struct host *host, const struct file_view *view, const char *path)
{
    (void)host;
    return file_view_open_as_program(view, path);
}

static struct perf_map_file open_perf_map(struct host *host, const struct file_view *view,
                                          const char *path, uid_t first_uid)
{
    (void)host;
    SCOPED(close_fd) int fd = file_view_open_as_program(view, path);
    struct stat info;
    bool trusted = fd >= 0 && fstat(fd, &info) == 0 &&
                   (info.st_uid == first_uid || (view && info.st_uid == view->uid));
    return (struct perf_map_file){ .fd = trusted ? take_fd(&fd) : -1, .is_timed = true };
}

/* Devices are not compared, because overlayfs and btrfs report different ones than they map. */
static bool try_path(struct elf_file *file, const struct mapping_record *mapping,
                     const struct file_view *view, const char *path)
{
    if (!elf_file_open(file, file_view_open(view, path)))
        return false;
    if (mapping->build_id.size ? build_id_equal(&file->build_id, &mapping->build_id)
                               : file->opened_as.st_ino == mapping->inode)
        return true;
    elf_file_close(file);
    return false;
}

/* The path may by now name another file or none, or mean something else to hearth than to the
 * process, so every candidate must match the mapping's build ID or inode. */
static bool open_from_disk(struct host *host, const struct mapped_binary *binary,
                           struct elf_file *file)
{
    const struct mapping_record *mapping = &binary->mapping;
    if (try_path(file, mapping, binary->view, mapping->path))
        return true;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, binary->tid,
             mapping->start, mapping->start + mapping->size);
    if (try_path(file, mapping, NULL, path)) /* This needs root. */
        return true;
    /* The process may have changed its root or its mounts since the view was taken. */
    snprintf(path, sizeof path, "/proc/%u/root%s", binary->tid, mapping->path);
    if (try_path(file, mapping, NULL, path))
        return true;
    snprintf(path, sizeof path, "/proc/%u/exe", binary->tid);
    if (try_path(file, mapping, NULL, path) || try_path(file, mapping, NULL, mapping->path))
        return true;
    struct debug_search search = { host->paths, binary->view, mapping->path };
    return find_binary(file, &search, &mapping->build_id);
}

static void pin_binary(struct host *host, const struct mapped_binary *binary, struct elf_file *file)
{
    bool is_vdso = strcmp(binary->mapping.path, "[vdso]") == 0;
    if (is_vdso && binary->mapping.start > UINT32_MAX)
        elf_file_open_own_vdso(file);
    else if (is_vdso || !open_from_disk(host, binary, file))
        loaded_image_open(file, host, binary);
}

/* A file that could not be opened may be within reach through the next process that maps it. */
static bool can_share_binary(struct host *host, const struct elf_file *file)
{
    (void)host;
    return file->elf && !file_changed(file->fd, &file->opened_as);
}

static struct binary_result open_binary(struct host *host, const struct mapped_binary *binary,
                                        struct elf_file *file, struct builder *builder)
{
    (void)builder;
    struct binary_result result = { .build_id =
                                        file->elf ? file->build_id : binary->mapping.build_id };
    if (can_share_binary(host, file))
        return result;
    elf_file_close(file);
    result.problem =
        "it is not ELF, or was deleted, replaced or unreadable when hearth went to open it";
    result.advice = geteuid()
                        ? "Keep it in place and readable during the recording, or record as root."
                        : "Keep it in place during the recording.";
    return result;
}

/* Given a cached table, it reads the whole one in its place. */
static void load_kernel_symbols(struct host *host, struct kernel_symbols *symbols,
                                struct builder *builder)
{
    (void)host;
    SCOPED(buffer_free) struct buffer modules = { 0 };
    SCOPED(close_fd) int kallsyms = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (!read_file(&modules, "/proc/modules"))
        modules.size = 0;
    uint64_t key = symbols->is_cached ? 0 : kernel_cache_key(kallsyms, buffer_text(&modules));
    kernel_symbols_free(symbols);
    if (key && kernel_cache_load(symbols, key))
        return;
    if (!kernel_symbols_read(symbols, kallsyms, buffer_text(&modules))) {
        builder->failed = true;
    } else if (symbols->symbols.count && key) {
        kernel_cache_store(symbols, key);
    } else if (symbols->symbols.count == 0) {
        char advice[sizeof(struct remedy)];
        snprintf(advice, sizeof advice, "To name them, %s.", remedy_for_kernel_names().text);
        builder_notice(builder, "kallsyms",
                       "Kernel frames have no names, because /proc/kallsyms hides its addresses.",
                       advice);
    }
}

static const struct host_ops live_ops = {
    .process_info = process_info,
    .read_text = read_text,
    .read_memory = read_memory,
    .explain_denied_memory = explain_denied_memory,
    .scan_process = scan_process,
    .file_view = file_view,
    .release_views = release_views,
    .open_file = open_file,
    .open_perf_map = open_perf_map,
    .pin_binary = pin_binary,
    .can_share_binary = can_share_binary,
    .open_binary = open_binary,
    .load_kernel_symbols = load_kernel_symbols,
};

struct host *live_host_new(const struct search_paths *paths)
{
    struct live_host *live = calloc(1, sizeof *live);
    if (!live)
        return NULL;
    live->host = (struct host){ &live_ops, paths };
    return &live->host;
}

void live_host_free(struct host *host)
{
    struct live_host *live = (struct live_host *)host;
    if (!live)
        return;
    release_views(host, &(struct map){ 0 });
    vec_free(&live->views);
    free(live);
}
