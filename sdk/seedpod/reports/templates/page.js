const COPIED_MILLISECONDS = 2000;

// Pointing at a configuration singles it out in the whole section, and pressing its button keeps it so.
function linkConfigurations(section) {
  const charts = [...section.querySelectorAll("[data-chart]")].map((element) => new Chart(element));
  const marks = section.querySelectorAll("[data-rank]");
  const rankAt = (event) => Number(event.target.closest("[data-rank]")?.dataset.rank ?? 0);
  const kept = new Set();
  let pointed = 0;

  const show = () => {
    const chosen = new Set(pointed ? [...kept, pointed] : kept);
    for (const mark of marks) {
      const rank = Number(mark.dataset.rank);
      const button = mark.matches("button") ? mark : mark.querySelector("button");
      mark.classList.toggle("chosen", chosen.has(rank));
      button?.setAttribute("aria-pressed", kept.has(rank));
    }
    for (const chart of charts) chart.choose(chosen);
  };
  const point = (rank) => {
    if (rank === pointed) return;
    pointed = rank;
    show();
  };
  section.addEventListener("pointerover", (event) => event.pointerType === "touch" || point(rankAt(event)));
  section.addEventListener("pointerleave", () => point(0));
  section.addEventListener("click", (event) => {
    const rank = rankAt(event);
    if (!rank) return;
    if (!kept.delete(rank)) kept.add(rank);
    show();
  });
}

// The button is pressed while every video plays. Until then, it starts them all from the beginning.
function linkVideos(button) {
  const videos = [...button.closest("section").querySelectorAll("video")];
  const allPlay = () => videos.every((video) => video.error || !video.paused);
  for (const video of videos) {
    for (const type of ["play", "pause"]) {
      video.addEventListener(type, () => button.setAttribute("aria-pressed", allPlay()));
    }
  }
  button.addEventListener("click", () => {
    const start = !allPlay();
    for (const video of videos) {
      if (start) video.currentTime = 0;
      if (start) video.play().catch(() => {}); // a pause may come before it has begun
      else video.pause();
    }
  });
}

function linkCopying(button) {
  const code = button.closest(".command").querySelector("code");
  let timer;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code); // the clipboard is closed to pages served over plain HTTP
      button.textContent = "Selected";
    }
    clearTimeout(timer);
    timer = setTimeout(() => (button.textContent = "Copy"), COPIED_MILLISECONDS);
  });
}

document.documentElement.classList.add("scripted");
document.querySelectorAll("[data-play]").forEach(linkVideos);
document.querySelectorAll("[data-copy]").forEach(linkCopying);
document.querySelectorAll("section").forEach(linkConfigurations);
