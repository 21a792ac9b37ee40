import assert from "node:assert/strict";
import { test } from "node:test";
import { formatDuration, formatShare, formatWeight } from "../../web/static/model/format.js";
import { exactPattern, shorterNames, shortName } from "../../web/static/model/names.js";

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

test("a name that cannot fit is cut with an ellipsis, or left out", () => {
  assert.equal(shortName("ns::very_long_name", 8), "very_lo…");
  assert.equal(shortName("ns::very_long_name", 2), "");
});

test("an exact pattern matches its own name only", () => {
  const name = "a.b[0]::operator()*+?|{1}^$\\";
  assert.match(name, new RegExp(exactPattern(name)));
  assert.doesNotMatch("axb", new RegExp(exactPattern("a.b")));
  assert.doesNotMatch("main2", new RegExp(exactPattern("main")));
});
