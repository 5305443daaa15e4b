// Building and updating elements. Nothing here parses markup, so text from nodes stays text.

const SVG_TAGS = new Set(['svg', 'path']);

// h('a.button', {href}, 'text', child...). Attributes are optional; what is false or absent is
// left out, so that a condition can stand in the list.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.length) element.setAttribute('class', classes.join(' '));
  for (const [name, value] of Object.entries(attributes)) {
    if (name === 'style') Object.assign(element.style, value); // the policy forbids the attribute
    else if (isGiven(value)) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (isGiven(child)) element.append(child);
  return element;
}

const isGiven = value => value !== undefined && value !== null && value !== false && value !== '';

// Makes the children of `shown` like those of `wanted` with the fewest changes, so that an update
// disturbs neither the focus, nor a selection, nor what is being typed.
export function patch(shown, wanted) {
  const children = [...wanted.childNodes];
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
  children.forEach((child, i) => {
    const old = shown.childNodes[i];
    if (!old) shown.append(child);
    else if (old.nodeName !== child.nodeName) old.replaceWith(child);
    else if (old.nodeType === Node.TEXT_NODE) { if (old.data !== child.data) old.data = child.data; }
    else if (!old.isEqualNode(child)) { patchAttributes(old, child); patch(old, child); }
  });
}

function patchAttributes(old, wanted) {
  for (const name of old.getAttributeNames())
    if (!wanted.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
  for (const {name, value} of wanted.attributes) {
    if (name === 'style') old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}
