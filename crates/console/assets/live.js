// Keeps a review's page up to date. Every page works without it.
"use strict";

(() => {
  const review = document.getElementById("review");
  if (!review?.dataset.live) return;
  const { url, live, version } = review.dataset;
  // A review at the gate never changes under the eyes of the person who decides on it.
  const follows = live === "follow";
  const usualPause = follows ? 1000 : 5000;

  const isSelected = (node) => {
    const selection = getSelection();
    return !selection.isCollapsed && selection.containsNode(node, true);
  };
  const isInUse = () =>
    isSelected(review) || document.activeElement?.matches("a, button, input, select, textarea, summary");

  function swap(fresh, id) {
    const [old, next] = [document.getElementById(id), fresh.getElementById(id)];
    if (old && next && !isSelected(old) && !old.isEqualNode(next)) old.replaceWith(next);
  }

  // Returns whether to look again.
  async function look() {
    const answer = await fetch(`${url}/live`, { redirect: "manual", signal: AbortSignal.timeout(15000) });
    if (answer.status >= 500) throw new Error(answer.statusText);
    if (answer.ok) {
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
      const isCurrent = fresh.getElementById("review")?.dataset.version === version;
      swap(fresh, "timeline");
      swap(fresh, "state");
      if (isCurrent) return true;
    }
    // A refusal stays until it has been read.
    if (answer.ok && follows && location.pathname === url && !isInUse()) location.reload();
    else document.getElementById("changed").hidden = false;
    return false;
  }

  function wait(pause) {
    setTimeout(async () => {
      try {
        if (document.hidden || (await look())) wait(usualPause);
      } catch {
        wait(Math.min(pause * 2, 30000));
      }
    }, pause);
  }
  wait(usualPause);
})();
