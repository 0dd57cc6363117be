// What is said about the model as a whole: the header, the legends, and the panel while nothing is selected.

const CONTROLS = [
  [['wheel', '+', '-'], 'zoom'],
  [['drag', '←', '→'], 'pan'],
  [['↑', '↓'], 'scroll'],
  [['0'], 'show everything'],
  [['F'], 'zoom to the selection'],
  [['[', ']'], 'step along the stream'],
  [[',', '.'], 'step along the critical path'],
  [['/', 'Enter'], 'search, next match'],
  [['Esc'], 'clear'],
];

// [class, text].
function verdictBadge() {
  const {findings, omitted, unchecked} = file.verdict;
  if (findings.length > 0) return ['bad', countOf(findings.length + omitted, 'problem')];
  return unchecked.length > 0 ? ['warn', 'Not fully checked'] : ['good', 'Schedule verified'];
}

function showHeader(model) {
  const total = (value, label) => element('span', {}, element('b', {}, value), ` ${label}`);
  const count = (value, noun) => total(...countOf(value, noun).split(' '));
  byId('name').textContent = byId('name').title = model.name ?? 'unnamed model';
  document.title = `${byId('name').textContent} – omc view`;
  byId('totals').replaceChildren(...[
    model.soc && element('span', {}, model.soc),
    model.end > 0 && !model.deadlocks &&
        total(formatTime(model.end), model.estimated ? 'modelled from estimates' : 'modelled'),
    count(model.tasks.length, 'task'),
    count(model.streamNum, 'stream'),
    count(model.eventNum, 'event'),
    total(formatBytes(model.memorySize), 'memory'),
  ].filter(Boolean));
  [byId('verdict').className, byId('verdict').textContent] = verdictBadge();
}

// Only the colours that the model uses.
function showLegends(model) {
  const key = (name, label, className = '') => {
    const swatch = element('i', {className});
    swatch.style.backgroundColor = `var(--${name})`;
    return element('span', {}, swatch, label);
  };
  const used = (items, nameOf) => [...new Set(items.map(nameOf))].sort();
  const cores = {aic: 'cube', aiv: 'vector', mix: 'mixed', aicpu: 'AI CPU', other: 'other'};
  byId('lane-legend').replaceChildren(
      ...used(model.tasks.filter(task => task.role === 'work'), colourOfTask).map(name => key(name, cores[name])),
      key('critical', 'critical path', 'line'),
      ...(model.heldByCores.length > 0 ? [key('critical', 'waits for cores', 'line dashed')] : []),
      ...used(model.waits, wait => wait.reason).map(
          name => key(name, {unknown: 'event', none: 'needless event'}[name] ?? `${name} event`, 'line')));
  byId('memory-legend').replaceChildren(
      ...used(model.mapped, buffer => buffer.colour).map(name => key(name, name)),
      key('read', 'read by selection'), key('written', 'written'), key('alive', 'alive at a moment'));
}

function timeFacts(model) {
  if (model.tasks.length === 0) return null;
  const optional = (value, format) => value !== undefined && format(value);
  return [
    facts([
      ['Modelled time', model.deadlocks ? `deadlocks after ${formatTime(model.end)}` : formatTime(model.end)],
      ['Lower bound', optional(model.leastTime, formatTime)],
      ['On one stream', optional(model.oneStreamTime, formatTime)],
      ['Memory', formatBytes(model.memorySize)],
      ['Live at once', model.peak.bytes > 0 &&
          action(`${formatBytes(model.peak.bytes)} at ${formatTime(model.peak.start)}`, () => goTo(model.peak))],
      ['Weights', formatBytes(model.weightSize)],
    ]),
    element('p', {className: 'faint'},
        `Times are modelled, not measured, with ${formatTime(model.launchTime)} per launch and `,
        `${formatTime(model.eventTime)} per record or wait.`,
        model.estimated && ' Times with ~ come from costs that omc estimated; --profile gives measured ones.',
        model.ops && ' No task names an op, so each counts only its launch.'),
  ];
}

// What the header's button leads to.
function verdictDetails() {
  const {findings, omitted, unchecked, notes} = file.verdict;
  const proven = findings.length === 0 && unchecked.length === 0;
  return element('div', {id: 'verdict-details', tabIndex: -1},
      section('Verified', proven ? ['No run of this task list can deadlock or race.'] : [], text => text),
      section('Problems', findings, findingCard),
      omitted > 0 && element('p', {className: 'bad'}, `${formatNumber(omitted)} more are not listed.`),
      section('Not checked', unchecked, text => text),
      section('Notes from verify', notes, text => text));
}

function summaryOf(model) {
  const cost = share => formatCost(share.time, share.estimated);
  const pairRow = pair => sideBySide(linkTo(pair.wait), reasonText(pair.reason));
  return [
    element('h2', {}, 'Summary'),
    timeFacts(model),
    verdictDetails(),
    section('Costliest ops on the critical path', model.costliestOps.slice(0, 5),
        share => sideBySide(linkTo(share.task), `${share.task.op}, ${cost(share)}`)),
    section('Costliest op types on it', model.costliestTypes.slice(0, 5),
        share => sideBySide(share.task.op, `${countOf(share.count, 'task')}, ${cost(share)}`)),
    section('Redundant events', model.pairs.filter(pair => pair.redundant), pairRow),
    section('Ops', model.ops ?? [], ([name, type, output]) => sideBySide(name, `${type} ${output}`)),
    model.tasks.length > 0 && section('Controls', CONTROLS,
        ([keys, effect]) => sideBySide(keys.map(key => [element('kbd', {}, key), ' ']), effect)),
  ];
}
