// Turns the JSON of model_json.cpp into linked objects. Tasks, SuperKernel members, buffers and moments are all
// "items": they have a name, a start and an end, and can be selected. Tasks and members are "actors".

const file = JSON.parse(byId('data').textContent);

const isBuffer = item => item.kind !== undefined;
const isMoment = item => item.bytes !== undefined;
const isActor = item => item?.members !== undefined;
const isEvent = item => item.event !== undefined;
// The task itself, or the SuperKernel that holds the member.
const taskOf = item => item.parent ?? item;

function linkTasks(model) {
  model.tasks.forEach((task, id) => {
    task.id = id;
    task.number ??= id;  // its position in the file, of which a gear or a branch runs only a part
    task.model = model;
    task.name ??= isEvent(task) ? `${task.role} ${task.event}` : task.kernel ?? `${task.type} ${task.number}`;
    task.stuck = task.start === undefined;
    task.members ??= [];
    task.labels = [...new Set(task.members.map(member => member.label))];
    for (const member of task.members) Object.assign(member, {parent: task, name: member.name ?? '', members: []});
  });
  model.rows.forEach((row, index) => {
    row.tasks = row.tasks.map(id => model.tasks[id]);
    row.tasks.forEach((task, position) => Object.assign(task, {row: index, position, key: row.name}));
  });
}

function linkCriticalPath(model) {
  const holds = model.criticalPath.map(([, hold]) => hold);
  model.criticalPath = model.criticalPath.map(([id]) => model.tasks[id]);
  model.criticalPath.forEach((task, step) => Object.assign(task, {
    critical: true,
    heldBy: holds[step],
    criticalAfter: model.criticalPath[step - 1],
    criticalBefore: model.criticalPath[step + 1],
  }));
  model.heldByCores = model.criticalPath.filter(task => task.heldBy === 'cores');
  for (const share of [...model.costliestOps, ...model.costliestTypes]) share.task = model.tasks[share.task];
}

function linkPairs(model) {
  for (const pair of model.pairs) {
    for (const end of ['record', 'wait', 'from', 'to', 'neededBy']) pair[end] = model.tasks[pair[end]];
    pair.buffers = (pair.buffers ?? []).map(id => model.buffers[id]);
    Object.assign(pair.wait, {pair, reason: pair.reason, partner: pair.record});
    if (pair.record) Object.assign(pair.record, {pair, reason: pair.reason, partner: pair.wait});
  }
  model.waits = model.pairs.filter(pair => pair.record).map(pair => pair.wait);
}

// In each link, `second` waits for `first`.
function linkActors(model) {
  const actorOf = end => Array.isArray(end) ? model.tasks[end[0]].members[end[1]] : model.tasks[end];
  for (const link of model.links) {
    [link.first, link.second] = [actorOf(link.first), actorOf(link.second)];
    link.buffers = (link.buffers ?? []).map(id => model.buffers[id]);
    link.pairs = (link.pairs ?? []).map(at => model.pairs[at]);
  }
}

// The links that have the actor as their `end`. A SuperKernel also has those of its members that lead outside it.
function linksOf(model, actor, end) {
  const betweenTasks = link => taskOf(link.first) !== taskOf(link.second);
  return model.links.filter(link => link[end] === actor || (link[end].parent === actor && betweenTasks(link)));
}

// Tasks behind a deadlock have no time. They get equal places, in stream order, to the right of those that run.
function placeStuckTasks(model) {
  const stuck = model.rows.map(row => row.tasks.filter(task => task.stuck));
  const most = stuck.reduce((count, tasks) => Math.max(count, tasks.length), 0);
  const room = model.end || 1;
  const slot = room / Math.max(most + 1, 12);
  for (const tasks of stuck) {
    tasks.forEach((task, at) => {
      task.start = model.end + (at + 1) * slot;
      task.end = task.start + 0.9 * slot;
      for (const member of task.members) Object.assign(member, {start: task.start, end: task.end});
    });
  }
  model.deadlocks = most > 0;
  model.extent = model.deadlocks ? model.end + (most + 1) * slot : room;
}

// At a split, events may overlap other tasks of the row. `reach` is the latest end so far, which only grows.
function orderByTime(row) {
  row.byTime = [...row.tasks].sort((a, b) => a.start - b.start);
  let reach = 0;
  row.reach = row.byTime.map(task => (reach = Math.max(reach, task.end)));
}

// A binary search: `holds` is false for the items up to some position, and true from there on.
function firstWhere(items, holds) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

// The row's tasks that touch [from, to], in order of start.
function tasksWithin({byTime, reach}, from, to) {
  const candidates = byTime.slice(firstWhere(reach, end => end >= from), firstWhere(byTime, task => task.start > to));
  return candidates.filter(task => task.end >= from);
}

function linkBuffers(model) {
  model.buffers.forEach((buffer, id) => {
    const replaces = (buffer.replaces ?? []).map(other => model.buffers[other]);
    Object.assign(buffer, {id, replaces, name: buffer.name ?? '', readers: [], writers: []});
  });
  const resolve = ids => [...new Set(ids)].map(id => model.buffers[id]);
  for (const actor of model.actors) {
    actor.reads = resolve(actor.reads);
    actor.writes = resolve(actor.writes);
    for (const buffer of actor.reads) buffer.readers.push(actor);
    for (const buffer of actor.writes) buffer.writers.push(actor);
  }
}

// Only the buffers that take working memory have a start and an end.
function placeBuffers(model) {
  model.mapped = model.buffers.filter(buffer => buffer.start !== undefined);
  model.memoryExtent = Math.max(model.memorySize, 1);
  for (const buffer of model.mapped) {
    buffer.colour = buffer.returned ? 'output' : buffer.kind;
    model.memoryExtent = Math.max(model.memoryExtent, buffer.offset + buffer.size);
  }
  const [time, bytes] = model.peak;
  model.peak = {name: 'Memory peak', start: time, end: time, bytes};
}

// A position in `levels`, each of which is [from this time on, so many bytes are live]; -1 before the first.
const levelAt = (model, time) => firstWhere(model.levels, ([start]) => start > time) - 1;

function momentOf(model, time) {
  if (time === model.peak.start && model.peak.bytes > 0) return model.peak;
  return {name: `At ${formatTime(time)}`, start: time, end: time, bytes: model.levels[levelAt(model, time)]?.[1] ?? 0};
}

// The largest first.
function aliveAt(model, time) {
  return model.mapped.filter(buffer => buffer.start <= time && time < buffer.end).sort((a, b) => b.size - a.size);
}

// A finding leads to the gear and the branches that it names, or else to the first that run its tasks.
function linkFindings(models, findings) {
  const byNumber = models.map(model => new Map(model.tasks.filter(task => task.type !== 'STREAM_START')
                                                   .map(task => [task.number, task])));
  const named = new Map(models.map(model => [model, new Set()]));
  for (const finding of findings) {
    const runsIt = tasks => finding.tasks.every(number => tasks.has(number));
    const candidates = [models.findIndex(model => model.path === finding.path), byNumber.findIndex(runsIt), 0];
    const at = candidates.find(index => index >= 0);
    finding.tasks = finding.tasks.map(number => byNumber[at].get(number)).filter(Boolean);
    for (const task of finding.tasks) task.faulty = true;
    for (const tensor of finding.tensors) named.get(models[at]).add(tensor);
  }
  for (const model of models) model.buffers.forEach(buffer => (buffer.faulty = named.get(model).has(buffer.name)));
}

file.models.forEach(model => {
  linkTasks(model);
  model.actors = model.tasks.flatMap(task => [task, ...task.members]);
  placeStuckTasks(model);
  model.rows.forEach(orderByTime);
  linkBuffers(model);
  placeBuffers(model);
  linkCriticalPath(model);
  linkPairs(model);
  linkActors(model);
});
linkFindings(file.models.filter((model, index) => index === 0 || model.path), file.verdict.findings);

// The records and waits next to a task on its stream: those that it waits for, and those that announce its end.
function eventsAround(model, task) {
  if (isEvent(task)) return [task];
  const {tasks} = model.rows[task.row];
  const events = [];
  for (const [step, role] of [[-1, 'wait'], [1, 'record']]) {
    for (let at = task.position + step; tasks[at] && tasks[at].role !== 'work'; at += step) {
      if (tasks[at].role === role) events.push(tasks[at]);
    }
  }
  return events;
}

// A SuperKernel touches what its members touch.
function buffersOf(actor, access) {
  return [...new Set([actor, ...actor.members].flatMap(one => one[access]))];
}
