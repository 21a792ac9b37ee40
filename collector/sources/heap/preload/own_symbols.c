#include "collector/sources/heap/preload/own_symbols.h"

#include "collector/sources/heap/preload/system.h"

#include <link.h>
#include <sys/auxv.h>

extern char __ehdr_start[] __attribute__((visibility("hidden"))); // NOLINT: the linker defines it

/* glibc adds the library's address to these entries, and musl does not. */
static void *dynamic_table(ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = _DYNAMIC;
    while (entry->d_tag != tag)
        entry++;
    uintptr_t base = (uintptr_t)__ehdr_start, address = entry->d_un.d_ptr;
    return (void *)(address < base ? base + address : address);
}

/* The table's pages may also hold code, depending on the linker. */
static int access_of_first_segment(void)
{
    const ElfW(Ehdr) *header = (const void *)__ehdr_start;
    const ElfW(Phdr) *segment = (const void *)(__ehdr_start + header->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    return PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

void withdraw_exports(bool (*is_unwanted)(const char *name))
{
    ElfW(Sym) *symbols = dynamic_table(DT_SYMTAB);
    const char *names = dynamic_table(DT_STRTAB);
    size_t count = ((const uint32_t *)dynamic_table(DT_HASH))[1];
    uintptr_t start = (uintptr_t)symbols - (uintptr_t)symbols % getauxval(AT_PAGESZ);
    size_t size = (uintptr_t)(symbols + count) - start;
    int access = access_of_first_segment();
    if (syscall(SYS_mprotect, start, size, access | PROT_WRITE) != 0)
        return;
    for (ElfW(Sym) *symbol = symbols; symbol < symbols + count; symbol++)
        if (symbol->st_value && is_unwanted(names + symbol->st_name))
            symbol->st_value = symbol->st_shndx = SHN_UNDEF;
    syscall(SYS_mprotect, start, size, access);
}
