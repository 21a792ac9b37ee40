// The tooltip over the tracks. It asks the server what is under the pointer, one request at a time.
import { trackIdentity } from "../../model/timechart.js";
import { createTooltip } from "../../ui/tooltip.js";
import { intervalCard, trackCard } from "./cards.js";

/**
 * @typedef {import("../../model/timechart.js").Track} Track
 * @typedef {import("../../model/timechart.js").Picked} Picked
 * @typedef {import("../../model/timechart.js").TimechartReply} Reply
 * @typedef {{ event: MouseEvent, reply: Reply, track: Track, time: number, reach: number }} Spot
 */

/**
 * @param {(spot: Spot) => Promise<Picked | undefined>} ask
 * @param {() => void} onChange called when the result of `found` changes
 */
export function createHover(ask, onChange) {
  const tooltip = createTooltip();
  /** @type {Spot | undefined} */
  let spot;
  /** @type {{ spot: Spot, picked: Picked | undefined } | undefined} */
  let answer;
  let isAsking = false;

  /** The latest reply for this track, which may be for a nearby position. */
  const found = () =>
    spot && answer && trackIdentity(answer.spot.track) === trackIdentity(spot.track)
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
      ? trackCard(spot.track, spot.reply)
      : intervalCard(picked ?? spot.track, spot.reply, spot.reach);
    tooltip.show(spot.event, card);
    onChange();
  }

  async function refine() {
    const asked = spot;
    if (!asked || isAsking || isAnswered()) return;
    isAsking = true;
    // The tooltip ignores failures. The next change of the view reports the error.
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
