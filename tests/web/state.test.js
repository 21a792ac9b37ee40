import assert from "node:assert/strict";
import { test } from "node:test";
import { addressOf, profileUrl, secretIn } from "../../web/static/model/address.js";
import {
  queryFromState,
  selectionOf,
  stateFromQuery,
  withChanges,
} from "../../web/static/model/state.js";

const { state: initial } = stateFromQuery("");

test("the initial state has an empty query", () => {
  assert.equal(queryFromState(initial), "");
});

test("every field survives the URL", () => {
  const state = {
    ...initial,
    view: "report",
    event: "sched:sched_switch",
    layout: "flame",
    inverted: true,
    split: "thread",
    zoom: "00ff",
    window: [1e-9, 0.25],
    selected: "abc-12",
    search: "a&b=c #d+e%2C, <é>",
    regex: true,
    group: ["srcline", "cpu"],
    filter: "?x",
    sort: "symbol",
    order: "asc",
    page: 12,
  };
  assert.deepEqual(stateFromQuery(queryFromState(state)), { state, rejected: [] });
});

test("an invalid value is reported and gets its default, and the rest is kept", () => {
  const wrong = ["view=nope", "inverted=yes", "split=", "window=0.5,0.2", "page=-1"];
  const read = stateFromQuery(`?${wrong.join("&")}&search=x&utm_source=chat`, { view: ["flame"] });
  assert.deepEqual(read, { state: { ...initial, search: "x" }, rejected: wrong });
  for (const window of ["", "0.1", "0,2", "a,b", "0,0.5,1", "-1,1"]) {
    assert.equal(stateFromQuery(`window=${window}`).rejected.length, 1, window);
  }
});

test("the API is found from the list, a profile, a proxy's prefix and a shared link", () => {
  const host = "http://box:8000";
  for (const prefix of ["/", "/tools/hearth/"]) {
    const root = host + prefix;
    const list = { root, api: `${root}api/v1/`, profileApi: "", needsToken: true };
    assert.deepEqual(addressOf(`${root}#token=t`), list);
    assert.deepEqual(addressOf(`${profileUrl(list, "ab12")}?search=a/b`), {
      ...list,
      profileApi: `${root}api/v1/profiles/ab12`,
    });
    assert.deepEqual(addressOf(`${root}s/key/?view=report`), {
      ...list,
      profileApi: `${root}s/key/`,
      needsToken: false,
    });
  }
});

test("a secret is read from a whole URL or a fragment", () => {
  assert.deepEqual(secretIn("http://box/#token=a%26b"), { token: "a&b", code: "" });
  assert.deepEqual(secretIn("#code=once"), { token: "", code: "once" });
  assert.deepEqual(secretIn("http://box/?token=no"), { token: "", code: "" });
});

test("transforms keep their order and their operands in the URL and for the API", () => {
  const transforms = [
    { kind: "no-inline", operand: "" },
    { kind: "focus", operand: "map<a, b>::at%2C" },
    { kind: "merge", operand: "0123456789ab" },
    { kind: "focus", operand: "x" },
  ];
  const { state } = stateFromQuery(queryFromState({ ...initial, transforms }));
  assert.deepEqual(state.transforms, transforms);
  assert.deepEqual(selectionOf(state).transforms.slice(0, 2), [
    ["no-inline", "1"],
    ["focus", "map<a, b>::at%2C"],
  ]);
  for (const wrong of ["focus", "focus:", "no-inline:x", "constructor", "drop:a,"]) {
    assert.equal(stateFromQuery(`transforms=${wrong}`).rejected.length, 1, wrong);
  }
});

test("selecting another function resets the positions in the previous one", () => {
  const state = { ...initial, function: "a", selected: "h", callees_zoom: "z" };
  assert.deepEqual(withChanges(state, { function: "a" }), state);
  assert.deepEqual(withChanges(state, { function: "b" }), { ...initial, function: "b" });
  assert.equal(withChanges(state, { function: "b", selected: "i" }).selected, "i");
});
