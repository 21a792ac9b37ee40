// The canvas of a flamegraph or a flame chart, with its footer. It scrolls, paints, describes boxes
// and reads the pointer and the keys. A subclass decides what they mean. It needs ui/flamegraph.css.

import { keepPainted } from "../draw/canvas.js";
import { boxAtPoint, ROW_HEIGHT, rectOf } from "../draw/flame_painter.js";
import { NONE } from "../model/flame_tree.js";
import { clamp, fractionAt } from "../model/time_span.js";
import { actionsButton } from "./controls.js";
import { el, fill, isTyping } from "./dom.js";
import { watchGestures, wheelDistance, wheelFactor } from "./drag.js";
import { legendItems } from "./flame_parts.js";
import { createTooltip } from "./tooltip.js";

/**
 * An anchor is a place on the screen, as a fraction of its width.
 * @typedef {import("../model/fields.js").Span} Span
 * @typedef {import("../draw/flame_painter.js").Scene} Scene
 * @typedef {import("../model/flame_tree.js").Way} Way
 *
 * @typedef {object} Look How the boxes of the shown tree are coloured and described.
 * @property {Scene["tint"]} [tint]
 * @property {Scene["note"]} [note]
 * @property {(box: number) => Node} card for the tooltip
 * @property {(box: number) => import("./dom.js").Child[]} line for the selected box
 * @property {() => Parameters<typeof legendItems>[0]} legend
 *
 * @typedef {object} Behaviour Its functions are called only once a tree is shown.
 * @property {string} label for screen readers
 * @property {string} hint shown while nothing is selected
 * @property {import("../model/palette.js").Palette} palette
 * @property {() => Look} look
 * @property {() => Span} window the horizontal position, in any units
 * @property {() => Span} [span] the same in the tree's units, if those differ
 * @property {(factor: number, anchor: number) => Span} magnified
 * @property {(window: Span, screens: number) => Span} shifted
 * @property {(window: Span) => void} slide stretches the boxes until more detailed ones arrive
 * @property {boolean} [wheelZooms] otherwise the wheel scrolls, and zooms with Ctrl
 * @property {number} [firstRow] the rows before it are hidden
 * @property {(canvas: HTMLCanvasElement, scene: Scene) => void} paint
 * @property {(box: number, anchor?: number) => void} select
 * @property {(box: number, anchor: number) => void} click the box may be NONE
 * @property {(from: number, way: Way) => number} step where an arrow key leads, if not to NONE
 * @property {(box: number) => boolean} isZoomedTo
 * @property {(box: number) => void} zoomTo
 * @property {Record<string, () => void>} [keys] more of them
 * @property {import("../views/index.js").ViewContext["openMenu"]} onMenu
 */

/** @template {import("../model/flame_tree.js").FlameTree} Tree */
export class FlameCanvas {
  /** Undefined until one is shown. @type {Tree} */
  tree = /** @type {any} */ (undefined);
  /** @type {Look | undefined} */
  #look;
  #upward = false;
  selected = NONE;
  #hovered = NONE;
  /** The scroll offset from the root, which the element loses when it is detached. */
  scrolled = 0;
  /** A press that opened the menu is no click. */
  #isMenuPress = false;

  #behaviour;
  #firstRow;
  canvas = el("canvas");
  #rows = el("div", { class: "flame-rows" }, this.canvas);
  #scroller = el("div", { class: "flame-scroller", tabindex: "0" }, this.#rows);
  #details = el("div", { class: "flame-details", role: "status", "aria-label": "Selected frame" });
  #legend = el("ul", { class: "flame-legend", "aria-label": "Legend" });
  #tooltip = createTooltip();
  #empty = el("p", { class: "empty-note", hidden: true });
  #actions = actionsButton((button) => this.#openMenu(button));

  /** @param {Behaviour} behaviour */
  constructor(behaviour) {
    this.#behaviour = behaviour;
    this.#firstRow = behaviour.firstRow ?? 0;
    this.footer = el("div", { class: "flame-footer" }, this.#details, this.#actions, this.#legend);
    const parts = [this.#empty, this.#scroller, this.footer, this.#tooltip.element];
    this.element = el("div", { class: "flamegraph" }, ...parts);
    this.requestPaint = keepPainted(this.#scroller, () => this.paint());

    const { canvas } = this;
    const scroller = this.#scroller;
    scroller.setAttribute("role", "application");
    scroller.setAttribute("aria-label", behaviour.label);
    scroller.setAttribute("aria-description", behaviour.hint);
    scroller.addEventListener("scroll", () => {
      this.scrolled = Math.abs(scroller.scrollTop);
      this.#hover(undefined);
    });
    scroller.addEventListener("keydown", (event) => this.#press(event));
    scroller.addEventListener("contextmenu", (event) => this.#askForMenu(event));
    canvas.addEventListener("pointermove", (event) =>
      this.#hover(event.buttons || event.pointerType === "touch" ? undefined : event),
    );
    canvas.addEventListener("pointerleave", () => this.#hover(undefined));
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    watchGestures(canvas, {
      accepts: () => {
        this.#isMenuPress = false;
        return Boolean(this.tree);
      },
      drag: (down) => this.#drag(down),
      click: (down) => this.#click(down),
      pinch: (factor, clientX) => this.magnify(factor, this.#anchor({ clientX })),
    });
  }

  /** The width to request. It changes in steps, so that resizing rarely refetches. */
  roundedWidth() {
    return Math.max(Math.ceil(this.#rows.clientWidth / 128), 1) * 128;
  }

  /**
   * Call `paint` next.
   * @param {Tree} tree @param {number} selected
   * @param {{ rowCount: number, ifEmpty: string, upward?: boolean, isNew?: boolean }} settings
   *   `ifEmpty` is shown unless it is ""; `isNew` if the boxes are not those shown before
   */
  setTree(tree, selected, { rowCount, ifEmpty, upward = false, isNew = tree !== this.tree }) {
    this.tree = tree;
    this.#upward = upward;
    if (isNew) {
      this.#look = this.#behaviour.look();
      fill(this.#legend, ...legendItems(this.#look.legend()));
    }
    if (isNew || selected !== this.selected) this.setSelected(selected);
    fill(this.#empty, ifEmpty).hidden = !ifEmpty;
    this.#rows.style.height = `${(rowCount - this.#firstRow) * ROW_HEIGHT}px`;
    this.#scroller.classList.toggle("upward", upward);
    this.#scrollTo(this.scrolled);
    if (isNew) this.#hover(this.#tooltip.resting());
  }

  focus() {
    this.#scroller.focus();
  }

  /** It takes effect at once, so that the next key need not wait for a reply. @param {number} box */
  setSelected(box) {
    this.selected = box;
    this.#actions.disabled = !this.target();
    const line = box !== NONE && this.#look?.line(box);
    fill(this.#details, ...(line || [this.#behaviour.hint]));
    this.requestPaint();
  }

  /** @param {number} row @param {number} beyond the share of the height to keep for later rows */
  reveal(row, beyond = 0) {
    const near = (row - this.#firstRow) * ROW_HEIGHT;
    const least = near + ROW_HEIGHT - this.#scroller.clientHeight * (1 - beyond);
    this.#scrollTo(Math.min(Math.max(this.scrolled, least), near));
  }

  /** The selected function, with the place of its box on the screen. */
  target() {
    const scene = this.#scene();
    const target = scene && scene.selected !== NONE && scene.tree.target(scene.selected);
    if (!target) return undefined;
    const { x, y, h } = rectOf(scene, scene.selected, 1);
    const { left, top } = this.canvas.getBoundingClientRect();
    return { ...target, at: { clientX: left + x, clientY: top + y + h } };
  }

  /** @param {MouseEvent} event */
  boxUnder({ clientX, clientY }) {
    const scene = this.#scene();
    const { left, top } = this.canvas.getBoundingClientRect();
    return scene ? boxAtPoint(scene, clientX - left, clientY - top) : NONE;
  }

  /** @param {number} factor @param {number} [anchor] by default the selected box, or the middle */
  magnify(factor, anchor = this.#selectedAnchor()) {
    if (this.tree) this.#slide(this.#behaviour.magnified(factor, anchor));
  }

  paint() {
    const scene = this.#scene();
    if (scene?.width) this.#behaviour.paint(this.canvas, scene);
  }

  /** @returns {Scene | undefined} */
  #scene() {
    return (
      this.tree && {
        tree: this.tree,
        palette: this.#behaviour.palette,
        span: (this.#behaviour.span ?? this.#behaviour.window)(),
        width: this.#rows.clientWidth,
        height: this.#scroller.clientHeight,
        scrolled: this.scrolled + this.#firstRow * ROW_HEIGHT,
        upward: this.#upward,
        selected: this.selected,
        hovered: this.#hovered,
        tint: this.#look?.tint,
        note: this.#look?.note,
      }
    );
  }

  /** @param {number} scrolled */
  #scrollTo(scrolled) {
    const top = this.#upward ? -Math.max(scrolled, 0) : scrolled;
    if (this.#scroller.scrollTop !== top) this.#scroller.scrollTop = top;
    this.scrolled = Math.abs(this.#scroller.scrollTop);
    this.requestPaint();
  }

  /** @param {{ clientX: number }} event */
  #anchor({ clientX }) {
    const { left, width } = this.canvas.getBoundingClientRect();
    return (clientX - left) / width;
  }

  #selectedAnchor() {
    const scene = this.#scene();
    if (!scene || scene.selected === NONE) return 0.5;
    const { tree, span, selected } = scene;
    const [left, right] = [tree.start[selected], tree.end(selected)].map((edge) =>
      clamp(fractionAt(span, edge), [0, 1]),
    );
    return left < right ? (left + right) / 2 : 0.5;
  }

  /** @param {Span} window */
  #slide(window) {
    if (String(window) === String(this.#behaviour.window())) return;
    this.#hover(undefined);
    this.#behaviour.slide(window);
  }

  /** @param {number} screens @param {Span} from */
  #pan(screens, from = this.#behaviour.window()) {
    this.#slide(this.#behaviour.shifted(from, screens));
  }

  /** @param {MouseEvent | undefined} event */
  #hover(event) {
    const box = event ? this.boxUnder(event) : NONE;
    if (box !== this.#hovered || !event) this.requestPaint();
    this.#hovered = box;
    this.canvas.classList.toggle("over-frame", box !== NONE);
    if (!event || !this.#look || box === NONE) this.#tooltip.hide();
    else this.#tooltip.show(event, this.#look.card(box));
  }

  /** @param {PointerEvent} down */
  #click(down) {
    if (this.#isMenuPress) return;
    this.#hover(undefined);
    this.#behaviour.click(this.boxUnder(down), this.#anchor(down));
    // A finger has no tooltip, and in some views the footer is below the fold.
    if (down.pointerType === "touch") this.footer.scrollIntoView({ block: "nearest" });
  }

  /** @param {MouseEvent} event */
  #askForMenu(event) {
    // The keyboard's menu key fires this on the focused element, and a pointer on the canvas.
    const byPointer = event.target === this.canvas;
    const box = byPointer ? this.boxUnder(event) : this.selected;
    this.#isMenuPress = true;
    if (box === NONE || !this.tree.target(box)) return;
    event.preventDefault();
    if (byPointer) this.#behaviour.select(box, this.#anchor(event));
    this.#openMenu(byPointer ? event : undefined);
  }

  /** @param {import("./menu.js").Place} [place] by default, the selected box */
  #openMenu(place) {
    const target = this.target();
    this.#hover(undefined);
    if (target) this.#behaviour.onMenu(target, place ?? target.at);
  }

  /** @param {PointerEvent} down @returns {import("./drag.js").Drag} */
  #drag(down) {
    const window = this.#behaviour.window();
    const { scrolled } = this;
    return {
      move: (event) => {
        const up = down.clientY - event.clientY;
        this.#pan(this.#anchor(down) - this.#anchor(event), window);
        this.#scrollTo(scrolled + (this.#upward ? -up : up));
      },
      end: (finished) => finished || this.#slide(window),
    };
  }

  /** Browsers report a pinch on a trackpad as Ctrl with the wheel. @param {WheelEvent} event */
  #wheel(event) {
    if (!this.tree) return;
    const { window, wheelZooms } = this.#behaviour;
    const { x, y } = wheelDistance(event);
    const before = String(window());
    const zooms = wheelZooms || event.ctrlKey || event.metaKey;
    if (wheelZooms && event.shiftKey) this.#scrollTo(this.scrolled + x + y);
    else if (Math.abs(x) > Math.abs(y)) this.#pan(x / this.#rows.clientWidth);
    else if (zooms) this.magnify(wheelFactor(event), this.#anchor(event));
    if (zooms || String(window()) !== before) event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (!this.tree || isTyping(event)) return;
    const behaviour = this.#behaviour;
    const upward = this.#upward;
    const box = this.selected;
    /** @param {Way} way */
    function step(way) {
      const to = behaviour.step(box, way);
      if (to !== NONE) behaviour.select(to);
    }
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => step(upward ? "child" : "parent"),
      ArrowDown: () => step(upward ? "parent" : "child"),
      ArrowLeft: () => (event.shiftKey ? this.#pan(-0.5) : step("left")),
      ArrowRight: () => (event.shiftKey ? this.#pan(0.5) : step("right")),
      Enter: () =>
        box !== NONE && behaviour.isZoomedTo(box) ? this.#openMenu() : behaviour.zoomTo(box),
      "+": () => this.magnify(2),
      "=": () => this.magnify(2),
      "-": () => this.magnify(0.5),
      ...behaviour.keys,
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  }
}
