// Puts the page together, and binds its buttons and its keys.

const overview = new Overview('overview');
const axis = new Axis('axis');
const lanes = new Lanes('lanes');
const liveBytes = new LiveBytes('live');
const memoryMap = new MemoryMap('memory');
const search = new Search();
const address = new Address((model, item) => {
  showModel(model);
  paint();  // goTo() needs the sizes of the charts
  goTo(item);
});

function showModel(model) {
  state.model = model;
  state.time = new Interval(model.extent, 0.5);
  state.offsets = new Interval(model.memoryExtent, 256);
  byId('models').selectedIndex = file.models.indexOf(model);
  byId('charts').hidden = model.tasks.length === 0;
  byId('no-tasks').hidden = model.tasks.length > 0;
  byId('memory').hidden = byId('memory-legend').hidden = model.mapped.length === 0;
  byId('live').hidden = model.peak.bytes === 0;
  byId('memory-note').textContent =
      model.mapped.length > 0 ? 'offset against modelled time' : 'no task that runs has tensors with planned offsets';
  lanes.box.style.height = `${Math.min(model.rows.length, 100) * ROW_HEIGHTS.most}px`;
  showHeader(model);
  showLegends(model);
  search.run();
  select(null);
}

const selectedTask = () => isActor(state.selection) ? taskOf(state.selection) : null;

function stepAlong(tasks, by) {
  const at = tasks.indexOf(selectedTask());
  goTo(at < 0 ? tasks.at(by > 0 ? 0 : -1) : tasks[at + by]);
}

const stepAlongRow = by => stepAlong(state.model.rows[selectedTask()?.row ?? 0]?.tasks ?? [], by);

// Around the selection if it is in view.
function zoom(factor) {
  const {time, selection} = state;
  const anchor = ((selection?.start + selection?.end) / 2 - time.from) / time.length;
  time.zoom(factor, anchor >= 0 && anchor <= 1 ? anchor : 0.5);
}

function fit() {
  state.time.fit();
  state.offsets.fit();
}

// The panel if it has the focus. Otherwise the first that can still move: the rows, the charts, the panel.
function scrollLines(count) {
  const panel = byId('details');
  const inPanel = panel.contains(document.activeElement);
  if (!inPanel && lanes.scrollBy(count * lanes.rowHeight)) return;
  for (const box of inPanel ? [panel] : [byId('charts'), panel]) {
    const before = box.scrollTop;
    box.scrollTop += count * 40;
    if (box.scrollTop !== before) return;
  }
}

function showVerdict() {
  select(null);
  const details = byId('verdict-details');
  byId('details').scrollTop = details.offsetTop;
  details.focus({preventScroll: true});
}

const KEYS = [
  [['+', '=', 'w'], () => zoom(1.6)],
  [['-', 's'], () => zoom(1 / 1.6)],
  [['arrowleft', 'a'], () => state.time.pan(-0.15)],
  [['arrowright', 'd'], () => state.time.pan(0.15)],
  [['arrowup'], () => scrollLines(-1)],
  [['arrowdown'], () => scrollLines(1)],
  [['0'], fit],
  [['f'], () => goTo(state.selection, 0.4)],
  [['['], () => stepAlongRow(-1)],
  [[']'], () => stepAlongRow(1)],
  [[','], () => stepAlong(state.model.criticalPath, -1)],
  [['.'], () => stepAlong(state.model.criticalPath, 1)],
  [['/'], () => search.input.select()],
  [['escape'], () => state.matches || document.activeElement === search.input ? search.clear() : select(null)],
];

document.addEventListener('keydown', event => {
  const typing = event.target === search.input || event.target === byId('models');
  const shortcut = (event.ctrlKey || event.metaKey) && !event.altKey;  // AltGr may come as Ctrl and Alt
  const browsing = event.altKey && event.key.startsWith('Arrow');
  if (shortcut || browsing || (typing && event.key !== 'Escape')) return;
  const binding = KEYS.find(([keys]) => keys.includes(event.key.toLowerCase()));
  if (!binding) return;
  event.preventDefault();
  binding[1]();
  redraw();
});

for (const [id, act] of [
  ['zoom-in', () => zoom(2)], ['zoom-out', () => zoom(0.5)], ['fit', fit], ['verdict', showVerdict],
]) {
  byId(id).addEventListener('click', act);
}
document.addEventListener('click', redraw);  // after any button or check box
document.addEventListener('selection', showDetails);

byId('models').hidden = file.models.length === 1;
file.models.forEach((model, index) => byId('models').append(element('option', {},
    model.path ? `${model.path}: ${formatTime(model.end)}`
               : `Model ${index}: ${model.name ?? 'unnamed'} (${countOf(model.tasks.length, 'task')})`)));
byId('models').addEventListener('change', event => showModel(file.models[event.target.selectedIndex]));
address.follow();
