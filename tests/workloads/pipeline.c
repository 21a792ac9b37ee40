/* Four stages of real work that take turns, so their times vary as a program's do.
 * `pipeline ROUNDS PERCENT [SLOTS]` makes checksum() do that much of its usual work. With many
 * slots in its table, parse() waits for memory. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 20000, TABLE = 1 << 18, DIGITS = 12 };

static uint32_t values[COUNT], table[TABLE];
static char text[COUNT * DIGITS];

__attribute__((noinline)) static void generate(uint32_t seed)
{
    for (int i = 0; i < COUNT; i++) {
        seed = seed * 1664525 + 1013904223;
        snprintf(text + (size_t)i * DIGITS, DIGITS, "%u", seed);
    }
}

__attribute__((noinline)) static void parse(uint32_t slots)
{
    for (int i = 0; i < COUNT; i++)
        table[(values[i] = strtoul(text + (size_t)i * DIGITS, NULL, 10)) & (slots - 1)]++;
}

static int compare(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

__attribute__((noinline)) static uint32_t checksum(long steps)
{
    uint32_t sum = 0;
    for (long i = 0; i < steps; i++)
        sum = (sum ^ values[i % COUNT]) * 16777619 + (sum >> 7);
    return sum;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long rounds = strtol(argv[1], NULL, 10), percent = strtol(argv[2], NULL, 10);
    uint32_t slots = argc > 3 ? (strtoul(argv[3], NULL, 10) - 1) % TABLE + 1 : 1024;
    for (uint32_t sum = 1; rounds-- > 0;) {
        generate(sum);
        parse(slots);
        qsort(values, COUNT, sizeof *values, compare);
        sum = checksum(COUNT * 30L * percent / 100);
    }
    return table[0] == UINT32_MAX;
}
