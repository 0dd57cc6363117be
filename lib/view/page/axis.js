// The time axis, and above it the whole run in small with the visible part marked.

class Axis extends Surface {
  draw() {
    const {model, time} = state;
    this.write('faint', 'modelled µs', MARGIN, 13);
    this.fill('border', gutter, this.height - 1, this.plotWidth, 1);
    for (const tick of this.timeTicks()) {
      const x = Math.round(this.xOf(tick));
      this.fill('border', x, this.height - 5, 1, 5);
      this.write('faint', formatNumber(tick, 3), x, 13, x > this.width - 36 ? 'right' : 'center');
    }
    if (model.deadlocks && time.to > model.end) {
      this.write('bad', 'never runs (not to scale)', this.width - MARGIN, 13, 'right');
    }
    const [from, to] = [time.from, time.to].map(at => formatNumber(Math.min(at, model.end), time.length < 50 ? 2 : 0));
    byId('window').textContent = `${from} to ${to} µs of modelled time`;
  }

  pick(x) { return state.model.mapped.length > 0 ? this.momentAt(x) : null; }
}

class Overview extends Surface {
  // The mean number of running work tasks in each column of pixels.
  activity() {
    const {model} = state;
    const columns = Math.floor(this.plotWidth);
    if (this.cached?.model === model && this.cached.busy.length === columns) return this.cached.busy;
    const busy = new Float64Array(columns);
    for (const task of model.tasks) {
      if (task.role !== 'work' || task.stuck) continue;
      const [from, to] = [task.start, task.end].map(time => time / model.extent * columns);
      for (let x = Math.floor(from); x < Math.min(to, columns); ++x) busy[x] += Math.min(to, x + 1) - Math.max(from, x);
    }
    this.cached = {model, busy};
    return busy;
  }

  draw() {
    const {model, time} = state;
    const busy = this.activity();
    const peak = Math.max(1, ...busy);
    this.write('faint', 'busy streams', MARGIN, this.height / 2);
    this.fill('panel', gutter, 0, this.plotWidth, this.height);
    busy.forEach((count, x) => this.fill('other', gutter + x, this.height, 1, -count / peak * (this.height - 3)));
    const scale = this.plotWidth / model.extent;
    const marked = new Set();
    for (const item of state.matches ?? []) {
      if (!isBuffer(item)) marked.add(Math.floor(item.start * scale));
    }
    for (const x of marked) this.fill('accent', gutter + x, this.height - 6, 2, 6);
    if (time.length === time.extent) return;
    this.outline('accent', gutter + time.from * scale, 1, Math.max(2, time.length * scale), this.height - 2);
  }

  dragBy(dx) {
    state.time.show(state.time.from + dx / this.plotWidth * state.time.extent, state.time.length);
  }

  clickAt(x) {
    const {time} = state;
    time.show((x - gutter) / this.plotWidth * time.extent - time.length / 2, time.length);
    redraw();
  }
}
