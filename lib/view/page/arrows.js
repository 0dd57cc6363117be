// The arrows from each record to its wait, drawn over the lanes and coloured by the event's reason.

// More than these would hide the tasks, so then only the selection's are drawn.
const MOST_ARROWS = 400;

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
  context.strokeStyle = context.fillStyle = colour(name);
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
  if (!emphasised || wait.reason === 'unknown') return;
  const width = context.measureText(wait.reason).width + 8;
  const y = y1 - down * 15;
  lanes.fill(name, x1 + 6, y - 7, width, 14);
  lanes.write('paper', wait.reason, x1 + 10, y);
}

function drawArrows(lanes) {
  const {model, time, selection} = state;
  if (byId('show-arrows').checked) {
    const onlyCritical = byId('only-critical').checked;
    const visible = model.waits.filter(wait => Math.max(wait.end, wait.partner.end) >= time.from &&
        Math.min(wait.start, wait.partner.start) <= time.to && (!onlyCritical || wait.criticalAfter === wait.partner));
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
  if (!selection || isBuffer(selection)) return;
  for (const event of eventsAround(model, taskOf(selection)).slice(0, MOST_ARROWS)) {
    if (event.partner) drawArrow(lanes, event.role === 'wait' ? event : event.partner, true);
  }
}
