// Adding files to the catalog: say what they will become, send them, and report on each.

import { change, productPath } from "../api.js";
import { fill, h } from "../dom.js";
import { isImage } from "../files.js";
import { counted, field, form, openDialog, toast } from "../widgets.js";

const AT_ONCE = 4; // a browser opens six connections to a site; two stay free for the rest of the page
const BULK_FROM = 20;
const NAMES_SHOWN = 5;

export function openUpload(files, onChange, productId = "") {
  const images = files.filter(isImage);
  if (!images.length) return toast("There is no image among these files.", true);
  const summary = h("p");
  const body = h("div");
  const id = h("input", { value: productId, autocomplete: "off", oninput: summarise });
  const planned = () => plan(images, id.value.trim());

  function summarise() {
    const products = [...new Set(planned().map((entry) => entry.productId))];
    const names = products.slice(0, NAMES_SHOWN).join(", ") + (products.length > NAMES_SHOWN ? ", …" : "");
    const skipped = files.length > images.length && ` Left out: ${counted(files.length - images.length, "other file")}.`;
    fill(summary, h("strong", {}, `${counted(images.length, "image")} of ${counted(products.length, "product")}`), `: ${names}.`, skipped);
  }

  const hint = "Leave it empty, and each subfolder is a product, as is each loose file, named after it.";
  const start = () => upload(planned(), body).then(onChange);
  fill(body, form(start, summary, field("Put them all under this product id", id, hint), h("div.row", {}, h("button.primary", {}, "Add"))));
  summarise();
  openDialog("Add images", body);
}

/** The command line's rule. A single folder is the root; several are a product each. */
function plan(images, productId) {
  const oneFolder = images.every(({ path }) => path.length > 1 && path[0] === images[0].path[0]);
  return images.map(({ file, path }) => {
    const [first] = [...path.slice(oneFolder ? 1 : 0, -1), file.name.replace(/\.[^.]+$/, "").trim()];
    return { file, name: path.join("/"), productId: productId || first };
  });
}

async function upload(entries, body) {
  const [status, bar, notes] = [h("strong", { role: "status" }), h("progress", { value: 0, max: entries.length }), h("ul.stack.tight.small")];
  const waiting = entries.values();
  const query = { bulk: entries.length >= BULK_FROM };
  let added = 0;

  async function work() {
    for (const { file, name, productId } of waiting) {
      try {
        // Named by content, so a second camera's IMG_0001 replaces nothing, and the same file twice is one image.
        const outcome = await change("POST", `${productPath(productId)}/images`, { file, query });
        notes.append(...outcome.warnings.map((warning) => h("li", {}, `${name}: ${warning}`)));
        added++;
      } catch (error) {
        notes.append(h("li.error", {}, `${name}: ${error.message}`));
      }
      fill(status, `Adding: ${++bar.value} of ${entries.length}`);
    }
  }

  const warnOnLeaving = (event) => event.preventDefault();
  addEventListener("beforeunload", warnOnLeaving);
  fill(body, h("div.stack", {}, fill(status, "Adding…"), bar, notes));
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  removeEventListener("beforeunload", warnOnLeaving);
  const report = `Added ${added} of ${counted(entries.length, "image")}`;
  fill(status, report);
  if (!body.isConnected) toast(report, added < entries.length);
}
