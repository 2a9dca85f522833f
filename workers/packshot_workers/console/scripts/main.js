// Signing in, and switching between the views.

import { hasKey, session, signIn, signOut } from "./api.js";
import { catalogView } from "./catalog/view.js";
import { fill, h } from "./dom.js";
import { jobsView } from "./jobs.js";
import { tryView } from "./try/view.js";
import { button, field, form } from "./widgets.js";

const VIEWS = [
  { hash: "#try", title: "Try", build: tryView },
  { hash: "#catalog", title: "Catalog", build: catalogView },
  { hash: "#jobs", title: "Jobs", build: jobsView, needsChangeKey: true },
];

const main = document.querySelector("main");
let leaving = new AbortController();

function showView() {
  const allowed = VIEWS.filter((view) => session.mayChange || !view.needsChangeKey);
  const current = allowed.find((view) => view.hash === location.hash) ?? allowed[0];
  const links = allowed.map((view) => h("a", { href: view.hash, "aria-current": view === current && "page" }, view.title));
  fill(document.querySelector("nav"), links, button("Sign out", signOut, "quiet"));
  document.title = `${current.title} · packshot`;
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  leaving.abort();
  leaving = new AbortController();
  fill(main, current.build(leaving.signal));
}

function showSignIn() {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const hint = ["The value of ", h("code", {}, "PACKSHOT_API_KEY"), ". If you set none, it is in the store's folder, in ", h("code", {}, "service/api-key"), "."];
  const fields = [h("h1", {}, "Sign in"), field("Key", key, hint), h("button.primary", {}, "Sign in")];
  fill(main, h("div.card.sign-in", {}, form(() => enter(key.value.trim()), fields)));
  key.focus();
}

async function enter(key) {
  await signIn(key);
  addEventListener("hashchange", showView);
  showView();
}

if (hasKey()) enter().catch(showSignIn);
else showSignIn();
