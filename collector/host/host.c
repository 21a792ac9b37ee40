#include "collector/host/host.h"

#include <errno.h>

bool host_process_info(struct host *host, uint32_t pid, struct process_info *info)
{
    return host->ops->process_info && host->ops->process_info(host, pid, info);
}

bool host_read_text(struct host *host, uint32_t tid, enum process_text which, struct buffer *text)
{
    text->size = 0;
    return host->ops->read_text && host->ops->read_text(host, tid, which, text);
}

bool host_read_maps(struct host *host, uint32_t tid, struct maps *maps)
{
    maps->entries.count = 0;
    return host_read_text(host, tid, PROCESS_MAPS, &maps->text) && maps_parse(maps);
}

size_t host_read_memory(struct host *host, uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    return host->ops->read_memory ? host->ops->read_memory(host, tid, address, bytes, size) : 0;
}

void host_explain_denied_memory(struct host *host, uint32_t tid, struct buffer *advice)
{
    if (host->ops->explain_denied_memory)
        host->ops->explain_denied_memory(host, tid, advice);
}

void host_scan_process(struct host *host, uint32_t pid, struct builder *builder, record_sink *sink,
                       void *context)
{
    if (host->ops->scan_process)
        host->ops->scan_process(host, pid, builder, sink, context);
}

const struct file_view *host_file_view(struct host *host, uint32_t tid)
{
    return host->ops->file_view ? host->ops->file_view(host, tid) : NULL;
}

void host_release_views(struct host *host, const struct map *used)
{
    if (host->ops->release_views)
        host->ops->release_views(host, used);
}

int host_open_file(struct host *host, const struct file_view *view, const char *path)
{
    if (host->ops->open_file)
        return host->ops->open_file(host, view, path);
    errno = ENOTSUP;
    return -1;
}

struct perf_map_file host_open_perf_map(struct host *host, const struct file_view *view,
                                        const char *path, uid_t first_uid)
{
    if (!host->ops->open_perf_map)
        return (struct perf_map_file){ .fd = -1 };
    return host->ops->open_perf_map(host, view, path, first_uid);
}

void host_pin_binary(struct host *host, const struct mapped_binary *binary, struct elf_file *file)
{
    if (host->ops->pin_binary)
        host->ops->pin_binary(host, binary, file);
}

bool host_can_share_binary(struct host *host, const struct elf_file *file)
{
    return !host->ops->can_share_binary || host->ops->can_share_binary(host, file);
}

struct binary_result host_open_binary(struct host *host, const struct mapped_binary *binary,
                                      struct elf_file *file, struct builder *builder)
{
    if (!host->ops->open_binary)
        return (struct binary_result){ .build_id = binary->mapping.build_id };
    return host->ops->open_binary(host, binary, file, builder);
}

void host_load_kernel_symbols(struct host *host, struct kernel_symbols *symbols,
                              struct builder *builder)
{
    if (host->ops->load_kernel_symbols)
        host->ops->load_kernel_symbols(host, symbols, builder);
}

struct kernel_place host_find_kernel_address(struct host *host,
                                             const struct kernel_symbols *symbols, uint64_t address)
{
    if (!host->ops->find_kernel_address)
        return kernel_symbols_place(symbols, address);
    return host->ops->find_kernel_address(host, symbols, address);
}

void host_add_kernel_record(struct host *host, const struct record *record)
{
    if (host->ops->add_kernel_record)
        host->ops->add_kernel_record(host, record);
}
