// Controls that several views use.

import { h } from "./dom.js";

export function toast(text, failure = false) {
  document.querySelector(".toast")?.remove();
  // A popover, so that it shows above an open dialog.
  const note = h(failure ? "div.toast.failure" : "div.toast", { popover: "manual", role: "status" }, text);
  document.body.append(note);
  note.showPopover();
  setTimeout(() => note.remove(), failure ? 8000 : 3000);
}

/** A handler that disables its button while it runs, and reports a failure. */
function guarded(action) {
  return async (event) => {
    event.preventDefault();
    const control = event.submitter ?? event.currentTarget;
    control.disabled = true;
    try {
      await action();
    } catch (error) {
      toast(error.message, true);
    } finally {
      control.disabled = false;
    }
  };
}

export function button(text, action, look = "", attributes = {}) {
  return h(look ? `button.${look}` : "button", { type: "button", onclick: guarded(action), ...attributes }, text);
}

export function form(action, ...children) {
  return h("form.stack", { onsubmit: guarded(action) }, children);
}

export function field(title, input, hint) {
  return h("div.stack.tight", {}, h("label.field", {}, h("span", {}, title), input), hint && h("p.soft.small", {}, hint));
}

export function checkbox(title, onchange) {
  const box = h("input", { type: "checkbox", onchange: () => onchange(box.checked) });
  return h("label.check", {}, box, title);
}

export function openDialog(title, ...children) {
  const close = button("✕", () => dialog.close(), "quiet", { "aria-label": "Close" });
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("div.stack", {}, h("div.row.apart", {}, h("h2.grow", {}, title), close), children),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function confirmed(question, verb) {
  return new Promise((resolve) => {
    const yes = button(verb, () => dialog.close("yes"), "danger");
    const dialog = openDialog(question, h("div.row", {}, yes, button("Keep", () => dialog.close())));
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}

export function rating(value) {
  return h("span.rating", { role: "img", "aria-label": `Rated ${value} of 5` }, "★".repeat(value).padEnd(5, "☆"));
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
