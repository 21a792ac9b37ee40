// Works for a while under a compiled frame that the JVM has just discarded. That frame is outer's,
// and middle is inlined into it.
public class Deoptimized {
    static class Base { int value() { return 1; } }
    static class Late extends Base { int value() { return 2; } }

    static Base base = new Base();
    static volatile int rounds;

    // The tests keep this in the interpreter. Loading Late disproves that Base has no subclass.
    static int slowWork() throws Exception {
        int value = 1;
        if (rounds > 0) Class.forName("Deoptimized$Late").getDeclaredConstructor().newInstance();
        for (int i = 0; i < rounds; i++) value = value * 31 + i;
        return value;
    }

    static int middle() throws Exception { return base.value() + slowWork() + base.value(); }
    static int outer() throws Exception { return middle(); }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 30000; i++) outer();
        rounds = 10_000_000;
        outer();
        Thread.sleep(100);
    }
}
