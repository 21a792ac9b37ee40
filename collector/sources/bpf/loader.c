#include "collector/sources/bpf/loader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define VERSION(major, minor, patch) (((major)*1000L + (minor)) * 1000 + (patch))

static long parse_version(const char *text)
{
    long version = 0;
    for (int i = 0; i < 3; i++) {
        char *end;
        version = version * 1000 + (long)(strtoul(text, &end, 10) % 1000);
        text = *end == '.' ? end + 1 : "";
    }
    return version;
}

/* From 5.19, the check of a copy from user space took a lock that the interrupted code may hold.
 * That was fixed in 6.4, and then in the 6.1 series. Debian's release always ends in 0, and its
 * version text has the true number. */
bool kernel_may_deadlock(const char *release, const char *version)
{
    static const char debian[] = "Debian ";
    const char *true_number = strstr(version, debian);
    long number = parse_version(true_number ? true_number + strlen(debian) : release);
    bool is_fixed_6_1 = number >= VERSION(6, 1, 50) && number < VERSION(6, 2, 0);
    return number >= VERSION(5, 19, 0) && number < VERSION(6, 4, 0) && !is_fixed_6_1;
}

static const struct loaded_program nothing_loaded = { -1, -1, -1, -1, -1, -1, -1 };

void program_close(struct loaded_program *loaded)
{
    close_fd(&loaded->program);
    close_fd(&loaded->exec_probe);
    close_fd(&loaded->exit_probe);
    close_fd(&loaded->messages);
    close_fd(&loaded->memory);
    close_fd(&loaded->outputs);
    close_fd(&loaded->processes);
}

#ifdef HEARTH_BPF_OBJECT

#include "collector/permissions/privileges.h"
#include "collector/sources/bpf/kernel_types_cache.h"
#include "collector/sources/bpf/protocol.h"
#include "core/base/embed.h"

#include <bpf/libbpf.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/utsname.h>

EMBED(copier_object, HEARTH_BPF_OBJECT);

#define FUNCTION(name) __typeof__(name) *name
#define LOAD(name) (libbpf->name = dlsym(library, #name))

struct libbpf {
    void *library;
    FUNCTION(bpf_object__btf);
    FUNCTION(libbpf_set_print);
    FUNCTION(libbpf_num_possible_cpus);
    FUNCTION(bpf_object__open_mem);
    FUNCTION(bpf_object__load);
    FUNCTION(bpf_object__close);
    FUNCTION(bpf_object__find_map_by_name);
    FUNCTION(bpf_object__find_map_fd_by_name);
    FUNCTION(bpf_object__find_program_by_name);
    FUNCTION(bpf_map__set_max_entries);
    FUNCTION(bpf_program__fd);
};

static bool open_libbpf(struct libbpf *libbpf)
{
    void *library = libbpf->library = dlopen("libbpf.so.1", RTLD_LAZY);
    return library && LOAD(libbpf_set_print) && LOAD(libbpf_num_possible_cpus) &&
           LOAD(bpf_object__open_mem) && LOAD(bpf_object__load) && LOAD(bpf_object__close) &&
           LOAD(bpf_object__find_map_by_name) && LOAD(bpf_object__find_map_fd_by_name) &&
           LOAD(bpf_object__find_program_by_name) && LOAD(bpf_map__set_max_entries) &&
           LOAD(bpf_program__fd) && LOAD(bpf_object__btf);
}

static bool check_machine(struct error *err)
{
    struct utsname machine = { 0 };
    uname(&machine);
    if (!has_capability(CAP_SYS_ADMIN) && !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
        return error_set(err, EPERM, "it needs %s",
                         sudo_grants(CAP_SYS_ADMIN)
                             ? "root"
                             : "CAP_BPF and CAP_PERFMON, outside any user namespace");
    if (kernel_may_deadlock(machine.release, machine.version))
        return error_set(err, ENOTSUP, "it could hang this kernel; 6.1.50 and 6.4 have the fix");
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        return error_set(err, ENOTSUP, "the kernel has no BTF in /sys/kernel/btf/vmlinux");
    return true;
}

static bool keep_fd(int *kept, int fd)
{
    *kept = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return *kept >= 0;
}

static bool keep_program(int *kept, const struct libbpf *libbpf, struct bpf_object *object,
                         const char *name)
{
    struct bpf_program *program = libbpf->bpf_object__find_program_by_name(object, name);
    return program && keep_fd(kept, libbpf->bpf_program__fd(program));
}

/* Sets errno on failure. */
static bool load_object(struct loaded_program *loaded, const struct libbpf *libbpf,
                        struct bpf_object *object)
{
    struct bpf_map *outputs = libbpf->bpf_object__find_map_by_name(object, "outputs");
    int cpus = libbpf->libbpf_num_possible_cpus();
    return outputs && cpus > 0 &&
           libbpf->bpf_map__set_max_entries(outputs, (uint32_t)cpus * COPY_USES) == 0 &&
           libbpf->bpf_object__load(object) == 0 &&
           keep_program(&loaded->program, libbpf, object, "hearth_copier") &&
           keep_program(&loaded->exec_probe, libbpf, object, "hearth_exec") &&
           keep_program(&loaded->exit_probe, libbpf, object, "hearth_exit") &&
           keep_fd(&loaded->messages,
                   libbpf->bpf_object__find_map_fd_by_name(object, "messages")) &&
           keep_fd(&loaded->memory, libbpf->bpf_object__find_map_fd_by_name(object, "memory")) &&
           keep_fd(&loaded->outputs, libbpf->bpf_object__find_map_fd_by_name(object, "outputs")) &&
           keep_fd(&loaded->processes,
                   libbpf->bpf_object__find_map_fd_by_name(object, "processes"));
}

bool program_load(struct loaded_program *loaded, struct error *err)
{
    *loaded = nothing_loaded;
    struct libbpf libbpf;
    if (!check_machine(err))
        return false;
    if (!open_libbpf(&libbpf))
        return error_set(err, ELIBACC, "libbpf.so.1 is not installed");
    /* The verifier's log of a refusal is for hearth's developers. */
    if (!secure_getenv("HEARTH_DEBUG_BPF"))
        libbpf.libbpf_set_print(NULL);
    size_t size = (size_t)(copier_object_end - copier_object);
    SCOPED(buffer_free) struct buffer types = { 0 };
    bool is_cached = kernel_types_find(&types, copier_object, size);
    LIBBPF_OPTS(bpf_object_open_opts, options,
                .btf_custom_path = is_cached ? buffer_text(&types) : NULL);
    struct bpf_object *object = libbpf.bpf_object__open_mem(copier_object, size, &options);
    bool is_loaded = object && load_object(loaded, &libbpf, object);
    int code = errno;
    if (is_loaded && !is_cached && types.size && !types.failed)
        kernel_types_store(buffer_text(&types), libbpf.library, libbpf.bpf_object__btf(object));
    libbpf.bpf_object__close(object);
    return is_loaded ||
           error_set(err, ENOTSUP,
                     "the kernel refuses the program (%s), which needs Linux 5.17 and no lockdown "
                     "or filter on bpf()",
                     strerror(code));
}

#else

bool program_load(struct loaded_program *loaded, struct error *err)
{
    *loaded = nothing_loaded;
    return error_set(err, ENOTSUP, "this hearth was built without libbpf or clang");
}

#endif
