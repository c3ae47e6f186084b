// Loads the page again when there is a new one, at the place that was in view.
(async () => {
  const version = document.currentScript.dataset.version;
  const isReport = !("message" in document.body.dataset);
  const places = () => [...document.querySelectorAll("figure[id], h2[id], h3[id], h4[id], h5[id], h6[id]")];
  history.scrollRestoration = "manual";

  const place = JSON.parse(sessionStorage.getItem("place"));
  if (isReport && place) {
    const restore = () => {
      const element = document.getElementById(place.id);
      const top = element ? scrollY + element.getBoundingClientRect().top - place.offset : place.y;
      scrollTo({ top, behavior: "instant" });
    };
    restore();
    addEventListener("load", restore);
  }
  addEventListener("pagehide", () => {
    const element = places().findLast((each) => each.getBoundingClientRect().top <= 1);
    const offset = element?.getBoundingClientRect().top;
    if (isReport) sessionStorage.setItem("place", JSON.stringify({ id: element?.id, offset, y: scrollY }));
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
