// The "why" view: the photo beside the reference, with the matched keypoints or with their weights.

import { call } from "../api.js";
import { fill, h, svg } from "../dom.js";
import { fetchReference } from "../pictures.js";
import { button, openDialog, toast } from "../widgets.js";

const SIDE = 500;
const GAP = 16;
const MAX_LINES = 60; // more would hide the pictures
const WEIGHTS = {
  Stability: ["stability", "How often each keypoint comes back when the reference is rescaled, turned or lit differently."],
  Saliency: ["saliency", "How much each keypoint's place in the reference draws the eye."],
};

export async function openWhy(photo, product) {
  const { explanation } = await call("POST", "explanations", { file: photo.file, query: { product: product.product_id } });
  if (!explanation) return toast("No keypoints of this product fit the photo.");
  const reference = await fetchReference(explanation.product_id, explanation.image_id, 1000);
  const stacked = innerWidth < innerHeight;
  const inPhoto = placed(photo, 0, stacked);
  const inReference = placed(reference, inPhoto.end + GAP, stacked);
  const { keypoints } = explanation;
  const matched = keypoints.filter((keypoint) => keypoint.seen_at);
  const marks = svg("g");
  const caption = h("div.row.apart.small");

  function showMatches() {
    const ends = matched.map((keypoint) => [inPhoto.place(keypoint.seen_at), inReference.place(keypoint.point)]);
    const every = Math.ceil(ends.length / MAX_LINES);
    const lines = ends.filter((_, index) => index % every === 0).map(([[x1, y1], [x2, y2]]) => svg("line", { x1, y1, x2, y2 }));
    fill(marks, lines, ends.flat().map((point) => dot(point, 3.5, "#2ee6b0")));
    fill(caption, `${matched.length} of the reference's ${keypoints.length} keypoints were found in the photo, in the right places.`);
  }

  function showWeights([weight, meaning]) {
    const weighted = (keypoint, point) => dot(point, 3 + 2 * keypoint[weight], shade(keypoint[weight]));
    const everyKeypoint = keypoints.toSorted((a, b) => a[weight] - b[weight]).map((each) => weighted(each, inReference.place(each.point)));
    fill(marks, everyKeypoint, matched.map((each) => weighted(each, inPhoto.place(each.seen_at))));
    fill(caption, h("span", {}, meaning), h("span.row", {}, "low", h("span.scale"), "high"));
  }

  function show(title) {
    tabs.forEach((tab) => tab.setAttribute("aria-pressed", tab.textContent === title));
    figure.classList.toggle("weighted", title in WEIGHTS);
    if (title in WEIGHTS) showWeights(WEIGHTS[title]);
    else showMatches();
  }

  const tabs = ["Matches", ...Object.keys(WEIGHTS)].map((title) => button(title, () => show(title)));
  const viewBox = stacked ? [0, 0, SIDE, inReference.end] : [0, 0, inReference.end, SIDE];
  const frame = { viewBox: viewBox.join(" "), role: "img", "aria-label": "The photo beside the reference" };
  const figure = h("div.why.stack", {}, h("div.row", {}, tabs), svg("svg", frame, inPhoto.image, inReference.image, marks), caption);
  show("Matches");
  openDialog(product.name, figure).addEventListener("close", () => URL.revokeObjectURL(reference.url));
}

/** A picture set at `start` along the row or column, with the mapping from its original pixels. */
function placed({ url, width, height }, start, stacked) {
  const scale = SIDE / (stacked ? Math.max(width, height) : height);
  const [x, y] = stacked ? [(SIDE - width * scale) / 2, start] : [start, 0];
  return {
    image: svg("image", { href: url, x, y, width: width * scale, height: height * scale }),
    end: start + (stacked ? height : width) * scale,
    place: ([across, down]) => [x + across * scale, y + down * scale],
  };
}

function dot([cx, cy], r, colour) {
  return svg("circle", { cx, cy, r, fill: colour });
}

/** The colours of the .scale legend. */
function shade(weight) {
  const share = Math.round(200 * Math.abs(weight - 0.5));
  return `color-mix(in oklab, ${weight < 0.5 ? "#3b1c8c" : "#ffe733"} ${share}%, #e8476a)`;
}
