// Spends its time in a method whose name ends as a C compiler's copy of a function does.
package main

type tree struct{ seed int }

//go:noinline
func (t *tree) clone() {
	for i := 0; i < 1000000; i++ {
		t.seed = t.seed*1103515245 + 12345
	}
}

func main() {
	var root tree
	for round := 0; round < 150; round++ {
		root.clone()
	}
}
