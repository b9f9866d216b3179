// The state of the overview lives in the address, so that a link, a reload and going back all keep it.
"use strict";

const SINGLE_KEYS = ["filter", "show", "layer", "sort"];

function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  return { ...Object.fromEntries(SINGLE_KEYS.map((key) => [key, parts.get(key) ?? ""])), open: parts.getAll("open") };
}

function writeAddress(state, { replace }) {
  const pairs = [...SINGLE_KEYS.map((key) => [key, state[key]]), ...state.open.map((key) => ["open", key])];
  const hash = `#${new URLSearchParams(pairs.filter(([, value]) => value))}`.replaceAll("%2F", "/");
  // Unlike a change of `location`, these do not scroll to the top when the hash is empty.
  history[replace ? "replaceState" : "pushState"](null, "", location.href.split("#")[0] + hash);
}
