// The pieces that the side panel is made of, and the tooltip.

const LIST_PAGE = 40;

const faint = text => element('span', {className: 'faint'}, text);
const pair = (left, right) => element('div', {className: 'pair'}, element('span', {}, left), faint(right));
const action = (text, onclick) => element('button', {className: 'link', onclick}, text);
const linkTo = item => action(item.name || '(no name)', () => goTo(item));

// Rows of [term, value]; those without a value are left out.
function facts(rows) {
  const given = rows.filter(([, value]) => value !== undefined && value !== false);
  return element('dl', {}, given.map(([term, value]) => [element('dt', {}, term), element('dd', {}, value)]));
}

// A titled list, or nothing if it is empty. A long one grows on request.
function section(title, items, show) {
  if (items.length === 0) return null;
  const list = element('ul');
  const more = action('', grow);
  function grow() {
    const shown = list.childElementCount;
    list.append(...items.slice(shown, shown + (shown ? 10 : 1) * LIST_PAGE).map(item => element('li', {}, show(item))));
    more.textContent = `${formatNumber(items.length - list.childElementCount)} more…`;
    more.hidden = list.childElementCount === items.length;
  }
  grow();
  return element('section', {}, element('h3', {}, title), list, more);
}

function findingCard(finding) {
  return element('div', {className: 'finding'},
      element('b', {className: 'bad'}, finding.check), element('p', {}, finding.message),
      finding.fix !== '' && element('p', {className: 'faint'}, `Fix: ${finding.fix}`),
      finding.tasks.slice(0, LIST_PAGE).map(linkTo));
}

// A few words to go beside an item's name.
function briefOf(item) {
  if (isBuffer(item)) return `${item.type ?? item.kind}, ${formatBytes(item.size)}`;
  if (taskOf(item).stuck) return 'never runs';
  if (isEvent(item)) return `${item.reason === 'unknown' ? 'no stored reason' : item.reason}, stream ${item.stream}`;
  return `${item.op ?? item.type}, ${formatTime(item.end - item.start)}`;
}

const itemRow = item => pair(linkTo(item), briefOf(item));

function showTooltip(item, pointer) {
  const tooltip = byId('tooltip');
  tooltip.hidden = !item;
  if (!item) return;
  tooltip.replaceChildren(element('b', {}, item.name), element('div', {}, briefOf(item)));
  tooltip.style.left = `${clamp(pointer.clientX + 12, 0, innerWidth - tooltip.offsetWidth - 8)}px`;
  tooltip.style.top = `${clamp(pointer.clientY + 16, 0, innerHeight - tooltip.offsetHeight - 8)}px`;
}
