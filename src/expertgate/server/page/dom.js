export const $ = (id) => document.getElementById(id);

/** An element such as "p.muted". Strings become text nodes, so no name is ever read as HTML. */
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const set = Object.assign;
export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);
export const sleep = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));
