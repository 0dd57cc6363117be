// Finds tasks, members and buffers by part of a name, op type, kernel, stream key or event reason; or as "task 12".

class Search {
  found = [];
  at = -1;

  constructor() {
    this.input = byId('search');
    this.input.addEventListener('input', () => this.run());
    this.input.addEventListener('keydown', event => {
      if (event.key === 'Enter') this.step(event.shiftKey ? -1 : 1);
    });
  }

  // Tasks in order of time, then buffers; but whole names come first.
  static find(model, query) {
    const numbered = model.tasks[/^task (\d+)$/.exec(query)?.[1]];
    if (numbered) return [numbered];
    const holds = item => {
      const key = item.role === 'work' ? item.key : item.label;
      item.searchText ??=
          [item.name, item.op, item.kernel, key, item.reason, item.role && item.type].join('\n').toLowerCase();
      return item.searchText.includes(query);
    };
    const items = [...model.actors.filter(holds).sort((a, b) => a.start - b.start), ...model.buffers.filter(holds)];
    const isWhole = item => item.searchText.startsWith(`${query}\n`);
    return [...items.filter(isWhole), ...items.filter(item => !isWhole(item))];
  }

  run() {
    const query = this.input.value.trim().toLowerCase();
    this.found = query ? Search.find(state.model, query) : [];
    this.at = -1;
    state.matches = query ? new Set([...this.found, ...this.found.map(taskOf)]) : null;
    this.showCount();
    redraw();
  }

  step(by) {
    const count = this.found.length;
    if (count === 0) return;
    this.at = this.at < 0 && by < 0 ? count - 1 : (this.at + by + count) % count;
    goTo(this.found[this.at]);
    this.showCount();
  }

  clear() {
    this.input.value = '';
    this.input.blur();
    this.run();
  }

  showCount() {
    const count = formatNumber(this.found.length);
    byId('matches').textContent = !state.matches ? '' : this.at < 0 ? `${count} found` : `${this.at + 1} of ${count}`;
  }
}
