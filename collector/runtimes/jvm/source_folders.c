#include "collector/runtimes/jvm/source_folders.h"

#include "core/base/text.h"

#include <string.h>

enum { MAX_FOLDERS_SIZE = 16 << 10 };

static void add_folder(struct buffer *folders, const char *base, const char *path, size_t length,
                       const char *below)
{
    if (folders->size < MAX_FOLDERS_SIZE)
        buffer_printf(folders, "%s/%.*s%s%c", path[0] == '/' ? "" : base, (int)length, path, below,
                      0);
}

static void add_project(struct buffer *folders, const char *base, const char *path, size_t length)
{
    static const char *const layouts[] = { "/src/main/java", "/src/test/java", "/src/main/kotlin",
                                           "/src/main/scala", "/src" };
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        add_folder(folders, base, path, length, layouts[i]);
}

/* Classes lie beside their sources, or in a project's output folder. */
static void add_entry(struct buffer *folders, const char *base, const char *entry, size_t length)
{
    static const char *const outputs[] = { "/target/", "/build/", "/out/" };
    const char *slash = memrchr(entry, '/', length), *dot = memrchr(entry, '.', length);
    bool is_file = dot && (after_prefix(dot, ".jar") || after_prefix(dot, ".java"));
    if (!is_file)
        add_folder(folders, base, entry, length, "");
    else if (slash && after_prefix(dot, ".java"))
        add_folder(folders, base, entry, (size_t)(slash - entry), "");
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        const char *output = memmem(entry, length, outputs[i], strlen(outputs[i]));
        if (output)
            add_project(folders, base, entry, (size_t)(output - entry));
    }
}

static bool takes_class_path(const char *word)
{
    return strcmp(word, "-cp") == 0 || strcmp(word, "-classpath") == 0 ||
           strcmp(word, "--class-path") == 0 || strcmp(word, "-jar") == 0;
}

void jvm_source_folders(const struct runtime_process *process, const char *working_folder,
                        struct buffer *folders)
{
    add_project(folders, working_folder, ".", 1);
    SCOPED(buffer_free) struct buffer command = { 0 };
    if (!host_read_text(process->host, process->tid, PROCESS_COMMAND_LINE, &command))
        return;
    const char *words = buffer_text(&command), *previous = "";
    for (size_t at = 0; !command.failed && at < command.size; at += strlen(previous) + 1) {
        const char *word = words + at;
        bool has_paths = takes_class_path(previous) || ends_with(word, ".java");
        for (const char *entry = word; has_paths && *entry; entry += strspn(entry, ":")) {
            size_t length = strcspn(entry, ":");
            add_entry(folders, working_folder, entry, length);
            entry += length;
        }
        previous = word;
    }
}
