// The memory map: each buffer is a box from its first use to its last, at its offset. Offset 0 is at the bottom.

const MAP_PADDING = 7;

class MemoryMap extends Surface {
  get plotHeight() { return Math.max(1, this.height - 2 * MAP_PADDING); }

  yOf(offset) {
    const {from, length} = state.offsets;
    return MAP_PADDING + (1 - (offset - from) / length) * this.plotHeight;
  }

  // [x, y, width, height], at least a pixel each way; null if it is out of view.
  boxOf(buffer) {
    const {time, offsets} = state;
    if (!(buffer.end >= time.from && buffer.start <= time.to)) return null;
    if (buffer.offset > offsets.to || buffer.offset + buffer.size < offsets.from) return null;
    const [left, width] = this.spanOf(buffer);
    const top = Math.round(Math.max(this.yOf(buffer.offset + buffer.size), -4));
    const height = Math.round(Math.min(this.yOf(buffer.offset), this.height + 4)) - top;
    return [left, top, width > 3 ? width - 1 : Math.max(width, 1), height > 3 ? height - 1 : Math.max(height, 2)];
  }

  draw() {
    this.drawOffsets();
    this.clipToPlot();
    this.drawTimeGrid();
    this.drawSelectedTime();
    const {model, matches, related, selection} = state;
    const marked = [];
    // Of the slivers that start in one pixel, only those that are taller than the earlier ones are drawn.
    const tallest = new Uint16Array(this.width * (this.height + 8));
    this.context.globalAlpha = matches ? 0.22 : 1;
    for (const buffer of model.mapped) {
      const box = this.boxOf(buffer);
      if (!box) continue;
      const pixel = (box[1] + 4) * this.width + box[0];
      if (buffer.faulty || related.has(buffer) || buffer === selection || matches?.has(buffer)) {
        marked.push([buffer, box]);
      } else if (box[2] > 1 || box[3] > tallest[pixel]) {
        tallest[pixel] = box[3];
        this.drawBuffer(buffer, box);
      }
    }
    this.context.globalAlpha = 1;
    for (const [buffer, box] of marked) this.drawBuffer(buffer, box);
    for (const [buffer, box] of marked) {
      if (buffer === selection || buffer.faulty) this.outline(buffer === selection ? 'ink' : 'bad', ...box);
    }
    this.drawPeakLine();
    if (selection && isMoment(selection)) this.drawSelectedTime();  // once more, over the buffers
  }

  drawOffsets() {
    const {model, offsets} = state;
    const step = 2 ** Math.max(0, Math.ceil(Math.log2(offsets.length * 32 / this.plotHeight)));
    for (const offset of offsets.ticks(step)) {
      const y = Math.round(this.yOf(offset));
      this.fill('grid', gutter, y, this.plotWidth, 1);
      const label = step * 256 < offsets.to ? formatNumber(offset) : formatBytes(offset, 2);
      this.write('faint', label, gutter - 8, y, 'right');
    }
    if (model.memoryExtent > model.memorySize) {
      const y = Math.round(this.yOf(model.memorySize));
      this.fill('bad', gutter, y, this.plotWidth, 1);
      this.write('bad', 'memory_size', this.width - MARGIN, y - 7, 'right');
    }
  }

  drawBuffer(buffer, box) {
    this.fill(state.related.get(buffer) ?? buffer.colour, ...box);
    this.label(buffer.name, box);
  }

  // The smallest buffer under the pointer, so that thin ones can be reached.
  pick(x, y) {
    if (x < gutter) return null;
    const [from, to] = [this.timeAt(x - 2), this.timeAt(x + 2)];
    let best = null;
    for (const buffer of state.model.mapped) {
      const box = buffer.end >= from && buffer.start <= to && this.boxOf(buffer);
      if (box && y >= box[1] - 1 && y <= box[1] + box[3] + 1 && !(best?.size < buffer.size)) best = buffer;
    }
    return best;
  }

  reveal(item) {
    if (!isBuffer(item)) return;
    state.offsets.reveal(item.offset, item.offset + item.size, 0.02);
    this.scrollIntoView();
  }

  wheelOverGutter(pixels, y) {
    state.offsets.zoom(Math.exp(-pixels / 300), 1 - (y - MAP_PADDING) / this.plotHeight);
  }

  dragBy(dx, dy) {
    super.dragBy(dx, dy);
    state.offsets.pan(dy / this.plotHeight);
  }
}
