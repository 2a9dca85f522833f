// The Catalog view: search and page through the products, and add more.

import { call, session } from "../api.js";
import { fill, h } from "../dom.js";
import { acceptDrops, filePicker } from "../files.js";
import { referencePicture } from "../pictures.js";
import { button, checkbox, counted, rating } from "../widgets.js";
import { lookAlikes, openProduct } from "./product.js";
import { openUpload } from "./upload.js";

const PAGE_SIZE = 28;
const TYPING_PAUSE_MS = 200;

export function catalogView(signal) {
  const [size, list, pager] = [h("p.soft"), h("div"), h("div.row")];
  const query = { search: "", review: false, limit: PAGE_SIZE };
  let starts = [""]; // the `after` of each page up to the one shown
  let asked = 0;
  let typing;

  async function load() {
    const turn = ++asked;
    try {
      const [page, info] = await Promise.all([
        call("GET", "products", { query: { ...query, after: starts.at(-1) } }),
        call("GET", "catalog"),
      ]);
      if (turn !== asked) return;
      fill(size, `${counted(info.products, "product")} · ${counted(info.images, "image")}`);
      const nothing = info.products ? "No product fits." : "The catalog is empty. Drop images or a folder here.";
      const tiles = page.products.map((product) => button(tileContent(product), () => openProduct(product.product_id, load), "tile"));
      fill(list, tiles.length ? h("div.tiles", {}, tiles) : h("p.card.empty", {}, nothing));
      fill(
        pager,
        starts.length > 1 && button("Previous", () => turnTo(starts.slice(0, -1))),
        (page.next || starts.length > 1) && h("span.soft", {}, `Page ${starts.length}`),
        page.next && button("Next", () => turnTo([...starts, page.next])),
      );
    } catch (error) {
      fill(list, h("p.card.error", { role: "alert" }, error.message));
    }
  }

  function turnTo(pages) {
    starts = pages;
    scrollTo(0, 0);
    return load();
  }

  function narrow(choice) {
    Object.assign(query, choice);
    clearTimeout(typing);
    typing = setTimeout(() => turnTo([""]), TYPING_PAUSE_MS);
  }

  const add = (files) => openUpload(files, load);
  if (session.mayChange) acceptDrops(add, signal);
  const adders = session.mayChange && [
    filePicker("button.primary", "Add images", { multiple: true }, add),
    filePicker("button", "Add a folder", { webkitdirectory: true, accept: null }, add),
  ];
  const search = h("input", {
    type: "search",
    placeholder: "Search ids, names and labels",
    "aria-label": "Search",
    oninput: () => narrow({ search: search.value.trim() }),
  });
  load();
  return h(
    "div.stack",
    {},
    h("div.row.apart", {}, h("div", {}, h("h1", {}, "Catalog"), size), h("div.row", {}, adders)),
    h("div.row", {}, h("div.search", {}, search), checkbox("Weak or confusable only", (review) => narrow({ review }))),
    list,
    pager,
  );
}

function tileContent(product) {
  const { images } = product;
  const alike = lookAlikes(product);
  return [
    referencePicture(product.product_id, images[0]?.image_id),
    h("strong.clamp", {}, product.name),
    h("span.row.small.soft", {}, images.length > 0 && rating(Math.max(...images.map((image) => image.rating))), counted(images.length, "image")),
    alike.length > 0 && h("span.badge.warn", {}, counted(alike.length, "look-alike")),
  ];
}
