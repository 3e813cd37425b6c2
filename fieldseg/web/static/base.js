export const $ = (id) => document.getElementById(id);

export const sleep = (ms) => new Promise((done) => setTimeout(done, ms));

/** The server answered, and said no. Any other error means that it could not be reached. */
export class Refusal extends Error {}

export async function request(path, timeoutMs, options = {}) {
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(timeoutMs) });
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

/** A form response: the fields of its `facts`, and every other part as a bitmap. */
export async function unpack(response) {
  const parts = {};
  for (const [name, blob] of await response.formData()) {
    if (name === "facts") Object.assign(parts, JSON.parse(await blob.text()));
    else parts[name] = await createImageBitmap(blob);
  }
  return parts;
}

/** Put a bitmap on a canvas of its own size, and free it. */
export function show(canvas, bitmap) {
  [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}

/** A button that stays pressed until it is pressed again. */
export function toggle(button, onChange) {
  button.onclick = () => {
    const on = button.getAttribute("aria-pressed") !== "true";
    button.setAttribute("aria-pressed", on);
    onChange(on);
  };
}

export function percent(share) {
  return `${(100 * share).toFixed(1)} %`;
}
