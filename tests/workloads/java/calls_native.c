/* The native method of Calls.java, which works and then calls back. It needs only two of JNI's
 * functions, so it finds them by their specified places in the table and not through jni.h. */
enum { GET_STATIC_METHOD_ID = 113, CALL_STATIC_INT_METHOD = 129 };

typedef void (*const *jni_table)(void);
typedef void *method_finder(jni_table *env, void *class, const char *name, const char *signature);
typedef int method_caller(jni_table *env, void *class, void *method, ...);

__attribute__((noinline)) static int work_in_c(int rounds)
{
    volatile unsigned value = 1;
    for (int i = 0; i < rounds; i++)
        value = value * 31 + 7;
    return (int)(value >> 8);
}

// NOLINTBEGIN(readability-identifier-naming): JNI's name
int Java_Calls_inC(jni_table *env, void *class, int rounds);

int Java_Calls_inC(jni_table *env, void *class, int rounds)
// NOLINTEND(readability-identifier-naming)
{
    static void *method;
    if (!method)
        method = ((method_finder *)(*env)[GET_STATIC_METHOD_ID])(env, class, "fromC", "(I)I");
    int value = work_in_c(rounds);
    return ((method_caller *)(*env)[CALL_STATIC_INT_METHOD])(env, class, method, value) & 1;
}
