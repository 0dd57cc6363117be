// The side panel for a selected task, member, buffer or moment.

function heading(item, subtitle) {
  const close = action('×', () => select(null));
  Object.assign(close, {className: 'link close', title: 'Back to the summary'});
  return [close, element('h2', {}, item.name), element('p', {className: 'faint'}, subtitle)];
}

function timeSpan(item) {
  return taskOf(item).stuck ? element('b', {className: 'bad'}, 'never runs')
                            : `${formatNumber(item.start, 2)} to ${formatTime(item.end)}`;
}

function criticalFacts(actor) {
  const task = taskOf(actor);
  const holds = {stream: 'its stream', event: 'its event', cores: 'a lack of cores'};
  return [
    ['Critical path', task.critical ? 'yes' : 'no'],
    ['Held by', holds[task.heldBy]],
    ['Previous step', task.criticalAfter && linkTo(task.criticalAfter)],
    ['Next step', task.criticalBefore && linkTo(task.criticalBefore)],
  ];
}

function eventFacts(task) {
  const {pair, partner} = task;
  const other = partner ? [linkTo(partner), partner.stuck && ', which never runs']
                        : element('b', {className: 'bad'}, 'none');
  return [
    ['Reason', pair && `${reasonText(pair.reason)}${pair.inferred ? ' (worked out by omc)' : ''}`],
    ['Redundant', pair?.redundant && 'yes: stream order or other events imply it'],
    [task.role === 'wait' ? 'Its record' : 'Its wait', other],
    ['Comes after', pair?.from && linkTo(pair.from)],
    ['Holds back', pair?.to && linkTo(pair.to)],
    ['First needed by', pair?.neededBy && pair.neededBy !== pair.to && linkTo(pair.neededBy)],
  ];
}

function workFacts(actor) {
  return [
    ['Cost', actor.cost !== undefined && `${formatTime(actor.cost)}${actor.estimated ? ', estimated' : ''}`],
    ['Cores', actor.core && `${actor.core}, ${countOf(actor.blockDim, 'block')}`],
    ['Kernel', actor.kernel],
    ['Copies', actor.copied !== undefined && formatBytes(actor.copied)],
    ['SuperKernel', actor.parent && linkTo(actor.parent)],
    ['Stream label', actor.label],
    ['Early start', actor.earlyStart && `0x${actor.earlyStartMask.toString(16)} (${actor.earlyStart})`],
  ];
}

// "event 3 (memory: a, b)", with links to the wait and the buffers.
function pairText(pair) {
  const buffers = pair.reason === 'memory' && pair.buffers.length > 0 && [': ', withCommas(pair.buffers.map(linkTo))];
  const remark = pair.wait.stuck ? ', never ends' : pair.redundant ? ', redundant' : '';
  return [action(pair.wait.event, () => goTo(pair.wait)), ` (${reasonText(pair.reason)}`, buffers, `${remark})`];
}

function tieText(link, tie) {
  if (tie === 'data') return ['data ', withCommas(link.buffers.slice(0, LIST_PAGE).map(linkTo))];
  if (tie === 'event') return withCommas(link.pairs.map(pairText));
  return {control: 'control edge', declared: 'declared order', stream: 'stream order', cores: 'free cores'}[tie];
}

// `end` says which end of the link to name.
function linkRow(link, end) {
  const why = withCommas(link.ties.map(tie => tieText(link, tie)));
  return sideBySide([linkTo(link[end]), link.last && element('span', {className: 'tag'}, 'last')], why);
}

// The links that the actor has as `end`, and its events that have no work at their other end.
function neighbourRows(actor, end) {
  const [other, near, far] = end === 'second' ? ['first', 'to', 'from'] : ['second', 'from', 'to'];
  const links = linksOf(state.model, actor, end).sort((a, b) => Boolean(b.last) - Boolean(a.last));
  const linked = new Set(links.flatMap(link => link.pairs));
  const loose = state.model.pairs.filter(pair => pair[near] === actor && !pair[far] && !linked.has(pair));
  return [
    ...links.map(link => () => linkRow(link, other)),
    ...loose.map(pair => () => sideBySide(pair.record ? 'another event' : 'a missing record', pairText(pair))),
  ];
}

function argumentRow([token, meaning, content]) {
  return sideBySide([element('code', {}, token), ' ', meaning], content && element('code', {}, content));
}

function actorDetails(actor) {
  const task = taskOf(actor);
  const moment = !task.stuck && state.model.mapped.length > 0 && momentOf(state.model, actor.start);
  return [
    heading(actor, actor.op ?? task.type),
    facts([
      [actor.parent ? 'Part of' : 'Place', `task ${task.number} on stream ${task.stream}`],
      ['Stream name', task.key],
      ['Task type', actor.op !== undefined && task.type],
      ['Modelled time', timeSpan(actor)],
      ['Waited', actor.delay && `${formatTime(task.delay)} for ${task.role === 'wait' ? 'the record' : 'free cores'}`],
      ...criticalFacts(actor),
      ...(isEvent(task) ? eventFacts(task) : workFacts(actor)),
      ['Live at its start', moment && action(formatBytes(moment.bytes), () => goTo(moment))],
    ]),
    section('Problems', file.verdict.findings.filter(finding => finding.tasks.includes(task)), findingCard),
    section('Members', actor.members, itemRow),
    section('Protects', task.pair?.buffers ?? [], itemRow),
    section('Waits for', neighbourRows(actor, 'second'), row => row()),
    section('Awaited by', neighbourRows(actor, 'first'), row => row()),
    section('Reads', buffersOf(actor, 'reads'), itemRow),
    section('Writes', buffersOf(actor, 'writes'), itemRow),
    section('Args', actor.argsError ? [actor.argsError] : [], text => element('span', {className: 'bad'}, text)),
    section('Args', actor.args ?? [], argumentRow),
    section('Alive at its start', moment ? aliveAt(state.model, actor.start) : [], itemRow),
  ];
}

function momentDetails(moment) {
  const {model} = state;
  const runs = task => task.role === 'work' && !task.stuck && moment.start < task.end;
  return [
    heading(moment, 'A moment of the modelled run'),
    facts([
      ['Time', formatTime(moment.start)],
      ['Live', `${formatBytes(moment.bytes)} of ${formatBytes(model.memorySize)}`],
    ]),
    section('Running', model.rows.flatMap(row => tasksWithin(row, moment.start, moment.start)).filter(runs), itemRow),
    section('Alive', aliveAt(model, moment.start), itemRow),
  ];
}

function bufferDetails(buffer) {
  const end = buffer.offset + buffer.size;
  const sharing = buffer.start === undefined ? [] : state.model.mapped.filter(
      other => other !== buffer && other.offset < end && buffer.offset < other.offset + other.size);
  const gap = other => Math.max(other.start - buffer.end, buffer.start - other.end);
  const findings = buffer.faulty ? file.verdict.findings.filter(finding => finding.tensors.includes(buffer.name)) : [];
  return [
    heading(buffer, [buffer.kind, buffer.returned && 'graph output', buffer.type].filter(Boolean).join(' · ')),
    facts([
      ['Size', formatBytes(buffer.size)],
      [buffer.kind === 'constant' ? 'In the weights' : 'Bytes', `[${buffer.offset}, ${end})`],
      ['Live, modelled', buffer.start !== undefined && timeSpan(buffer)],
    ]),
    section('Problems', findings, findingCard),
    section('Written by', buffer.writers, itemRow),
    section('Read by', buffer.readers, itemRow),
    section('Overwrites in place', buffer.replaces, itemRow),
    section('Shares bytes with', sharing.sort((a, b) => gap(a) - gap(b)), itemRow),
  ];
}

function showDetails() {
  const {selection, model} = state;
  const panel = byId('details');
  const detailsOf = item => (isBuffer(item) ? bufferDetails : isMoment(item) ? momentDetails : actorDetails)(item);
  const hadFocus = panel.contains(document.activeElement);
  panel.replaceChildren(element('div', {}, selection ? detailsOf(selection) : summaryOf(model)));
  panel.scrollTop = 0;
  // The link that was clicked is gone, and the arrow keys should go on scrolling the panel.
  if (hadFocus) panel.focus({preventScroll: true});
}
