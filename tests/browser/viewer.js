// Records and serves profiles, and operates the viewer as a user would.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before } from "node:test";
import { serve } from "../support/api.js";
import { launchBrowser, nextDownload, openPage } from "../support/browser.js";
import { check, hearthOk, scratch } from "../support/hearth.js";
import { foldedStacks, valueOfAll } from "../support/odd_profile.js";

const ROW_HEIGHT = 20;

/** Builds C source without optimisation, so that its stacks are as written. */
export function build(name, source) {
  const program = join(scratch(), name);
  writeFileSync(`${program}.c`, source);
  check("gcc", ["-O0", "-g", "-pthread", `${program}.c`, "-o", program]);
  return program;
}

/** Returns the path of the new profile. */
export function record(command, flags = [], name = "profile") {
  const file = join(scratch(), `${name}.hearth`);
  hearthOk(["record", "-o", file, ...flags, "--", ...command]);
  return file;
}

/** The exact samples of a profile whose stacks pass a test, counted from its folded export. */
export function samplesOf(file, wanted = () => true) {
  return valueOfAll(
    foldedStacks(file, "--value", "samples").filter(({ frames }) => wanted(frames)),
  );
}

/** The number just before `suffix` in a text, such as 75.1 for "%". */
export function numberBefore(suffix, text) {
  const match = new RegExp(`([\\d,.]+)${suffix}`).exec(text);
  assert.ok(match, `no number before "${suffix}" in "${text}"`);
  return Number(match[1].replaceAll(",", ""));
}

export function assertNear(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not ${expected}±${tolerance}`);
}

/** Each action waits until the page has caught up with it. */
class Viewer {
  constructor({ page, errors }) {
    this.page = page;
    this.errors = errors;
    this.canvas = page.locator(".flamegraph canvas");
  }

  ready = () => this.page.waitForSelector('body[data-ready="true"]');
  param = (name) => new URL(this.page.url()).searchParams.get(name);
  status = (name) => this.page.getByRole("status", { name }).textContent();
  selected = () => this.page.locator(".flame-details .frame-name").textContent();
  crumbs = () => this.page.locator(".flame-crumbs > *").allTextContents();
  column = (id) => this.page.locator(`.report td.${id}`).allTextContents();

  chips = () => this.page.getByRole("list", { name: "Transforms" }).locator("li").allInnerTexts();

  async goto(url) {
    await this.page.goto(url);
    await this.ready();
  }

  async click(name, role = "button") {
    await this.page.getByRole(role, { name, exact: true }).click();
    await this.ready();
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
    await this.ready();
  }

  async search(text) {
    await this.page.getByRole("searchbox").fill(text);
    await this.ready();
  }

  /** Selects the heaviest match and leaves the keyboard in the graph. */
  async find(text) {
    await this.search(text);
    await this.press("Enter");
    await this.page.getByRole("application").focus();
  }

  /** Selects the report's first row for a function, and leaves the keyboard in the table. */
  async pickRow(symbol, options) {
    await this.page
      .locator(".report td.symbol")
      .getByText(symbol, { exact: true })
      .first()
      .click(options);
    await this.ready();
  }

  /** Returns the name and the bytes of the file that a button saves. */
  async download(label) {
    const started = nextDownload(this.page);
    await this.click(label);
    return started;
  }

  /** Hovers over a row of the screen, counted from the top, and returns the tooltip's text. */
  async hover(row, fraction) {
    const { x, y, width } = await this.canvas.boundingBox();
    await this.page.mouse.move(x + width * fraction, y + (row + 0.5) * ROW_HEIGHT);
    const tooltip = this.page.getByRole("tooltip");
    return (await tooltip.isVisible()) ? tooltip.innerText() : "";
  }

  /** Moves the mouse down the graph until it is over a frame, and returns its tooltip's text. */
  async pointAt(name, fractions = [0.5, 0.1, 0.9]) {
    for (const fraction of fractions) {
      for (let row = 0, text = " "; text; row++) {
        text = await this.hover(row, fraction);
        if (text.split("\n")[0] === name) return text;
      }
    }
    assert.fail(`no frame named ${name} under the mouse`);
  }

  /**
   * Holds back the replies to requests that match, as a slow link would. Returns a function that
   * lets them through and waits for the page. The methods that wait cannot be used until then.
   */
  async delayReplies(pattern = /\/api\//) {
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    // The page may have cancelled the request by then.
    await this.page.route(pattern, (route) =>
      released.then(() => route.continue()).catch(() => {}),
    );
    return () => {
      release();
      return this.ready();
    };
  }

  async clickHere() {
    await this.page.mouse.down();
    await this.page.mouse.up();
    await this.ready();
  }
}

/**
 * Call this in a suite. It returns `open(t, options)`, which returns a Viewer on a blank page. The
 * test then fails on any console error that `options.allowed` does not match.
 */
export function useBrowser() {
  let browser;
  before(async () => {
    browser = await launchBrowser();
  });
  after(() => browser?.close());
  return async (t, { allowed, ...options } = {}) => {
    const viewer = new Viewer(await openPage(browser, options));
    t.after(async () => {
      // Closing fails the requests that are still under way, which is no fault of the page.
      const errors = viewer.errors.filter((error) => !allowed?.test(error));
      await viewer.page.context().close();
      assert.deepEqual(errors, []);
    });
    return viewer;
  };
}

/**
 * The same for a suite whose tests share the profile that `makeFile` records. Returns
 * `visit(t, options)`, which opens it at `options.query`, `samples(wanted)`, as samplesOf, and
 * `stacks(...flags)`, its folded export in samples.
 */
export function useProfile(makeFile) {
  const open = useBrowser();
  let file;
  let server;
  before(async () => {
    file = makeFile();
    server = await serve([file]);
  });
  after(() => server?.stop());
  return {
    samples: (wanted) => samplesOf(file, wanted),
    stacks: (...flags) => foldedStacks(file, "--value", "samples", ...flags),
    async visit(t, { query = "", ...options } = {}) {
      const viewer = await open(t, options);
      await viewer.goto(server.url.replace("#", `${query}#`));
      return viewer;
    },
  };
}
