// Behaviour is asked for with data- attributes, since the page's policy allows no inline script.
"use strict";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// on handles an event for every element that matches, now or later.
function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

function showProblem(message) {
  const toast = one("#problem-toast").content.cloneNode(true);
  one("span", toast).textContent = message;
  all("dialog[open]").forEach((dialog) => dialog.close());
  one("#toasts").replaceChildren(toast);
}

// Dialogs

on("click", "[data-dialog]", (button) => document.getElementById(button.dataset.dialog).showModal());
on("click", "[data-close]", (button) => button.closest("dialog").close());
on("click", "[data-dismiss]", (button) => button.closest(".toast").remove());

let confirmed = null;
on("submit", "form", (form, event) => {
  const button = event.submitter;
  const question = button?.dataset.confirm ?? form.dataset.confirm;
  if (!question || confirmed === form) return;
  event.preventDefault();
  one("#confirm-question").textContent = question;
  const accept = one("#confirm-accept");
  accept.textContent = button?.textContent.trim() || "Confirm";
  accept.onclick = () => {
    one("#confirm").close();
    confirmed = form;
    form.requestSubmit(button);
    confirmed = null;
  };
  one("#confirm").showModal();
});

// Forms

on("change", "form[data-autosubmit] :is(select, [type=checkbox], [type=radio])", (input) => input.form.requestSubmit());

// Empty filters stay out of the address.
on("formdata", "form[method=get]", (_, { formData }) => {
  for (const [name, value] of [...formData]) if (value === "" && formData.getAll(name).length === 1) formData.delete(name);
});

// data-when="kind=regex,keyword" shows a fieldset only for those values of its form's field.
function showChosenFields() {
  for (const part of all("[data-when]")) {
    const [name, values] = part.dataset.when.split("=");
    const chosen = new FormData(part.closest("form")).getAll(name);
    part.hidden = part.disabled = !values.split(",").some((value) => chosen.includes(value));
  }
}
on("change", "form", showChosenFields);

on("click", "[data-copy]", async (button) => {
  const text = one("pre", button.closest(".copyable"));
  getSelection().selectAllChildren(text);
  // Browsers offer no clipboard over plain HTTP; the text is then left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent);
  one("span", button).textContent = "Copied";
});

on("click", "tr[data-href]", (row, event) => {
  if (!event.target.closest("a, button, input, label, select, dialog") && getSelection().isCollapsed) location.assign(row.dataset.href);
});

on("click", "[data-set-theme]", (button) => {
  const theme = button.dataset.setTheme;
  document.cookie = `theme=${theme}; path=/; max-age=31536000; samesite=lax`;
  document.documentElement.dataset.theme = theme;
  all("[data-set-theme]").forEach((other) => other.setAttribute("aria-pressed", other === button));
});

// Keys: an element with data-key is clicked, or focused if it takes text.

const keysAreOn = () => localStorage.getItem("shortcuts") !== "off";
on("change", "#shortcuts-on", (box) => localStorage.setItem("shortcuts", box.checked ? "on" : "off"));

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || one("dialog[open], :popover-open")) return;
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (!keysAreOn() || moveInList(event)) return;
  const target = all("[data-key]").find((element) => element.dataset.key === event.key);
  // A key held down must not decide one finding after another.
  if (!target || event.repeat) return;
  event.preventDefault();
  if (target.matches("input, textarea")) target.focus();
  else target.click();
});

// The list of findings: a cursor, a selection, and forms that act on the selection.

const boxes = () => all(".findings [name=id]");
const ticked = () => boxes().filter((box) => box.checked);

function showSelection() {
  const count = ticked().length;
  const whole = count === boxes().length;
  const matching = one("#select-matching");
  Object.assign(one("#select-page"), { checked: whole, indeterminate: count > 0 && !whole });
  if (matching) {
    matching.checked &&= whole;
    one("#bulk-all").hidden = !whole;
  }
  one("#bulk").hidden = count === 0;
  one("#bulk-count").textContent = matching?.checked ? "Every match selected" : `${count} selected`;
}

function tick(chosen, checked) {
  chosen.forEach((box) => (box.checked = checked));
  showSelection();
}

const cursorIndex = () => boxes().findIndex((box) => box.closest(".cursor"));
function putCursor(index) {
  const row = boxes()[Math.max(0, Math.min(index, boxes().length - 1))].closest("tr");
  one(".cursor")?.classList.remove("cursor");
  row.classList.add("cursor");
  one(".title", row).focus();
}

// moveInList reports whether it dealt with the key.
function moveInList({ key }) {
  if (!one("#bulk")) return false;
  const current = one(".cursor [name=id]");
  if (key === "j" || key === "k") putCursor(cursorIndex() + (key === "j" ? 1 : -1));
  else if (key === "x" && current) tick([current], !current.checked);
  else if (key === "*") (one("#select-page").checked ? one("#select-matching") : one("#select-page"))?.click();
  else if (key !== "Escape" && all("#bulk [data-key]").some((button) => button.dataset.key === key) && !ticked().length) {
    // With nothing selected, an action is for the row at the cursor.
    if (current) tick([current], true);
    return !current;
  } else return false;
  return true;
}

on("change", ".findings [name=id], #select-matching", showSelection);
on("change", "#select-page", (box) => tick(boxes(), box.checked));
on("click", "#select-none", () => tick(boxes(), false));
on("formdata", "form[data-selection]", (_, { formData }) => {
  if (one("#select-matching")?.checked) formData.set("matching_up_to", one("#bulk").dataset.newest);
  else ticked().forEach((box) => formData.append("id", box.value));
  if (one(".cursor")) sessionStorage.setItem("cursor", cursorIndex());
});

addEventListener("pageshow", () => {
  const index = sessionStorage.getItem("cursor");
  sessionStorage.removeItem("cursor");
  const [queue, open] = [one(".queue"), one(".queue [aria-current]")];
  if (open) queue.scrollTop = open.offsetTop - queue.clientHeight / 2;
  // A graph wider than the screen has its origin in the middle.
  all(".graph-wrap").forEach((graph) => (graph.scrollLeft = (graph.scrollWidth - graph.clientWidth) / 2));
  if (!one("#bulk")) return;
  showSelection();
  if (index !== null) putCursor(Number(index));
});

// Loading

htmx.onLoad(() => {
  showChosenFields();
  for (const dialog of all("dialog[data-open]")) {
    delete dialog.dataset.open;
    dialog.showModal();
  }
  all("#shortcuts-on").forEach((box) => (box.checked = keysAreOn()));
});

document.addEventListener("htmx:sendError", () => showProblem("The server did not answer. Check that it is running, then try again."));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const plain = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  showProblem(plain ? xhr.responseText : `The request failed with status ${xhr.status}. Reload the page and try again.`);
});
