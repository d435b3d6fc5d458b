// Saves labels. Each is sent at once, and is kept by the tab until the server answers, whatever page comes next.
"use strict";

const RETRY_MS = 2000;
const LEAVING_MS = 5000;
const readUnsaved = () => JSON.parse(sessionStorage.unsaved ?? "{}");
let labelsGiven = 0; // a reply to a request from before the latest label is out of date
let refusal = "";

function changeUnsaved(name, entry) {
  sessionStorage.unsaved = JSON.stringify({ ...readUnsaved(), [name]: entry });
}

function showSaving(text, isBad = false) {
  for (const status of all("[data-saving]")) Object.assign(status, { textContent: text, className: isBad ? "bad" : "" });
}

// `claim` is what names the claim to the server.
function saveLabel(url, claim, label) {
  sessionStorage.sender ??= Math.random().toString(36).slice(2);
  sessionStorage.sent = Math.max(Date.now(), Number(sessionStorage.sent ?? 0) + 1);
  const name = JSON.stringify([url, claim]);
  changeUnsaved(name, { url, body: { ...claim, ...label, sender: sessionStorage.sender, sent: Number(sessionStorage.sent) } });
  labelsGiven += 1;
  refusal = "";
  showSaving("Saving…");
  send(name, readUnsaved()[name]);
}

async function send(name, entry) {
  const isLatest = () => readUnsaved()[name]?.body.sent === entry.body.sent;
  try {
    await request(entry.url, entry.body, { keepalive: true });
  } catch (error) {
    if (error.message === UNREACHABLE) {
      showSaving("Not saved yet. Trying again…", true);
      toast(`A label is not saved yet. ${error.message}`, true);
      return setTimeout(() => isLatest() && send(name, entry), RETRY_MS);
    }
    toast((refusal = `A label was not saved. ${error.message}`), true);
  }
  if (isLatest()) changeUnsaved(name, undefined);
  if (Object.keys(readUnsaved()).length) return;
  showSaving(refusal ? "Not saved" : "✓ Saved", Boolean(refusal));
  document.dispatchEvent(new Event("labels-settled"));
}

// Returns the server's view of the labels, or nothing if a label was given meanwhile.
async function readSettled(url) {
  const before = labelsGiven;
  const text = await request(url).then((reply) => reply.text(), (error) => toast(error.message, true));
  return before === labelsGiven ? text : undefined;
}

// A key that is held down, or pressed while the next page loads, is not meant for the claim in view.
let leftAt = -Infinity;
on("click", "a[data-key]", (_, event) => {
  if (!event.ctrlKey && !event.metaKey && !event.shiftKey) leftAt = performance.now();
});
on("keydown", "body:has([data-saving])", (_, event) => {
  const isLeaving = performance.now() - leftAt < LEAVING_MS;
  if ((isLeaving || event.repeat) && /^[0-9ad]$/.test(event.key)) event.stopImmediatePropagation();
});

// Also after Back, which shows a page as it was.
addEventListener("pageshow", () => {
  leftAt = -Infinity;
  const unsaved = Object.entries(readUnsaved());
  for (const [name, entry] of unsaved) send(name, entry);
  if (!unsaved.length) document.dispatchEvent(new Event("labels-settled"));
});
