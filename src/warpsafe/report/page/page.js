for (const timeline of document.querySelectorAll(".timeline")) {
  const moments = [...timeline.querySelectorAll(".moment")];
  const states = timeline.querySelectorAll(".state");
  const [back, next] = timeline.querySelectorAll("button");
  let current = 0;

  function show(wanted) {
    current = Math.max(0, Math.min(wanted, moments.length - 1));
    moments.forEach((moment, index) => {
      moment.classList.toggle("current", index === current);
      moment.classList.toggle("later", index > current);
      states[index].hidden = index !== current;
    });
    const { file, line } = moments[current].dataset;
    for (const row of timeline.closest("article").querySelectorAll(".source tr")) {
      row.classList.toggle("current", row.dataset.line === line && row.closest("table").dataset.file === file);
    }
    timeline.querySelector("output").value = `step ${current + 1} of ${moments.length}`;
  }

  back.onclick = () => show(current - 1);
  next.onclick = () => show((current + 1) % moments.length);
  moments.forEach((moment, index) => (moment.onclick = () => show(index)));
  timeline.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (by) {
      event.preventDefault();
      show(current + by);
    }
  };
  show(moments.length - 1);
}
