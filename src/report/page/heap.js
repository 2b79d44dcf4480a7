// A binary heap that gives the heaviest of its items first.

/** @template {{ amount: number }} Item */
export class Heap {
  /** @type {Item[]} */
  #items = [];

  get isEmpty() {
    return !this.#items.length;
  }

  /** @param {Item} item */
  push(item) {
    const items = this.#items;
    let at = items.length;
    for (; at && items[(at - 1) >> 1].amount < item.amount; at = (at - 1) >> 1)
      items[at] = items[(at - 1) >> 1];
    items[at] = item;
  }

  pop() {
    const items = this.#items;
    const [heaviest, last] = [items[0], items.pop()];
    if (!last || !items.length) return last;
    let at = 0;
    for (let child = 1; child < items.length; at = child, child = 2 * at + 1) {
      if (child + 1 < items.length && items[child + 1].amount > items[child].amount) child++;
      if (items[child].amount <= last.amount) break;
      items[at] = items[child];
    }
    items[at] = last;
    return heaviest;
  }
}
