// The side panel for a selected task, member or buffer.

function heading(item, subtitle) {
  const close = Object.assign(action('×', () => select(null)), {className: 'link close', title: 'Back to the summary'});
  return [close, element('h2', {}, item.name), element('p', {className: 'faint'}, subtitle)];
}

function timeSpan(item) {
  return taskOf(item).stuck ? element('b', {className: 'bad'}, 'never runs')
                            : `${formatNumber(item.start, 2)} to ${formatTime(item.end)}`;
}

// How long the task stood at the head of its stream before it started.
function delayOf(task) {
  const previous = state.model.rows[task.row].tasks[task.position - 1];
  const delay = task.start - (previous?.stream === task.stream ? previous.end : 0);
  return !task.stuck && delay > 0 && `${formatTime(delay)} for ${task.role === 'wait' ? 'the record' : 'free cores'}`;
}

function eventFacts(task) {
  const [record, wait] = task.role === 'record' ? [task, task.partner] : [task.partner, task];
  const missing = !task.stuck && element('b', {className: 'bad'}, 'none');
  return [
    ['Reason', task.reason === 'unknown' ? 'not stored in the file' : task.reason],
    [task === wait ? 'Its record' : 'Its wait', task.partner ? linkTo(task.partner) : missing],
    ['Comes after', record?.work && linkTo(record.work)],
    ['Holds back', wait?.work && linkTo(wait.work)],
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
    ['Early-start mask', actor.earlyStartMask?.toString()],
  ];
}

function eventRow(event) {
  const other = event.partner?.work ?? event.partner;
  const reason = event.reason === 'unknown' ? '' : `, ${event.reason}`;
  return pair(other ? linkTo(other) : faint('never paired'), action(event.event + reason, () => goTo(event)));
}

function argumentRow([token, meaning, address]) {
  return pair([element('code', {}, token), ' ', meaning], address && element('code', {}, address));
}

function actorDetails(actor) {
  const task = taskOf(actor);
  const events = isEvent(task) ? [] : eventsAround(state.model, task);
  return [
    heading(actor, actor.op ?? task.type),
    facts([
      [actor.parent ? 'Part of' : 'Place', `task ${task.id} on stream ${task.stream}`],
      ['Task type', actor.op !== undefined && task.type],
      ['Modelled time', timeSpan(actor)],
      ['Waited', actor === task && delayOf(task)],
      ['Critical path', task.critical ? 'yes' : 'no'],
      ...(isEvent(task) ? eventFacts(task) : workFacts(actor)),
    ]),
    section('Problems', file.verdict.findings.filter(finding => finding.tasks.includes(task)), findingCard),
    section('Members', actor.members, itemRow),
    section('Waits for', events.filter(event => event.role === 'wait'), eventRow),
    section('Releases', events.filter(event => event.role === 'record'), eventRow),
    section('Reads', buffersOf(actor, 'reads'), itemRow),
    section('Writes', buffersOf(actor, 'writes'), itemRow),
    section('Args', actor.argsError ? [actor.argsError] : [], text => element('span', {className: 'bad'}, text)),
    section('Args', actor.args ?? [], argumentRow),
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
  const detailsOf = item => isBuffer(item) ? bufferDetails(item) : actorDetails(item);
  const content = selection ? detailsOf(selection) : summaryOf(model);
  byId('details').replaceChildren(element('div', {}, content));
  byId('details').scrollTop = 0;
}
