// What the user is looking at. Whoever changes it calls redraw(); the panel follows the 'selection' event.

const state = {
  model: null,
  time: null,           // an Interval of microseconds
  offsets: null,        // an Interval of bytes
  selection: null,      // an item
  related: new Map(),   // the selection's buffers, or its tasks, each to 'read', 'written' or 'alive'
  matches: null,        // a Set of items while there is a search
  surfaces: [],
};

let frameRequested = false;

function paint() {
  lanes.fitGutter();
  for (const surface of state.surfaces) surface.paint();
}

function redraw() {
  if (frameRequested) return;
  frameRequested = true;
  requestAnimationFrame(() => {
    frameRequested = false;
    paint();
  });
}

function relatedTo(item) {
  if (isMoment(item)) return new Map(aliveAt(state.model, item.start).map(buffer => [buffer, 'alive']));
  const [read, written] = isBuffer(item) ? [item.readers, item.writers]
                                         : [buffersOf(item, 'reads'), buffersOf(item, 'writes')];
  return new Map([...read.map(other => [other, 'read']), ...written.map(other => [other, 'written'])]);
}

function select(item) {
  state.selection = item ?? null;
  state.related = item ? relatedTo(item) : new Map();
  document.dispatchEvent(new Event('selection'));
  redraw();
}

// Selects the item and brings it into view, at least `share` of the width.
function goTo(item, share = 0.03) {
  if (!item) return;
  if (item.model && item.model !== state.model) {  // a problem may lie in another gear or branch
    showModel(item.model);
    paint();
  }
  select(item);
  if (item.start === undefined) return;
  state.time.reveal(item.start, item.end, isEvent(item) ? share / 8 : share);
  for (const surface of state.surfaces) surface.reveal(item);
}
