/* HotSpot keeps a list of its stubs, but does not publish where. The linker puts the list's head
 * near StubRoutines' variables, so it is looked for there. A candidate is accepted only if it leads
 * to a stub named call_stub that contains that stub's published return address. */
#include "collector/runtimes/jvm/stubs.h"

#include <string.h>

/* A description begins with three pointers: to the next, to its group's name and to its own. Its
 * bounds follow, in Java 8 after an index. */
enum { NEXT = 0, NAME = 16, FIRST_START_OFFSET = 24, LAST_START_OFFSET = 32 };
enum { MAX_STUBS = 2048, MAX_STUB_SIZE = 1 << 20, SEARCH_DISTANCE = 8 << 10 };

static bool read_stub(const struct stubs *stubs, uint64_t description, struct stub *stub)
{
    struct memory *memory = stubs->vm->context->memory;
    stub->start = memory_u64(memory, description + stubs->start_offset);
    stub->end = memory_u64(memory, description + stubs->start_offset + sizeof(uint64_t));
    /* Code is within reach of a 32-bit jump. */
    uint64_t distance = stub->start - vm_static(stubs->vm, CALL_STUB_RETURN);
    if (distance + INT32_MAX > UINT32_MAX || (stub->end && stub->end - stub->start > MAX_STUB_SIZE))
        return false;
    memory_text(memory, memory_u64(memory, description + NAME), stub->name, sizeof stub->name);
    return true;
}

static bool leads_to_call_stub(const struct stubs *stubs, uint64_t description)
{
    uint64_t inside = vm_static(stubs->vm, CALL_STUB_RETURN);
    struct stub stub;
    for (size_t i = 0; i < MAX_STUBS && read_stub(stubs, description, &stub); i++) {
        if (inside > stub.start && inside < stub.end)
            return strcmp(stub.name, "call_stub") == 0;
        description = memory_u64(stubs->vm->context->memory, description + NEXT);
    }
    return false;
}

static bool is_list(struct stubs *stubs, uint64_t variable)
{
    uint64_t description = memory_u64(stubs->vm->context->memory, variable);
    /* Most of the variables nearby point at code, and a description is not there. */
    uint64_t distance = description - vm_static(stubs->vm, CALL_STUB_RETURN);
    if (distance + MAX_STUB_SIZE < 2 * (uint64_t)MAX_STUB_SIZE)
        return false;
    for (stubs->start_offset = FIRST_START_OFFSET; stubs->start_offset <= LAST_START_OFFSET;
         stubs->start_offset += sizeof(uint64_t))
        if (leads_to_call_stub(stubs, description))
            return true;
    return false;
}

static uint64_t search_for_list(struct stubs *stubs)
{
    uint64_t near = vm_value(stubs->vm, CALL_STUB_RETURN);
    for (uint64_t distance = 0; distance < SEARCH_DISTANCE; distance += sizeof(uint64_t)) {
        if (is_list(stubs, near + distance))
            return near + distance;
        if (is_list(stubs, near - distance))
            return near - distance;
    }
    return 0;
}

/* New stubs are added at the head, and have no end until they are complete. */
static void read_new_stubs(struct stubs *stubs)
{
    const struct reader_context *context = stubs->vm->context;
    uint64_t description = memory_u64(context->memory, stubs->list), known = stubs->newest;
    struct stub stub;
    for (size_t i = stubs->all.count;
         i < MAX_STUBS && description != known && read_stub(stubs, description, &stub); i++) {
        if (stub.end && stubs->newest == known)
            stubs->newest = description;
        if (stub.end)
            context->builder->failed |= !vec_push(&stubs->all, stub);
        description = memory_u64(context->memory, description + NEXT);
    }
}

const struct stub *stubs_find(struct stubs *stubs, uint64_t address)
{
    if (!stubs->has_searched)
        stubs->list = search_for_list(stubs);
    stubs->has_searched = true;
    if (stubs->list)
        read_new_stubs(stubs);
    vec_each(stub, &stubs->all)
        if (address >= stub->start && address < stub->end)
            return stub;
    return NULL;
}
