// The pieces that the side panel is made of, and the tooltip.

const LIST_PAGE = 40;

const faint = text => element('span', {className: 'faint'}, text);
const sideBySide = (left, right) => element('div', {className: 'pair'}, element('span', {}, left), faint(right));
const action = (text, onclick) => element('button', {className: 'link', onclick}, text);
const linkTo = item => action(item.name || '(no name)', () => goTo(item));
const withCommas = parts => parts.flatMap((part, at) => at === 0 ? [part] : [', ', part]);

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

const reasonText = reason => ({none: 'no task needs it', unknown: 'reason unknown'})[reason] ?? reason;
// A time that comes from estimated costs.
const formatCost = (us, estimated) => `${estimated ? '~' : ''}${formatTime(us)}`;

// A few words to go beside an item's name.
function briefOf(item) {
  if (isMoment(item)) return `${formatBytes(item.bytes)} live`;
  if (isBuffer(item)) return `${item.type ?? item.kind}, ${formatBytes(item.size)}`;
  if (taskOf(item).stuck) return 'never runs';
  if (isEvent(item)) return `${item.pair ? reasonText(item.reason) : 'no wait'}, stream ${item.stream}`;
  return `${item.op ?? item.type}, ${formatCost(item.end - item.start, item.estimated)}`;
}

const itemRow = item => sideBySide(linkTo(item), briefOf(item));

function hideTooltip() {
  byId('tooltip').hidden = true;
}

function showTooltip(title, text, pointer) {
  const tooltip = byId('tooltip');
  tooltip.hidden = false;
  tooltip.style.left = '0';  // so that its width is measured with all the room
  tooltip.replaceChildren(element('b', {}, title), element('div', {}, text));
  tooltip.style.left = `${clamp(pointer.clientX + 12, 0, innerWidth - tooltip.offsetWidth - 8)}px`;
  tooltip.style.top = `${clamp(pointer.clientY + 16, 0, innerHeight - tooltip.offsetHeight - 8)}px`;
}
