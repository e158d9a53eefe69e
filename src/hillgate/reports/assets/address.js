// The reader's place lives in the address, after the #, which also works for a downloaded file.
// It is a section's name, then any pairs: #trend&tag=eu&case=refund.

function placeOf(hash) {
  // A "+" in an id is itself, and not a space.
  const pairs = [...new URLSearchParams(hash.slice(1).replaceAll("+", "%2B"))];
  const section = pairs.find(([name, value]) => !value && byId(name))?.[0];
  return { ...Object.fromEntries(pairs.filter(([, value]) => value)), section };
}

function hashOf({ section, ...named }) {
  const pairs = new URLSearchParams(Object.entries(named).filter(([, value]) => value));
  return `#${[section, String(pairs).replaceAll("+", "%20")].filter(Boolean).join("&")}`;
}

/** `state` is for a reload or a step back. It is not part of a copied address. */
function writeAddress(place, state, replace) {
  const hash = hashOf(place);
  history[replace || hash === (location.hash || "#") ? "replaceState" : "pushState"](state, "", hash);
}
