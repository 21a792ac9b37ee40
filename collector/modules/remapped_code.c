#include "collector/modules/remapped_code.h"

#include "core/base/io.h"
#include "core/base/oom.h"

#include <string.h>

enum { PAGE = 4096, PAGES_AT_ONCE = 16, NEIGHBOURS_TRIED = 2 };

struct finder {
    const struct remap_search *search;
    record_sink *sink;
    void *context;
    struct maps maps;
    struct record run; /* the matching pages that are not yet passed on */
    bool found;
};

static void free_finder(struct finder *finder)
{
    maps_free(&finder->maps);
}

static void end_run(struct finder *finder)
{
    if (finder->run.mapping.size)
        finder->sink(finder->context, &finder->run);
    finder->run.mapping.size = 0;
}

static void add_to_run(struct finder *finder, uint64_t address, uint64_t size, uint64_t file_offset)
{
    struct mapping_record *run = &finder->run.mapping;
    if (run->start + run->size != address)
        end_run(finder);
    if (!run->size) {
        run->start = address;
        run->file_offset = file_offset;
    }
    run->size += size;
    finder->found = true;
}

/* Compares the part of a segment that would be in `copy` if the binary were loaded at `bias`. */
static void compare_segment(struct finder *finder, const struct elf_file *file,
                            const struct segment *segment, uint64_t bias,
                            const struct mapping_record *copy)
{
    enum { BLOCK = PAGES_AT_ONCE * PAGE };
    const struct remap_search *search = finder->search;
    uint64_t loaded = bias + segment->address;
    uint64_t start = MAX(loaded, MAX(copy->start, search->start));
    uint64_t end = MIN(loaded + segment->file_size, MIN(copy->start + copy->size, search->end));
    SCOPED(free_pointer)
    uint8_t *in_memory = start < end ? oom_check(malloc(2 * (size_t)BLOCK)) : NULL;
    for (size_t size; in_memory && start < end; start += size) {
        uint8_t *in_file = in_memory + BLOCK;
        size = (size_t)MIN(end - start, BLOCK - start % PAGE);
        if (host_read_memory(search->host, search->tid, start, in_memory, size) != size ||
            elf_file_read(file, start - bias, in_file, size) != size)
            break;
        for (size_t at = 0, part; at < size; at += part) {
            part = (size_t)MIN(size - at, PAGE - (start + at) % PAGE);
            if (memcmp(in_memory + at, in_file + at, part) == 0)
                add_to_run(finder, start + at, part, segment->file_offset + (start + at - loaded));
        }
    }
    end_run(finder);
}

/* Segments may share a page of the file, so each that the neighbour could map is tried. */
static void try_neighbour(struct finder *finder, const struct mapping_record *neighbour,
                          const struct mapping_record *copy)
{
    const struct remap_search *search = finder->search;
    SCOPED(free_pointer)
    char *path = oom_check(strndup(neighbour->path, mapped_path_length(neighbour->path)));
    if (!path)
        return;
    struct mapped_binary binary = { *neighbour, search->tid, search->view };
    binary.mapping.path = path;
    SCOPED(elf_file_close) struct elf_file file = { 0 };
    host_pin_binary(search->host, &binary, &file);
    finder->run.mapping = *neighbour;
    finder->run.mapping.size = 0;
    vec_each(mapped, &file.segments) {
        if (finder->found || neighbour->file_offset >= mapped->file_offset + mapped->file_size ||
            neighbour->file_offset + neighbour->size <= mapped->file_offset)
            continue;
        uint64_t bias =
            neighbour->start - neighbour->file_offset + mapped->file_offset - mapped->address;
        vec_each(segment, &file.segments)
            if (segment->executable)
                compare_segment(finder, &file, segment, bias, copy);
    }
}

/* The other segments of a binary stay where they were, so the nearest files include it. A mapping
 * that is itself of that file means that the binary has been loaded since the sample. */
static void try_neighbours(struct finder *finder, size_t index)
{
    const struct maps_entry *all = finder->maps.entries.items;
    const struct mapping_record *copy = &all[index].mapping;
    finder->found = false;
    for (int direction = -1; direction <= 1; direction += 2) {
        size_t tried = 0;
        for (size_t i = index + (size_t)direction;
             i < finder->maps.entries.count && tried < NEIGHBOURS_TRIED && !finder->found;
             i += (size_t)direction) {
            const struct mapping_record *other = &all[i].mapping;
            if (!other->inode || other->inode == copy->inode || other->path[0] != '/')
                continue;
            try_neighbour(finder, other, copy);
            tried++;
        }
    }
}

void find_remapped_code(const struct remap_search *search, record_sink *sink, void *context)
{
    SCOPED(free_finder)
    struct finder finder = {
        .search = search,
        .sink = sink,
        .context = context,
        .run = { .kind = RECORD_MAPPING, .pid = search->pid, .tid = search->tid },
    };
    if (!host_read_maps(search->host, search->tid, &finder.maps))
        return;
    for (size_t i = 0; i < finder.maps.entries.count; i++) {
        const struct mapping_record *mapping = &finder.maps.entries.items[i].mapping;
        if (mapping->start < search->end && mapping->start + mapping->size > search->start)
            try_neighbours(&finder, i);
    }
}
