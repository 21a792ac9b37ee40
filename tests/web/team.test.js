import assert from "node:assert/strict";
import { test } from "node:test";
import { mayChange, mayDelete, mayWrite } from "../../web/static/model/account.js";
import {
  editsOf,
  labelsAsText,
  labelsToShow,
  mergeEdit,
  olderFirst,
  textsOf,
} from "../../web/static/model/entries.js";
import { formatAge, formatBytes } from "../../web/static/model/format.js";
import {
  filteredBy,
  listQueryOf,
  listStateFromQuery,
  picked,
  queryFromListState,
  sortedBy,
  withListChanges,
} from "../../web/static/model/list_state.js";
import {
  contentsOf,
  isTrustworthy,
  lifetimesOf,
  limitsOf,
  otherViewersOf,
  sharedViewOf,
  termsOf,
} from "../../web/static/model/shares.js";
import { stateFromQuery } from "../../web/static/model/state.js";

const initial = listStateFromQuery("");

test("the list's state survives the URL, and invalid values are dropped", () => {
  assert.equal(queryFromListState(initial), "");
  const state = {
    tab: "links",
    search: "a&b #c",
    sort: "bytes",
    order: "asc",
    page: 200,
    top: 12,
    labels: ["url=a=b&c", "keep"],
    picks: ["one", "two"],
  };
  assert.deepEqual(listStateFromQuery(queryFromListState(state)), state);
  assert.deepEqual(listStateFromQuery("?page=0&sort=x&label=&pick=../shares&tab=y"), initial);
  assert.deepEqual(listStateFromQuery("?pick=a&pick=a&pick=b&pick=c").picks, ["a", "b"]);
});

test("a store lists the newest first, one page at a time", () => {
  const { sort, order, offset, limit } = listQueryOf({ ...initial, page: 3 }, true);
  assert.deepEqual([sort, order, offset, limit], ["added", "desc", 100, 50]);
  assert.equal(listQueryOf(initial, false).order, "asc");
  const orders = [];
  let state = initial;
  for (const column of ["name", "name", "name", "samples", "samples", "added"]) {
    state = withListChanges(state, sortedBy(state, column, true));
    orders.push(listQueryOf(state, true).order);
  }
  assert.deepEqual(orders, ["asc", "desc", "asc", "desc", "asc", "desc"]);
});

test("a filter starts on the first page, and a pick stays on its own", () => {
  const state = { ...initial, page: 4, labels: ["env=test", "team=db"], picks: ["a", "b"] };
  assert.deepEqual(withListChanges(state, filteredBy(state, "env", "prod")), {
    ...state,
    page: 1,
    labels: ["team=db", "env=prod"],
  });
  assert.deepEqual(withListChanges(state, picked(state, "c")), { ...state, picks: ["a", "c"] });
  assert.deepEqual(picked(state, "a").picks, ["b"]);
});

test("the older of two is the base", () => {
  const early = { start_unix_ns: 1e18, added_unix: 9 };
  const late = { start_unix_ns: 2e18, added_unix: 5 };
  const untimed = { added_unix: 7 };
  assert.deepEqual(olderFirst(late, early), [early, late]);
  assert.deepEqual(olderFirst(early, late), [early, late]);
  assert.deepEqual(olderFirst(early, untimed), [untimed, early]);
  for (const start_unix_ns of [undefined, 1e18]) {
    const [first, second] = [1, 2].map((n) => ({ start_unix_ns, added_unix: 7, added_order: n }));
    assert.deepEqual(olderFirst(second, first), [first, second]);
    assert.deepEqual(olderFirst(first, second), [first, second]);
  }
});

test("two edits conflict only where both changed one thing in different ways", () => {
  const before = { name: "n", notes: "one\r\ntwo", labels: { a: "1", b: "1", c: "1" } };
  assert.deepEqual(editsOf(before, textsOf(before)), { labels: {} });
  const form = { name: "same ", notes: "one\ntwo", labels: "a=2\nb=1\nmine=1" };
  const latest = { name: "same", notes: "theirs", labels: { a: "1", c: "1", theirs: "1" } };
  const merged = { name: "same", notes: "theirs", labels: "a=2\nmine=1\ntheirs=1" };
  assert.deepEqual(mergeEdit(before, form, latest), {
    mine: merged,
    theirs: merged,
    conflicts: [],
  });

  const other = { name: "other", notes: "", labels: { a: "1", b: "1", c: "3" } };
  assert.deepEqual(mergeEdit(before, { ...form, notes: "mine" }, other), {
    mine: { name: "same", notes: "mine", labels: "a=2\nb=1\nmine=1" },
    theirs: { name: "other", notes: "", labels: "a=2\nb=1\nc=3\nmine=1" },
    conflicts: ["name", "notes", "labels"],
  });
});

test("labels that repeat the host or the command are not shown, and a commit is shortened", () => {
  const commit = `${"0123456789".repeat(4)}-dirty`;
  const labels = { host: "db1", command: "psql -c", commit };
  assert.deepEqual(labelsToShow(labels, { host: "db1", command: "psql -c vacuum" }), [
    { key: "commit", value: commit, short: "0123456789-dirty" },
  ]);
  assert.equal(labelsToShow(labels, { host: "db2" }).length, 3);
});

test("an edit contains only what was changed", () => {
  const before = { name: "a", notes: "n", labels: { command: "sh -c\nx", env: "test", old: "1" } };
  const form = { name: "a", notes: "n", labels: labelsAsText(before.labels) };
  assert.deepEqual(editsOf(before, form), { labels: {} });
  const labels = "command=sh -c x\n\n env = a=b \n__proto__=1";
  assert.equal(
    JSON.stringify(editsOf(before, { name: " b ", notes: "", labels })),
    '{"name":"b","notes":"","labels":{"env":"a=b","old":null,"__proto__":"1"}}',
  );
  assert.throws(() => editsOf(before, { ...form, labels: "keep" }), /“keep” is not a label/);
  assert.throws(() => editsOf(before, { ...form, labels: "a=1\na=2" }), /two labels “a”/);
});

test("each role is offered what the server allows it", () => {
  const offers = (role, lasting) => {
    const session = { name: "ana", role, lasting };
    return [
      mayWrite(session),
      mayChange(session, "ana"),
      mayChange(session, ""),
      mayDelete(session, { added_by: "ana", temporary: false }),
    ];
  };
  assert.deepEqual(offers("read", true), [false, false, false, false]);
  assert.deepEqual(offers("write", true), [true, true, false, true]);
  assert.deepEqual(offers("admin", true), [true, true, true, true]);
  assert.deepEqual(offers("admin", false), [true, true, true, false]);
});

test("a link keeps the view, and holds another profile only for the Compare tab", () => {
  const shared = (query) => sharedViewOf(stateFromQuery(query).state, "0123");
  const query = "?view=report&time=1,2&filter=base";
  const ranges = "?view=diff&time=2,3&base_time=1,2";
  for (const each of [query, ranges]) assert.deepEqual(shared(each), { query: each, base: "" });
  assert.deepEqual(shared(`${query}&base=ab12&base_time=0,1`), { query, base: "" });
  assert.deepEqual(shared(`${ranges}&base=0123`), { query: ranges, base: "" });
  assert.deepEqual(shared(`${ranges}&base=ab12`), {
    query: "?view=diff&time=2,3&base=linked&base_time=1,2",
    base: "ab12",
  });
});

test("a link's terms and limits are described in sentences", () => {
  assert.equal(
    termsOf({ omit: ["source", "code", "commands"], expires_unix: null }),
    "It leaves out source, machine code and command lines. It never expires.",
  );
  assert.match(
    termsOf({ omit: [], arguments: true, expires_unix: 1.75e9 }),
    /^Nothing is left out. It expires .*25/,
  );
  assert.match(
    termsOf({ omit: ["code"], expires_unix: 1.75e9, ends_with_profile: true }),
    /^It leaves out machine code and the command's arguments\..*when the server deletes the/,
  );
  const lifetimes = (keptUntil) => lifetimesOf(keptUntil, 1000).map(([name]) => name);
  assert.deepEqual(lifetimes(1000 + 2 * 86400), ["With the profile", "In an hour", "In a day"]);
  assert.equal(lifetimes(undefined)[0], "Never");
  assert.deepEqual(limitsOf({ local_only: false, lasting: true }), []);
  assert.match(
    limitsOf({ local_only: true, lasting: false }).join(),
    /this machine.*stops working when/,
  );
  const embedded = {
    source_files: ["/s/a.c", "b.c", "c.h", "d.c"],
    source_bytes: 2048,
    code_bytes: 0,
  };
  assert.deepEqual(contentsOf({ embedded }), {
    source: "2.00 KiB from 4 files: a.c, b.c, c.h and 1 more",
    code: "None in this profile",
    commands: "Even the program's name, with the commit and the fields of tracepoints",
  });
});

test("other viewers get the export's whole URL, where they may fetch it", () => {
  const viewers = otherViewersOf((format) => `https://h/s/k/export/${format}?a=1&b=2`, "x&y");
  const encoded = (format) => `https%3A%2F%2Fh%2Fs%2Fk%2Fexport%2F${format}%3Fa%3D1%26b%3D2`;
  assert.deepEqual(
    viewers.map(({ href }) => href),
    [
      `https://profiler.firefox.com/from-url/${encoded("firefox")}/`,
      `https://www.speedscope.app/#profileURL=${encoded("speedscope")}&title=x%26y`,
    ],
  );
  const urls = ["https://h/", "http://127.0.0.1:1/", "http://[::1]/", "http://h/", "http://127.h/"];
  assert.deepEqual(urls.map(isTrustworthy), [true, true, true, false, false]);
});

test("sizes and ages", () => {
  assert.deepEqual([0, 999, 1000, 1023.6 * 1024, 5 * 2 ** 30].map(formatBytes), [
    "0 B",
    "999 B",
    "0.977 KiB",
    "1.00 MiB",
    "5.00 GiB",
  ]);
  assert.deepEqual([-5, 59, 60, 7300, 40 * 86400].map(formatAge), [
    "just now",
    "just now",
    "1 minute ago",
    "2 hours ago",
    "40 days ago",
  ]);
});
