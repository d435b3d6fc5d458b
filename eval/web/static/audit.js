// Choosing a claim, and giving it a label.
"use strict";

function chooseClaim(audit, number, isByReader = true, clicked = null) {
  for (const panel of all("[data-panel]", audit)) panel.hidden = panel.dataset.panel !== String(number);
  for (const piece of all("[data-claim]", audit)) piece.classList.toggle("is-chosen", piece.dataset.claim === String(number));
  if (!isByReader) return;
  audit.classList.add("is-open");
  if (audit.dataset.audit) history.replaceState(null, "", `#claim-${number}`);
  const findings = audit.querySelector("[data-panel]:not([hidden]) .findings");
  findings.scrollTop = (findings.querySelector("mark")?.offsetTop ?? 0) + 70 - findings.clientHeight;
  const sign = (clicked?.closest("p, li, tr") ?? audit).querySelector(".sign.is-chosen"); // a claim may have copies
  sign?.focus({ preventScroll: true });
  sign?.scrollIntoView({ block: "nearest" });
}

function showLabel(panel) {
  const { label, panel: number } = panel.dataset;
  for (const choice of all("[data-choice]", panel)) choice.ariaPressed = choice.dataset.choice === label;
  for (const sign of all(`.sign[data-claim="${number}"]`, panel.closest("[data-audit]"))) {
    if (label) sign.dataset.yours = label;
    else delete sign.dataset.yours;
  }
}

let saving = Promise.resolve(); // in turn, so that the last key pressed is the label that stays
function giveLabel(panel, label) {
  const { audit: url, task, repeat } = panel.closest("[data-audit]").dataset;
  saving = saving.then(async () => {
    if (await post(url, { task, repeat: Number(repeat), claim: Number(panel.dataset.panel), label })) {
      panel.dataset.label = label ?? "";
      showLabel(panel);
    }
  });
}

function followAddress() {
  for (const audit of all("[data-audit]")) {
    const named = audit.querySelector(`[data-panel="${Number(location.hash.replace("#claim-", ""))}"]`);
    const doubtful = audit.querySelector('[data-verdict="unsupported"], [data-verdict="partial"]');
    chooseClaim(audit, (named ?? doubtful)?.dataset.panel ?? 1, Boolean(named));
    all("[data-panel]", audit).forEach(showLabel);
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
  const place = Number(button.closest("[data-panel]").dataset.panel) - 1 + Number(button.dataset.step);
  chooseClaim(audit, ((place + count) % count) + 1);
});
on("click", "[data-close]", (button) => button.closest("[data-audit]").classList.remove("is-open"));
on("click", "[data-give]", (button) => giveLabel(button.closest("[data-panel]"), button.dataset.give));
on("click", "[data-choice]", (button) => {
  giveLabel(button.closest("[data-panel]"), button.ariaPressed === "true" ? null : button.dataset.choice);
});
document.addEventListener("DOMContentLoaded", followAddress);
addEventListener("hashchange", followAddress);
