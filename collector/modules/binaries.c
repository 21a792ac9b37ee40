#include "collector/modules/binaries.h"

#include "core/base/oom.h"

enum { IDLE_BINARIES_KEPT = 64 };
/* An open file keeps its disk space after it is deleted, as a container's image is. */
static const uint64_t max_idle_ns = 150 * NS_PER_SECOND;

static uint64_t key_of(const struct mapping_record *mapping)
{
    uint64_t key = hash_bytes(mapping->path, mapped_path_length(mapping->path));
    if (mapping->build_id.size)
        return hash_mix(key, hash_bytes(mapping->build_id.bytes, mapping->build_id.size));
    if (mapping->inode == 0) /* the vDSO, which differs for 32-bit programs */
        return hash_mix(key + mapping->generation, mapping->start > UINT32_MAX);
    return hash_mix(key + mapping->generation, hash_mix(mapping->device, mapping->inode));
}

struct binary *binaries_find(struct binaries *binaries, const struct mapping_record *mapping)
{
    uint32_t index = map_get(&binaries->index_by_key, key_of(mapping));
    if (index == MAP_ABSENT)
        return NULL;
    struct binary *binary = binaries->all.items[index];
    return host_can_share_binary(binaries->context.host, &binary->symbols.file) ? binary : NULL;
}

struct binary *binaries_open(struct binaries *binaries, const struct mapping_record *mapping,
                             uint32_t tid, const struct file_view *view)
{
    struct binary *binary = oom_check(calloc(1, sizeof *binary));
    if (!binary)
        return NULL;
    binary->path = oom_check(strndup(mapping->path, mapped_path_length(mapping->path)));
    if (!binary->path || !vec_push(&binaries->all, binary)) {
        binary_free(binary);
        return NULL;
    }
    binary->first = (struct mapped_binary){ *mapping, tid, view };
    binary->first.mapping.path = binary->path;
    host_pin_binary(binaries->context.host, &binary->first, &binary->symbols.file);
    binary->serial = ++binaries->opened;
    binary->key = key_of(mapping);
    if (!map_put(&binaries->index_by_key, binary->key, (uint32_t)binaries->all.count - 1))
        return NULL;
    return binary;
}

static void send_lookups(struct binaries *binaries, struct binary *binary, bool last)
{
    if (binary->debug_info && (last || binary->unresolved.lookups.count) &&
        !line_thread_send(binaries->lines, binary->debug_info, &binary->unresolved, last))
        binaries->context.builder->failed = true;
}

static void close_binary(struct binaries *binaries, struct binary *binary)
{
    size_t count = MAX(binaries->closed_views.count, (size_t)binary->module + 1);
    if (vec_resize(&binaries->closed_views, count))
        binaries->closed_views.items[binary->module] = binary->first.view;
    binary_free(binary);
}

void binaries_poll(struct binaries *binaries, uint64_t now)
{
    size_t idle = 0, kept = 0;
    vec_each(binary, &binaries->all)
        idle += (*binary)->users == 0;
    for (size_t i = 0; i < binaries->all.count; i++) {
        struct binary *binary = binaries->all.items[i];
        if (binary->users || !binary->idle_since)
            binary->idle_since = binary->users ? 0 : now;
        bool closing = binary->users == 0 &&
                       (idle > IDLE_BINARIES_KEPT || now - binary->idle_since > max_idle_ns);
        bool indexed = map_get(&binaries->index_by_key, binary->key) == i;
        if (binary->unresolved.lookups.count)
            binary->last_lookup = now;
        send_lookups(binaries, binary, closing);
        if (indexed && (closing || !map_put(&binaries->index_by_key, binary->key, (uint32_t)kept)))
            map_remove(&binaries->index_by_key, binary->key);
        if (closing) {
            close_binary(binaries, binary);
            idle--;
        } else {
            binaries->all.items[kept++] = binary;
        }
    }
    binaries->all.count = kept;
}

void binaries_release_idle_dwarf(struct binaries *binaries, uint64_t now)
{
    vec_each(each, &binaries->all) {
        struct binary *binary = *each;
        if (!binary->last_lookup || now - binary->last_lookup <= max_idle_ns)
            continue;
        debug_info_free(binary->debug_info);
        binary->debug_info = binary_open_debug_info(binary, binaries->context.host);
        binary->last_lookup = 0;
    }
}

struct module_files binaries_module_files(void *context, module_id module)
{
    const struct binaries *binaries = context;
    struct module_files files = { 0 };
    if (module < binaries->closed_views.count)
        files.view = binaries->closed_views.items[module];
    vec_each(each, &binaries->all) {
        struct binary *binary = *each;
        if (binary->module == module)
            files = (struct module_files){ .symbols = &binary->symbols,
                                           .debug_info = binary->debug_info,
                                           .runtime = &binary->runtime,
                                           .view = binary->first.view };
    }
    return files;
}

void binaries_free(struct binaries *binaries)
{
    line_thread_stop(binaries->lines);
    vec_each(binary, &binaries->all) {
        debug_info_free((*binary)->debug_info);
        binary_free(*binary);
    }
    vec_free(&binaries->all);
    vec_free(&binaries->closed_views);
    map_free(&binaries->index_by_key);
    interner_free(&binaries->context.rules);
}
