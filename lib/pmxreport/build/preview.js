// Loads the page again when there is a new one, at the place that was in view.
(async () => {
  const version = document.currentScript.dataset.version;
  const isReport = !("message" in document.body.dataset);
  // Headings go by their words, since their numbers and anchors move when one is added above.
  const places = () => {
    const named = new Map();
    for (const element of document.querySelectorAll("figure[id], :is(h2, h3, h4, h5, h6)[id]")) {
      const number = element.querySelector(".number")?.textContent ?? "";
      let name = element.matches("figure") ? element.id : element.textContent.slice(number.length).trim();
      while (named.has(name)) name += "+";
      named.set(name, element);
    }
    return named;
  };
  history.scrollRestoration = "manual";

  const saved = JSON.parse(sessionStorage.getItem("place"));
  if (isReport && saved) {
    const restore = () => {
      const named = places();
      const [name, offset] = saved.above.findLast(([name]) => named.has(name)) ?? [];
      const top = name ? scrollY + named.get(name).getBoundingClientRect().top - offset : saved.y;
      scrollTo({ top, behavior: "instant" });
    };
    restore();
    addEventListener("load", restore);
  }
  addEventListener("pagehide", () => {
    const offsets = [...places()].map(([name, element]) => [name, element.getBoundingClientRect().top]);
    const above = offsets.filter(([, offset]) => offset <= 1);
    if (isReport) sessionStorage.setItem("place", JSON.stringify({ above, y: scrollY }));
  });

  const notice = document.body.appendChild(document.createElement("div"));
  notice.id = "watch-notice";
  notice.role = "status";
  const say = (text) => {
    notice.textContent = text;
    notice.style = `position: fixed; inset: 0 0 auto; z-index: 9; padding: .4em; text-align: center;
      font: 14px sans-serif; background: #fff3c4; color: #000; display: ${text ? "block" : "none"}`;
  };
  try {
    for (let state = ""; ; ) {
      const response = await fetch(`state?known=${encodeURIComponent(state)}`);
      if (!response.ok) throw new Error();
      state = await response.text();
      if (state.split(" ")[0] !== version) {
        history.replaceState(null, "", location.pathname); // a link that was followed must not pull the page back
        return location.reload();
      }
      say(isReport && state.endsWith("building") ? "A file was saved. These numbers are from before that." : "");
    }
  } catch {
    say("The build is no longer watching, so this page may be out of date.");
  }
})();
