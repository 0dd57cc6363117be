// Elements and units. Names from the model reach the page only as text nodes or as canvas text.

const byId = id => document.getElementById(id);

// Children are nodes, strings or lists of those; false, null and undefined are left out.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) node.append(child);
  }
  return node;
}

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

const numberFormats = [0, 1, 2, 3].map(digits => new Intl.NumberFormat('en-US', {maximumFractionDigits: digits}));
const formatNumber = (value, digits = 0) => numberFormats[digits].format(value);
const formatTime = us => `${formatNumber(us, 2)} µs`;
const countOf = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;

function formatBytes(bytes, digits = 1) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, units.length - 1);
  return `${formatNumber(bytes / 1024 ** power, digits)} ${units[power]}`;
}
