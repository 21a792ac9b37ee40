// churn [SECONDS]: computes on a few goroutines and keeps the garbage collector busy.
package main

import (
	"os"
	"sort"
	"strconv"
	"sync"
	"time"
)

type node struct{ left, right *node }

//go:noinline
func build(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	return &node{build(depth - 1), build(depth - 1)}
}

//go:noinline
func hot(seed int) []int {
	numbers := make([]int, 20000)
	for i := range numbers {
		for round := 0; round < 100; round++ {
			seed = seed*1103515245 + 12345
		}
		numbers[i] = seed
	}
	return numbers
}

//go:noinline
func worker(limit time.Duration, group *sync.WaitGroup) {
	for start := time.Now(); time.Since(start) < limit; {
		sort.Ints(hot(1))
		build(15)
	}
	group.Done()
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	var group sync.WaitGroup
	for i := 0; i < 3; i++ {
		group.Add(1)
		go worker(time.Duration(seconds*float64(time.Second)), &group)
	}
	group.Wait()
}
