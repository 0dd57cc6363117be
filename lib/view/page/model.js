// Turns the JSON of model_json.cpp into linked objects. Tasks, SuperKernel members and buffers are all "items": they
// have a name, a start and an end, and can be found and selected.

const file = JSON.parse(byId('data').textContent);

const isBuffer = item => item.kind !== undefined;
const isEvent = item => item.event !== undefined;
// The task itself, or the SuperKernel that holds the member.
const taskOf = item => item.parent ?? item;

function linkTasks(model) {
  model.tasks.forEach((task, id) => {
    task.id = id;
    task.name ??= isEvent(task) ? `${task.role} ${task.event}` : task.kernel ?? `${task.type} ${id}`;
    task.stuck = task.start === undefined;
    task.partner = model.tasks[task.partner];
    task.work = model.tasks[task.work];
    task.members ??= [];
    task.labels = [...new Set(task.members.map(member => member.label))];
    for (const member of task.members) Object.assign(member, {parent: task, name: member.name ?? '', members: []});
  });
  model.rows.forEach((row, index) => {
    row.tasks = row.tasks.map(id => model.tasks[id]);
    row.tasks.forEach((task, position) => Object.assign(task, {row: index, position}));
  });
  model.criticalPath = model.criticalPath.map(id => model.tasks[id]);
  model.criticalPath.forEach((task, step) => {
    task.critical = true;
    task.criticalAfter = model.criticalPath[step - 1];
  });
  for (const [wait, record] of model.stalls.map(ids => ids.map(id => model.tasks[id]))) {
    [wait.partner, record.partner] = [record, wait];
  }
  model.waits = model.tasks.filter(task => task.role === 'wait' && task.partner);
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

// The row's tasks that touch [from, to], in order of start.
function tasksWithin({byTime, reach}, from, to) {
  const firstWhere = holds => {
    let [low, high] = [0, byTime.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (holds(middle)) high = middle;
      else low = middle + 1;
    }
    return low;
  };
  const candidates = byTime.slice(firstWhere(at => reach[at] >= from), firstWhere(at => byTime[at].start > to));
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

// A buffer lives from its first use to its last; the caller's inputs and outputs reach the ends of the run.
function placeBuffers(model) {
  model.mapped = [];
  model.memoryExtent = Math.max(model.memorySize, 1);
  if (model.memorySize === 0) return;  // a dynamic model: its tensors get their addresses as it runs
  for (const buffer of model.buffers) {
    const everyUser = [...buffer.writers, ...buffer.readers];
    const users = everyUser.filter(user => !taskOf(user).stuck);
    if (buffer.kind === 'constant' || buffer.size === 0 || users.length === 0) continue;
    buffer.start = buffer.holdsInput ? 0 : users.reduce((time, user) => Math.min(time, user.start), Infinity);
    buffer.end = users.reduce((time, user) => Math.max(time, user.end), 0);
    if (buffer.holdsInput || buffer.returned || users.length < everyUser.length) buffer.end = model.end;
    buffer.colour = buffer.returned ? 'output' : buffer.kind;
    model.memoryExtent = Math.max(model.memoryExtent, buffer.offset + buffer.size);
    model.mapped.push(buffer);
  }
}

function linkFindings(model, findings) {
  const named = new Set(findings.flatMap(finding => finding.tensors));
  for (const buffer of model.buffers) buffer.faulty = named.has(buffer.name);
  for (const finding of findings) {
    finding.tasks = finding.tasks.map(id => model.tasks[id]).filter(Boolean);
    for (const task of finding.tasks) task.faulty = true;
  }
}

file.models.forEach((model, index) => {
  linkTasks(model);
  model.actors = model.tasks.flatMap(task => [task, ...task.members]);
  placeStuckTasks(model);
  model.rows.forEach(orderByTime);
  linkBuffers(model);
  placeBuffers(model);
  linkFindings(model, index === 0 ? file.verdict.findings : []);
});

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
