// Starting research, and drawing its events. The stream starts over on each load, so a reload loses nothing.
"use strict";

on("submit", "[data-ask]", async (form, event) => {
  event.preventDefault();
  const [button, alert] = [form.querySelector("button"), form.querySelector("[role=alert]")];
  if (button.disabled) return;
  button.disabled = true;
  try {
    const response = await request("/api/research", Object.fromEntries(new FormData(form)));
    await response.body.cancel();
    location.href = response.headers.get("Location");
  } catch (error) {
    Object.assign(alert, { hidden: false, textContent: error.message });
    button.disabled = false;
  }
});
on("keydown", "[data-ask] textarea", (box, event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  box.form.requestSubmit();
});
on("click", "[data-example]", (button) => {
  Object.assign(document.querySelector("[data-ask] textarea"), { value: button.textContent }).focus();
});
addEventListener("pageshow", () => all("[data-ask] button").forEach((button) => (button.disabled = false)));

function watch(root) {
  const slots = Object.fromEntries(all("[data-slot]", root).map((slot) => [slot.dataset.slot, slot]));
  const stream = new EventSource(root.dataset.live);
  const answer = element("section");
  let [sections, titles, rounds] = [new Map(), [], 0];
  slots.draft.append(answer);

  function enter(stage, text) {
    const stages = all("[data-stage]", root);
    const place = stage === "completed" ? stages.length : stages.findIndex((one) => one.dataset.stage === stage);
    stages.forEach((one, index) => {
      one.classList.toggle("is-done", index < place);
      one.ariaCurrent = index === place ? "step" : null;
    });
    slots.status.textContent = text;
  }

  // How it ended is told by the run's folder, as it is to anyone who opens the page later.
  async function end(cause) {
    stream.close();
    let main;
    while (!(main = await fetchMain())) {
      showLost(cause);
      await sleep(REFRESH_MS);
    }
    showMain(main);
  }

  function showLost(cause) {
    slots.cause.textContent = cause || "The connection was lost.";
    slots.lost.hidden = false;
    slots.stop.hidden = slots.status.hidden = true;
    slots.wait.textContent = "";
  }

  // An event's `html` is the server's rendering, with the text of models and pages escaped.
  const handlers = {
    progress({ stage, text }) {
      enter(stage, text);
      if (stage === "completed") end("The research is done.");
    },
    plan({ data }) {
      slots.round.textContent = `round ${++rounds}`;
      slots.outline.replaceChildren(...data.map(({ title, intent, citations }) => {
        const item = element("li", title);
        if (rounds > 1 && !titles.includes(title)) item.append(element("em", "new", "is-added"));
        item.append(element("small", [intent, citations && `${citations.length} cited`].filter(Boolean).join(" · ")));
        return item;
      }));
      titles = data.map(({ title }) => title);
      sections = new Map(data.map(({ id, title }) => {
        const section = element("section", "", "pending");
        section.append(element("h2", title));
        return [id, section];
      }));
      slots.draft.replaceChildren(answer, ...sections.values());
    },
    search({ query, urls, error }) {
      const item = element("li", query);
      item.append(element("small", error || `${urls.length} result${urls.length === 1 ? "" : "s"}`, error ? "bad" : ""));
      item.title = urls.join("\n");
      slots.searches.append(item);
    },
    task_summary({ task_id, html }) {
      sections.get(task_id)?.classList.remove("pending");
      sections.get(task_id)?.insertAdjacentHTML("beforeend", html);
    },
    answer: ({ html }) => (answer.innerHTML = html),
    spend({ calls, tokens, cost }) {
      slots.spend.textContent = `${calls} model call${calls === 1 ? "" : "s"} · ${tokens.toLocaleString("en")} tokens · ${cost}`;
    },
    report({ html }) {
      slots.draft.innerHTML = html;
      enter("checking", "Checking each citation against its source");
    },
    wait: ({ text }) => (slots.wait.textContent = text),
    error: ({ message }) => end(message),
  };
  stream.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    handlers[event.type](event);
  };
  stream.onopen = () => {
    slots.lost.hidden = true;
    slots.stop.hidden = slots.status.hidden = false;
  };
  stream.onerror = () => (stream.readyState === EventSource.CLOSED ? end() : showLost());
}

all("[data-live]").forEach(watch);
