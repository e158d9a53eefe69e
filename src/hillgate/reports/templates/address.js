// The reader's place lives in the address, after the #, which also works for a downloaded file.

function readAddress() {
  // A "+" in an id is itself, and not a space.
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")));
}

function writeAddress(place, { replace = false } = {}) {
  const given = Object.entries(place).filter(([, value]) => value);
  const hash = `#${new URLSearchParams(given)}`.replaceAll("+", "%20");
  if (hash !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", hash);
}

// A link to a section only scrolls, so that the place is kept.
for (const link of document.querySelectorAll(".bar a")) {
  link.onclick = (event) => {
    event.preventDefault();
    byId(link.hash.slice(1)).scrollIntoView();
    byId(link.hash.slice(1)).focus({ preventScroll: true });
  };
}
