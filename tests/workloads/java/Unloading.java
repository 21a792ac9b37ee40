// Unloading MILLISECONDS: loads, runs and unloads classes that differ only in their names, so that
// each takes the addresses of an earlier one. One whose name ends in A runs only under viaA.
import java.io.DataInputStream;
import java.nio.charset.StandardCharsets;

public class Unloading {
    public static class PlugA implements Runnable {
        static int kept;

        static int step(int value) {
            for (int i = 0; i < 50; i++) value = value * 31 + (value >> 3);
            return value;
        }

        public void run() {
            for (long end = System.nanoTime() + 30_000_000; System.nanoTime() < end;)
                kept = step(kept + 1);
        }
    }

    static class Loader extends ClassLoader {
        static int loaded;

        Runnable load(String template, String letter) throws Exception {
            String name = "P" + (100 + loaded++ % 900) + letter;
            byte[] bytes = template.replace("PlugA", name).getBytes(StandardCharsets.ISO_8859_1);
            return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static void viaA(String template) throws Exception { new Loader().load(template, "A").run(); }
    static void viaB(String template) throws Exception { new Loader().load(template, "B").run(); }
    static void viaC(String template) throws Exception { new Loader().load(template, "C").run(); }

    public static void main(String[] args) throws Exception {
        DataInputStream in =
            new DataInputStream(Unloading.class.getResourceAsStream("Unloading$PlugA.class"));
        byte[] bytes = new byte[in.available()];
        in.readFully(bytes);
        String template = new String(bytes, StandardCharsets.ISO_8859_1);
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000;
        for (int i = 0; System.nanoTime() < end; i++) {
            if (i % 3 == 0) viaA(template);
            else if (i % 3 == 1) viaB(template);
            else viaC(template);
            System.gc();
        }
    }
}
