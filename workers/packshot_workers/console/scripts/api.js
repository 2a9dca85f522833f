// Calls to the service. The key is kept for this tab only.

const KEY = "packshot-key";
const TRIES_WHEN_BUSY = 5;

export const session = { mayChange: false, samples: 0 };

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

export async function signIn(key = sessionStorage.getItem(KEY)) {
  const answer = await call("GET", "session", { key });
  sessionStorage.setItem(KEY, key);
  Object.assign(session, { mayChange: answer.may_change, samples: answer.samples });
}

export function signOut() {
  sessionStorage.removeItem(KEY);
  location.reload();
}

/** The response to a request under /v1. Throws an Error with the problem's detail. */
export async function send(method, path, { query = {}, json, file, key } = {}) {
  // A header is bytes, so a key outside ASCII goes as its UTF-8.
  const secret = String.fromCharCode(...new TextEncoder().encode(key ?? sessionStorage.getItem(KEY)));
  const request = {
    method,
    headers: { Authorization: `Bearer ${secret}`, "Content-Type": file ? "application/octet-stream" : "application/json" },
    body: file ?? JSON.stringify(json),
  };
  const given = Object.entries(query).filter(([, value]) => value != null);
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, request).catch(() => {
      throw new Error("The service cannot be reached.");
    });
    if (response.ok) return response;
    if (response.status === 401 && !key) signOut();
    const wait = Number(response.headers.get("Retry-After"));
    if (!wait || wait > 5 || attempt === TRIES_WHEN_BUSY) throw await failure(response);
    await new Promise((resolve) => setTimeout(resolve, wait * 1000));
  }
}

export async function call(method, path, options) {
  return (await send(method, path, options)).json();
}

/** Send a change, and give its result once it is searchable. */
export async function change(method, path, options) {
  const { job_id: id } = await call(method, path, options);
  for (;;) {
    const job = await call("GET", `jobs/${id}`, { query: { wait: 20 } });
    if (job.state === "done") return job.result;
    if (job.state === "failed") throw new Error(job.error);
  }
}

/** Each entry with its product's fields. A product that has been deleted is left out. */
export async function withProducts(entries) {
  const lookUp = async (entry) => ({ ...(await call("GET", productPath(entry.product_id))), ...entry });
  const unlessDeleted = (error) => (error.cause === 404 ? null : Promise.reject(error));
  return (await Promise.all(entries.map((entry) => lookUp(entry).catch(unlessDeleted)))).filter(Boolean);
}

export function productPath(productId, imageId) {
  return `products/${segment(productId)}${imageId === undefined ? "" : `/images/${segment(imageId)}`}`;
}

function segment(id) {
  // A browser resolves these before sending, so the service would never get to refuse them.
  if (["", ".", ".."].includes(id)) throw new Error("An id cannot be empty or only dots.");
  return encodeURIComponent(id);
}

async function failure(response) {
  const problem = await response.json().catch(() => ({ detail: `the service answered ${response.status}` }));
  return new Error(problem.detail[0].toUpperCase() + problem.detail.slice(1), { cause: response.status });
}
