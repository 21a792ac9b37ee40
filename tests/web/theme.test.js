import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const css = readFileSync(new URL("../../web/static/theme.css", import.meta.url), "utf8");

// Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
const VISIONS = {
  usual: [1, 0, 0, 0, 1, 0, 0, 0, 1],
  protanopia: [0.152, 1.053, -0.205, 0.115, 0.786, 0.099, -0.004, -0.048, 1.052],
  deuteranopia: [0.367, 0.861, -0.228, 0.28, 0.673, 0.047, -0.012, 0.043, 0.969],
  tritanopia: [1.256, -0.077, -0.179, -0.078, 0.931, 0.148, 0.005, 0.691, 0.304],
};
const RGB_TO_WHITE_XYZ = [0.4339, 0.376, 0.19, 0.213, 0.715, 0.072, 0.018, 0.109, 0.873];
// About four times the smallest difference that people notice.
const MIN_DISTANCE = 9;

const WALL_FRAMES = ["waiting", "runnable", "unseen-wait", "unseen-run"].map((x) => `frame-${x}`);

const times = (m, [r, g, b]) => [0, 3, 6].map((i) => m[i] * r + m[i + 1] * g + m[i + 2] * b);

function linear(hex) {
  const channels = hex.match(/\w\w/g).map((digits) => Number.parseInt(digits, 16) / 255);
  return channels.map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
}

function lab(rgb, vision) {
  const seen = times(vision, rgb).map((c) => Math.min(Math.max(c, 0), 1));
  const [x, y, z] = times(RGB_TO_WHITE_XYZ, seen).map(Math.cbrt);
  return [116 * y - 16, 500 * (x - y), 200 * (y - z)];
}

function contrast(...pair) {
  const [a, b] = pair.map((rgb) => times(RGB_TO_WHITE_XYZ, rgb)[1] + 0.05);
  return Math.max(a / b, b / a);
}

for (const theme of ["light", "dark"]) {
  const block = css.split(`"${theme}"]`)[1].split("}")[0];
  const colors = Object.fromEntries(
    Array.from(block.matchAll(/--([\w-]+): #(\w{6})/g), ([, name, hex]) => [name, linear(hex)]),
  );
  const frames = Object.keys(colors).filter((name) =>
    /^frame-(module-\d|kernel|jit(-\d)?)$/.test(name),
  );

  function assertApart(names, count) {
    assert.equal(names.length, count);
    for (const [vision, matrix] of Object.entries(VISIONS)) {
      const seen = names.map((name) => lab(colors[name], matrix));
      for (let a = 0; a < names.length; a++) {
        for (let b = 0; b < a; b++) {
          const distance = Math.hypot(...seen[a].map((value, axis) => value - seen[b][axis]));
          assert.ok(distance >= MIN_DISTANCE, `${names[a]}, ${names[b]}, ${vision}: ${distance}`);
        }
      }
    }
  }

  test(`${theme} frames stay apart with each kind of colour blindness`, () =>
    assertApart([...frames, "frame-match", "frame-marker"], 13));

  test(`${theme} thread states stay apart with each kind of colour blindness`, () =>
    assertApart(
      Object.keys(colors).filter((name) => name.startsWith("state-")),
      6,
    ));

  const changes = Object.keys(colors).filter((name) => /^frame-(more|less)-\d$/.test(name));
  test(`${theme} changes stay apart from each other and from no change`, () =>
    assertApart([...changes, "frame-plain", "frame-match"], 8));

  test(`${theme} text has a contrast of at least 4.5`, () => {
    const pairs = [
      ...[...frames, ...WALL_FRAMES, ...changes, "frame-plain"].map((frame) => [
        "frame-text",
        frame,
      ]),
      ["more", "accent-tint"],
      ["less", "accent-tint"],
      ["frame-match-text", "frame-match"],
      ["frame-marker-text", "frame-marker"],
      ["surface", "state-running"],
      ["surface", "state-io"],
      ["text", "state-other"],
      ["text-soft", "state-sleeping"],
      ["text-soft", "surface-hover"],
      ["accent", "accent-tint"],
      ["warning", "warning-tint"],
    ];
    for (const [ink, ground] of pairs) {
      assert.ok(contrast(colors[ink], colors[ground]) >= 4.5, `${ink} on ${ground}`);
    }
  });
}
