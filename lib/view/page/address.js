// The page's address names the selection, so that a copied link opens the same thing: "#task=12", "#task=0&member=2",
// "#buffer=7" or "#time=30.5", after "model=1&" in a file with several models, gears or branches.

// Browsers ignore a page that rewrites its address too often, as a key that is held down would make it do.
const ADDRESS_PAUSE_MS = 150;

function addressOf(model, item) {
  const fields = new URLSearchParams();
  if (model !== file.models[0]) fields.set('model', file.models.indexOf(model));
  if (isActor(item)) fields.set('task', taskOf(item).id);
  if (item?.parent) fields.set('member', item.parent.members.indexOf(item));
  if (item && isBuffer(item)) fields.set('buffer', item.id);
  if (item && isMoment(item)) fields.set('time', item.start);
  return fields.toString();
}

// Returns {model, item, fault}. With a fault, `model` and `item` are as much as the address did find.
function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  let fault;
  const refuse = (name, range) => {
    fault = `The address asks for ${name} “${fields.get(name)}”, but ${range}.`;
  };
  const choose = (name, items, owner) => {
    if (!fields.has(name) || fault) return undefined;
    const item = /^\d+$/.test(fields.get(name).trim()) ? items[Number(fields.get(name))] : undefined;
    const range = items.length === 0 ? `no ${name}s` : `${countOf(items.length, name)}, numbered from 0`;
    if (!item) refuse(name, `${owner} has ${range}`);
    return item;
  };
  const model = choose('model', file.models, 'the file') ?? file.models[0];
  const task = choose('task', model.tasks, 'the model');
  let item = choose('member', task?.members ?? [], 'the task') ?? task ?? choose('buffer', model.buffers, 'the model');
  if (fields.has('time') && !item && !fault) {
    const time = fields.get('time').trim() === '' ? NaN : Number(fields.get('time'));
    if (time >= 0 && time <= model.end) item = momentOf(model, time);
    else refuse('time', `the run lasts from 0 to ${formatTime(model.end)}`);
  }
  return {model, item, fault};
}

class Address {
  paused = false;

  // `show(model, item)` is to display what the address names.
  constructor(show) {
    this.show = show;
    window.addEventListener('hashchange', () => this.follow());
    document.addEventListener('selection', () => {
      byId('notice').hidden = true;
      this.write();
    });
  }

  follow() {
    const {model, item, fault} = readAddress();
    this.following = true;  // a faulty address stays, so that the user can mend it
    this.show(model, item);
    this.following = this.stale = false;
    byId('notice').hidden = !fault;
    byId('notice').textContent = fault ?? '';
  }

  write() {
    if (this.following) return;
    this.stale = this.paused;
    if (this.paused) return;
    const url = new URL(location.href);
    url.hash = addressOf(state.model, state.selection);
    history.replaceState(null, '', url);
    this.paused = true;
    setTimeout(() => {
      this.paused = false;
      if (this.stale) this.write();
    }, ADDRESS_PAUSE_MS);
  }
}
