// Files that the user picks or drops, each as { file, path }, where path lists its folders and then its name.

import { h } from "./dom.js";
import { toast } from "./widgets.js";

const IMAGE_NAME = /\.(jpe?g|jfif|mpo|png|webp|avif|hei[cf]|hif|gif|tiff?|bmp)$/i;
const LITTER = /^(\.|__macosx$|@eadir$|thumbs\.db$|desktop\.ini$)/i;

export const isImage = ({ file }) => file.type.startsWith("image/") || IMAGE_NAME.test(file.name);

/** A button that opens the file chooser. `attributes` are those of a file input. */
export function filePicker(name, text, attributes, onFiles) {
  const onchange = () => {
    const picked = [...input.files].map((file) => ({ file, path: (file.webkitRelativePath || file.name).split("/") }));
    input.value = ""; // so that the same file can be picked again
    if (picked.length) onFiles(withoutLitter(picked));
  };
  const input = h("input", { type: "file", accept: "image/*,.heic,.avif", hidden: true, onchange, ...attributes });
  return [h(name, { type: "button", onclick: () => input.click() }, text), input];
}

/** Take drops anywhere on the page until `signal` aborts. */
export function acceptDrops(onFiles, signal) {
  const highlight = (on) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.querySelector("main").classList.toggle("dropping", on);
  };
  const take = async ({ dataTransfer }) => {
    const items = [...dataTransfer.items].filter((item) => item.kind === "file");
    try {
      const found = withoutLitter((await Promise.all(items.map(filesOfItem))).flat());
      if (items.length) onFiles(found);
    } catch (error) {
      toast(`The drop could not be read: ${error.message}`, true);
    }
  };
  document.addEventListener("dragover", highlight(true), { signal });
  document.addEventListener("dragleave", highlight(false), { signal });
  document.addEventListener("drop", highlight(false), { signal });
  document.addEventListener("drop", take, { signal });
}

function filesOfItem(item) {
  const entry = item.webkitGetAsEntry();
  const file = item.getAsFile();
  return entry?.isDirectory ? filesUnder(entry) : [{ file, path: [file.name] }];
}

async function filesUnder(entry) {
  if (entry.isFile) {
    return [{ file: await new Promise(entry.file.bind(entry)), path: entry.fullPath.slice(1).split("/") }];
  }
  const reader = entry.createReader();
  const children = [];
  // Each read gives at most 100 entries.
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) children.push(...batch);
  return (await Promise.all(children.map(filesUnder))).flat();
}

function withoutLitter(files) {
  return files.filter(({ path }) => !path.some((part) => LITTER.test(part)));
}
