// The labelling queue. The next claims are fetched ahead, so that a label shows the next one at once.
"use strict";

function runQueue(queue) {
  const AHEAD = 3;
  const size = Number(queue.dataset.size);
  const [sheet, progress, counter, last] = ["sheet", "progress", "counter", "last"].map((name) => queue.querySelector(`[data-${name}]`));
  const cards = new Map();
  let place = 0; // from 1; the one after the last is the end
  let firstOpen = 1; // no claim may be skipped, or the rest would not be a random sample

  function fetchCard(number) {
    if (!cards.has(number)) {
      const card = request(`${queue.dataset.queue}/claim?place=${number}`).then(async (reply) => {
        return Object.assign(element("div"), { innerHTML: await reply.text() }).firstElementChild; // the server's own template
      });
      card.catch(() => cards.delete(number));
      cards.set(number, card);
    }
    return cards.get(number);
  }

  function display(content) {
    sheet.replaceChildren(content);
    const { id, label } = content.dataset;
    for (const button of all("[data-blind]", queue)) {
      button.ariaPressed = button.dataset.blind === label;
      button.ariaDisabled = !id; // a disabled button would lose the focus
      button.disabled = false;
    }
    if (id) scrollToMarks(content.querySelector(".findings"));
  }

  async function show(number) {
    place = number;
    counter.textContent = number > size ? "" : `${number} of ${size}`;
    const [previous, next] = all("[data-move]", queue);
    previous.ariaDisabled = number === 1;
    next.ariaDisabled = number >= Math.min(firstOpen, size + 1);
    const done = number > size && progress.querySelector("[data-done]");
    display(done ? done.content.firstElementChild.cloneNode(true) : element("p", number > size ? "Saving" : "Loading", "waiting"));
    if (number > size) return;
    const card = fetchCard(number).catch((error) => {
      setTimeout(() => place === number && show(number), RETRY_MS);
      return element("p", error.message, "notice is-failed");
    });
    for (let ahead = number + 1; ahead <= Math.min(number + AHEAD, size); ahead += 1) fetchCard(ahead);
    const content = await card;
    if (place === number) display(content);
  }

  function give(label) {
    const card = sheet.querySelector("[data-id]");
    if (!card) return;
    const idle = all("[data-idle]:checked", card).map((box) => Number(box.value));
    if (label === "supported" && idle.length && !card.querySelector("[data-idle]:not(:checked)")) {
      return toast("A supported claim needs at least one source that adds something.", true);
    }
    card.dataset.label = label;
    saveLabel(queue.dataset.sample, { id: card.dataset.id }, { label, idle });
    last.textContent = `Claim ${place}: ${label}. Go back to change it.`;
    firstOpen = Math.max(firstOpen, place + 1);
    show(place + 1);
  }

  document.addEventListener("labels-settled", async () => {
    const text = await readSettled(`${queue.dataset.queue}/progress?size=${size}`);
    if (!text) return;
    progress.innerHTML = text;
    firstOpen = Math.min(Number(progress.firstElementChild.dataset.count), size) + 1;
    if (refusal) {
      cards.clear();
      last.textContent = "";
    }
    if (refusal || !place || place > firstOpen || place > size) show(Math.min(place || firstOpen, firstOpen));
  });
  on("click", "[data-blind]", (button) => give(button.dataset.blind));
  on("click", '[data-move][aria-disabled="false"]', (button) => show(place + Number(button.dataset.move)));
  on("change", "[data-idle]", () => {
    const { label } = sheet.firstElementChild.dataset;
    if (label) last.textContent = "Give the label again to save this change.";
  });
  on("click", "[data-whole]", (button) => {
    button.ariaPressed = button.ariaPressed !== "true";
    const findings = sheet.querySelector(".findings");
    scrollToMarks(findings);
    findings.focus({ preventScroll: true }); // so that the arrow keys scroll it
  });
}

all("[data-queue]").forEach(runQueue);
