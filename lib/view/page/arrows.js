// The arrows from each record to its wait, drawn over the lanes and coloured by the event's reason; and the
// dashed lines where a task waits for cores.

// More than these would hide the tasks, so then only the selection's are drawn.
const MOST_ARROWS = 400;

// Returns where a label for it would go: by the middle of the arrow.
function drawArrow(lanes, wait, emphasised) {
  const {context} = lanes;
  const record = wait.partner;
  const direction = Math.sign(wait.row - record.row);
  const [x0, x1] = [record, wait].map(task => clamp(lanes.xOf((task.start + task.end) / 2), -1e5, 1e5));
  const y0 = lanes.middleOf(record.row) + direction * lanes.eventHeight / 2;
  const y1 = lanes.middleOf(wait.row) - (direction || 1) * lanes.eventHeight / 2;
  const down = direction || 1;
  const bend = lanes.rowHeight * 0.6;
  const name = wait.stuck ? 'bad' : wait.criticalAfter === record ? 'critical' : wait.reason;
  lanes.fillWith(name);
  context.strokeStyle = colour(name);
  context.lineWidth = emphasised ? 2.2 : name === 'critical' ? 1.6 : 1;
  context.beginPath();
  context.moveTo(x0, y0);
  context.bezierCurveTo(x0, y0 + (direction || -1) * bend, x1, y1 - down * bend, x1, y1 - down * 5);
  context.stroke();
  context.beginPath();
  context.moveTo(x1, y1);
  context.lineTo(x1 - 3.5, y1 - down * 7);
  context.lineTo(x1 + 3.5, y1 - down * 7);
  context.fill();
  return {name, x: clamp((x0 + x1) / 2, gutter + 30, lanes.width - MARGIN - 30), y: (y0 + y1) / 2};
}

// The selection's arrows, each with its reason unless that would cover another.
function drawSelectedArrows(lanes, waits) {
  const labels = [];
  for (const wait of waits) {
    const label = {...drawArrow(lanes, wait, true), text: wait.reason};
    const covers = other => Math.abs(other.x - label.x) < 56 && Math.abs(other.y - label.y) < 15;
    if (wait.reason !== 'unknown' && !labels.some(covers)) labels.push(label);
  }
  for (const {name, text, x, y} of labels) {
    const width = lanes.context.measureText(text).width + 8;
    lanes.fill(name, x - width / 2, y - 7, width, 14);
    lanes.write('paper', text, x, y, 'center');
  }
}

// From the task that gave up the cores to the one that took them, which starts at that very time.
function drawCoreWait(lanes, holder, task, name) {
  const {context} = lanes;
  const x = Math.round(lanes.xOf(task.start)) + 0.5;  // the middle of a pixel, for a sharp line
  context.strokeStyle = colour(name);
  context.lineWidth = 1;
  context.setLineDash([4, 2]);
  context.beginPath();
  context.moveTo(x, lanes.underlineOf(holder.row));
  context.lineTo(x, lanes.underlineOf(task.row));
  context.stroke();
  context.setLineDash([]);
}

// Those of the critical path, at most one to a pixel, and that of the selection.
function drawCoreWaits(lanes) {
  const {model, time, selection} = state;
  const inView = task => task.start >= time.from && task.start <= time.to;
  let drawnTo = -Infinity;
  for (const task of model.heldByCores) {
    if (!inView(task) || lanes.xOf(task.start) < drawnTo + 1) continue;
    drawnTo = lanes.xOf(task.start);
    drawCoreWait(lanes, task.criticalAfter, task, 'critical');
  }
  if (!isActor(selection) || selection.critical || !selection.delay || !inView(selection)) return;
  const link = linksOf(model, selection, 'second').find(({ties}) => ties.includes('cores'));
  if (link) drawCoreWait(lanes, link.first, selection, 'ink');
}

function drawArrows(lanes) {
  const {model, time, selection} = state;
  const inView = wait => Math.max(wait.end, wait.partner.end) >= time.from &&
                         Math.min(wait.start, wait.partner.start) <= time.to;
  if (byId('show-arrows').checked) {
    const wanted = wait => !lanes.onlyCritical || wait.criticalAfter === wait.partner;
    const visible = model.waits.filter(wait => inView(wait) && wanted(wait));
    if (visible.length <= MOST_ARROWS) {
      lanes.context.globalAlpha = state.matches ? 0.25 : 0.85;
      for (const wait of visible) drawArrow(lanes, wait, false);
      lanes.context.globalAlpha = 1;
    } else {
      const hint = `Zoom in to see ${countOf(visible.length, 'event arrow')}`;
      const width = lanes.context.measureText(hint).width + 12;
      lanes.fill('paper', lanes.width - MARGIN - width, lanes.height - 16, width, 16);
      lanes.write('faint', hint, lanes.width - MARGIN - 6, lanes.height - 8, 'right');
    }
  }
  if (!isActor(selection)) return;
  const paired = eventsAround(model, taskOf(selection)).filter(event => event.partner);
  const waits = paired.map(event => event.role === 'wait' ? event : event.partner);
  drawSelectedArrows(lanes, waits.filter(inView).slice(0, MOST_ARROWS));
}
