// One product in a dialog: its images and their ratings, its name and labels, and deleting.

import { call, change, productPath, session, withProducts } from "../api.js";
import { fill, h } from "../dom.js";
import { filePicker } from "../files.js";
import { referencePicture } from "../pictures.js";
import { button, confirmed, field, form, openDialog, rating, toast } from "../widgets.js";
import { openUpload } from "./upload.js";

export function lookAlikes(product) {
  return [...new Set(product.images.flatMap((image) => image.confusable_with))];
}

/** Small tiles that open these products. Each shows its `image_id`, or else its first image. */
export function productLinks(products, onChange) {
  const link = ({ product_id: id, name, images, image_id: imageId = images[0]?.image_id }) =>
    button([referencePicture(id, imageId), h("span.small.clamp", {}, name)], () => openProduct(id, onChange), "tile", { title: name });
  return h("div.tiles.little", {}, products.map(link));
}

export async function openProduct(productId, onChange = () => {}) {
  const path = productPath(productId);
  const product = await call("GET", path);
  const gallery = h("div.stack");

  async function showImages(current) {
    const tiles = current.images.map((image) => imageTile(productId, image, () => deleteImage(image)));
    const alike = await withProducts(lookAlikes(current).map((id) => ({ product_id: id })));
    const warning = h("section.stack.tight", {}, h("h3", {}, "May be confused with"), productLinks(alike, onChange));
    fill(gallery, h("div.tiles", {}, tiles), alike.length > 0 && warning);
  }

  async function refresh() {
    await showImages(await call("GET", path));
    onChange();
  }

  async function deleteImage(image) {
    if (!(await confirmed(`Delete the image ${image.image_id}?`, "Delete"))) return;
    await change("DELETE", productPath(productId, image.image_id));
    await refresh();
  }

  async function finish(changing, note) {
    await changing;
    dialog.close();
    toast(note);
    onChange();
  }

  async function deleteProduct() {
    if (await confirmed(`Delete ${product.name} and its images?`, "Delete")) await finish(change("DELETE", path), "Deleted");
  }

  const name = h("input", { value: product.name, required: true, readonly: !session.mayChange });
  const labels = labelEditor(product.labels);
  const save = () => finish(change("PUT", path, { json: { name: name.value, labels: labels.read() } }), "Saved");
  const addImages = filePicker("button", "Add images", { multiple: true }, (files) => openUpload(files, refresh, productId));
  const actions = [h("div.row", {}, h("button.primary", {}, "Save"), addImages), button("Delete product", deleteProduct, "danger")];
  await showImages(product);
  const dialog = openDialog(
    productId,
    gallery,
    form(save, field("Name", name), labels.element, session.mayChange && h("div.row.apart", {}, actions)),
  );
}

function imageTile(productId, image, onDelete) {
  const remove = session.mayChange && button("✕", onDelete, "quiet", { "aria-label": `Delete the image ${image.image_id}` });
  const heading = h("div.row.apart.wide", {}, h("div.grow", {}, rating(image.rating), h("p.small.clamp", {}, image.image_id)), remove);
  return h("figure.tile", {}, referencePicture(productId, image.image_id), heading, h("p.soft.small", {}, image.rating_reason));
}

function labelEditor(labels) {
  const readonly = !session.mayChange;
  const row = ([key, value]) => {
    const element = h(
      "div.label-row",
      {},
      h("input", { value: key, placeholder: "key", "aria-label": "Label key", readonly }),
      h("input", { value, placeholder: "value", "aria-label": "Label value", readonly }),
      !readonly && button("✕", () => element.remove(), "quiet", { "aria-label": "Remove this label" }),
    );
    return element;
  };
  const rows = h("div.stack.tight", {}, Object.entries(labels).map(row));
  const addRow = () => rows.appendChild(row(["", ""])).firstChild.focus();

  function read() {
    const pairs = [...rows.children].map((each) => [...each.querySelectorAll("input")].map(textOf));
    const given = pairs.filter(([key, value]) => key || value);
    if (new Set(given.map(([key]) => key)).size < given.length) throw new Error("Two labels have the same key.");
    return Object.fromEntries(given);
  }

  const heading = h("div.row.apart", {}, h("strong.small", {}, "Labels"), !readonly && button("+ Add a label", addRow, "quiet"));
  return { element: h("div.stack.tight", {}, heading, rows), read };
}

/** An input drops line breaks, so text that was not edited is taken as it came. */
function textOf(input) {
  return input.value === input.defaultValue.replace(/[\r\n]/g, "") ? input.defaultValue : input.value.trim();
}
