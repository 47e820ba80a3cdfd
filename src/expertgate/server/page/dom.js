// Making and finding elements.

/** @type {<Id extends string>(id: Id) => Id extends keyof Controls ? Controls[Id] : HTMLElement} */
export const $ = (id) => /** @type {never} */ (document.getElementById(id));

export const set = Object.assign;

/**
 * An element such as "p.muted". Strings become text nodes, so no name is ever read as HTML.
 * @type {<Selector extends string>(selector: Selector, ...children: Child[]) => Made<Selector>}
 */
export const make = (selector, ...children) => {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  fill(element, children);
  return /** @type {never} */ (element);
};

/** @type {(element: Element, ...children: Child[]) => void} */
export const fill = (element, ...children) => element.replaceChildren(...nodes(children));

/** @type {(child: Child) => (Node | string)[]} */
const nodes = (child) => (Array.isArray(child) ? child.flatMap(nodes) : child ? [child] : []);

/**
 * Writing the same text again would make a screen reader repeat it.
 * @type {(element: Element, text: string) => void}
 */
export const say = (element, text) => {
  if (element.textContent !== text) element.textContent = text;
};

/**
 * A name of the user's, which may break where its words end, as after an underscore.
 * @param {string} text
 */
export const named = (text) =>
  make(
    "bdi",
    text.split(/(?<=[_/.])/).map((word, at) => [at && make("wbr"), word]),
  );

/**
 * A button that passes over presses while its last is still at work. Disabling it would lose the keyboard's focus.
 * @type {(selector: string, text: string, act: () => unknown, about?: string) => HTMLElement}
 */
export const button = (selector, text, act, about) => {
  const made = /** @type {HTMLElement} */ (make(selector, text));
  return set(made, { type: "button", onclick: alone(made, act) }, about && { ariaLabel: `${text} ${about}` });
};

/** @type {(control: HTMLElement, act: () => unknown) => () => Promise<void>} */
export const alone = (control, act) => async () => {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await act();
  } finally {
    control.ariaDisabled = null;
  }
};

/**
 * A list that is folded under its title, and is only made when it is opened.
 * @type {<One>(title: string, all: One[], row: (one: One) => Child) => Child}
 */
export const folded = (title, all, row) => {
  const list = make("ul.lines");
  const ontoggle = () =>
    fill(
      list,
      all.map((one) => make("li", row(one))),
    );
  return all.length && set(make("details", make("summary", title), list), { ontoggle });
};

/** @type {(text: string, value: string) => HTMLOptionElement} */
export const option = (text, value) => set(make("option", text), { value });

/**
 * The choice stays if it is still there.
 * @type {(select: HTMLSelectElement, options: Child[]) => void}
 */
export const offer = (select, options) => {
  const was = select.value;
  fill(select, options);
  select.value = was;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
};
