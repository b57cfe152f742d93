for (const section of document.querySelectorAll("section")) {
  const kept = new Set();
  const marks = section.querySelectorAll("[data-rank]");
  const rankAt = (event) => event.target.closest("[data-rank]")?.dataset.rank;
  let pointed;

  const show = () => {
    section.classList.toggle("focused", Boolean(pointed) || kept.size > 0);
    for (const mark of marks) {
      mark.classList.toggle("chosen", mark.dataset.rank === pointed || kept.has(mark.dataset.rank));
    }
  };
  const point = (rank) => {
    if (rank === pointed) return;
    pointed = rank;
    show();
  };
  const keep = (rank) => {
    if (!rank) return;
    if (!kept.delete(rank)) kept.add(rank);
    show();
  };
  section.addEventListener("pointerover", (event) => point(rankAt(event)));
  section.addEventListener("pointerleave", () => point(undefined));
  section.addEventListener("click", (event) => keep(rankAt(event)));
  section.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("tr")) keep(rankAt(event));
  });

  section.querySelector("[data-play]")?.addEventListener("click", (event) => {
    const videos = [...section.querySelectorAll("video")];
    const start = videos.every((video) => video.paused);
    for (const video of videos) {
      if (start) video.currentTime = 0;
      if (start) video.play().catch(() => {}); // a pause may come before it has begun
      else video.pause();
    }
    event.target.textContent = start ? "Pause" : "Play together";
  });
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const code = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code); // the clipboard is closed to pages served over plain HTTP
    }
  });
}
document.documentElement.classList.add("scripted");
