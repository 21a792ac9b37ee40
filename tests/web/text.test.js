import assert from "node:assert/strict";
import { test } from "node:test";
import { byHeat } from "../../web/static/model/annotation.js";
import { formatDuration, formatShare, formatWeight } from "../../web/static/model/format.js";
import { exactPattern, shorterNames, shortName } from "../../web/static/model/names.js";
import { headlineOf } from "../../web/static/model/summary.js";

test("a share is never rounded to nothing or to everything", () => {
  const shares = [0, 1e-7, 0.0042, 0.009999, 0.75, 0.99996, 1, Number.NaN];
  const shown = ["0%", "<0.01%", "0.42%", "1.0%", "75.0%", ">99.9%", "100%", "0%"];
  assert.deepEqual(shares.map(formatShare), shown);
});

test("durations and counts keep three digits across their units", () => {
  const times = [0, 950, 1500, 999_999, 12_340_000, 1.2e9, 119.7e9, 3725e9];
  const shown = ["0 ns", "950 ns", "1.50 µs", "1.00 ms", "12.3 ms", "1.20 s", "2 min 0 s"];
  assert.deepEqual(times.map(formatDuration), [...shown, "1 h 2 min"]);
  assert.equal(formatWeight(3_412_000_000, "cycles"), "3.41G cycles");
  assert.equal(formatWeight(2e6, "nanoseconds"), "2.00 ms");
});

test("a C++ name loses its template arguments, then its scopes from the left", () => {
  const name = "std::vector<std::pair<int, a::b>, std::allocator<x> >::emplace_back<int>";
  assert.deepEqual(shorterNames(name), [
    name,
    "std::vector<…>::emplace_back<…>",
    "vector<…>::emplace_back<…>",
    "emplace_back<…>",
    "emplace_back",
  ]);
});

test("the shortest form still names the function", () => {
  const shortest = {
    "std::ostream::operator<<": "operator<<",
    "ns::ptr<T>::operator->": "operator->",
    "std::operator< <char>": "operator< ",
    "(anonymous namespace)::parse": "parse",
    "app::run(a::b)::{lambda(x::y)#1}::operator()": "run(a::b)::{lambda(x::y)#1}::operator()",
    "<alloc::vec::Vec<T> as core::ops::Drop>::drop": "drop",
    "core::ptr::drop_in_place::<alloc::string::String>": "drop_in_place",
    "app::main::{{closure}}": "main::{{closure}}",
    "java.util.concurrent.ForkJoinPool.runWorker": "runWorker",
    "github.com/acme/db/index.(*Tree).insert": "insert",
    "runtime.(*mcache).refill.func1.2": "refill.func1.2",
    "example.org/sets.Union[...]": "Union[...]",
    "compress.constprop.0": "compress.constprop.0",
    "<script>": "<script>",
    "<module> (app.py)": "<module> (app.py)",
    "libstdc++.so.6+0xd4490": "0xd4490",
    "a<b": "a<b",
  };
  for (const [name, form] of Object.entries(shortest)) {
    assert.equal(shorterNames(name).at(-1), form);
  }
  assert.equal(shortName("<alloc::vec::Vec<T> as core::ops::Drop>::drop", 12), "Vec::drop");
});

test("a name's qualifiers are kept longer than its scopes", () => {
  const shortest = {
    "app::Pool::take(std::string const&, int) const": "take(string const&, int) const",
    "app::Job::operator()(int)": "Job::operator()(int)",
    "(anonymous namespace)::work [a.cc]": "work [a.cc]",
    "ns::parse [folded with ns::render]": "parse [folded with ns::render]",
    "main.(*tree).clone [app2]": "clone [app2]",
  };
  for (const [name, form] of Object.entries(shortest)) {
    assert.equal(shorterNames(name).at(-1), form);
  }
});

test("a name that cannot fit is truncated with an ellipsis, or left out", () => {
  assert.equal(shortName("ns::very_long_name", 8), "very_lo…");
  assert.equal(shortName("ns::very_long_name", 2), "");
});

test("an exact pattern matches its own name only", () => {
  const name = "a.b[0]::operator()*+?|{1}^$\\";
  assert.match(name, new RegExp(exactPattern(name)));
  assert.doesNotMatch("axb", new RegExp(exactPattern("a.b")));
  assert.doesNotMatch("main2", new RegExp(exactPattern("main")));
});

test("a folded warning keeps its share and loses its causes", () => {
  const text = "7% of the CPU time (4 ms of 60 ms) was not sampled: time in the kernel.";
  assert.equal(headlineOf({ text, share: 0.07 }), "7% of the CPU time was not sampled");
  assert.equal(headlineOf({ text: "libx.so: its DWARF is cut." }), "libx.so: its DWARF is cut");
});

test("a recursive call is not the hottest row of a function that does its own work", () => {
  const rows = (...pairs) =>
    pairs.map(([total_weight, self_weight]) => ({
      hits: { total_weight, self_weight, total_samples: 1 },
    }));
  assert.deepEqual(byHeat(rows([99, 0], [30, 30], [70, 70]), 100), [2, 1, 0]);
  assert.deepEqual(byHeat(rows([40, 0], [25, 25], [35, 35]), 100), [0, 2, 1]);
  assert.deepEqual(byHeat(rows([99, 0], [90, 0], [10, 10]), 100), [0, 1, 2]);
});

test("every unit of time reads as a duration", () => {
  const shown = ["microseconds", "milliseconds", "seconds"].map((unit) => formatWeight(1.5, unit));
  assert.deepEqual(shown, ["1.50 µs", "1.50 ms", "1.50 s"]);
});
