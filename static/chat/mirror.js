// Brings an element on the page in line with a detached one. It touches only what differs, and adds
// a frame's worth at a time: a long answer never blocks the page, and a selection in it stays.

const NODES_PER_FRAME = 400;
const CHARACTERS_PER_NODE = 10; // Text of this length takes about as long to lay out as a node.

const unfinished = new Map();
let allowance = NODES_PER_FRAME;
let isFrameAwaited = false;

export function mirror(shown, wanted) {
  if (allowance > 0 && copyChildren(shown, wanted)) unfinished.delete(shown);
  else unfinished.set(shown, wanted);
  if (!isFrameAwaited) requestAnimationFrame(goOn);
  isFrameAwaited = true;
}

function goOn() {
  isFrameAwaited = false;
  allowance = NODES_PER_FRAME;
  for (const [shown, wanted] of unfinished) {
    if (shown.isConnected) mirror(shown, wanted);
    else unfinished.delete(shown);
  }
}

/** These two return false if the allowance ran out first. */
function copyChildren(shown, wanted) {
  let next = shown.firstChild;
  for (let child = wanted.firstChild; child; child = child.nextSibling) {
    let copy = next;
    if (!copy?.isEqualNode(child)) {
      if (allowance-- <= 0) return false;
      if (!copy || !isSameKind(copy, child)) {
        copy = child.nodeType === Node.TEXT_NODE ? new Text() : child.cloneNode(false);
        if (next) next.replaceWith(copy);
        else shown.append(copy);
      }
      if (!(copy.nodeType === Node.TEXT_NODE ? copyText : copyChildren)(copy, child)) return false;
    }
    next = copy.nextSibling;
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
  return true;
}

function copyText(shown, wanted) {
  if (!wanted.data.startsWith(shown.data)) {
    shown.data = wanted.data.slice(0, shown.length);
  }
  const more = wanted.data.slice(shown.length, shown.length + (allowance + 1) * CHARACTERS_PER_NODE);
  shown.appendData(more);
  allowance -= Math.floor(more.length / CHARACTERS_PER_NODE);
  return shown.length === wanted.length;
}

function isSameKind(one, other) {
  if (one.nodeName !== other.nodeName) return false;
  return one.nodeType === Node.TEXT_NODE || one.cloneNode(false).isEqualNode(other.cloneNode(false));
}
