// Go calls C, C calls back into Go, and a thread that C started calls Go.
package main

// void c_leaf(void);
// void c_clobbers_fp(void);
// void c_calls_back(void);
// void c_starts_thread(void);
import "C"

var sink int

//go:noinline
func spin() {
	for i := 0; i < 60000000; i++ {
		sink += i
	}
}

//export goCallback
func goCallback() { spin() }

//export goOnThread
func goOnThread() { spin() }

//go:noinline
func fromGo() {
	C.c_leaf()
	C.c_clobbers_fp()
	C.c_calls_back()
	C.c_starts_thread()
}

func main() { fromGo() }
