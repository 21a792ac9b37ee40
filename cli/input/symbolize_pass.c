#include "cli/input/symbolize_pass.h"

#include "cli/base/command.h"
#include "cli/base/signals.h"
#include "collector/proc/file_view.h"
#include "collector/symbols/search/debuginfod.h"
#include "collector/symbols/symbolize_later.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/profile/naming.h"

#include <errno.h>

struct pass {
    struct builder *builder;
    const struct symbolize_request *request;
    struct search_paths paths; /* the request's, and what has been downloaded */
    u32_vec sampled;
    struct signals signals;
    struct debuginfod *client;
    int64_t download_ns_left, deadline;
    bool interrupted, shows_progress;
    const char *module_name;
};

static bool is_interrupted(struct pass *pass)
{
    return pass->interrupted |= signals_wait(&pass->signals, 0).number != 0;
}

static bool on_progress(void *context, long done, long total)
{
    struct pass *pass = context;
    if (pass->shows_progress) {
        fputs("\033[K", stderr);
        if (total > 1)
            print_line(stderr, "hearth: %.30s: %s of %s", pass->module_name,
                       size_text((uint64_t)done).text, size_text((uint64_t)total).text);
        else
            print_line(stderr, "hearth: %.30s: waiting for the server", pass->module_name);
        fputs("\033[A", stderr);
    }
    return !is_interrupted(pass) && monotonic_ns() < pass->deadline;
}

/* Returns the path, which the caller frees, or NULL. */
static char *fetch(struct pass *pass, enum download_kind kind, const struct build_id *id,
                   struct error *problem)
{
    char *path = NULL;
    pass->deadline = monotonic_ns() + pass->download_ns_left;
    if (pass->download_ns_left > 0 && !pass->interrupted)
        path = debuginfod_fetch(pass->client, kind, id, problem);
    pass->download_ns_left = pass->deadline - monotonic_ns();
    if (pass->shows_progress)
        fputs("\033[K", stderr);
    if (!path && pass->interrupted)
        error_set(problem, ECANCELED, "the download was skipped");
    else if (!path && pass->download_ns_left <= 0)
        error_set(problem, ECANCELED, "the download timed out (--debuginfod-timeout allows more)");
    return path;
}

/* Most distributions keep part of the DWARF in a file that dwz made for a whole package. Returns
 * false if another try could get it: the module then stays without lines, so that the next try asks
 * again. */
static bool download_shared_part(struct pass *pass, const char *debug_path, struct error *problem)
{
    SCOPED(elf_file_close) struct elf_file file = { 0 };
    elf_file_open(&file, file_view_open(NULL, debug_path));
    struct build_id id = elf_file_shared_link(&file).id;
    if (!id.size)
        return true;
    SCOPED(free_pointer) char *path = fetch(pass, DOWNLOAD_DEBUG_FILE, &id, problem);
    if (path || problem->code != ENOENT)
        return path && search_paths_add_file(&pass->paths, path, problem);
    *problem = (struct error){
        0
    }; /* symbolization reports what is missing, unless it is on this machine */
    return true;
}

static bool download(struct pass *pass, module_id module, enum download_kind kind,
                     struct error *problem)
{
    struct build_id id = module_build_id(pass->builder->profile, module);
    SCOPED(free_pointer) char *path = fetch(pass, kind, &id, problem);
    return path && download_shared_part(pass, path, problem) &&
           search_paths_add_file(&pass->paths, path, problem);
}

static void report(const struct pass *pass, struct symbol_coverage before,
                   struct symbol_coverage after, size_t changed, const char *problem)
{
    SCOPED(buffer_free) struct buffer line = { 0 };
    if (changed)
        buffer_printf(&line, "%zu more named, %zu more with lines", after.named - before.named,
                      after.with_lines - MIN(before.with_lines, after.with_lines));
    else
        buffer_add_text(&line, "unchanged");
    buffer_printf(&line, " (%zu of %zu addresses have names)", after.named, after.total);
    if (!pass->request->quiet)
        say("%s: %s%s%s", pass->module_name, buffer_text(&line), problem[0] ? "; " : "", problem);
}

static const char *what_is_missing(struct symbolize_result found, bool needs_binary)
{
    if (found.problem)
        return found.problem;
    if (needs_binary && !found.has_binary)
        return "it was unreadable when recorded, so give the binary itself as well";
    return found.has_dwarf          ? ""
           : found.has_symbol_table ? "no file with its build ID has DWARF"
                                    : "found no debug file with its build ID";
}

static void visit(struct pass *pass, module_id module)
{
    struct profile *profile = pass->builder->profile;
    struct module row = profile->modules.items[module];
    struct symbol_coverage before = module_symbol_coverage(profile, &pass->sampled, module);
    bool while_recording = pass->request->while_recording;
    if (row.kind != MODULE_USER || !before.total || (while_recording && before.with_lines))
        return;
    pass->module_name = profile_string(profile, row.name);
    if (!module_build_id(profile, module).size) {
        report(pass, before, before, 0, "it has no build ID to match files by");
        return;
    }
    size_t renamed = profile->renamed.count;
    bool needs_binary = row.flags & MODULE_FILE_OFFSETS;
    struct symbolize_result found = symbolize_module(pass->builder, module, &pass->paths);
    struct error problem = { 0 };
    if (pass->client && !before.with_lines && !found.has_dwarf &&
        (!needs_binary || found.has_binary || download(pass, module, DOWNLOAD_BINARY, &problem)) &&
        (download(pass, module, DOWNLOAD_DEBUG_FILE, &problem) || needs_binary))
        found = symbolize_module(pass->builder, module, &pass->paths);

    struct symbol_coverage after = module_symbol_coverage(profile, &pass->sampled, module);
    size_t changed = profile->renamed.count - renamed;
    if (changed && !while_recording && !found.problem &&
        (found.has_dwarf || (found.has_symbol_table && after.named > before.named)))
        forget_module_fault(pass->builder, module);
    report(pass, before, after, changed,
           problem.text[0]                       ? problem.text
           : before.with_lines && !found.problem ? ""
                                                 : what_is_missing(found, needs_binary));
}

static bool copy_paths(struct search_paths *copy, const struct search_paths *paths)
{
    copy->symfs = paths->symfs;
    vec_each(folder, &paths->debug_folders)
        if (!vec_push(&copy->debug_folders, *folder))
            return false;
    vec_each(file, &paths->files)
        if (!vec_push(&copy->files, *file) || !(vec_last(&copy->files).path = strdup(file->path)))
            return false;
    return true;
}

void run_symbolize_pass(struct builder *builder, const struct symbolize_request *request)
{
    struct pass pass = { builder, request, .download_ns_left = request->downloads->timeout_ns,
                         .shows_progress = !request->quiet && isatty(STDERR_FILENO) };
    const char *urls = buffer_text(&request->downloads->urls);
    struct error err;
    signals_block(&pass.signals);
    if (urls[0] && !(pass.client = debuginfod_open(urls, on_progress, &pass, &err)))
        say("%s", err.text);
    else if (urls[0] && !request->quiet)
        say("asking %s for missing debug files; Ctrl-C skips the rest", urls);
    builder->failed |= !copy_paths(&pass.paths, request->paths) ||
                       !list_sampled_locations(builder->profile, &pass.sampled);
    for (module_id module = 1; module < builder->profile->modules.count; module++)
        if (!builder->failed && !is_interrupted(&pass))
            visit(&pass, module);
    if (pass.interrupted && !request->quiet)
        say("skipped the remaining modules; `hearth symbolize` can name them later");
    debuginfod_close(pass.client);
    search_paths_free(&pass.paths);
    vec_free(&pass.sampled);
    signals_restore(&pass.signals);
}
