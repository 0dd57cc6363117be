// A canvas on the shared time axis, with a gutter for labels. It handles size, dragging, the wheel and picking.

let gutter = 0;  // its width, which Lanes fits to the names of the streams
const MARGIN = 16;
const FONT = getComputedStyle(document.body).fontFamily;

const palette = new Map();

// A property of page.css.
function colour(name) {
  if (!palette.has(name)) palette.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`));
  return palette.get(name);
}

matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => {
  palette.clear();
  redraw();
});

class Surface {
  constructor(id) {
    this.box = byId(id);
    this.canvas = this.box.firstElementChild;
    this.context = this.canvas.getContext('2d');
    this.width = this.height = 0;
    this.drag = null;
    new ResizeObserver(redraw).observe(this.box);
    this.canvas.addEventListener('wheel', event => this.onWheel(event), {passive: false});
    this.canvas.addEventListener('pointerdown', event => this.onPress(event));
    this.canvas.addEventListener('pointermove', event => this.drag ? this.onDrag(event) : this.onHover(event));
    this.canvas.addEventListener('pointerup', event => this.onRelease(event));
    this.canvas.addEventListener('pointercancel', () => { this.drag = null; });
    this.canvas.addEventListener('pointerleave', () => hideTooltip());
    this.canvas.addEventListener('dblclick', event => goTo(this.pick(event.offsetX, event.offsetY), 0.4));
    state.surfaces.push(this);
  }

  // What a subclass may override, besides draw().
  pick(x, y) { return null; }
  hintAt(x, y) { return null; }  // the tooltip's [title, text] where there is nothing to pick
  reveal(item) {}
  wheelOverGutter(pixels, y) { byId('charts').scrollTop += pixels; }
  dragBy(dx, dy) { state.time.pan(-dx / this.plotWidth); }

  get plotWidth() { return Math.max(1, this.width - gutter - MARGIN); }
  xOf(time) { return gutter + (time - state.time.from) / state.time.length * this.plotWidth; }
  timeAt(x) { return state.time.from + (x - gutter) / this.plotWidth * state.time.length; }

  // Rounded to the fewest digits that still point at that pixel. Null outside the run.
  momentAt(x) {
    const digits = clamp(Math.ceil(-Math.log10(state.time.length / this.plotWidth)), 0, 6);
    const time = Number(this.timeAt(x).toFixed(digits));
    return x >= gutter && time <= state.model.end ? momentOf(state.model, time) : null;
  }

  // In a small window the charts scroll.
  scrollIntoView() { this.box.scrollIntoView({block: 'nearest'}); }

  // An item's left edge and width, cut to just outside the plot. Whole pixels are sharper, and quicker to fill.
  spanOf(item) {
    const left = Math.round(Math.max(this.xOf(item.start), gutter - 4));
    return [left, Math.round(Math.min(this.xOf(item.end), this.width)) - left];
  }

  paint() {
    this.width = this.box.clientWidth;
    this.height = this.box.clientHeight;
    if (this.width === 0 || this.height === 0) return;
    this.canvas.width = Math.round(this.width * devicePixelRatio);  // this also clears it
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = `11px ${FONT}`;
    this.context.textBaseline = 'middle';
    this.filling = null;
    this.draw();
  }

  clipToPlot() {
    this.context.beginPath();
    this.context.rect(gutter - 1, 0, this.plotWidth + 3, this.height);
    this.context.clip();
  }

  // Setting a style costs more than filling a small box.
  fillWith(name) {
    if (name !== this.filling) this.context.fillStyle = colour(name);
    this.filling = name;
  }

  fill(name, x, y, width, height) {
    this.fillWith(name);
    this.context.fillRect(x, y, width, height);
  }

  outline(name, x, y, width, height) {
    this.context.strokeStyle = colour(name);
    this.context.lineWidth = 2;
    this.context.strokeRect(x, y, width, height);
  }

  write(name, text, x, y, align = 'left') {
    this.fillWith(name);
    this.context.textAlign = align;
    this.context.fillText(text, x, y);
  }

  // As much of the text as fits, or ''. Given some room it leaves out the middle: names tend to differ at their ends.
  shorten(text, room) {
    const letters = [...text];
    for (let keep = Math.min(letters.length, Math.floor(room / 3)); keep >= Math.min(3, letters.length);) {
      const tail = keep < 8 ? 0 : Math.ceil(keep / 2);
      const kept = [...letters.slice(0, keep - tail), '…', ...letters.slice(letters.length - tail)];
      const shown = keep === letters.length ? text : kept.join('');
      const {width} = this.context.measureText(shown);
      if (width <= room) return shown;
      keep = Math.min(keep - 1, Math.ceil(keep * room / width));
    }
    return '';
  }

  // Names a box. In a tall one, a name that is too wide may break after its last slash, or else its last underscore.
  label(text, [x, y, width, height]) {
    const room = width - 5;
    if (room < 18 || height < 11) return;
    let lines = [this.shorten(text, room)];
    const cut = text.lastIndexOf('/') + 1 || text.lastIndexOf('_') + 1;
    if (lines[0] !== text && height >= 26 && cut > 0) {
      const halves = [text.slice(0, cut), text.slice(cut)].map(half => this.shorten(half, room));
      if (halves.every(Boolean)) lines = halves;
    }
    const top = y + height / 2 + 1 - 6.5 * (lines.length - 1);
    lines.forEach((line, at) => this.write('ink', line, x + 3, top + 13 * at));
  }

  // Round times about 100 pixels apart, as far as the run goes.
  timeTicks() {
    const least = state.time.length * 80 / this.plotWidth;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find(factor => factor * power >= least);
    return state.time.ticks(step).filter(time => time <= state.model.end);
  }

  drawTimeGrid() {
    for (const time of this.timeTicks()) this.fill('grid', Math.round(this.xOf(time)), 0, 1, this.height);
    if (!state.model.deadlocks) return;
    const [left, width] = this.spanOf({start: state.model.end, end: state.model.extent});
    this.context.globalAlpha = 0.07;
    if (width > 0) this.fill('bad', left, 0, width, this.height);
    this.context.globalAlpha = 1;
  }

  // A band behind the selection, which ties the lanes to the memory map.
  drawSelectedTime() {
    if (state.selection?.start === undefined) return;
    const [left, width] = this.spanOf(state.selection);
    this.context.globalAlpha = isMoment(state.selection) ? 0.8 : 0.08;
    if (width >= 0) this.fill('accent', left, 0, Math.max(width, 2), this.height);
    this.context.globalAlpha = 1;
  }

  // Returns where it is.
  drawPeakLine() {
    const x = Math.round(this.xOf(state.model.peak.start));
    if (state.model.peak.bytes > 0) this.fill('peak', x, 0, 1, this.height);
    return x;
  }

  onWheel(event) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
    if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) state.time.pan((dx || dy) / this.plotWidth);
    else if (event.offsetX < gutter) this.wheelOverGutter(dy, event.offsetY);
    else state.time.zoom(Math.exp(-dy / 300), (event.offsetX - gutter) / this.plotWidth);
    hideTooltip();
    redraw();
  }

  onPress(event) {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.drag = {x: event.clientX, y: event.clientY, moved: false};
  }

  onDrag(event) {
    const [dx, dy] = [event.clientX - this.drag.x, event.clientY - this.drag.y];
    if (!this.drag.moved && Math.hypot(dx, dy) < 4) return;
    this.drag = {x: event.clientX, y: event.clientY, moved: true};
    this.canvas.style.cursor = 'grabbing';
    this.dragBy(dx, dy);
    hideTooltip();
    redraw();
  }

  onRelease(event) {
    if (this.drag && !this.drag.moved) this.clickAt(event.offsetX, event.offsetY);
    this.drag = null;
    this.canvas.style.cursor = '';
  }

  clickAt(x, y) { select(this.pick(x, y)); }

  onHover(event) {
    const item = this.pick(event.offsetX, event.offsetY);
    this.canvas.style.cursor = item ? 'pointer' : '';
    const hint = item ? [item.name, briefOf(item)] : this.hintAt(event.offsetX, event.offsetY);
    if (hint) showTooltip(...hint, event);
    else hideTooltip();
  }
}
