// Reads out a plot's points to a finger, a mouse or the arrow keys.

for (const figure of document.querySelectorAll("#trend figure")) {
  const plot = figure.querySelector("svg");
  const dots = [...figure.querySelectorAll("circle")];
  let chosen = dots.length - 1;
  const choose = (position) => {
    chosen = Math.max(0, Math.min(position, dots.length - 1));
    dots.forEach((dot, n) => dot.classList.toggle("chosen", n === chosen));
    figure.querySelector(".readout").textContent = dots[chosen].textContent;
  };
  plot.onpointerdown = plot.onpointermove = ({ clientX }) => {
    const gaps = dots.map((dot) => Math.abs(dot.getBoundingClientRect().x + 8 - clientX));
    choose(gaps.indexOf(Math.min(...gaps)));
  };
  plot.onkeydown = ({ key }) => choose(chosen + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0));
  choose(chosen);
}
