/* An extension for sqlite3 with the function checksum(VALUE, STEPS), whose work can be set. */
#include <sqlite3ext.h>
#include <stddef.h>
#include <stdint.h>

SQLITE_EXTENSION_INIT1

static void checksum(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    uint32_t sum = (uint32_t)sqlite3_value_int(arguments[0]);
    for (int step = sqlite3_value_int(arguments[1]); step > 0; step--)
        sum = (sum ^ (uint32_t)step) * 16777619 + (sum >> 7);
    sqlite3_result_int64(call, sum);
}

int sqlite3_extension_init(sqlite3 *database, char **message, const sqlite3_api_routines *routines)
{
    (void)message;
    SQLITE_EXTENSION_INIT2(routines);
    return sqlite3_create_function(database, "checksum", 2, SQLITE_UTF8, NULL, checksum, NULL,
                                   NULL);
}
