// The tooltip over the lanes. The server knows what is under the pointer, and is asked one
// question at a time.
import { laneIdentity } from "../../model/timechart.js";
import { createTooltip } from "../../ui/tooltip.js";
import { intervalCard, laneCard } from "./cards.js";

/**
 * @typedef {import("../../model/timechart.js").Lane} Lane
 * @typedef {import("../../model/timechart.js").Picked} Picked
 * @typedef {import("../../model/timechart.js").TimechartReply} Reply
 * @typedef {{ event: MouseEvent, reply: Reply, lane: Lane, time: number, reach: number }} Spot
 */

/**
 * @param {(spot: Spot) => Promise<Picked | undefined>} ask
 * @param {() => void} onChange of what `found` gives
 */
export function createHover(ask, onChange) {
  const tooltip = createTooltip();
  /** @type {Spot | undefined} */
  let spot;
  /** @type {{ spot: Spot, picked: Picked | undefined } | undefined} */
  let answer;
  let isAsking = false;

  /** The answer for this lane, which may be that of a place close by. */
  const found = () =>
    spot && answer && laneIdentity(answer.spot.lane) === laneIdentity(spot.lane)
      ? answer.picked
      : undefined;

  function isAnswered() {
    if (!spot || !answer || !found() || answer.spot.reply !== spot.reply) return false;
    const [from, to] = answer.picked?.interval?.span_ns ?? [0, 0];
    const isWellInside = spot.time - spot.reach >= from && spot.time + spot.reach <= to;
    return answer.spot.time === spot.time || (isWellInside && answer.picked?.near?.intervals === 1);
  }

  function show() {
    if (!spot) return;
    const picked = found();
    const isOutsideLife = picked && !picked.interval;
    const card = isOutsideLife
      ? laneCard(spot.lane, spot.reply)
      : intervalCard(picked ?? spot.lane, spot.reply, spot.reach);
    tooltip.show(spot.event, card);
    onChange();
  }

  async function refine() {
    const asked = spot;
    if (!asked || isAsking || isAnswered()) return;
    isAsking = true;
    // A tooltip can do without. The next change of the view reports what is wrong.
    answer = { spot: asked, picked: await ask(asked).catch(() => undefined) };
    isAsking = false;
    show();
    if (spot !== asked) refine();
  }

  function leave() {
    spot = undefined;
    onChange();
  }

  return {
    element: tooltip.element,
    resting: tooltip.resting,
    found,
    /** The interval that the tooltip shows, if it is that of the pointer's place. */
    interval: () => (isAnswered() ? found()?.interval : undefined),
    /** @param {Spot} latest */
    point(latest) {
      spot = latest;
      show();
      refine();
    },
    /** @param {MouseEvent} event @param {Node} content */
    say(event, content) {
      leave();
      tooltip.show(event, content);
    },
    hide() {
      leave();
      tooltip.hide();
    },
  };
}
