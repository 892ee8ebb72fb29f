// What this browser remembers of one board: its entries' keys, and a form that is half filled.

const NAME = `textrbl-leaderboard:${location.pathname}`;
let unsaved = {}; // stands in where the browser refuses storage

function everything() {
  try {
    return { ...JSON.parse(localStorage.getItem(NAME)), ...unsaved };
  } catch {
    return unsaved;
  }
}

export const recall = (name) => everything()[name];

// An undefined value forgets.
export function remember(name, value) {
  const values = { ...everything(), [name]: value };
  try {
    localStorage.setItem(NAME, JSON.stringify(values));
    unsaved = {};
  } catch {
    unsaved = values;
  }
}

export const keyOf = (id) => recall(`key ${id}`);
export const keepKey = (id, key) => remember(`key ${id}`, key);
