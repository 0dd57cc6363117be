// One row per stream. A frame visits only the visible rows and times, and draws at most one task per pixel.

const ROW_HEIGHTS = {least: 28, most: 56};

const GUTTER_WIDTHS = {least: 104, most: 300};

const colourOfTask = task => task.role === 'work' || task.parent ? task.core ?? 'other' : 'event';

// One or two lines. A label or key has the second to itself.
function labelOfRow(row) {
  const number = `stream ${row.streams[0]}`;
  const splits = row.streams.length > 1 && `split in ${row.streams.length}`;
  const notes = [row.role === 'attached' && 'attached', splits].filter(Boolean);
  return row.name ? [[number, ...notes].join(', '), row.name] : [number, notes.join(', ')].filter(Boolean);
}

class Lanes extends Surface {
  scroll = 0;

  get rowHeight() { return clamp(this.height / state.model.rows.length, ROW_HEIGHTS.least, ROW_HEIGHTS.most); }
  get barHeight() { return Math.round(this.rowHeight * 0.58); }
  get eventHeight() { return Math.round(this.barHeight * 0.4); }
  // Where the critical path runs.
  underlineOf(row) { return this.middleOf(row) + (this.barHeight >> 1) + 2; }
  middleOf(row) { return Math.round((row + 0.5) * this.rowHeight - this.scroll); }
  rowAt(y) { return Math.floor((y + this.scroll) / this.rowHeight); }

  // [x, y, width, height]. Members fill the lower half of their SuperKernel, one strip per stream label.
  boxOf(item) {
    const task = taskOf(item);
    const [left, width] = this.spanOf(item);
    const middle = this.middleOf(task.row);
    if (item.parent) {
      const strip = (this.barHeight / 2 - 1) / task.labels.length;
      return [left, middle + task.labels.indexOf(item.label) * strip, Math.max(width - 1, 1), strip];
    }
    const height = task.role === 'work' || task.role === 'end' ? this.barHeight : this.eventHeight;
    return [left, middle - Math.round(height / 2), width > 3 ? width - 1 : Math.max(width, 1), height];
  }

  get overflow() { return Math.max(0, state.model.rows.length * this.rowHeight - this.height); }

  // Wide enough for every label, as far as that leaves most of the width to the tasks.
  fitGutter() {
    const {model} = state;
    this.context.font = `11px ${FONT}`;
    model.labelWidth ??=
        model.rows.flatMap(labelOfRow).reduce((most, line) => Math.max(most, this.context.measureText(line).width), 0);
    const most = Math.min(GUTTER_WIDTHS.most, Math.floor(this.box.clientWidth * 0.3));
    gutter = clamp(Math.ceil(model.labelWidth) + MARGIN + 8, GUTTER_WIDTHS.least, most);
  }

  draw() {
    const {rows} = state.model;
    const {overflow} = this;
    this.scroll = clamp(this.scroll, 0, overflow);
    const first = this.rowAt(0);
    const visible = rows.slice(first, this.rowAt(this.height) + 1);
    visible.forEach((row, at) => this.drawLabel(row, first + at));
    if (overflow > 1) {
      const share = this.height / (this.height + overflow);
      this.fill('event', 4, this.scroll * share, 4, Math.max(this.height * share, 6));
    }
    this.clipToPlot();
    this.drawTimeGrid();
    this.drawSelectedTime();
    this.onlyCritical = byId('only-critical').checked;
    for (const row of visible) this.drawRow(row);
    drawCoreWaits(this);
    drawArrows(this);
    this.drawSelection();
  }

  drawLabel(row, index) {
    const middle = this.middleOf(index);
    if (index % 2 === 1) this.fill('panel', 0, middle - this.rowHeight / 2, this.width - MARGIN, this.rowHeight);
    const [first, second] = labelOfRow(row).map(line => this.shorten(line, gutter - MARGIN - 4));
    this.write('ink', first, MARGIN, second ? middle - 6 : middle);
    if (second) this.write('faint', second, MARGIN, middle + 7);
  }

  drawRow(row) {
    const {time, matches} = state;
    const drawnTo = {plain: 0, marked: 0, critical: 0};
    const marked = [];
    // Whether the task reaches a pixel that its layer has not covered yet.
    const claims = (layer, right) => right > drawnTo[layer] && (drawnTo[layer] = right);
    for (const task of tasksWithin(row, time.from, time.to)) {
      const right = Math.round(this.xOf(task.end));
      if (task.faulty || matches?.has(task)) {
        if (claims('marked', right) || task.faulty) marked.push(task);
      } else if (task.role === 'work' ? claims('plain', right) : this.isWorthDrawing(task)) {
        this.drawTask(task);
      }
      if (task.critical && claims('critical', right)) {
        const [left, width] = this.spanOf(task);
        this.fill('critical', left, this.underlineOf(task.row), Math.max(width, 1), 3);
      }
      if (row.tasks[task.position + 1]?.stream > task.stream) this.drawSplit(task);
    }
    for (const task of marked) this.drawTask(task);
  }

  // Events and markers appear once a microsecond is about a pixel wide, or if the model is small.
  isWorthDrawing(task) {
    return task.role === 'end' || state.model.tasks.length < 2000 || state.time.length < 2 * this.plotWidth;
  }

  drawTask(task) {
    const [x, y, width, height] = this.boxOf(task);
    const matched = state.matches?.has(task);
    const dimmed = (state.matches && !matched) || (this.onlyCritical && !task.critical);
    this.context.globalAlpha = dimmed ? 0.22 : task.stuck ? 0.6 : 1;
    if (matched && width < 4) this.fill('accent', x, y, Math.max(width, 2), height);
    else this.fill(state.related.get(task) ?? colourOfTask(task), x, y, width, height);
    const showsMembers = task.members.length > 0 && width > 2 * task.members.length && !task.stuck;
    if (task.role === 'work') this.label(task.name, [x, y, width, showsMembers ? height / 2 : height]);
    if (showsMembers) task.members.forEach(member => this.drawMember(member));
    this.context.globalAlpha = 1;
    if (task.faulty) this.outline('bad', x, y, width, height);
  }

  drawMember(member) {
    const [x, y, width, height] = this.boxOf(member);
    if (member.end < state.time.from || member.start > state.time.to) return;
    const alpha = this.context.globalAlpha;
    const related = state.related.get(member);
    this.context.globalAlpha = related ? alpha : alpha * 0.6;
    this.fill(related ?? 'paper', x, y, width, height);
    this.context.globalAlpha = alpha;
    this.label(member.name, [x, y, width, height]);
  }

  // After the last task of a full stream.
  drawSplit(task) {
    const x = Math.round(this.xOf(task.end));
    const top = this.middleOf(task.row) - this.rowHeight / 2;
    this.fill('faint', x, top + 1, 1, this.rowHeight - 2);
  }

  drawSelection() {
    const {selection} = state;
    if (!selection || isMoment(selection)) return;
    for (const item of isBuffer(selection) ? state.related.keys() : [selection]) {
      if (item.end >= state.time.from && item.start <= state.time.to) this.outline('ink', ...this.boxOf(item));
    }
  }

  // The task under the pointer, or else the nearest within a few pixels.
  pick(x, y) {
    const row = state.model.rows[this.rowAt(y)];
    if (!row || x < gutter) return null;
    const distance = task => Math.max(this.xOf(task.start) - x, x - this.xOf(task.end), 0);
    const near = tasksWithin(row, this.timeAt(x - 4), this.timeAt(x + 4));
    if (near.length === 0) return null;
    const task = near.reduce((best, other) => distance(other) <= distance(best) ? other : best);
    const holds = ([left, top, width, height]) => x >= left && x <= left + width && y >= top && y <= top + height;
    return task.members.find(member => !task.stuck && holds(this.boxOf(member))) ?? task;
  }

  reveal(item) {
    const actor = isBuffer(item) ? item.writers[0] ?? item.readers[0] : item;
    if (!isActor(actor)) return;
    if (actor === item) this.scrollIntoView();
    const top = taskOf(actor).row * this.rowHeight;
    this.scroll = clamp(this.scroll, top + this.rowHeight - this.height, top);
  }

  hintAt(x, y) {
    const row = state.model.rows[this.rowAt(y)];
    if (!row || x >= gutter) return null;
    const streams = `${row.streams.length > 1 ? 'streams' : 'stream'} ${row.streams.join(', ')}`;
    return [row.name ?? `stream ${row.streams[0]}`, [row.role, streams].filter(Boolean).join(' ')];
  }

  // Returns whether the rows moved.
  scrollBy(pixels) {
    const before = this.scroll;
    this.scroll = clamp(this.scroll + pixels, 0, this.overflow);
    return Math.abs(this.scroll - before) >= 1;
  }

  wheelOverGutter(pixels) {
    if (!this.scrollBy(pixels)) super.wheelOverGutter(pixels);
  }

  dragBy(dx, dy) {
    super.dragBy(dx, dy);
    this.scroll -= dy;
  }
}
