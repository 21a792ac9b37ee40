// Only core/runtimes/ and collector/runtimes/ name a language runtime, in code or in comments.
import assert from "node:assert/strict";
import { test } from "node:test";
import { read, sources } from "./sources.js";

// These match as whole words in any case, also as part of an identifier.
const NAMES = `c?python\\d*s? pypy py java jvms? jdk hotspot jfr libjvm nodejs libnode v8 golang
  goroutines? (go)?pclntab cgo dotnet coreclr ruby perl php lua(jit)? tcl erlang`.split(/\s+/);

const PATTERNS = [
  new RegExp(`(?<![a-z\\d])(${NAMES.join("|")})(?![a-z\\d])`, "i"),
  /\.NET\b/,
  // "Go" and "Node" are also ordinary words, so only their use as a name counts: in the possessive,
  // inside a sentence, before a version, or in a text or identifier that only a runtime explains.
  /\b(Go|Node)'s\b|[a-z,] (Go|Node)\b|\bGo (\d|[a-z]+(ed|s)\b)|\bNode(\.js| [1-9]\d)/,
  /\b(go_(table|place|rule|info|runtime)|is_go|node_(info|runtime))\b|"runtime\.|node-jit|NODE_OPTIONS/,
];

const namesRuntime = (text) => PATTERNS.some((pattern) => pattern.test(text));

// These name the program that writes a file format, which is how its users know the format. Each
// key is the start of a path.
const EXCEPTIONS = {
  "cli/files/import.c": "lists the formats that hearth reads",
  "core/formats/import/importer.": "lists the importers",
  "core/formats/import/jfr/": "reads Java Flight Recorder files",
  "core/formats/import/v8/": "reads V8's profiles",
  "core/formats/import/other_formats.c": "says what wrote a file that hearth cannot read",
  "server/pyroscope/": "reads what Pyroscope's SDKs send",
};

const mentionsIn = (file) =>
  read(file)
    .split("\n")
    .flatMap((line, index) => (namesRuntime(line) ? [`${file}:${index + 1}: ${line.trim()}`] : []));

test("no file outside runtimes/ names a runtime", () => {
  const others = sources.filter((file) => !/^(core|collector)\/runtimes\//.test(file));
  assert.ok(others.length > 400);
  const checked = others.filter(
    (file) => !Object.keys(EXCEPTIONS).some((path) => file.startsWith(path)),
  );
  assert.deepEqual(checked.filter(namesRuntime), []);
  assert.deepEqual(checked.flatMap(mentionsIn), []);
});

test("each exception is still needed", () => {
  for (const path of Object.keys(EXCEPTIONS))
    assert.notDeepEqual(
      sources.filter((file) => file.startsWith(path)).flatMap(mentionsIn),
      [],
      path,
    );
});

test("names of runtimes are distinguished from ordinary words", () => {
  const names = ["RUNTIME_JAVA", "python3.11", "Go's stack", "a stripped Node", "Go called C"];
  const words = ["Node 0 is the root", "a tree node", "go_back()", "Go back", "JavaScript", "copy"];
  assert.deepEqual([...names, ...words].filter(namesRuntime), names);
});
