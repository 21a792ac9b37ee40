// The message shown instead of a time view when there is nothing to draw.
import { message } from "../../ui/controls.js";
import { el } from "../../ui/dom.js";

export const untimedMessage = () =>
  message(
    "No times",
    el(
      "p",
      {},
      "This profile does not say when its samples were taken. The other views need no times.",
    ),
  );
