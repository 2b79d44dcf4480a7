// Reads the page's data, which is JSON, or a string with that JSON deflated and in base64.
import { byId } from "./dom.js";

/** @returns {Promise<import("./data").PageData>} */
export async function loadData() {
  const holder = byId("data");
  const parsed = JSON.parse(holder.textContent ?? "");
  if (typeof parsed !== "string") return parsed;
  const text = atob(parsed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).json();
}
