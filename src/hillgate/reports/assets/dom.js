// Text enters the page only through el(), as text nodes.

const byId = (id) => document.getElementById(id);
const grouped = (count) => count.toLocaleString("en");
const copyOf = (id) => byId(id).content.firstElementChild.cloneNode(true);

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

function button(className, label, onclick) {
  return Object.assign(el("button", className, label), { type: "button", onclick });
}

/** Marks each match of a global pattern in the node's text, also where it spans elements. */
function markMatches(node, pattern) {
  const matches = [...node.textContent.matchAll(pattern)].slice(0, 200);
  const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
  const texts = [];
  for (let start = 0; walker.nextNode(); start += walker.currentNode.length) {
    texts.push([walker.currentNode, start]);
  }
  // From the last, so that wrapping one leaves the offsets of the others as they are.
  matches.reverse();
  for (const [text, start] of texts) {
    for (const { index, 0: found } of matches) {
      const range = new Range();
      const [from, to] = [Math.max(index - start, 0), Math.min(index + found.length - start, text.length)];
      if (from >= to) continue;
      range.setStart(text, from);
      range.setEnd(text, to);
      range.surroundContents(el("mark"));
    }
  }
}

function copy(text, control) {
  navigator.clipboard?.writeText(text).then(() => (control.textContent = "Copied"), () => {});
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches(".copy")) return;
  // Where the browser refuses, the command stays selected for the reader to copy.
  getSelection().selectAllChildren(target.previousElementSibling);
  copy(target.previousElementSibling.textContent, target);
});
