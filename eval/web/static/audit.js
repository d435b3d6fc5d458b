// Choosing a claim, and giving it a label.
"use strict";

// Scroll no further than it takes to show the marks. Where they do not all fit, the first is at the top.
function scrollToMarks(box) {
  const MARGIN = 28;
  box.scrollTop = 0;
  const marks = all("mark", box.querySelector("[data-deciding]") ?? box).filter((mark) => mark.offsetParent).map((mark) => mark.getBoundingClientRect());
  if (!marks.length) return;
  const { top, bottom } = box.getBoundingClientRect();
  box.scrollTop = Math.min(marks.at(-1).bottom - bottom + MARGIN, marks[0].top - top - MARGIN);
}

function chooseClaim(audit, number, isByReader = true, clicked = null) {
  for (const panel of all("[data-panel]", audit)) panel.hidden = panel.dataset.panel !== String(number);
  for (const piece of all("[data-claim]", audit)) piece.classList.toggle("is-chosen", piece.dataset.claim === String(number));
  audit.querySelector("[data-chosen]").textContent = number;
  if (isByReader) audit.classList.add("is-open");
  scrollToMarks(audit.querySelector("[data-panel]:not([hidden]) .findings"));
  if (!isByReader) return;
  if (audit.dataset.audit) history.replaceState(null, "", `#claim-${number}`);
  const sign = (clicked?.closest("p, li, tr") ?? audit).querySelector(".sign.is-chosen"); // a claim may have copies
  if (!document.activeElement.closest("[data-step]")) sign?.focus({ preventScroll: true });
  sign?.scrollIntoView({ block: "nearest" });
}

function showLabel(panel, label) {
  panel.dataset.label = label;
  for (const choice of all(".choices button", panel)) choice.ariaPressed = choice.dataset.give === label;
  for (const sign of all(`.sign[data-claim="${panel.dataset.panel}"]`, panel.closest("[data-audit]"))) {
    if (label) sign.dataset.yours = label;
    else delete sign.dataset.yours;
  }
}

function followAddress() {
  for (const audit of all("[data-audit]:has([data-panel])")) {
    const named = audit.querySelector(`[data-panel="${Number(location.hash.replace("#claim-", ""))}"]`);
    const doubtful = audit.querySelector('[data-panel]:is([data-verdict="unsupported"], [data-verdict="partial"])');
    chooseClaim(audit, (named ?? doubtful)?.dataset.panel ?? 1, Boolean(named));
    for (const panel of all("[data-panel]", audit)) showLabel(panel, panel.dataset.label);
  }
}

on("click", "[data-audit] [data-claim]", (piece, event) => {
  if (piece.closest("a")) event.preventDefault(); // the panel links to the source
  chooseClaim(piece.closest("[data-audit]"), piece.dataset.claim, true, piece);
});
on("click", "[data-report] [data-claim]", (piece, event) => {
  event.preventDefault();
  location.href = `${piece.closest("[data-report]").dataset.report}#claim-${piece.dataset.claim}`;
});
on("click", "[data-step]", (button) => {
  const audit = button.closest("[data-audit]");
  const count = all("[data-panel]", audit).length;
  const place = Number(audit.querySelector("[data-chosen]").textContent) - 1 + Number(button.dataset.step);
  chooseClaim(audit, ((place + count) % count) + 1);
});
on("click", "[data-close]", (button) => button.closest("[data-audit]").classList.remove("is-open"));
on("click", "[data-criteria-link]", (button) => button.closest("[data-audit]").querySelector("[data-criteria]").scrollIntoView());
on("click", "[data-give]", (button) => {
  const panel = button.closest("[data-panel]");
  const { audit: url, task, repeat } = panel.closest("[data-audit]").dataset;
  saveLabel(url, { task, repeat: Number(repeat), claim: Number(panel.dataset.panel) }, { label: button.dataset.give || null });
  showLabel(panel, button.dataset.give);
});
document.addEventListener("labels-settled", async () => {
  for (const audit of all("[data-audit]:has([data-give])")) {
    const { audit: url, task, repeat } = audit.dataset;
    const labels = await readSettled(`${url}?${new URLSearchParams({ task, repeat })}`);
    if (labels) all("[data-panel]", audit).forEach((panel, place) => showLabel(panel, JSON.parse(labels)[place]));
  }
});
document.addEventListener("DOMContentLoaded", () => {
  followAddress();
  for (const reply of all("#written ~ .is-reply pre")) scrollToMarks(reply);
});
addEventListener("hashchange", followAddress);
