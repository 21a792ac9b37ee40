// Every kind of C++ allocation, with known sizes. As a library, it is run through `allocate_all`.
#include <cstdint>
#include <cstdlib>
#include <new>

#define SITE extern "C" __attribute__((noinline))

template <size_t size> struct Plain {
    char bytes[size];
};

struct alignas(128) Aligned {
    char bytes[3072];
};

static void *volatile seen;
static volatile size_t too_large = SIZE_MAX / 4;

template <typename T> static T *kept(T *block)
{
    seen = block;
    return block;
}

// clang-format off
SITE void by_new() { kept(new Plain<3001>); }
SITE void by_array_new() { kept(new char[3002]); }
SITE void by_nothrow_new() { kept(new (std::nothrow) char[3003]); }
SITE void by_aligned_new() { kept(new Aligned); }
// clang-format on

SITE void deleted()
{
    delete kept(new Plain<10>);
    delete[] kept(new char[20]);
    delete kept(new Aligned);
    delete[] kept(new Aligned[2]);
}

SITE bool throws_when_it_fails()
{
    try {
        kept(new char[too_large]);
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}

SITE int allocate_all()
{
    // mimalloc aborts instead, if it was built as C.
    if (!std::getenv("SKIP_FAILURE") && !throws_when_it_fails())
        return 1;
    by_new();
    by_array_new();
    by_nothrow_new();
    by_aligned_new();
    deleted();
    return 0;
}

int main()
{
    return allocate_all();
}
