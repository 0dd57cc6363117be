// The visible part of an axis that runs from 0 to `extent`.
class Interval {
  constructor(extent, narrowest) {
    this.extent = extent;
    this.narrowest = Math.min(extent, Math.max(narrowest, extent * 1e-9));
    this.fit();
  }

  get to() { return this.from + this.length; }

  fit() { this.show(0, this.extent); }

  show(from, length) {
    this.length = clamp(length, this.narrowest, this.extent);
    this.from = clamp(from, 0, this.extent - this.length);
  }

  // Both take fractions of what is visible. What lies at `anchor` stays there.
  pan(fraction) { this.show(this.from + fraction * this.length, this.length); }

  zoom(factor, anchor = 0.5) {
    const length = clamp(this.length / factor, this.narrowest, this.extent);
    this.show(this.from + anchor * (this.length - length), length);
  }

  // Makes [from, to] visible and at least `share` of the view, and moves nothing if it already is.
  reveal(from, to, share) {
    const size = to - from;
    let length = Math.max(this.length, size * 1.2);
    if (size > 0 && size < share * length) length = Math.max(size / share, this.narrowest);
    if (length !== this.length || from < this.from || to > this.to) this.show((from + to - length) / 2, length);
  }

  // The multiples of `step` that are visible.
  ticks(step) {
    const first = Math.ceil(this.from / step);
    return Array.from({length: Math.floor(this.to / step) - first + 1}, (_, at) => Math.abs(first + at) * step);
  }
}
