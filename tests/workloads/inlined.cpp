// Spends its time in two overloads, through functions that are inlined into them.
#include "spin.h"

#define INLINE __attribute__((always_inline)) inline

namespace shapes
{

template <typename T> struct Grid {
    INLINE void fill(T /*value*/)
    {
        SPIN_MS(150);
    }
};

static INLINE void prepare()
{
    Grid<int>().fill(1);
}

KEEP void draw(int /*size*/)
{
    prepare();
}

KEEP void draw(double /*size*/)
{
    Grid<double>().fill(1);
}

} // namespace shapes

int main()
{
    shapes::draw(1);
    shapes::draw(1.0);
    return 0;
}
