// Shows the frame that the controls select. slider.py has computed them all.
for (const slider of document.querySelectorAll("form.slider")) {
  const { texts, frames } = JSON.parse(slider.querySelector("script").textContent);
  const controls = [...slider.querySelectorAll("input, select")];

  const show = () => {
    const places = controls.map((control) => control.value);
    const [caption, ...paths] = frames[places].map((number) => texts[number]);
    slider.querySelector(".reading").textContent = caption;
    slider.querySelectorAll(".line").forEach((line, i) => line.setAttribute("d", paths[i]));
    controls.forEach((control, i) => {
      if (!control.dataset.values) return;
      const values = control.dataset.values.split(" ");
      control.nextElementSibling.textContent = values[control.value];
      control.setAttribute("aria-valuetext", values[control.value]);
      // A slider that would change nothing is greyed out, as q is for a bell that has none.
      const frameAt = (place) => String(frames[places.map((p, j) => (j === i ? place : p))]);
      control.disabled = values.every((_, place) => frameAt(place) === frameAt(0));
    });
  };
  slider.addEventListener("input", show);
  slider.addEventListener("submit", (event) => event.preventDefault());
  show();
}
