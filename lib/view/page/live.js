// Live bytes over time, above the memory map. A click selects a moment.

class LiveBytes extends Surface {
  // The highest level in each column of pixels.
  columns() {
    const {model: {levels}, time} = state;
    const highest = new Float64Array(Math.ceil(this.plotWidth));
    for (let at = Math.max(levelAt(state.model, time.from), 0); at + 1 < levels.length; ++at) {
      const [start, bytes] = levels[at];
      if (start > time.to) break;
      const [from, to] = [start, levels[at + 1][0]].map(edge => clamp(this.xOf(edge) - gutter, 0, highest.length));
      for (let x = Math.floor(from); x < to; ++x) highest[x] = Math.max(highest[x], bytes);
    }
    return highest;
  }

  draw() {
    const {peak} = state.model;
    const room = this.height - 14;  // the peak's label stands above
    this.write('faint', 'live bytes', MARGIN, this.height - room / 2);
    this.fill('panel', gutter, this.height - room, this.plotWidth, room);
    this.columns().forEach((bytes, x) => this.fill('tensor', gutter + x, this.height, 1, -bytes / peak.bytes * room));
    this.clipToPlot();
    this.drawSelectedTime();
    const x = this.drawPeakLine();
    if (x < gutter - 1 || x > gutter + this.plotWidth) return;
    const onRight = x > gutter + this.plotWidth / 2;
    this.write('peak', `peak ${formatBytes(peak.bytes)}`, x + (onRight ? -4 : 5), 7, onRight ? 'right' : 'left');
  }

  // Close to the peak's line, the pointer means the peak.
  pick(x) {
    const {peak} = state.model;
    return Math.abs(x - this.xOf(peak.start)) <= 4 ? peak : this.momentAt(x);
  }

  reveal(item) {
    if (isMoment(item)) this.scrollIntoView();
  }
}
