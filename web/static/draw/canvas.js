// What every canvas needs: device pixels, the theme's colours, and at most one paint per frame.

/**
 * Sizes and clears a canvas. Its context then takes device pixels; `scale` of them make a CSS pixel.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height in CSS pixels
 */
export function prepareCanvas(canvas, width, height) {
  const scale = devicePixelRatio;
  canvas.width = Math.round(width * scale);
  canvas.height = Math.round(height * scale);
  canvas.style.width = `${canvas.width / scale}px`;
  canvas.style.height = `${canvas.height / scale}px`;
  return { context: /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")), scale };
}

/** Returns a function that reads the current theme's custom properties, for one paint. */
export function themeReader() {
  const style = getComputedStyle(document.documentElement);
  /** @type {Record<string, string>} */
  const known = {};
  return (/** @type {string} */ name) => {
    known[name] ??= style.getPropertyValue(`--${name}`).trim();
    return known[name];
  };
}

/**
 * Calls `paint` when the theme, the element's size or the screen's density changes. Returns a
 * function that asks for a paint in the next frame.
 * @param {Element} element @param {() => void} paint
 */
export function keepPainted(element, paint) {
  let pending = 0;
  const requestPaint = () => {
    if (pending) return;
    pending = requestAnimationFrame(() => {
      pending = 0;
      paint();
    });
  };
  const watchDensity = () => {
    const density = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
    density.addEventListener("change", watchDensity, { once: true });
    requestPaint();
  };
  watchDensity();
  new ResizeObserver(requestPaint).observe(element);
  new MutationObserver(requestPaint).observe(document.documentElement, { attributes: true });
  return requestPaint;
}
